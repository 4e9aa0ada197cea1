package stateful

import (
	"slices"
	"strings"
)

// stores lists the kinds of server whose writes leave the process. Databases
// are absent: a connection holds temporary tables and settings.
var stores = []struct {
	server words // what the server calls itself
	writes words // each tool that may write has one of these in its name
}{
	{"filesystem", "file directory"},
	{"memory", "entity entities relation observation"},
	{"git", "git"},
	{"github gitlab gitea bitbucket", "file repository repo branch issue pull merge comment review release label gist workflow pipeline milestone note notification wiki project copilot"},
	{"notion", "page block database source comment"},
	{"slack", "message thread reaction channel conversation"},
	{"jira confluence atlassian linear todoist asana trello", "issue page comment task project card label sprint worklog link attachment version"},
	{"airtable", "record table field comment"},
}

const (
	boilerplate words = "mcp server api secure official modelcontextprotocol"
	volatile    words = "cache buffer queue pending temp temporary scratch memory virtual session token credential watch subscribe config default"
)

// KeepsDataOutside reports whether a server is of a kind known to write only to
// disk or a remote service, so that a restart loses nothing. A wrong true loses
// state silently, so both the name and every tool must fit: "in-memory-git" does
// not, nor does a "memory" that offers remember and recall.
func KeepsDataOutside(serverName string, tools []Tool) bool {
	name := slices.DeleteFunc(split(serverName), boilerplate.has)
	if len(name) == 0 || Reason(tools, nil) != "" {
		return false
	}
	kind := strings.Join(name, "") // split parts GitHub
	for _, store := range stores {
		if store.server.has(kind) {
			return len(tools) > 0 && !slices.ContainsFunc(tools, func(tool Tool) bool { return !fits(tool, store.writes) })
		}
	}
	return false
}

func fits(tool Tool, writes words) bool {
	name := split(tool.Name)
	return !volatile.hasAny(name) && (tool.ReadOnly || reads.hasAny(name) || writes.hasAny(name))
}
