//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpshim/mcpshim/test/kit"
)

func TestAKilledKeepersServerIsStoppedWithItsLockfileDeleted(t *testing.T) {
	w := world(t)
	checkOrphanIsStopped(w, func() { kit.Must(t, os.Remove(serverFile(t, filepath.Join(w.Home, "run"), ".lock"))) })
}

// Newcomers wait for the lock meanwhile, and would start a second server if it came free.
func TestAKeeperHoldsItsLockWhileItReplacesItsSocket(t *testing.T) {
	w := world(t)
	pid := w.Connect(kit.Options{}).PID()
	registry := filepath.Join(w.Home, "run")
	lockfile, secondName := serverFile(t, registry, ".lock"), filepath.Join(w.Root, "lockfile")
	kit.Must(t, os.Link(lockfile, secondName))
	kit.Must(t, os.Remove(serverFile(t, registry, ".sock")))

	kit.Equal(t, "a newcomer's server", w.Connect(kit.Options{}).PID(), pid)
	before, err := os.Stat(secondName)
	kit.Must(t, err)
	after, err := os.Stat(lockfile)
	kit.Must(t, err)
	kit.Equal(t, "the lockfile is the same", os.SameFile(before, after), true)
}
