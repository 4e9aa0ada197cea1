// Package lines is what the benchmark's client, relay and server have in common.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
)

// Reader reads lines of any length in linear time, and reuses its memory.
type Reader struct {
	in      *bufio.Reader
	partial []byte
}

// NewReader returns a Reader whose reads can empty a full pipe.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(r, 64<<10)} }

// Next returns a line with its newline, valid until the next call. After an
// error, such as a deadline, it carries on where it stopped.
func (r *Reader) Next() ([]byte, error) {
	for {
		piece, err := r.in.ReadSlice('\n')
		if err == nil && len(r.partial) == 0 {
			return piece, nil
		}
		line := append(r.partial, piece...)
		if err == nil {
			r.partial = line[:0]
			return line, nil
		}
		if r.partial = line; !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

var texts sync.Map // by size

// Text returns size bytes for the inside of a JSON string: source code, with an
// escape every seven bytes or so, and with what looks like an id.
func Text(size int) []byte {
	if text, ok := texts.Load(size); ok {
		return text.([]byte)
	}
	const unit = `\tif (row[\"id\"] === 7) {\n\t\tlog({\"id\":7}, \"C:\\caf\u00e9\");\n\t}\n`
	text := bytes.Repeat([]byte(unit), size/len(unit))
	text = append(text, bytes.Repeat([]byte{'.'}, size-len(text))...)
	texts.Store(size, text)
	return text
}

// A tool's result is its text between these, and then the id and a brace: the
// order in which the TypeScript SDK writes it.
const (
	BeforeText = `{"result":{"content":[{"type":"text","text":"`
	AfterText  = `"}]},"jsonrpc":"2.0","id":`
)
