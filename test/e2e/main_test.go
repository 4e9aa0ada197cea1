// Package e2e tests the real binary, as hosts use it.
package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpshim/mcpshim/registry"
	"github.com/mcpshim/mcpshim/test/kit"
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == sdkServerFlag {
		serveSDK()
		return
	}
	kit.Main(m)
}

type (
	options = kit.Options
	args    = kit.Args
)

const fakeTools = "echo pid remember"

func world(t *testing.T) *kit.World {
	t.Parallel()
	return kit.NewWorld(t)
}

func fakeClockWorld(t *testing.T) *kit.World {
	t.Parallel()
	return kit.NewFakeClockWorld(t)
}

// inBothEras runs a test for a host that sends initialize and for one on 2026-07-28.
func inBothEras(t *testing.T, test func(t *testing.T, w *kit.World, o options)) {
	t.Parallel()
	t.Run("2025-11-25", func(t *testing.T) { test(t, world(t), options{}) })
	t.Run("2026-07-28", func(t *testing.T) { test(t, world(t), options{Modern: true}) })
}

// warm has a client learn the catalog and go.
func warm(w *kit.World, o options) {
	c := w.Connect(o)
	c.Tools()
	w.AwaitServers(0)
	c.Close()
}

func records(w *kit.World) []registry.Client {
	clients, err := registry.Registry(filepath.Join(w.Home, "run")).Clients("")
	kit.Must(w.T, err)
	return clients
}

// holders counts the clients that hold a server.
func holders(w *kit.World) (count int) {
	for _, client := range records(w) {
		if client.Keeper.PID != 0 {
			count++
		}
	}
	return count
}
