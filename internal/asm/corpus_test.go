package asm_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/asm"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/testenv"
)

func reprint(tb testing.TB, text string) string {
	tb.Helper()
	m := ir.NewModule()
	if err := asm.Read(m, "test.ll", text, asm.Options{}); err != nil {
		tb.Fatal(err)
	}
	var out strings.Builder
	p := asm.NewPrinter(m)
	p.Directives = true
	if err := p.Module(&out); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func sameLines(t *testing.T, want, got string) {
	t.Helper()
	wanted, lines := strings.Split(want+"\n<end>", "\n"), strings.Split(got+"\n<end>", "\n")
	for i := range min(len(wanted), len(lines)) {
		if wanted[i] != lines[i] {
			t.Fatalf("line %d:\nwant %s\n got %s", i+1, wanted[i], lines[i])
		}
	}
}

var comments = regexp.MustCompile(`(?m)^;.*\n| +; preds = .*$`)

func withoutLayout(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(comments.ReplaceAllString(text, ""), "\n\n", "\n"))
}

// survives checks that LLVM reads our text as it reads the original, and that
// we print LLVM's own text back as it is.
func survives(t *testing.T, opt, text string) {
	t.Helper()
	want := testenv.Run(t, text, opt, "-S")
	ours := reprint(t, text)
	sameLines(t, want, testenv.Run(t, ours, opt, "-S"))
	sameLines(t, ours, reprint(t, ours))
	sameLines(t, withoutLayout(want), withoutLayout(reprint(t, want)))
}

func TestPublicFilesSurvive(t *testing.T) {
	for _, version := range []string{"14", "22"} {
		opt := testenv.Tool(t, "opt-"+version)
		paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "llvm-tests", version), "*.ll"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no files for LLVM %s: %v", version, err)
		}
		for i, path := range paths {
			t.Run(version+"/"+filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				text, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				if !testenv.Thorough() && i%8 != 0 {
					ours := reprint(t, string(text))
					sameLines(t, ours, reprint(t, ours))
					return
				}
				survives(t, opt, string(text))
				survives(t, opt, testenv.Run(t, string(text), opt, "-O2", "-S"))
			})
		}
	}
}
