package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/bisect/search"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/store"
)

// Verdict is what a test makes of a module.
type Verdict string

// The verdicts. Skip is for a module that the test cannot judge.
const (
	Good Verdict = "good"
	Bad  Verdict = "bad"
	Skip Verdict = "skip"
)

// Bisection is what [History.Bisect] found.
type Bisection struct {
	// Step leads to a state that is bad, from one that is good or skipped.
	Step store.Step
	// Skipped lists the steps between the last good state and Step. If there are any, one of them may be the cause instead.
	Skipped []int
	// Tests counts the calls of the test.
	Tests int
}

// Bisect finds a step between two revisions at which a test goes from good to
// bad. If the verdict changes several times, that need not be the first. Each call
// of the test gets a context of its own, and an error from it ends the search.
// Steps of code generation are left out.
func (h *History) Bisect(ctx context.Context, good, bad string, test func(*overlay.Context) (Verdict, error)) (*Bisection, error) {
	states, err := h.statesBetween(good, bad)
	if err != nil {
		return nil, err
	}
	var found Bisection
	line := search.Line{Verdicts: make([]oracle.Verdict, len(states)), Prepare: func(place int) (oracle.Trial, error) {
		c, err := h.module(states[place])
		if err != nil {
			return nil, err
		}
		found.Tests++
		verdict, err := test(c) // here, and not in the trial, to stay on the caller's goroutine
		if err == nil && verdict != Good && verdict != Bad && verdict != Skip {
			err = fmt.Errorf("the test gave the verdict %q", verdict)
		}
		return func(context.Context) (oracle.Verdict, error) {
			return oracle.Verdict{Result: oracle.Result(verdict)}, nil
		}, err
	}}
	if err := line.Judge(ctx, 0, line.Last()); err != nil {
		return nil, err
	}
	if first, last := line.Verdicts[0].Result, line.Verdicts[line.Last()].Result; first != oracle.Good || last != oracle.Bad {
		return nil, fmt.Errorf("%s must be good and %s bad, and the test says %s and %s", good, bad, first, last)
	}
	change, err := line.Narrow(ctx)
	if err != nil {
		return nil, err
	}
	found.Skipped = slices.Clone(states[change.From+1 : change.To])
	if found.Step, err = h.inner.Step(states[change.To]); err != nil {
		return nil, err
	}
	return &found, nil
}

// statesBetween returns the good end, and then each step that changes the IR up to the bad end.
func (h *History) statesBetween(good, bad string) ([]int, error) {
	span, err := h.span(good, bad, nil)
	if err != nil {
		return nil, err
	}
	line, states := h.inner.Line(span.To.Step), []int{span.From.Step}
	if span.From.Event != 0 || span.To.Event != 0 || !line.Contains(span.From.Step) {
		return nil, fmt.Errorf("%s and %s must be whole steps, and the first must lead to the second", good, bad)
	}
	for step, err := range h.inner.Steps(line.After(span.From.Step)) {
		if err != nil {
			return nil, err
		}
		if !step.Reverted && step.Stage != store.Codegen {
			states = append(states, step.Number)
		}
	}
	if len(states) == 1 {
		return nil, fmt.Errorf("no step changes the IR between %s and %s", good, bad)
	}
	return states, nil
}
