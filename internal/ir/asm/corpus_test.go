package asm_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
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

var comments = regexp.MustCompile(`(?m)^;.*\n| +; (preds = |guid = |\().*$`)

func withoutLayout(text string) string {
	// LLVM prints two spaces after some calling conventions.
	return strings.TrimSpace(strings.NewReplacer("\n\n", "\n", "cc  ", "cc ").Replace(comments.ReplaceAllString(text, "")))
}

// survives checks that LLVM reads our text as it reads the original, and that
// we print LLVM's own text back as it is.
func survives(t *testing.T, opt, text string) {
	t.Helper()
	want := testenv.Run(t, text, opt, "-S")
	ours := reprint(t, text)
	irtext.Same(t, "as LLVM reads it", want, testenv.Run(t, ours, opt, "-S"))
	irtext.Same(t, "printed again", ours, reprint(t, ours))
	irtext.Same(t, "LLVM's own text", withoutLayout(want), withoutLayout(reprint(t, want)))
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
				if !testenv.Thorough() && i%16 != 0 {
					ours := reprint(t, string(text))
					irtext.Same(t, "printed again", ours, reprint(t, ours))
					return
				}
				survives(t, opt, string(text))
				survives(t, opt, testenv.Run(t, string(text), opt, "-O2", "-S"))
			})
		}
	}
}
