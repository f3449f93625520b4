package llir

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

var (
	namedMetadata = regexp.MustCompile(`(?m)^![a-zA-Z\\].*\n`)
	// LLVM lists predecessors in the order that it met their uses.
	predecessors = regexp.MustCompile(`(?m) +; preds = .*$`)
)

// canonical returns IR as LLVM prints it. Named metadata is sorted first, as
// llir/llvm sorts it, since its order decides the numbers of the rest.
func canonical(t *testing.T, text string) string {
	t.Helper()
	named := namedMetadata.FindAllString(text, -1)
	slices.Sort(named)
	text = namedMetadata.ReplaceAllString(text, "") + strings.Join(named, "")
	return predecessors.ReplaceAllString(testenv.Run(t, text, "opt-14", "-S", "-disable-verify"), "")
}

func sameIR(t *testing.T, got, want string) {
	t.Helper()
	sameText(t, canonical(t, got), canonical(t, want))
}

func sameText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s", diff.Diff("want", []byte(want), "got", []byte(got)))
	}
}

// Whatever is exported is the same module to LLVM, and each node of it can be
// translated alone to the very object that it has.
func TestCorpus(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "llvm-tests", "14"), "*.ll"))
	exported := 0
	for i, path := range paths {
		if i%4 != 0 && !testenv.Thorough() {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			ours := ir.NewModule()
			if err := asm.ReadFile(ours, path); err != nil {
				t.Fatal(err)
			}
			theirs, p, err := export(opinfo.NewTable(ours))
			if errors.Is(err, ErrInexpressible) {
				t.Log(err)
				return
			} else if err != nil {
				t.Fatal(err)
			}
			exported++
			before := theirs.String()
			sameIR(t, before, asm.Sprint(ours))
			m := &mirror{pairs: p, layouts: opinfo.NewTable(ours), ours: ours, theirs: theirs}
			numbered, _ := asm.Reachable(ours.Root().Descendants(), nil)
			for _, n := range slices.AppendSeq(numbered, ours.Root().Descendants()) {
				object := m.objects[n]
				m.Before(ir.Change{Kind: events.Reshape, Node: n})
				if err := m.sync(); err != nil {
					t.Fatal(err)
				}
				if m.objects[n] != object {
					t.Errorf("%s %s has another object", n.Class(), n.ID())
				}
			}
			sameText(t, theirs.String(), before)
		})
	}
	if exported == 0 {
		t.Error("every file was refused")
	}
}
