package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// stamp changes when a file is edited.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// inode tells a file from a later one of the same name.
func inode(path string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat)
	return fmt.Sprint(" ", stat.Ino)
}

// IsSource reports whether a file's name marks it as code or settings, which a
// server reads once, and not as data, which it may write itself.
func IsSource(name string) bool {
	switch filepath.Ext(name) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".py", ".pyz", ".rb", ".php", ".pl", ".lua",
		".sh", ".bash", ".zsh", ".ps1", ".go", ".rs", ".java", ".kt", ".kts", ".jar", ".cs", ".dll", ".swift", ".dart",
		".ex", ".exs", ".clj", ".jl", ".R", ".wasm", ".env", ".toml", ".yaml", ".yml", ".ini", ".conf":
		return true
	}
	return strings.HasPrefix(filepath.Base(name), ".env")
}

// namedFiles finds the regular files in arguments: alone, after "=", or among
// the words of a shell line.
func namedFiles(args []string) (scripts, data []string) {
	const mostWords = 64 // an inline program is not a list of files
	for i, arg := range args {
		words := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n=;&|'\"", r) })
		if len(words) != 1 || words[0] != arg {
			_, value, _ := strings.Cut(arg, "=")
			words = append(words[:min(len(words), mostWords)], arg, value)
		}
		for _, word := range words {
			info, err := os.Stat(word)
			switch {
			case err != nil || !info.Mode().IsRegular():
			case IsSource(word) || filepath.Ext(word) == "" && (info.Mode()&0o111 != 0 || i == 0 && word == arg):
				scripts = append(scripts, word)
			default:
				data = append(data, word)
			}
		}
	}
	return scripts, data
}
