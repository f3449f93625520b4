package audit

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// A caller that has seen enough never hears of a later error, so each hit must be right when it comes.
func TestSearchGivesNoWrongHitFromADamagedStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "recorded.db")
	source := testenv.Root(t, "internal", "record", "testdata", "exceptions.cpp")
	_, err := record.Record(t.Context(), record.Options{
		Command: []string{testenv.Tool(t, "clang++-22"), "-O2", "-g", "-c", source, "-o", os.DevNull},
		Store:   path, Warn: func(string) {}, Progress: func(string) {},
	})
	historytest.Check(t, err)
	search := func() (hits []Hit, err error) {
		h, err := history.Open(path)
		if err != nil {
			return nil, err
		}
		defer h.Close()
		err = Search(h, SearchOptions{Filter: Filter{Span: history.Span{To: h.Head()}}, Pattern: regexp.MustCompile(".")}, func(hit Hit) error {
			hits = append(hits, hit)
			return nil
		})
		return hits, err
	}
	want, err := search()
	historytest.Check(t, err)
	whole, err := os.ReadFile(path)
	historytest.Check(t, err)
	const stride = 1024
	for at := 2*os.Getpagesize() + stride/2; at < len(whole); at += stride { // past the pages that name the last commit
		damaged := slices.Clone(whole)
		damaged[at] ^= 4
		historytest.Check(t, os.WriteFile(path, damaged, 0o600))
		got, err := search()
		if len(got) > len(want) || len(got) < len(want) && !errors.Is(err, store.ErrDamaged) {
			t.Fatalf("with byte %d damaged: %d hits of %d, and error %v", at, len(got), len(want), err)
		}
		for i := range got {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("with byte %d damaged:\n%+v\nwant:\n%+v", at, got[i], want[i])
			}
		}
	}
}
