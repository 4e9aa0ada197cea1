package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mcpshim": main})
}

// TestScripts runs testdata/script/*.txtar. Each script has its own HOME,
// $WORK/home, and its own MCPSHIM_HOME. Run one with -run Scripts/NAME.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("MCPSHIM_HOME", filepath.Join(env.WorkDir, "shim"))
			return os.MkdirAll(home, 0o700)
		},
	})
}
