package bisect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/bisect/search"
	"github.com/sbstore/sbstore/internal/analysis/bisect/split"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

const (
	// maxSuspects is how many failing sets are tried for one without which the step passes.
	maxSuspects = 6
	// maxWeighed is how many groups are worth verifying one by one, to order them.
	maxWeighed = 64
)

// Edits is the smallest part of a step that was found to fail, applied to the state before it.
type Edits struct {
	Events []diff.Edit
	// Groups is how many the step was divided into.
	Groups int
	// Unsplit says why the step could not be divided. Events then has all of it.
	Unsplit string
	// Invalid is the verifier's complaint, if the step leaves invalid IR. Events are
	// then the fewest that bring that about, and the test was run on none of them.
	Invalid string
	// Sufficient is set if the step passes the test without these events and those that need them.
	Sufficient bool
}

// JudgeModule tests the module that write prints.
type JudgeModule func(write func(io.Writer) error) (oracle.Verdict, error)

// editSearch tests parts of one step. After an error it runs nothing more.
type editSearch struct {
	ctx      context.Context
	step     *split.Step
	judge    JudgeModule
	progress func(string, oracle.Verdict)
	known    map[string]oracle.Verdict // by set
	err      error
}

// FindEdits searches a step whose input is good and whose output is bad.
func FindEdits(ctx context.Context, h *history.History, step *store.Step, progress func(string, oracle.Verdict), judge JudgeModule) (_ *Edits, flake *Flake, _ error) {
	parts, err := split.New(h, step)
	if err != nil {
		return nil, nil, err
	}
	e := &editSearch{ctx: ctx, step: parts, judge: judge, progress: progress, known: map[string]oracle.Verdict{
		parts.None().Key(): {Result: oracle.Good},
		parts.All().Key():  {Result: oracle.Bad, Detail: "as the whole step"},
	}}
	edits := &Edits{Groups: len(parts.Fine().Within(parts.All()))}
	var chosen split.Set
	switch before, after := parts.Faults(); {
	case before != nil:
		edits.Unsplit = fmt.Sprintf("the state before it is not valid IR (%v)", before)
	case after != nil:
		chosen, edits.Invalid = e.causeOf(after), after.Error()
	case edits.Groups < 2:
		edits.Unsplit = "no part of it is valid and complete without the rest"
	default:
		chosen, edits.Sufficient = e.culprit()
		chosen = e.refine(chosen)
		flake = e.confirm(chosen)
	}
	if err := cmp.Or(e.err, ctx.Err()); err != nil {
		return nil, nil, err
	}
	state, err := h.At(history.Point{Step: step.Parent})
	if err != nil {
		return nil, nil, err
	}
	var numbers []int
	if chosen != nil {
		numbers = parts.Events(chosen)
	}
	return edits, flake, diff.Edits(state, step, func(edit diff.Edit) error {
		if _, found := slices.BinarySearch(numbers, edit.Number); found || chosen == nil {
			edits.Events = append(edits.Events, edit)
		}
		return nil
	})
}

// causeOf finds the edits that bring about a fault that the verifier sees.
func (e *editSearch) causeOf(fault *split.Fault) split.Set {
	fine := e.step.Fine()
	return fine.Closure(search.Minimize(fine.Within(e.step.All()), func(groups []int) bool {
		return e.ctx.Err() != nil || e.step.Shows(fine.Closure(groups), fault)
	}))
}

// culprit looks for a minimal failing set without which the step passes. One that
// only fails may be half of a correct rewrite, so it is kept for want of a better.
func (e *editSearch) culprit() (set split.Set, sufficient bool) {
	coarse := e.step.Coarse()
	all := coarse.Within(e.step.All())
	result := func(groups []int) oracle.Result { return e.result(coarse.Valid(e.ctx, groups)) }
	pool := all
	for range maxSuspects {
		found := search.Minimize(pool, func(groups []int) bool { return result(groups) == oracle.Bad })
		if result(coarse.Without(e.ctx, all, found)) == oracle.Good {
			return coarse.Valid(e.ctx, found), true
		}
		if set == nil {
			set = coarse.Valid(e.ctx, found)
		}
		pool = coarse.Without(e.ctx, pool, found)
		if result(pool) != oracle.Bad {
			break
		}
	}
	return set, false
}

// refine takes a rewrite apart, if one part of it fails and the other passes.
func (e *editSearch) refine(set split.Set) split.Set {
	fine := e.step.Fine()
	groups := fine.Within(set)
	result := func(groups []int) oracle.Result { return e.result(fine.Valid(e.ctx, groups)) }
	if result(groups) != oracle.Bad {
		return set
	}
	// A group may fail only through another that the verifier makes it bring along, so the lighter go first.
	if len(groups) <= maxWeighed {
		weights := map[int]int{}
		for _, group := range groups {
			weights[group] = len(e.step.Events(fine.Valid(e.ctx, []int{group})))
		}
		slices.SortStableFunc(groups, func(a, b int) int { return weights[a] - weights[b] })
	}
	found := search.Minimize(groups, func(groups []int) bool { return result(groups) == oracle.Bad })
	smaller := fine.Valid(e.ctx, found)
	if len(e.step.Events(smaller)) < len(e.step.Events(set)) && result(fine.Without(e.ctx, groups, found)) == oracle.Good {
		return smaller
	}
	return set
}

func (e *editSearch) confirm(set split.Set) *Flake {
	first, second := e.known[set.Key()], e.run(set)
	if e.err != nil || first.Result == second.Result {
		return nil
	}
	return &Flake{"the smallest set of edits", first, second}
}

func (e *editSearch) result(set split.Set) oracle.Result {
	key := set.Key()
	if _, ok := e.known[key]; !ok {
		e.known[key] = e.run(set)
	}
	return e.known[key].Result
}

func (e *editSearch) run(set split.Set) (v oracle.Verdict) {
	if e.err == nil {
		v, e.err = e.judge(func(w io.Writer) error { return e.step.Write(w, set) })
	}
	if e.err != nil {
		return oracle.Verdict{Result: oracle.Bad} // the quickest way out of a search
	}
	e.progress(phrase.Count(len(e.step.Events(set)), "event"), v)
	return v
}
