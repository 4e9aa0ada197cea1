//go:build real && linux

package real

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long because hosts start slowly on a busy machine.
	patience = 60 * time.Second
	// teardown is longer than any host takes to stop a server that it means to stop.
	teardown = 6 * time.Second
	tick     = 50 * time.Millisecond
)

// A process is read from /proc, so that no count relies on mcpshim's own report.
type process struct {
	pid, parent int
	args        []string
}

func (p process) String() string {
	return fmt.Sprintf("\n\t%d (parent %d) %.200s", p.pid, p.parent, strings.Join(p.args, " "))
}

func procFile(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // empty once the process is gone
	return string(data)
}

// descendants lists the living processes below root.
func descendants(root int) []process {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat := procFile(pid, "stat")
		var state string
		var parent int
		if _, err := fmt.Sscan(stat[strings.LastIndex(stat, ")")+1:], &state, &parent); err == nil && state != "Z" {
			children[parent] = append(children[parent], pid)
		}
	}
	found := []process{{pid: root}}
	for i := 0; i < len(found); i++ {
		for _, pid := range children[found[i].pid] {
			args := strings.Split(strings.TrimSuffix(procFile(pid, "cmdline"), "\x00"), "\x00")
			found = append(found, process{pid, found[i].pid, args})
		}
	}
	return found[1:]
}

// processes lists all that were started in the sandbox, orphans included.
func (s *sandbox) processes() []process {
	return slices.DeleteFunc(descendants(os.Getppid()), func(p process) bool {
		// Chromium overwrites its environment, and a daemon leaves its directory.
		dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.pid))
		return !strings.Contains(dir+procFile(p.pid, "environ")+strings.Join(p.args, " "), s.root+"/")
	})
}

// running lists the processes that run one of the commands. A shim's arguments
// only end with its server's command, so it does not count.
func (s *sandbox) running(commands ...[]string) []process {
	return slices.DeleteFunc(s.processes(), func(p process) bool {
		return !slices.ContainsFunc(commands, func(command []string) bool { return slices.Equal(p.args, command) })
	})
}

// mentioning lists the processes with text somewhere in their arguments.
func (s *sandbox) mentioning(text string) []process {
	return slices.DeleteFunc(s.processes(), func(p process) bool {
		return !strings.Contains(strings.Join(p.args, " "), text)
	})
}

// watchPeak samples until the returned function is called, which gives the most copies seen at once.
func (s *sandbox) watchPeak(commands ...[]string) func() int {
	stop, result := make(chan struct{}), make(chan int)
	go func() {
		for peak := 0; ; {
			peak = max(peak, len(s.running(commands...)))
			select {
			case <-stop:
				result <- peak
				return
			case <-time.After(2 * tick):
			}
		}
	}()
	peak := sync.OnceValue(func() int { close(stop); return <-result })
	s.t.Cleanup(func() { peak() })
	return peak
}

func kill(processes []process) {
	for _, p := range processes {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have just exited
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(tick) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// wantGone waits until no process runs any of the commands.
func (s *sandbox) wantGone(commands ...[]string) {
	s.t.Helper()
	eventually(s.t, "no server is running", func() bool { return len(s.running(commands...)) == 0 })
}

// wantNothingLeft waits until the sandbox has no process of any kind.
func (s *sandbox) wantNothingLeft() {
	s.t.Helper()
	start := time.Now()
	eventually(s.t, "no process is left", func() bool { return len(s.processes()) == 0 })
	s.t.Logf("all gone after %v", time.Since(start).Round(tick))
}

// wantLeak shows that a server outlives the host's whole shutdown sequence.
func (s *sandbox) wantLeak(command []string) {
	s.t.Helper()
	time.Sleep(teardown)
	if len(s.running(command)) == 0 {
		s.t.Fatal("no server leaked without the shim, so this scenario proves nothing")
	}
}
