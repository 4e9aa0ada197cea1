// Command relay starts a command and copies whole lines to and from it, without
// looking at them. Two in series are the floor for a shim and a keeper.
package main

import (
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/mcpshim/mcpshim/bench/internal/lines"
)

func main() {
	child := exec.Command(os.Args[1], os.Args[2:]...)
	stdin, inErr := child.StdinPipe()
	stdout, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		panic(err)
	}
	// Fd makes them block, as stdio does. With one end blocking and the other in Go's
	// poller, a 900 KB request took over five times as long, flattering the shim.
	stdin.(*os.File).Fd()
	stdout.(*os.File).Fd()
	go func() {
		relay(stdin, os.Stdin)
		stdin.Close()
	}()
	relay(os.Stdout, stdout)
	_ = child.Wait()
}

func relay(to io.Writer, from io.Reader) {
	for reader := lines.NewReader(from); ; {
		line, err := reader.Next()
		if err != nil {
			return
		}
		if _, err := to.Write(line); err != nil {
			return
		}
	}
}
