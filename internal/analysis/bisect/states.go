package bisect

import (
	"fmt"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// statesBetween returns the good end, and then each accepted step up to the bad end.
// If the good end is on another branch, the fork takes its place.
func statesBetween(h *history.History, o *Options) ([]int, error) {
	for _, end := range [...]history.Point{o.Good, o.Bad} {
		step, err := h.Step(end.Step)
		if err != nil {
			return nil, err
		}
		if end.Event != 0 && (end.Event != step.Events || step.Reverted) {
			return nil, fmt.Errorf("%s is within a step, where the IR is seldom valid; name a whole step, and give --edits to look inside it", end)
		}
	}
	line, goodLine := h.Line(o.Bad.Step), h.Line(o.Good.Step)
	start := o.Good.Step
	for i := goodLine.Len(); !line.Contains(start); i-- {
		start = goodLine.At(i - 1)
	}
	states := []int{start}
	for step, err := range h.Steps(line.After(start)) {
		if err != nil {
			return nil, err
		}
		if !step.Reverted {
			states = append(states, step.Number)
		}
	}
	switch {
	case start == o.Bad.Step && start != o.Good.Step:
		return nil, fmt.Errorf("the good end (%s) comes after the bad end (%s); swap them, or to find what cured a fault, invert the test", o.Good, o.Bad)
	case len(states) == 1 && diedAfter(h, o.Bad.Step) == nil:
		return nil, fmt.Errorf("no step changes the module between %s and %s, so there is nothing to bisect; 'sbstore log' lists the steps", o.Good, o.Bad)
	case start != o.Good.Step:
		o.Notef("%s does not lead to %s, so the search starts where they fork, at %d", o.Good, o.Bad, start)
	}
	return states, nil
}

// diedAfter returns the pass in which the tool died just after a step, or nil.
func diedAfter(h *history.History, step int) *store.PassRun {
	for _, branch := range append([]store.Branch{h.Current()}, h.Branches()...) {
		if branch.Head == step && branch.Outcome.FailedIn.Pass != "" && !branch.Outcome.Interrupted {
			return &branch.Outcome.FailedIn
		}
	}
	return nil
}

// spread chooses up to count untested places between low and high, evenly over
// the gaps between those that were skipped. It leaves a long stretch of skips quickly.
func spread(low, high, count int, tested func(int) bool) (places []int) {
	type gap struct{ after, width, probes int }
	var gaps []gap
	for i, last := low+1, low; i <= high; i++ {
		if i == high || tested(i) {
			gaps, last = append(gaps, gap{after: last, width: i - last}), i
		}
	}
	for range min(count, high-low) {
		var widest *gap
		for i := range gaps {
			g := &gaps[i]
			if g.probes+1 < g.width && (widest == nil || g.width*(widest.probes+1) > widest.width*(g.probes+1)) {
				widest = g
			}
		}
		if widest != nil {
			widest.probes++
		}
	}
	for _, g := range gaps {
		for i := 1; i <= g.probes; i++ {
			places = append(places, g.after+i*g.width/(g.probes+1))
		}
	}
	return places
}
