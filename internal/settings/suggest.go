package settings

import (
	"fmt"
	"strings"
	"unicode"
)

// Closest returns the choice that word is most likely a slip for, or "".
func Closest(word string, choices ...string) string {
	best, least := "", 3
	for _, choice := range choices {
		a, b := fold(word), fold(choice)
		edits := distance(a, b)
		if len(a) >= 4 && (strings.HasPrefix(b, a) || strings.Contains(a, b)) {
			edits = min(edits, 2)
		}
		if edits < least && edits*2 <= len(b) {
			best, least = choice, edits
		}
	}
	return best
}

func didYouMean(word string, choices ...string) string {
	if choice := Closest(word, choices...); choice != "" {
		return fmt.Sprintf("; did you mean %q?", choice)
	}
	return ""
}

// similarNames reports whether two server names differ only by one edit, case,
// punctuation and the words "mcp" and "server".
func similarNames(a, b string) bool {
	core := func(name string) string {
		return strings.ReplaceAll(strings.ReplaceAll(name, "mcp", ""), "server", "")
	}
	a, b = fold(a), fold(b)
	return distance(a, b) <= 1 || core(a) != "" && distance(core(a), core(b)) <= 1
}

// fold drops case and punctuation.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, word)
}

// distance counts the insertions, deletions, changes and swaps between two
// words, but no further than 3.
func distance(a, b string) int { return edits([]rune(a), []rune(b), 3) }

func edits(a, b []rune, limit int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if limit == 0 || len(a) == 0 || len(b) == 0 {
		return min(limit, len(a)+len(b))
	}
	rest := min(edits(a[1:], b, limit-1), edits(a, b[1:], limit-1), edits(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, edits(a[2:], b[2:], limit-1))
	}
	return 1 + rest
}
