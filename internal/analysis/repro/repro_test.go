package repro

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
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
	h := historyEnding(t, store.Outcome{})
	r := &reproducer{history: h, report: Report{Run: store.PassRun{Pass: hostile, Pipeline: hostile}}}
	if OptCommand(t.Context(), h, 0, r.report.Run) != nil || strings.ContainsAny(r.script(), "\x1b\u009b\r") || !strings.Contains(r.script(), "gvn") {
		t.Errorf("the script is %q", r.script())
	}
}

func historyEnding(t *testing.T, outcome store.Outcome) *history.History {
	t.Helper()
	path, m := filepath.Join(t.TempDir(), "a.db"), ir.NewModule()
	check(t, asm.Read(m, "a.ll", diamond, asm.Options{}))
	w, err := history.Create(path, m, store.Info{}, false)
	check(t, err)
	check(t, w.Close(outcome))
	h, err := history.Open(path)
	check(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

func TestAHangIsTriedForALimitedTime(t *testing.T) {
	testenv.Tool(t, "timeout")
	h := historyEnding(t, store.Outcome{TimedOut: true, FailedIn: store.PassRun{Pass: "GVNPass", Pipeline: "function(gvn)", Function: "f"}})
	dir, branch := t.TempDir(), h.Current()
	opt := filepath.Join(dir, "opt")
	check(t, os.WriteFile(opt, []byte("#!/bin/sh\n# Hangs in gvn, on a module with a phi.\nfor last; do :; done\ncase $1 in *gvn*) grep -q phi \"$last\" && exec sleep 1000;; esac\nexit 0\n"), 0o700))
	report, err := Write(t.Context(), h, Options{Died: &branch, Folder: dir, Opt: opt, Test: oracle.Test{Timeout: 100 * time.Millisecond}})
	if check(t, err); !report.Hung || !report.Reproduced || report.Ending.TimedOut == 0 || slices.Contains(report.Files, After) {
		t.Fatalf("got %+v", report)
	}
	check(t, exec.Command(filepath.Join(dir, Interesting), filepath.Join(dir, Before)).Run())
	if exec.Command(filepath.Join(dir, Interesting), filepath.Join(dir, Script)).Run() == nil {
		t.Error("an input that the pass finishes is interesting")
	}
}

func TestOnlyOptionsThatNameNoFileAreKept(t *testing.T) {
	var s settings
	for _, option := range strings.Fields("-a=1 -load=x.so -b -a=2 -print-after-all -config=x.cfg @more -mcpu=znver3 -profile-file=p") {
		s.add(option, "build")
	}
	want := settings{kept: []string{"-b", "-a=2", "-mcpu=znver3"}, dropped: []string{"-load=x.so", "-config=x.cfg", "@more"}, profile: filepath.Join("build", "p")}
	if !reflect.DeepEqual(s, want) {
		t.Errorf("got %q, want %q", s, want)
	}
}
