package fsck

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/store"
)

// Salvaged says what [Salvage] kept.
type Salvaged struct {
	// Kept is the number of the last step that was copied.
	Kept int
	Loss store.Loss
}

// Losses describes what is gone, or is empty.
func (s Salvaged) Losses() (losses []string) {
	if s.Kept < s.Loss.Steps {
		losses = append(losses, fmt.Sprintf("steps %d to %d", s.Kept+1, s.Loss.Steps))
	}
	if s.Loss.Refs {
		losses = append(losses, "perhaps later steps, and the latest tags, branches and information")
	}
	if s.Loss.Ledgers {
		losses = append(losses, "some remarks, run tallies or verdicts")
	}
	return losses
}

// Salvage copies the base of the store at path, and its steps up to the first
// that is damaged, to a new store at target. They keep their IDs and digests;
// the index and the snapshots are made anew. It calls progress after each step.
func Salvage(path, target string, replace bool, progress func()) (result Salvaged, err error) {
	if err := lockfile.CheckAbsent(target); err != nil && !replace {
		return result, err
	}
	scratch, err := os.MkdirTemp("", "sbstore-salvage-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	found, loss, err := store.Recover(path, filepath.Join(scratch, "found"))
	if err != nil {
		return result, err
	}
	defer found.Close()

	result = Salvaged{Kept: -1, Loss: loss}
	kept := history.NewCopy(target, found.Info(), replace)
	defer kept.Abandon()
	lastEvents := map[int]int{} // of the steps that have tags
	for _, tag := range found.Tags() {
		lastEvents[tag.Step] = -1
	}
	err = found.Walk(func(step *store.Step, change store.Change) error {
		if _, err := kept.Append(*step, change); err != nil {
			return err
		}
		if result.Kept = step.Number; lastEvents[step.Number] < 0 {
			lastEvents[step.Number] = step.Events
		}
		progress()
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, store.ErrDamaged):
		return result, err
	case result.Kept < 0:
		return result, fmt.Errorf("%s: %w", path, damaged("its base is not intact, so nothing can be saved"))
	}
	if err := copyLedgers(found, kept.Store(), &result); err != nil {
		return result, err
	}
	refs := found.Refs()
	refs.Tags = slices.DeleteFunc(refs.Tags, func(tag store.Tag) bool { return tag.Event > lastEvents[tag.Step] })
	if err := cutBranches(found, refs.Branches, result.Kept); err != nil {
		return result, err
	}
	if losses := result.Losses(); len(losses) > 0 {
		if err := kept.Store().AddNote(store.Note{Key: "salvaged", Value: "lost " + strings.Join(losses, "; ")}); err != nil {
			return result, err
		}
	}
	return result, kept.Store().Finish(refs)
}

func copyLedgers(from *store.Store, to *store.Copy, result *Salvaged) error {
	remarks, remarksErr := from.Remarks(0, math.MaxInt)
	runs, runsErr := from.Runs()
	verdicts, verdictsErr := from.Verdicts()
	if errors.Join(remarksErr, runsErr, verdictsErr) != nil {
		result.Loss.Ledgers = true
	}
	return to.AddLedgers(
		slices.DeleteFunc(remarks, func(r store.Remark) bool { return r.Step > result.Kept }),
		slices.DeleteFunc(runs, func(r store.Run) bool { return r.Step > result.Kept }),
		slices.DeleteFunc(verdicts, func(v store.Verdict) bool { return v.Step > result.Kept }))
}

// cutBranches ends each branch at its last step that was kept. One that is cut is unfinished.
func cutBranches(s *store.Store, branches []store.Branch, last int) error {
	for i := range branches {
		branch := &branches[i]
		if branch.Head <= last {
			continue
		}
		line := s.Line(branch.Head)
		head, err := s.Step(line.At(line.Index(last+1) - 1))
		if err != nil {
			return err
		}
		*branch = store.Branch{Name: branch.Name, Head: head.Number, Command: branch.Command, Cursor: head.Cursor, Unfinished: true}
	}
	return nil
}
