// Command mcpshim stands between an agent host and an MCP server, so that the
// server runs once, only while needed, and never outlives its clients.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version = ""

const (
	exitFailure = 1
	exitUsage   = 2
)

// usageError is a mistake on the command line, as opposed to a failure.
type usageError struct{ error }

func main() {
	handled, err := serve(os.Args[1:])
	if !handled {
		err = newRootCommand().Execute()
	}
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "mcpshim:", err)
	if errors.As(err, new(usageError)) {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailure)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{Use: "mcpshim", Version: version, SilenceErrors: true, SilenceUsage: true}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	root.AddCommand(newInstallCommand(), newUninstallCommand(), newPSCommand(), newGCCommand())
	return root
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError{fmt.Errorf("%s takes no arguments, but got %q", cmd.Name(), args[0])}
	}
	return nil
}
