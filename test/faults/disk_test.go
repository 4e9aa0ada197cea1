//go:build linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpshim/mcpshim/test/kit"
)

// fill makes files of one size until no more fit.
func fill(w *kit.World, size int) {
	var err error
	for n := 0; err == nil; n++ {
		err = os.WriteFile(filepath.Join(w.Home, fmt.Sprint("filler", n)), make([]byte, size), 0o600)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		w.T.Fatal(err)
	}
}

func remount(w *kit.World, flags uintptr) {
	kit.Must(w.T, unix.Mount("", w.Home, "", unix.MS_REMOUNT|flags, ""))
}

var diskFaults = map[string]func(w *kit.World){
	"no space":  func(w *kit.World) { fill(w, 64<<10) },
	"no inodes": func(w *kit.World) { fill(w, 0) },
	// Open files keep a disk from being remounted, so this covers it instead.
	"read-only": func(w *kit.World) {
		kit.Must(w.T, unix.Mount(w.Home, w.Home, "", unix.MS_BIND, ""))
		remount(w, unix.MS_BIND|unix.MS_RDONLY)
	},
}

func onEachBadDisk(t *testing.T, test func(w *kit.World, spoil func())) {
	t.Parallel()
	for name, spoil := range diskFaults {
		t.Run(name, func(t *testing.T) {
			w := isolatedWorld(t)
			mountDisk(w, w.Home, "mode=700,size=1m,nr_inodes=100")
			test(w, func() { spoil(w) })
		})
	}
}

func TestADiskThatWasAlwaysBad(t *testing.T) {
	onEachBadDisk(t, func(w *kit.World, spoil func()) {
		spoil()
		for _, o := range []kit.Options{{}, {Roots: "file:///a"}, {Modern: true}} {
			a, b := w.Connect(o), w.Connect(o)
			exercise(a)
			b.PID()
			a.Close()
			b.Close()
			w.AwaitServers(0)
		}
	})
}

func TestADiskThatGoesBadUnderAClient(t *testing.T) {
	onEachBadDisk(t, func(w *kit.World, spoil func()) {
		early := w.Connect(kit.Options{})
		pid := early.PID()
		early.AwaitParked()
		spoil()
		kit.Equal(w.T, "the server", early.PID(), pid)
		kit.Equal(w.T, "a newcomer's server", w.Connect(kit.Options{}).PID(), pid)

		// The catalog on disk is now wrong, and cannot be replaced.
		w.Write("tools", "added")
		kill(w.T, pid)
		early.PID()
		early.Expect("notifications/tools/list_changed")
		kit.Equal(w.T, "tools", early.Tools(), "added "+fakeTools)
	})
}

func TestAKilledKeepersServerIsStoppedWithNoRecord(t *testing.T) {
	onEachBadDisk(t, func(w *kit.World, spoil func()) {
		spoil()
		checkOrphanIsStopped(w, func() {})
	})
}

// The last inode can run out between any two files.
func TestEachNumberOfFreeInodes(t *testing.T) {
	t.Parallel()
	for free := 1; free <= 12; free++ {
		t.Run(fmt.Sprint(free), func(t *testing.T) {
			w := isolatedWorld(t)
			mountDisk(w, w.Home, fmt.Sprint("mode=700,nr_inodes=", 1+free))
			exercise(w.Connect(kit.Options{Roots: "file:///a"}))
		})
	}
}
