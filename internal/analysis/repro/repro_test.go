package repro

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

const diamond = `define i32 @f(i1 %c) {
a:
  br i1 %c, label %b, label %end
b:
  br label %end
end:
  %x = phi i32 [ 1, %a ], [ 2, %b ]
  ret i32 %x
}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheOrderOfAPhisEntriesIsNoDifference(t *testing.T) {
	want, err := hashGlobals("a.ll", []byte(diamond))
	check(t, err)
	for entries, differing := range map[string]int{"[ 2, %b ], [ 1, %a ]": 0, "[ 2, %a ], [ 1, %b ]": 1} {
		got, err := hashGlobals("b.ll", []byte(strings.Replace(diamond, "[ 1, %a ], [ 2, %b ]", entries, 1)))
		if check(t, err); len(got.differences(want)) != differing {
			t.Errorf("%s: differences are %v, want %d", entries, got.differences(want), differing)
		}
	}
}

func TestAStoresTextCannotDriveTheTerminalThroughTheScript(t *testing.T) {
	const hostile = "gvn\x1b[2J\u009b\r"
	path, m := filepath.Join(t.TempDir(), "a.db"), ir.NewModule()
	check(t, asm.Read(m, "a.ll", diamond, asm.Options{}))
	w, err := history.Create(path, m, store.Info{}, false)
	check(t, err)
	check(t, w.Close(store.Outcome{}))
	h, err := history.Open(path)
	check(t, err)
	defer h.Close()

	r := &reproducer{history: h, report: Report{Run: store.PassRun{Pass: hostile, Pipeline: hostile}}}
	if r.chooseCommand(t.Context()); strings.ContainsAny(r.script(), "\x1b\u009b\r") || !strings.Contains(r.script(), "gvn") {
		t.Errorf("the script is %q", r.script())
	}
}
