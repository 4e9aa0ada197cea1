package install

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const (
	plain   = `{"mcp": {"a": {"command": ["srv"]}}, "starts": 1}`
	wrapped = `{"mcp": {"a": {"command": ["mcpshim", "--name", "a", "--", "srv"]}}, "starts": 1}`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := readFile(path); got != want {
		t.Errorf("%s holds %s (%v), want %s", path, got, err, want)
	}
}

// planOne plans to wrap a new file that holds plain, by way of a link.
func planOne(t *testing.T) (plan *Plan, path string) {
	t.Setenv("MCPSHIM_HOME", t.TempDir())
	path, link := filepath.Join(t.TempDir(), "real.json"), filepath.Join(t.TempDir(), "link.json")
	check(t, os.WriteFile(path, []byte(plain), 0o600))
	check(t, os.Symlink(path, link))
	plan, err := NewPlan(Options{Files: []File{{Path: link, Project: true}}})
	check(t, err)
	return plan, path
}

func apply(plan *Plan) (backup string, err error) {
	err = errors.Join(plan.Apply(func(_ FilePlan, path string) { backup = path })...)
	return backup, err
}

func TestWriteKeepsLinkModeAndOwner(t *testing.T) {
	plan, path := planOne(t)
	check(t, os.Chmod(path, 0o664))
	owner := os.Getuid()
	if owner == 0 {
		owner = 12345
		check(t, os.Chown(path, owner, owner))
	}
	backup, err := apply(plan)
	check(t, err)
	wantText(t, path, wrapped)
	wantText(t, backup, plain)
	if info, _ := os.Stat(path); info.Mode() != 0o664 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("mode or owner changed: %+v", info.Sys())
	}
	if info, _ := os.Stat(backup); info.Mode() != 0o600 {
		t.Errorf("the backup has mode %v", info.Mode())
	}
}

func TestHostSavesBetweenPlanAndWrite(t *testing.T) {
	plan, path := planOne(t)
	saved := strings.Replace(plain, "1", "2", 1)
	check(t, os.WriteFile(path, []byte(saved), 0o600))
	backup, err := apply(plan)
	check(t, err)
	wantText(t, path, strings.Replace(wrapped, "1", "2", 1))
	wantText(t, backup, saved)
}

func TestRefusedWriteLeavesNoTrace(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"changed by another program": func(path string) error {
			return os.WriteFile(path, []byte(strings.Replace(plain, "srv", "other", 1)), 0o600)
		},
		"read-only": func(path string) error { return os.Chmod(path, 0o444) },
		"cannot keep a backup": func(string) error {
			return os.WriteFile(filepath.Join(os.Getenv("MCPSHIM_HOME"), "backups"), nil, 0o600)
		},
	} {
		plan, path := planOne(t)
		check(t, spoil(path))
		before, _ := readFile(path)
		if _, err := apply(plan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		wantText(t, path, before)
		if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
			t.Errorf("%s: left %v", want, entries)
		}
	}
}

func TestSurvivesUpgrades(t *testing.T) {
	for _, c := range []struct {
		path, target string
		want         bool
	}{
		{"/usr/bin/mcpshim", "", true},
		{"/home/me/go/bin/mcpshim", "", true},
		{"/opt/homebrew/bin/mcpshim", "/opt/homebrew/Cellar/mcpshim/1.0/bin/mcpshim", true},
		{"/home/me/.nix-profile/bin/mcpshim", "/nix/store/abc-mcpshim/bin/mcpshim", true},
		{"/opt/homebrew/Cellar/mcpshim/1.0/bin/mcpshim", "", false},
		{"/nix/store/abc-mcpshim/bin/mcpshim", "", false},
		{"/home/me/bin/mcpshim", "/tmp/mcpshim", false},
		{"/home/me/tmp/go-build123/b001/exe/mcpshim", "", false},
		{"/cache/ab/abcdef-d/mcpshim", "", false},
		{"/home/me/Downloads/mcpshim", "", false},
	} {
		if c.target == "" {
			c.target = c.path
		}
		if got := survivesUpgrades(c.path, c.target, "/home/me"); got != c.want {
			t.Errorf("%s -> %s: got %v", c.path, c.target, got)
		}
	}
}

func TestCronLineRunsFromAnAwkwardPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's 100% $x #")
	shim := filepath.Join(dir, "mcpshim")
	check(t, os.Mkdir(dir, 0o700))
	check(t, os.Symlink("/bin/sh", shim))
	t.Chdir(dir)
	check(t, os.WriteFile("gc", []byte(`printf '%s\n' "$MCPSHIM_HOME" "$@"`), 0o600))
	line, err := cronLine(shim, dir)
	check(t, err)
	if strings.Count(line, "%") != strings.Count(line, `\%`) {
		t.Errorf("cron would end the command at a %%: %s", line)
	}
	command := strings.ReplaceAll(strings.SplitN(line, " ", 6)[5], `\%`, "%")
	out, err := exec.Command("sh", "-c", command).Output()
	if want := dir + "\n--quiet\n"; string(out) != want {
		t.Errorf("%s printed %q (%v), want %q", command, out, err, want)
	}
	if _, err := cronLine("/a\n* * * * * b", ""); err == nil {
		t.Error("a newline got into the crontab")
	}
}

func TestWithCronLine(t *testing.T) {
	const job, old = "new" + cronEnding, "old" + cronEnding
	for _, c := range []struct {
		table, job, want string
		old              []string
	}{
		{"", job, job + "\n", nil},
		{"mine", job, "mine\n" + job + "\n", nil},
		{old + "\n\nmine\n" + old + "\n", job, job + "\n\nmine\n", []string{old, old}},
		{"# " + old + "\n" + old + "\n@daily mcpshim gc --quiet\n", "", "# " + old + "\n@daily mcpshim gc --quiet\n", []string{old}},
	} {
		if got, old := withCronLine(c.table, c.job); got != c.want || !slices.Equal(old, c.old) {
			t.Errorf("%q: got %q and %q", c.table, got, old)
		}
	}
}
