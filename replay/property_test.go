package replay_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

// editAtRandom edits through three sessions: a new one, a resumed one and a fork.
// Each revert must print the original, and each checkpoint the live state.
func editAtRandom(t *testing.T, c *overlay.Context, seed uint64, transactions int) {
	path := filepath.Join(t.TempDir(), "a.db")
	live := map[string]string{"0": c.String()}
	edit := func(s *replay.Session) {
		c := closing(t, s).Context()
		equal(t, "the opened state", c.String(), live[strconv.Itoa(s.Head())])
		s.SetBatching(true)
		e := overlaytest.NewEditor(c, seed+uint64(s.Head()))
		var latest string // the text after the last edit or inner transaction
		e.AfterEdit = func(string, error) { latest = c.String() }
		e.OnSave = func() func(bool) {
			before, head := c.String(), s.Head()
			return func(accepted bool) {
				if !accepted {
					equal(t, "after a revert", c.String(), before)
					if s.Head() != head && c.Depth() == 0 {
						live[fmt.Sprint(s.Head(), " tried")] = latest
					}
				}
				latest = c.String()
			}
		}
		for range transactions {
			from, before := s.Head(), c.String()
			must(e.Transaction(2))
			for step := from + 1; step < s.Head(); step++ { // inner attempts
				if _, isOfAnotherBranch := live[strconv.Itoa(step)]; !isOfAnotherBranch {
					live[strconv.Itoa(step)] = before
				}
			}
			live[strconv.Itoa(s.Head())] = c.String()
		}
		check(t, s.Close())
	}
	edit(must(replay.Create(path, c)))
	edit(must(replay.Resume(path, "")))
	edit(must(replay.Fork(path, strconv.Itoa(len(steps(t, path))/2), "")))

	for _, step := range steps(t, path) {
		revision := strconv.Itoa(step.Number)
		equal(t, "step "+revision, must(replay.At(path, revision)).String(), live[revision])
		if tried, ok := live[revision+" tried"]; ok && step.Events > 0 {
			equal(t, "what step "+revision+" tried", must(replay.At(path, fmt.Sprint(revision, ".", step.Events))).String(), tried)
		}
	}
	verify(t, path)
}

func TestRandomEdits(t *testing.T) {
	for seed := range uint64(testenv.Share(5, 100)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { editAtRandom(t, must(overlay.Parse(overlaytest.Sample)), seed<<32, 25) })
	}
}

func TestRandomEditsOnRealModules(t *testing.T) {
	for k, path := range overlaytest.Corpus(t, 10) {
		c := must(overlay.ReadFile(path))
		defines := slices.ContainsFunc(slices.Collect(c.Functions()), func(f *overlay.Function) bool { return !f.IsDeclaration() })
		if defines && len(c.String()) < 30_000 {
			t.Run(filepath.Base(path), func(t *testing.T) { editAtRandom(t, c, uint64(k)<<32, 4) })
		}
	}
}
