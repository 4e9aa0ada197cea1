// Package e2e tests the real binary, as hosts use it.
package e2e

import (
	"testing"

	"github.com/mcpshim/mcpshim/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }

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
