package registry

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// noise differs between launches and means nothing to a server.
var noise = []string{
	"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES",
	"OPENCODE_PID", "npm_config_user_agent",
	"WINDOWID", "TERM_SESSION_ID", "WT_SESSION", "ALACRITTY_WINDOW_ID", "GNOME_TERMINAL_SCREEN",
	"KONSOLE_DBUS_SESSION", "KONSOLE_DBUS_WINDOW", "STARSHIP_SESSION_KEY", "ATUIN_SESSION", "ATUIN_HISTORY_ID",
}

// personal names one chat or pane: a client's server sees its value or none.
var personal = []string{
	"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS", "CLAUDE_CODE_MESSAGING_SOCKET",
	"CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_PID", "COPILOT_AGENT_SESSION_ID",
	"TMUX_PANE", "ZELLIJ_PANE_ID", "WEZTERM_PANE", "KITTY_WINDOW_ID", "ITERM_SESSION_ID",
}

// locating is part of the location, and not of what the server is.
var locating = []string{"CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"}

// SharedEnv returns env as a shared server may see it.
func SharedEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(personal, name)
	})
}

// envParts returns the variables that count in a key, sorted. Any that the
// tables do not name counts, since it may be a credential.
func envParts(env, extraNoise []string) (server, location []Part) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		isNoise := slices.Contains(noise, name) || slices.ContainsFunc(extraNoise, func(glob string) bool {
			matches, _ := path.Match(glob, name)
			return matches
		})
		if name == "PATH" {
			value = withoutCodexDir(value)
		}
		part := Part{"variable " + name, value}
		switch {
		case isNoise || slices.Contains(personal, name):
		case slices.Contains(locating, name):
			location = append(location, part)
		default:
			server = append(server, part)
		}
	}
	byName := func(a, b Part) int { return strings.Compare(a.Name, b.Name) }
	slices.SortStableFunc(server, byName)
	slices.SortStableFunc(location, byName)
	return server, location
}

// withoutCodexDir drops the entry that Codex makes afresh for each run.
func withoutCodexDir(list string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, ":"), func(dir string) bool {
		return strings.HasPrefix(filepath.Base(dir), "codex-arg0")
	}), ":")
}
