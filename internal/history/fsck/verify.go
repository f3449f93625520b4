// Package fsck checks all of a store, and saves what is intact of a damaged one.
package fsck

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// Report counts what was found to be sound.
type Report struct {
	Steps, Events, Snapshots int
	// Digest is that of the current branch's head.
	Digest store.Digest
}

// History checks every page and record of h, replays every step, and holds each
// snapshot and each branch's head against that replay. It calls progress after each step.
func History(h *history.History, progress func()) (report Report, err error) {
	replayer := h.NewReplayer()
	err = h.Check(func(step *store.Step, change store.Change) error {
		if err := checkStep(h, replayer, step, change); err != nil {
			return fmt.Errorf("%s: %w", h.Path(), err)
		}
		report.Steps, report.Events, report.Snapshots = step.Number, report.Events+step.Events, report.Snapshots+len(change.Snapshots)
		if step.Number == h.Head().Step {
			report.Digest = step.Digest
		}
		progress()
		return nil
	})
	if err != nil {
		return report, err
	}
	for space := range events.Terms {
		if h.Counters()[space] < replayer.Counters()[space] {
			return report, fmt.Errorf("%s: %w", h.Path(), damaged("it would give out an ID a second time"))
		}
	}
	if h.Warning() != "" {
		return report, fmt.Errorf("%s: %w", h.Path(), damaged("its last commit may be gone, though the steps that it has are sound"))
	}
	return report, nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", store.ErrDamaged, fmt.Sprintf(format, args...))
}

func checkStep(h *history.History, replayer *history.Replayer, step *store.Step, change store.Change) error {
	if err := replayer.Play(step, change); err != nil {
		return err
	}
	stored := map[events.Unit]bool{}
	for _, snapshot := range change.Snapshots {
		if stored[snapshot.Unit] = true; step.Number > 0 && !replayer.Matches(snapshot) {
			return damaged("the snapshot of %s at step %d is not what replay gives", events.ID(snapshot.Unit), step.Number)
		}
	}
	for i := range change.Events {
		if e := &change.Events[i]; e.From != 0 && !step.Reverted && (!stored[events.Unit(e.From)] || !stored[e.Unit()]) {
			return damaged("step %d moves %s between functions, and lacks a snapshot of one", step.Number, e.Node)
		}
	}
	if slices.ContainsFunc(h.Branches(), func(b store.Branch) bool { return b.Head == step.Number }) {
		return checkHead(h, replayer, step.Number)
	}
	return nil
}

// checkHead loads a state as a query does, through the index and the snapshots.
func checkHead(h *history.History, replayer *history.Replayer, step int) error {
	state, err := h.At(history.Point{Step: step})
	if err == nil {
		err = state.LoadAll()
	}
	if err != nil {
		return err
	}
	units := append(state.Module.Units(), replayer.Units()...)
	slices.Sort(units)
	for _, unit := range slices.Compact(units) {
		if !replayer.Matches(store.Snapshot{Unit: unit, Events: state.Module.Snapshot(unit)}) {
			return damaged("at step %d, the index gives another %s than replay does", step, events.ID(unit))
		}
	}
	return nil
}
