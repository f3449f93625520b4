package buildsearch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

const firstBad = "the build is good with the passes before it, and bad with this one too"

// inOptimizer searches the steps of a compile's or a link's pipeline.
func (s *searcher) inOptimizer(within probe, u, room int) (suspects []Suspect, sure bool, err error) {
	r, err := s.record(within.upTo(u+1), u)
	if err != nil {
		return nil, false, err
	}
	if r.path == "" {
		return nil, false, fmt.Errorf("the fault is in %s, which could not be recorded: %s", r.unit, r.unrecorded)
	}
	candidates := slices.DeleteFunc(slices.Clone(r.steps), func(step store.Step) bool { return step.Offer == 0 || !gate.Skippable(step.Pass) })
	// The last candidate stands for the runs after the last step.
	candidates = append(candidates, store.Step{Offer: len(r.runs) + 1})
	from, to, err := s.narrowRuns(within, u, 0, candidates, s.All)
	if err != nil {
		return nil, false, err
	}
	// A run may do harm and make no step: it may change only the order of uses, or the summary of a ThinLTO link.
	if to-from == 1 {
		last := 0
		if from > 0 {
			last = candidates[from-1].Offer
		}
		candidates, from, to, err = s.amongIdleRuns(within, u, r, last, candidates[to-1])
	}
	switch {
	case err != nil:
		return nil, false, err
	case to-from > 1:
		for _, step := range slices.Backward(candidates[from:to]) {
			if step.Pass != "" {
				suspects = append(suspects, r.suspect(&step, "the builds that would tell it from its neighbours cannot be judged"))
			}
		}
		return suspects, false, nil
	}
	step := &candidates[from]
	s.guilty = u
	if err := s.recheck("that is the last good one", within.through(u, step.Offer-1), oracle.Good); err != nil {
		return nil, false, err
	}
	if step.Pass == "" {
		return nil, false, fmt.Errorf("the fault is in %s, but the build passes with all of its runs; the test or the build may be flaky", r.unit)
	}
	bad := within.through(u, step.Offer)
	later, err := s.byElimination(bad, s.backEndsAfter(u))
	if err != nil || len(later) > 0 {
		return withTrigger(later, r.suspect(step, ""), room), false, err
	}
	suspects = append(suspects, r.suspect(step, firstBad))
	// A sanitizer or CoroSplit runs in every probe, and may be the one that gets this step's result wrong.
	for _, required := range r.steps {
		related := step.Function == "" || slices.Contains(required.Units, events.Unit(step.Func))
		always := required.Offer == 0 && !passes.Lookup(required.Pass).Has(passes.RunsOthers)
		if required.Number > step.Number && step.Number != 0 && always && related && !named(suspects, required.Pass) {
			suspects = append(suspects, r.suspect(&required, "it works on that step's result, and cannot be skipped"))
		}
	}
	return s.fromOtherSide(within, u, step.Pass, step.Offer, suspects, room)
}

// narrowRuns searches some runs of a unit, given that the build is good through the run first and bad through the last of them.
// It returns the range of those that may be the first bad one.
func (s *searcher) narrowRuns(within probe, u, first int, runs []store.Step, sweep bool) (from, to int, err error) {
	change, err := s.narrow(len(runs)+1, sweep, func(place int) (string, probe) {
		limit := first
		if place > 0 {
			limit = runs[place-1].Offer
		}
		return fmt.Sprintf("through run %d of %s", limit, s.units[u]), within.through(u, limit)
	})
	return change.From, change.To, err
}

// amongIdleRuns searches the runs after the last good one, up to a step, unless the step is the first bad one as it seems.
func (s *searcher) amongIdleRuns(within probe, u int, r *recording, good int, step store.Step) (runs []store.Step, from, to int, err error) {
	v, err := s.judge("up to the first bad step", within.through(u, step.Offer-1))
	if err != nil || v.Result != oracle.Bad || step.Offer-1 == good {
		return []store.Step{step}, 0, 1, err
	}
	for i, run := range r.runs[good : step.Offer-1] {
		runs = append(runs, store.Step{Pass: run.Pass, Function: run.Function, Pipeline: passes.Lookup(run.Pass).Name, Offer: good + i + 1})
	}
	from, to, err = s.narrowRuns(within, u, good, runs, false)
	return runs, from, to, err
}

