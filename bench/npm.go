package main

import (
	"bytes"
	"os"
	"path/filepath"
)

// npmServer is one of the servers that scripts/install-real installs.
type npmServer struct {
	bin  string
	args []string
	// A local, read-only call and part of its result. A server without one is never called.
	params, want string
}

var (
	filesystem = npmServer{"mcp-server-filesystem", []string{"."}, `{"name":"list_allowed_directories","arguments":{}}`, "mcpshim-bench-"}
	npmServers = []npmServer{
		{"mcp-server-everything", nil, `{"name":"echo","arguments":{"message":"hello"}}`, "Echo: hello"},
		{"mcp-server-memory", nil, `{"name":"read_graph","arguments":{}}`, "entities"},
		filesystem,
		{bin: "mcp-server-sequential-thinking"},
		{bin: "mcp-server-github"},
		{bin: "playwright-mcp"},
		{bin: "context7-mcp"},
	}
)

func (s npmServer) command() []string {
	return append([]string{filepath.Join(repository, "test/real/node_modules/.bin", s.bin)}, s.args...)
}

func (s npmServer) installed() bool {
	_, err := os.Stat(s.command()[0])
	return err == nil
}

func (s npmServer) call(c *client) span {
	took, line := c.request("tools/call", []byte(s.params))
	require(bytes.Contains(line, []byte(s.want)) && !bytes.Contains(line, []byte(`"isError":true`)), "%s answered %.500s", c.name, line)
	return took
}
