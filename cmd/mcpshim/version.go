package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version = ""

func describeVersion() string {
	module := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		module = strings.TrimPrefix(strings.Trim(build.Main.Version, "()"), "v")
	}
	return fmt.Sprintf("%s (%s, %s/%s)", cmp.Or(version, module, "devel"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: takes(0, 0),
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "mcpshim", describeVersion()) },
	}
}
