package lines

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextMakesAValidResultOfAnySize(t *testing.T) {
	for size := range 300 {
		text := Text(size)
		if result := BeforeText + string(text) + AfterText + "1}"; len(text) != size || !json.Valid([]byte(result)) {
			t.Fatalf("size %d: %s", size, result)
		}
	}
}

func TestReaderKeepsALongLineAcrossATimeout(t *testing.T) {
	want := []string{string(Text(200<<10)) + "\n", "short\n"}
	r := NewReader(iotest.TimeoutReader(strings.NewReader(strings.Join(want, ""))))
	if _, err := r.Next(); !errors.Is(err, iotest.ErrTimeout) {
		t.Fatalf("got %v, want a timeout", err)
	}
	for _, line := range want {
		if got, err := r.Next(); string(got) != line {
			t.Fatalf("got %d bytes (%v), want %d", len(got), err, len(line))
		}
	}
}
