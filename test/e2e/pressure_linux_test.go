package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpshim/mcpshim/test/kit"
)

// inMountNamespace returns a launcher that first mounts one file over another.
func inMountNamespace(t *testing.T, source, target string) []string {
	if exec.Command("unshare", "-rm", "true").Run() != nil {
		t.Skip("no mount namespace can be made")
	}
	return []string{"unshare", "-rm", "sh", "-c", `mount --bind "$0" "$1" && shift && exec "$@"`, source, target}
}

func TestShortMemoryCutsTheWait(t *testing.T) {
	w := fakeClockWorld(t)
	w.Write("meminfo", "MemTotal: 1000 kB\nMemAvailable: 50 kB\n")
	short := inMountNamespace(t, filepath.Join(w.Control, "meminfo"), "/proc/meminfo")
	pressed, relaxed := w.Connect(options{Launcher: short}).PID(), w.Connect(options{}).PID()
	holder := w.Connect(stateful(w, options{Launcher: short}))
	holder.Call("activate_project", args{Text: "mine"})
	w.Skip(31 * time.Second)
	kit.AwaitExit(t, pressed)
	kit.Equal(t, "the one with memory to spare runs", kit.Alive(relaxed), true)
	kit.Equal(t, "the project", holder.Call("project", args{}).Text(), "mine")
}
