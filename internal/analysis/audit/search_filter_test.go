package audit

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func checkFilter(t *testing.T, path string, patterns ...string) {
	h := historytest.Open(t, path)
	hitsOf := func(pattern string) (hits []Hit) {
		options := SearchOptions{Filter: Filter{Span: history.Span{To: h.Head()}}, Pattern: regexp.MustCompile(pattern), Reverted: true}
		historytest.Check(t, Search(h, options, func(hit Hit) error {
			hits = append(hits, hit)
			return nil
		}))
		return hits
	}
	for _, pattern := range patterns {
		unfiltered := pattern + "|\x00" // needs no word, and matches no more
		if newWordFilter(regexp.MustCompile(pattern), nil) == nil || newWordFilter(regexp.MustCompile(unfiltered), nil) != nil {
			t.Fatalf("%q does not compare a filtered search with a whole one", pattern)
		}
		if got, want := hitsOf(pattern), hitsOf(unfiltered); !reflect.DeepEqual(got, want) || len(want) == 0 {
			t.Errorf("%q has %d hits, and %d without the filter", pattern, len(got), len(want))
		}
	}
}

func TestTheFilterLosesNoHitInRandomHistories(t *testing.T) {
	path := filepath.Join(t.TempDir(), "random.db")
	historytest.Random(t, path, 1, 150)
	checkFilter(t, path, "xor", "ptrtoint", "!note", "sub nuw i32 [0-9]", "(?i)XOR|ptrtoint", "%n[0-9]+ = (add|xor)", "(nuw)?xor{1,2}")
}

func TestTheFilterLosesNoHitInARecording(t *testing.T) {
	for _, compiler := range []string{"clang++-14", "clang++-22"} {
		path := filepath.Join(t.TempDir(), "recorded.db")
		source := testenv.Root(t, "internal", "record", "testdata", "exceptions.cpp")
		_, err := record.Record(t.Context(), record.Options{
			Command: []string{testenv.Tool(t, compiler), "-O2", "-g", "-fno-discard-value-names", "-c", source, "-o", os.DevNull},
			Store:   path, Warn: func(string) {}, Progress: func(string) {},
		})
		historytest.Check(t, err)
		checkFilter(t, path, "nounwind", "define.*local_unnamed", `"this"`, "%call", "tbaa", "@__cxa", "undef", "tail call", "call.*@__cxa", "(load|store) i32", "(?i)NoUndef")
	}
}
