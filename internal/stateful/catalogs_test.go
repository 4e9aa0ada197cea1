package stateful

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestReportedCatalogs(t *testing.T) {
	outside := []string{"filesystem", "github", "memory", "notion"}
	afresh := map[string][]string{"playwright": {"browser_navigate"}, "chrome-devtools": {"new_page"}}
	files, _ := filepath.Glob("testdata/catalogs/*.json")
	if len(files) == 0 {
		t.Fatal("no catalogs")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			catalog := gjson.ParseBytes(text)
			tools := ParseTools([]byte(catalog.Get("tools").Raw))
			if reason, want := Reason(tools, nil), catalog.Get("stateful").Bool(); (reason != "") != want {
				t.Errorf("Reason = %q, want stateful = %v", reason, want)
			}
			if got := KeepsDataOutside(catalog.Get("server").Str, tools); got != slices.Contains(outside, name) {
				t.Errorf("KeepsDataOutside = %v", got)
			}
			for _, tool := range tools {
				if got := SelectsContext(tool); got != slices.Contains(afresh[name], tool.Name) {
					t.Errorf("SelectsContext(%s) = %v", tool.Name, got)
				}
			}
		})
	}
}
