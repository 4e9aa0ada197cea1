package hostconfig

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
)

// maxDepth keeps the recursive JSON parser well inside its stack.
const maxDepth = 10_000

type kind int

const (
	kindScalar kind = iota // a number, boolean, date or null
	kindString
	kindList
	kindTable
)

// node is a JSON or TOML value and the bytes it came from.
type node struct {
	kind       kind
	start, end int              // unset for a TOML table, which may be scattered
	text       string           // a string's value, or a scalar as written
	items      []*node          // of a list
	fields     map[string]*node // of a table; the last of two equal JSON keys wins, as in hosts
	keyStart   int              // of a field: where its key begins
	keyPrefix  string           // of a TOML field: the "a.b." in a.b.c = 1
	ownsLine   bool             // a TOML field or header outside braces
}

// field returns the named field, or an empty scalar.
func (n *node) field(name string) *node {
	if child := n.fields[name]; child != nil {
		return child
	}
	return &node{}
}

func parseJSON(text string) (*node, error) {
	if at := findDeepNesting(text); at >= 0 {
		return nil, errorAt(text, at, fmt.Sprintf("nested more than %d deep", maxDepth))
	}
	// Hosts also end a comment at CR and at the end of the file. Offsets stay.
	source := []byte(strings.NewReplacer("\r\n", " \n", "\r", "\n").Replace(text) + "\n")
	value, err := hujson.Parse(source)
	if errors.Is(err, io.ErrUnexpectedEOF) && value.StartOffset == len(source) {
		return &node{}, nil // nothing but comments
	}
	if err != nil {
		message := strings.TrimPrefix(err.Error(), "hujson: ")
		if place, _, found := strings.Cut(message, "invalid literal"); found {
			message = place + "invalid string, number or word" // the literal may be a secret
		}
		return nil, errors.New(message)
	}
	return fromJSON(value), nil
}

func fromJSON(value hujson.Value) *node {
	n := &node{start: value.StartOffset, end: value.EndOffset}
	switch value := value.Value.(type) {
	case hujson.Literal:
		if n.text = value.String(); value.Kind() == '"' {
			n.kind = kindString
		}
	case *hujson.Array:
		n.kind = kindList
		for _, element := range value.Elements {
			n.items = append(n.items, fromJSON(element))
		}
	case *hujson.Object:
		n.kind, n.fields = kindTable, map[string]*node{}
		for _, member := range value.Members {
			field := fromJSON(member.Value)
			field.keyStart = member.Name.StartOffset
			n.fields[member.Name.Value.(hujson.Literal).String()] = field
		}
	}
	return n
}

// findDeepNesting returns the offset of the first JSON bracket past maxDepth, or -1.
func findDeepNesting(text string) int {
	depth := 0
	for at := skipBlank(text, 0); at < len(text); at = skipBlank(text, at+1) {
		switch text[at] {
		case '[', '{':
			if depth++; depth > maxDepth {
				return at
			}
		case ']', '}':
			depth--
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		}
	}
	return -1
}

// skipBlank returns the first offset from at that is not space or a comment.
func skipBlank(text string, at int) int {
	for at < len(text) {
		rest := text[at:]
		switch {
		case strings.IndexByte(space, rest[0]) >= 0:
			rest = rest[1:]
		case rest[0] == '#' || strings.HasPrefix(rest, "//"):
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return at
		}
		at = len(text) - len(rest)
	}
	return at
}

func parseTOML(text string) (*node, error) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	root := newTable()
	table := root
	for parser.NextExpression() {
		expression := parser.Expression()
		var err error
		if expression.Kind == unstable.KeyValue {
			err = addTOMLField(text, table, expression, true)
		} else {
			table = newTable()
			table.ownsLine = true
			table, err = addTOMLKey(text, root, expression, table)
		}
		if err != nil {
			return nil, err
		}
	}
	if fault, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		at, message := int(parser.Range(fault.Highlight).Offset), fault.Message
		if r, size := utf8.DecodeRuneInString(text[at:]); size > 1 { // the parser would name its first byte
			message = fmt.Sprintf("unexpected character %#U", r)
		}
		return nil, errorAt(text, at, message)
	}
	return root, parser.Error()
}

func newTable() *node { return &node{kind: kindTable, fields: map[string]*node{}} }

func addTOMLField(text string, table *node, pair *unstable.Node, ownsLine bool) error {
	value := pair.Value()
	n := fromTOML(value)
	n.ownsLine = ownsLine
	if _, err := addTOMLKey(text, table, pair, n); err != nil {
		return err
	}
	for children := value.Children(); children.Next(); {
		if n.kind == kindList {
			n.items = append(n.items, fromTOML(children.Node()))
		} else if err := addTOMLField(text, n, children.Node(), false); err != nil {
			return err
		}
	}
	if n.kind == kindList { // the parser gives lists no range of their own
		key := value.Next()
		for key.Next() != nil {
			key = key.Next()
		}
		_, keyEnd := tomlRange(key)
		n.start = keyEnd + strings.IndexByte(text[keyEnd:], '[')
		_, n.end = tomlRange(pair)
	}
	return nil
}

func fromTOML(value *unstable.Node) *node {
	n := &node{text: string(value.Data)}
	n.start, n.end = tomlRange(value)
	switch value.Kind {
	case unstable.String:
		n.kind = kindString
	case unstable.Array:
		n.kind = kindList
	case unstable.InlineTable:
		return newTable()
	}
	return n
}

// addTOMLKey stores n under the dotted key of a pair or header. It returns the
// node now there, which for a header may be a table that a longer key implied.
func addTOMLKey(text string, table *node, expression *unstable.Node, n *node) (*node, error) {
	n.keyStart, _ = tomlRange(expression.Child())
	if expression.Kind == unstable.KeyValue {
		n.keyStart, _ = tomlRange(expression)
	}
	for keys := expression.Key(); keys.Next(); {
		name := string(keys.Node().Data)
		old := table.fields[name]
		switch last := keys.IsLast(); {
		case last && (old == nil || expression.Kind == unstable.ArrayTable):
			nameStart, _ := tomlRange(keys.Node())
			n.keyPrefix = text[n.keyStart:nameStart]
			table.fields[name] = n
		case old == nil:
			table.fields[name] = newTable()
		case old.kind != kindTable || last && (old.ownsLine || expression.Kind == unstable.KeyValue):
			return nil, errorAt(text, n.keyStart, fmt.Sprintf("%q is defined twice", name))
		case last:
			old.ownsLine = true
		}
		table = table.fields[name]
	}
	return table, nil
}

func tomlRange(n *unstable.Node) (start, end int) {
	return int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)
}

func errorAt(text string, offset int, message string) error {
	return fmt.Errorf("line %d: %s", 1+strings.Count(text[:offset], "\n"), message)
}
