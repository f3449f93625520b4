package history

import (
	"maps"
	"slices"

	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// MixedNote is the key of a step's note that lists other passes whose changes it may hold.
const MixedNote = "may include"

// IsPass reports whether a step is of the pass that a user named, by class or as a pipeline spells it.
func IsPass(step *store.Step, query string) bool {
	return passes.Matches(query, step.Pass) || query != "" && passes.InPipeline(step.Pipeline) == query
}

// CheckPass returns a [*demangle.NotFound] unless a pass of that name ran, whether
// or not it changed anything or finished. It reads every step, so call it once a filter has matched nothing.
func (h *History) CheckPass(query string) error {
	known := map[string]bool{}
	for number := 1; number <= h.NumSteps(); number++ {
		step, err := h.Step(number)
		if err != nil || IsPass(&step, query) {
			return err
		}
		known[step.Pass] = true
	}
	runs, err := h.Runs()
	if err != nil {
		return err
	}
	for _, run := range runs {
		known[run.Pass] = true
	}
	for _, branch := range h.Branches() {
		if pass := branch.Outcome.FailedIn.Pass; pass != "" {
			known[pass] = true
		}
	}
	_, err = passes.Match(query, slices.Sorted(maps.Keys(known)))
	return err
}
