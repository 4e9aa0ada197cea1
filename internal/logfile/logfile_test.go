package logfile

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOnlyOurOldLogsExpire(t *testing.T) {
	dir, longAgo := t.TempDir(), time.Now().Add(-keepFor-time.Hour)
	Log{dir, "../old"}.Write("stderr", []byte("text"))
	Log{dir, "new"}.Printf("text")
	theirs := filepath.Join(dir, "theirs.log")
	if err := os.WriteFile(theirs, []byte("2020-01-01 10:00:00 [1] nginx: text\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_ = os.Chtimes(theirs, longAgo, longAgo)
	_ = os.Chtimes(Path(dir, "../old"), longAgo, longAgo)
	if got, want := Expired(dir), []string{filepath.Join(dir, ".._old.log")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
