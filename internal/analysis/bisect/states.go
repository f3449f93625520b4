package bisect

import (
	"fmt"
	"slices"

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
		if step.Stage == store.Codegen {
			o.Notef("the states of code generation cannot be tested, so the search ends at %s; 'sbstore bisect --build' goes on", stateName(states[len(states)-1]))
			break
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

// edgeAdvice says what a module goes through after the last state that a test can be given.
func edgeAdvice(h *history.History) string {
	rest := "Code generation comes"
	if slices.Contains(h.Info().Unrecorded, store.Link) {
		rest = "This store ends before link-time optimization, which was not recorded in it. That and code generation come"
	}
	return rest + " after the last state that was tested; 'sbstore bisect --build LINE -- TEST' searches the whole build."
}

// earlierAdvice points to the compiles before a store that was made at link time.
func earlierAdvice(h *history.History) string {
	if len(h.Info().Follows) == 0 {
		return ""
	}
	return "\nThis store begins with modules that were optimized already; 'sbstore bisect --build LINE -- TEST' searches their compiles too."
}
