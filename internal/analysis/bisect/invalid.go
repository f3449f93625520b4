package bisect

import (
	"sort"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/verifier"
	"github.com/sbstore/sbstore/store"
)

// Breakage is a step that turned valid IR into invalid IR.
type Breakage struct {
	Step    store.Step
	Problem string
}

// FindBreakage returns the step that made the IR invalid, if it is so at the head and not at the base.
func FindBreakage(h *history.History) (*Breakage, error) {
	states := []int{0}
	for step, err := range h.Steps(h.Line(h.Head().Step).After(0)) {
		if err != nil {
			return nil, err
		}
		states = append(states, step.Number)
	}
	return findBreakage(h, states)
}

// findBreakage explains a tool's death by invalid IR, if the last state is that. A test
// may not see it: a terminator in the middle of a block reads back as two valid blocks.
func findBreakage(h *history.History, states []int) (_ *Breakage, err error) {
	problems := make([]error, len(states))
	invalid := func(place int) bool {
		var state *history.State
		if err == nil {
			state, err = h.At(history.Point{Step: states[place]})
		}
		if err == nil {
			err = state.LoadAll()
		}
		if err == nil {
			problems[place] = verifier.New(state.Module).All()
		}
		return problems[place] != nil
	}
	last := len(states) - 1
	if !invalid(last) || invalid(0) {
		return nil, err
	}
	first := sort.Search(last, invalid)
	if err != nil {
		return nil, err
	}
	step, err := h.Step(states[first])
	return &Breakage{step, problems[first].Error()}, err
}