// backEndsAfter returns the units that may generate code from what a unit leaves.
func (s *searcher) backEndsAfter(u int) (units []int) {
	if s.units[u].BackEnd {
		return []int{u}
	}
	for i, other := range s.units {
		if other.BackEnd && i > u && (other.call == s.units[u].call || other.links) {
			units = append(units, i)
		}
	}
	return units
}

// fromOtherSide confirms a verdict: with all else on and the first suspect's pass off, the
// build must be good. If it is not, the first run that breaks it then is a suspect too.
func (s *searcher) fromOtherSide(within probe, u int, pass string, run int, suspects []Suspect, room int) (_ []Suspect, sure bool, _ error) {
	suspects = suspects[:min(len(suspects), room)]
	// The pass may repeat its mistake in a later run, at link time or in another module.
	var near, far []int
	for i := u + 1; i < len(s.units); i++ {
		switch other := s.units[i]; {
		case other.BackEnd != s.units[u].BackEnd:
		case other.call == s.units[u].call || other.links:
			near = append(near, i)
		default:
			far = append(far, i)
		}
	}
	off := within.without(pass, run, u).without(pass, 0, near...)
	v, err := s.judge("without "+pass, off)
	if err == nil && v.Result == oracle.Bad && len(far) > 0 {
		off = off.without(pass, 0, far...)
		v, err = s.judge("without "+pass+" in any later module", off)
	}
	switch {
	case err != nil:
		return nil, false, err
	case v.Result == oracle.Good:
		suspects[0].Why += "; with all else on and this pass off from there, it is good"
		return suspects, len(suspects) == 1 && room == maxSuspects, nil
	case v.Result == oracle.Skip:
		suspects[0].Why += "; the build cannot be judged with only this pass off"
		return suspects, false, nil
	}
	suspects[0].Why += "; but with only this pass off it is still bad, as with a second fault, a shared analysis or undefined behaviour"
	if len(suspects) == room || s.report.Flake != nil {
		return suspects, false, nil
	}
	more, _, err := s.locate(off, room-len(suspects))
	if err != nil && s.ctx.Err() == nil {
		s.Notef("looking for a second fault: %v", err)
		err = nil
	}
	return append(suspects, more...), false, err
}

// findEdits gives the compiler parts of the guilty step in place of the module, and skips the passes from there.
func (s *searcher) findEdits() error {
	found := &s.report.Suspects[0]
	if found.Stage == store.Codegen || found.Step == 0 {
		return nil
	}
	h, err := history.Open(found.Store)
	if err != nil {
		return err
	}
	defer h.Close()
	step, err := h.Step(found.Step)
	if err != nil {
		return err
	}
	for number, want := range map[int]oracle.Result{step.Parent: oracle.Good, step.Number: oracle.Bad} {
		state, err := h.At(history.Point{Step: number})
		if err != nil {
			return err
		}
		v, err := s.judgeModule(state.WriteModule)
		if err != nil {
			return err
		}
		if v.Result != want {
			s.Notef("the edits are not searched: given to the compiler as text, the state after step %d is %s (%s)", number, v.Result, v.Detail)
			return nil
		}
	}
	s.report.Edits, s.report.Flake, err = bisect.FindEdits(s.ctx, h, &step, func(string, oracle.Verdict) {}, s.judgeModule)
	return err
}

func (s *searcher) judgeModule(write func(io.Writer) error) (oracle.Verdict, error) {
	file, err := os.CreateTemp(s.work.builds(), "*.ll")
	if err != nil {
		return oracle.Verdict{}, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return oracle.Verdict{}, err
	}
	return s.judge("with part of the step", s.everything().upTo(s.guilty).with(func(s *setting) { s.Replacement = file.Name() }, s.guilty))
}
