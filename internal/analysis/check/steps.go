package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// skipReason says why a step is not for this checker, if its record alone tells.
func (c *Checker) skipReason(step *store.Step) string {
	switch pass := passOf(step); {
	case step.Reverted:
		return "was reverted"
	case c.wholeStates:
		return ""
	case step.Stage == store.Codegen && pass.Unit == 0:
		return "belongs to the code generator"
	case step.Crossing || mayInclude(step, passes.Interprocedural):
		return "is interprocedural"
	case mayInclude(step, passes.Instruments):
		return "adds instrumentation"
	case pass.Unit == passes.Module && !pass.Has(passes.RunsOthers):
		return "changes the module as a whole"
	}
	return ""
}

func passOf(step *store.Step) passes.Pass {
	return cmp.Or(passes.Lookup(step.Pass), passes.Lookup(passes.InPipeline(step.Pipeline)))
}

// mayInclude reports whether the step's pass has a trait, or another pass whose work it may hold.
func mayInclude(step *store.Step, trait passes.Traits) bool {
	has := passOf(step).Has(trait)
	for _, note := range step.Notes {
		if note.Key == history.MixedNote {
			has = has || slices.ContainsFunc(strings.Split(note.Value, ", "), func(name string) bool { return passes.Lookup(name).Has(trait) })
		}
	}
	return has
}

// stepReader reads steps in order, with one state that moves forward.
type stepReader struct {
	history *history.History
	state   *history.State
	// wholeText is the last state that was printed whole, which is often the next step's input.
	wholeText string
	wholeStep int
	// passNames are those of the known passes in a history from a dump.
	passNames map[string]bool
}

func (r *stepReader) seek(step int) (err error) {
	if r.state == nil {
		r.state, err = r.history.At(history.Point{Step: step})
		return err
	}
	return r.state.Seek(step)
}

// statePair returns the whole module on both sides of a step, or the reason to skip it.
func (r *stepReader) statePair(step *store.Step) (pairs []*Pair, reason string, err error) {
	if err := r.seek(step.Parent); err != nil {
		return nil, "", err
	}
	if function := r.state.Module.Lookup(step.Func); function != nil && function.IsMachine() {
		return nil, "changes only machine code", nil
	}
	var texts [2]string
	for i, number := range [...]int{step.Parent, step.Number} {
		if r.wholeText == "" || r.wholeStep != number {
			var text strings.Builder
			if err := r.seek(number); err != nil {
				return nil, "", err
			}
			if err := r.state.WriteModule(&text); err != nil {
				return nil, "", err
			}
			r.wholeText, r.wholeStep = text.String(), number
		}
		texts[i] = r.wholeText
	}
	if texts[0] == texts[1] {
		return nil, "changes no IR", nil
	}
	return []*Pair{{Before: texts[0], After: texts[1]}}, "", nil
}

// excerpts returns those of the functions that a step touches, as they are after another step.
func (r *stepReader) excerpts(step *store.Step, at int) (map[events.Unit]*excerpt, error) {
	if err := r.seek(at); err != nil {
		return nil, err
	}
	found := map[events.Unit]*excerpt{}
	for _, unit := range step.Units {
		function := r.state.Module.Lookup(events.ID(unit))
		if function == nil || function.Class() != events.Function || function.IsMachine() || function.Shape().Opcode() != "define" {
			continue
		}
		if err := r.state.LoadFunction(function); err != nil {
			return nil, err
		}
		e, err := extract(r.state.Module.Lookup(events.ID(unit)), r.state.LoadNode)
		if err != nil {
			return nil, err
		}
		found[unit] = e
	}
	return found, nil
}

// functionPairs returns a pair for each function whose code a step changes, or the reason to skip the step.
func (r *stepReader) functionPairs(step *store.Step) (pairs []*Pair, reason string, err error) {
	before, err := r.excerpts(step, step.Parent)
	if err != nil {
		return nil, "", err
	}
	after, err := r.excerpts(step, step.Number)
	if err != nil {
		return nil, "", err
	}
	local, err := r.isLocal(step)
	if err != nil {
		return nil, "", err
	}
	others := 0
	for _, unit := range step.Units {
		switch a, b := before[unit], after[unit]; {
		case a == nil && b == nil:
		case a == nil || b == nil || a.signature != b.signature || a.name != b.name:
			others++
		case a.definition == b.definition && a.metadata == b.metadata:
		case a.unusable != "" || b.unusable != "":
			return nil, cmp.Or(a.unusable, b.unusable), nil
		default:
			pairs = append(pairs, r.pair(step, a, b, local))
		}
	}
	switch {
	case len(pairs) == 0 && others > 0:
		return nil, "only adds or removes functions, or changes their types", nil
	case len(pairs) == 0:
		return nil, "changes no function's code", nil
	case !local && len(pairs)+others > 1:
		return nil, "changes several functions together", nil
	}
	return pairs, "", nil
}

// fewPasses is the most that a dump may name and still be taken for one of -print-after=PASS,
// whose steps also hold the work of the passes that it does not show.
const fewPasses = 4

// isLocal reports whether a step is known to be the work of passes that see one function.
func (r *stepReader) isLocal(step *store.Step) (bool, error) {
	pass := passOf(step)
	local := pass.Unit == passes.Function || pass.Unit == passes.Loop || step.Func != 0 && step.BisectLimit != 0
	if !local || r.history.Info().Identity == store.Exact {
		return local, nil
	}
	if r.passNames == nil {
		r.passNames = map[string]bool{}
		for other, err := range r.history.Select(history.Span{To: r.history.Head()}, nil, "") {
			if err != nil {
				return false, err
			}
			r.passNames[passOf(&other).Class] = true
		}
		delete(r.passNames, "")
	}
	return len(r.passNames) > fewPasses, nil
}

func (r *stepReader) pair(step *store.Step, before, after *excerpt, local bool) *Pair {
	p := &Pair{Function: before.name, name: before.name, Before: before.text, After: after.text}
	p.parts = func(ctx context.Context) ([]string, error) { return chain(ctx, r.history, step, p.name) }
	switch {
	case before.selfCalls != after.selfCalls:
		p.doubt = "the step changes the function's calls to itself"
	case local:
	case before.calls != after.calls:
		p.doubt = "the step may hold an unnamed pass that inlined a call"
	case before.privateVariable != "" || before.private:
		p.doubt = fmt.Sprintf("the step may hold an unnamed pass that looked at every use of @%s", cmp.Or(before.privateVariable, before.name))
	}
	if before.privateVariable != "" && before.callsOrTakesPointers {
		p.aliasDoubt = fmt.Sprintf("the pass may know from the rest of the module that nothing else reaches @%s", before.privateVariable)
	}
	return p
}

// Pairs returns what a checker of functions is given for a step. It is empty for a step that is skipped.
func Pairs(h *history.History, number int) ([]*Pair, error) {
	step, err := h.Step(number)
	if err != nil || new(Checker).skipReason(&step) != "" {
		return nil, err
	}
	pairs, _, err := (&stepReader{history: h}).functionPairs(&step)
	return pairs, err
}
