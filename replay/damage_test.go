package replay_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

func TestALostCommitIsNeverPassedOverInSilence(t *testing.T) {
	s, path := create(t)
	check(t, set(s.Context(), "f", 5))
	first := s.Context().String()
	check(t, set(s.Context(), "f", 6))
	whole := must(os.ReadFile(path))
	check(t, s.Close())

	for metaPage := range 2 {
		damaged := slices.Clone(whole)
		damaged[metaPage*boltread.Size+40]++
		check(t, os.WriteFile(path, damaged, 0o666))

		_, err := replay.At(path, "head")
		equal(t, "At refuses the head", errors.Is(err, store.ErrDamaged), true)
		_, err = replay.FunctionAt(path, "main~1", "f")
		equal(t, "FunctionAt refuses a branch", errors.Is(err, store.ErrDamaged), true)
		equal(t, "step 1", must(replay.At(path, "1")).String(), first)

		resumed := must(replay.Resume(path, ""))
		equal(t, "the session has a warning", resumed.Warning() != "", true)
		check(t, resumed.Close())
	}
	equal(t, "the warning of a sound store", closing(t, must(replay.Resume(path, ""))).Warning(), "")
}
