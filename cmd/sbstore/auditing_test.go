package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// TestAuditingPage runs each command of docs/auditing.md on the page's own
// program, and compares the output. SBSTORE_UPDATE_DOCS=1 rewrites the page.
func TestAuditingPage(t *testing.T) {
	testenv.Tool(t, "clang-22")
	path, dir := testenv.Root(t, "docs", "auditing.md"), t.TempDir()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	program := regexp.MustCompile("(?s)```c\n(.*?)```").FindSubmatch(page)[1]
	if err := os.WriteFile(filepath.Join(dir, "gain.c"), program, 0o644); err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile("(?s)```console\n.*?```").ReplaceAllStringFunc(string(page), func(block string) string {
		replayed := "```console\n"
		for line := range strings.Lines(block) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				cmd := exec.Command("sh", "-c", command)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "SBSTORE=")
				out, err := cmd.Output()
				if err != nil {
					t.Fatalf("%s: %v", command, err)
				}
				replayed += line + string(out)
			}
		}
		if replayed += "```"; replayed != block && os.Getenv("SBSTORE_UPDATE_DOCS") == "" {
			t.Errorf("the page has\n%s\nbut the commands print\n%s", block, replayed)
		}
		return replayed
	})
	if os.Getenv("SBSTORE_UPDATE_DOCS") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
