package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// TestAuditOfARealModule checks the queries against LLVM, and against each other, on stb_sprintf.
func TestAuditOfARealModule(t *testing.T) {
	const header = "/usr/include/stb/stb_sprintf.h"
	if _, err := os.Stat(header); err != nil {
		testenv.Missing(t, header+", from libstb-dev")
	}
	dir := t.TempDir()
	path, yaml := filepath.Join(dir, "s.db"), filepath.Join(dir, "remarks.yaml")
	module := testenv.Run(t, "", "clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-DSTB_SPRINTF_IMPLEMENTATION", "-xc", header, "-o-")
	testenv.Run(t, module, "sbstore", "record", "-s", path, "--remarks", "--", "opt-22", "-O2", "-disable-output")
	testenv.Run(t, module, "opt-22", "-O2", "-disable-output", "-pass-remarks-output="+yaml)
	h, err := history.Open(path)
	failOn(t, err)
	defer h.Close()
	all := audit.Filter{Span: history.Span{To: h.Head()}}

	t.Run("remarks are those that opt writes", func(t *testing.T) {
		text, err := os.ReadFile(yaml)
		failOn(t, err)
		want, got := map[string]int{}, map[string]int{}
		for _, r := range regexp.MustCompile(`--- !(Passed|Missed)\nPass: +(\S+)\nName: +(\S+)\nFunction: +(\S+)`).FindAllStringSubmatch(string(text), -1) {
			want[strings.ToLower(r[1])+" "+strings.Join(r[2:], " ")]++
		}
		remarks, err := audit.Remarks(h, audit.RemarkFilter{Filter: all, Kinds: []store.RemarkKind{store.Passed, store.Missed}})
		failOn(t, err)
		for _, r := range remarks {
			got[strings.Join([]string{r.Kind.String(), r.Origin, r.Name, r.Function}, " ")]++
		}
		if len(want) == 0 || !maps.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	})

	t.Run("hits add up to the change from base to head", func(t *testing.T) {
		for _, pattern := range []string{" nsw ", " = load ", "x i8>", "poison$", " = phi "} {
			re, net := regexp.MustCompile(pattern), 0
			failOn(t, audit.Search(h, audit.SearchOptions{Filter: all, Pattern: re}, func(hit audit.Hit) error {
				if net--; hit.Added {
					net += 2
				}
				return nil
			}))
			count := func(revision string) int {
				return len(regexp.MustCompile("(?m)^  .*"+pattern).FindAllString(testenv.Run(t, "", "sbstore", "show", "-s", path, revision), -1))
			}
			if want := count("head") - count("base"); net != want {
				t.Errorf("%q: the hits add up to %d, want %d", pattern, net, want)
			}
		}
	})

	t.Run("history agrees with blame", func(t *testing.T) {
		f, err := h.FindFunction("stbsp_vsprintfcb")
		failOn(t, err)
		blamed, err := audit.BlameIn(h, f, h.Head(), audit.BlameOptions{All: true})
		failOn(t, err)
		stride := 151
		if testenv.Thorough() {
			stride = 3
		}
		for i := 0; i < len(blamed.Lines); i += stride {
			if line := blamed.Lines[i]; line.Class == events.Instruction {
				entries, err := audit.History(h, f, line.Value, audit.HistoryOptions{End: h.Head().Step, Full: i%2 == 0})
				failOn(t, err)
				if created, changed := stampsIn(entries); created != line.Created || changed.Step > line.Changed.Step {
					t.Errorf("%s: history has %v and %v, blame %v and %v", line.Value, created, changed, line.Created, line.Changed)
				}
			}
		}
	})
}

func stampsIn(entries []audit.Entry) (created, changed audit.Stamp) {
	for _, e := range entries {
		if e.Role == audit.Self {
			created, changed = cmp.Or(created, e.Stamp), e.Stamp
		}
	}
	return created, changed
}

func failOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
