package store

import (
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
)

// FuzzSealedRecords replaces one record and seals it, as the maker of a hostile store could.
// It may then say anything, but must not make a reader or a writer panic or hang.
func FuzzSealedRecords(f *testing.F) {
	dir := f.TempDir()
	path := filepath.Join(dir, "fuzzed.db")
	w := create(path)
	grow(w, 4)
	check(w.Close(Outcome{}))
	w = must(open(f, path).Continue(Continuation{From: from(2)}))
	grow(w, 2)
	check(w.Close(Outcome{}))
	whole := must(os.ReadFile(path))
	check(open(f, path).view(func(v *view) error {
		for b := range bucket(bucketCount) {
			seeds := 0
			check(v.trees[b].Ascend(nil, func(key, value []byte) bool {
				if plain, err := unseal(b, key, value); err == nil {
					f.Add(uint8(b), key, plain)
				}
				seeds++
				return seeds < 3
			}))
		}
		return nil
	}))
	f.Fuzz(func(t *testing.T, b uint8, key, value []byte) {
		if len(key) == 0 || len(key) > bbolt.MaxKeySize {
			return
		}
		check(os.WriteFile(path, whole, 0o666))
		edit(path, func(tx *bbolt.Tx) error {
			return must(newTxn(tx, nil)).put(bucket(b%bucketCount), key, value[:len(value):len(value)])
		})
		scratch := filepath.Join(dir, "scratch.db")
		os.Remove(scratch)
		if s, _, err := Recover(path, scratch); err == nil {
			_ = s.Walk(func(*Step, Change) error { return nil })
			s.Close()
		}
		s, err := Open(path)
		if err != nil {
			return
		}
		defer s.Close()
		if s.Counters()[events.Terms] > 1000 {
			return // the test itself would ask for each
		}
		sound := checkAll(s) == nil
		for name, ask := range questions(s) {
			if _, err := ask(); err != nil && (sound || !isRefusal(err)) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if w, err := s.Continue(Continuation{}); err == nil {
			_, _ = w.Append(testStep(7))
			_ = w.Close(Outcome{})
		}
	})
}
