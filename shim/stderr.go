package shim

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"
)

// stderr passes a server's stderr to the host, and drops what the host does not
// take. It writes from a goroutine because the descriptor is often the host's
// own, which must not be made non-blocking.
type stderr struct {
	chunks chan []byte
	done   chan struct{}
}

func (e *stderr) write(text []byte) {
	if e.chunks == nil {
		e.chunks, e.done = make(chan []byte, 32), make(chan struct{})
		go e.pump()
	}
	if len(e.chunks) < cap(e.chunks) {
		e.chunks <- bytes.Clone(text)
	}
}

func (e *stderr) pump() {
	defer close(e.done)
	for chunk := range e.chunks {
		// Not os.Stderr, which ends the process on EPIPE.
		_, _ = unix.Write(2, chunk)
	}
}

func (e *stderr) flush() {
	if e.chunks != nil {
		close(e.chunks)
		select {
		case <-e.done:
		case <-time.After(50 * time.Millisecond):
		}
	}
}
