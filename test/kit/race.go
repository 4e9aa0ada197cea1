//go:build race

package kit

var raceFlags = []string{"-race"}
