package buildsearch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/bisect/search"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

// Machine code cannot be run between two passes. So the run with which a fault appears may
// only act on an earlier pass's mistake, or expose one of a pass that cannot be skipped.
// These weigh the evidence against the others, from the weakest.
const (
	reacts        = iota + 1 // a later pass does other work in the bad build than in the good one
	needed                   // the fault needs an earlier optional pass
	curedEarlier             // the build is good without an earlier pass that never asks the gate
	confirmed                // the fault needs an earlier optional pass, in the ordinary build too
	onlyInBad                // a later pass has work to do in the bad build alone
	curedLater               // the build is good without a later pass that never asks the gate
	nearest                  // as confirmed, and no such pass comes later
	curedAndOnly             // both curedLater and onlyInBad
	leavesInvalid            // LLVM's machine verifier names the pass
)

// weighed is a suspect, with the weight of the evidence against it.
type weighed struct {
	Suspect
	weight int
}

// ranked returns the first suspect and the likeliest others. Only the verifier's word goes before it.
func ranked(first Suspect, others []weighed, room int) (suspects []Suspect) {
	others = append(others, weighed{first, leavesInvalid})
	slices.SortStableFunc(others, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
	for _, w := range others {
		if len(suspects) < room && !named(suspects, w.Pass) {
			suspects = append(suspects, w.Suspect)
		}
	}
	return suspects
}

func named(suspects []Suspect, pass string) bool {
	return slices.ContainsFunc(suspects, func(s Suspect) bool { return s.Pass == pass })
}

// function is one function's way through a recorded back end, around one of its runs.
type function struct {
	*recording
	run gate.Run
	// before and after are its steps on either side of the run's own, which has no number if the run made none.
	before, after []store.Step
	own           store.Step
}

func isStepOf(step *store.Step, pass string) bool { return step.Pass == pass || step.Pipeline == pass }

// function looks at the run with a number. No later run of its pass on its function may have made a step.
func (r *recording) function(number int) *function {
	run := r.runs[number-1]
	f := &function{recording: r, run: run, own: store.Step{Pass: run.Pass, Function: run.Function}}
	for _, step := range r.steps {
		if step.Function != run.Function {
			continue
		}
		f.after = append(f.after, step)
		if isStepOf(&step, run.Pass) {
			f.before, f.own, f.after = append(f.before, f.after...), step, nil
		}
	}
	f.before = f.before[:max(0, len(f.before)-1)]
	return f
}

func (f *function) suspect(why string) Suspect { return f.recording.suspect(&f.own, why) }

// asks reports whether the pass of a step asks the gate.
func (f *function) asks(step *store.Step) bool {
	return slices.ContainsFunc(f.runs, func(run gate.Run) bool { return isStepOf(step, run.Pass) })
}

// inBackEnd searches the optional runs of a module's code generation.
func (s *searcher) inBackEnd(within probe, u, room int) (suspects []Suspect, sure bool, err error) {
	runs, err := s.trace(within.upTo(u+1), u)
	if err != nil {
		return nil, false, err
	}
	at := func(place int) (string, probe) {
		return fmt.Sprintf("with %d of %d runs of %s", place, len(runs), s.units[u]), within.through(u, place)
	}
	change, err := s.narrow(len(runs)+1, false, at)
	if err != nil {
		return nil, false, err
	}
	what, good := at(change.From)
	if err := s.recheck(what, good, oracle.Good); err != nil {
		return nil, false, err
	}
	what, bad := at(change.To)
	r, err := s.record(bad, u)
	if err != nil {
		return nil, false, err
	}
	r.runs = runs
	f := r.function(change.To)
	if change.To-change.From > 1 {
		for number := change.To; number > change.From; number-- {
			if f := r.function(number); f.own.Number != 0 || number == change.To {
				suspects = append(suspects, f.suspect("the builds that would tell it from its neighbours cannot be judged"))
			}
		}
		return suspects, false, nil
	}
	// Before instruction selection the function is IR, whose meaning can be tested.
	if slices.Contains(runs[change.To:], gate.Run{Pass: selector(runs), Function: f.run.Function, Selects: true}) {
		later, err := s.byElimination(bad, []int{u})
		if err != nil || len(later) > 0 {
			return withTrigger(later, f.suspect(""), room), false, err
		}
		return s.fromOtherSide(within, u, f.run.Pass, change.To, []Suspect{f.suspect(firstBad)}, room)
	}
	if err := s.recheck(what, bad, oracle.Bad); err != nil || s.report.Flake != nil {
		return []Suspect{f.suspect(firstBad)}, false, err
	}
	others, err := s.requiredSuspects(good, bad, u, f)
	if err != nil {
		return nil, false, err
	}
	earlier, err := s.optionalSuspects(within, u, change.To, f)
	if err != nil {
		return nil, false, err
	}
	suspects = ranked(f.suspect(firstBad), append(others, earlier...), room)
	if len(suspects) > 1 || suspects[0].Pass != f.own.Pass {
		return suspects, false, nil
	}
	suspects, sure, err = s.fromOtherSide(within, u, f.run.Pass, change.To, suspects, room)
	return suspects, sure && f.own.Number != 0, err
}

func selector(runs []gate.Run) string {
	if at := slices.IndexFunc(runs, func(run gate.Run) bool { return run.Selects }); at >= 0 {
		return runs[at].Pass
	}
	return ""
}

// trace returns the optional runs of a back end.
func (s *searcher) trace(p probe, u int) ([]gate.Run, error) {
	result, err := s.build("listing the runs of "+s.units[u].String(), s.plan(p.with(func(s *setting) { s.Trace = true }, u)))
	if err != nil {
		return nil, err
	}
	_, seen, err := s.units[u].in(result)
	return seen.Runs, err
}

// optionalSuspects finds the fewest earlier runs on the function that the fault needs beside the run with a number.
func (s *searcher) optionalSuspects(within probe, u, number int, f *function) (suspects []weighed, err error) {
	var own, others []int
	for i, run := range f.runs[:number-1] {
		switch {
		case run.Function != f.run.Function:
			others = append(others, i+1)
		case slices.ContainsFunc(f.before, func(step store.Step) bool { return isStepOf(&step, run.Pass) }):
			own = append(own, i+1)
		}
	}
	fails := func(runs []int) bool {
		var v oracle.Verdict
		if err == nil {
			v, err = s.judge("with fewer passes on "+f.run.Function, within.through(u, 0).with(func(s *setting) {
				s.Also = slices.Concat(others, runs, []int{number})
			}, u))
		}
		return err != nil || v.Result == oracle.Bad
	}
	if len(own) == 0 || fails(nil) || !fails(own) {
		return nil, err
	}
	weight := nearest
	for _, run := range slices.Backward(search.Minimize(own, fails)) {
		pass, cures := f.runs[run-1].Pass, false
		if err == nil {
			cures, err = s.passes("without "+pass, within.without(pass, run, u))
		}
		// Of a pass that runs twice, the steps do not say which run made them.
		steps := slices.DeleteFunc(slices.Clone(f.before), func(step store.Step) bool { return !isStepOf(&step, pass) })
		found := weighed{f.recording.suspect(&steps[len(steps)-1], "the fault needs this earlier pass too, whose mistake the other may only act on"), needed}
		if cures {
			found.weight, weight = weight, confirmed
		}
		suspects = append(suspects, found)
	}
	return suspects, err
}

// requiredSuspects weighs the passes that change the function in every probe, given two on either side of its run.
func (s *searcher) requiredSuspects(good, bad probe, u int, f *function) (suspects []weighed, err error) {
	suspects, err = s.verifierSuspects(bad, u, f)
	if err != nil {
		return nil, err
	}
	inGood, err := s.record(good, u)
	if err != nil {
		return nil, err
	}
	failure, err := s.judge("that is the first bad one", bad)
	for i, step := range slices.Concat(f.after, f.before) {
		later := i < len(f.after)
		if err != nil || !later && f.asks(&step) {
			continue
		}
		var v oracle.Verdict
		v, err = s.judgeWithout(bad, u, &step, f)
		same := slices.IndexFunc(inGood.steps, func(other store.Step) bool { return other.Function == step.Function && other.Place == step.Place })
		found := weighed{f.recording.suspect(&step, "it cannot be skipped in the usual way, and the build is good without it"), curedLater}
		switch {
		case v.Result == oracle.Good && !later:
			found.weight = curedEarlier
		case v.Result == oracle.Good && same < 0:
			found.weight = curedAndOnly
		case v.Result == oracle.Good:
		case !later:
			continue
		case same < 0:
			found.Why, found.weight = "it comes later, cannot be skipped, and changes the function only in the bad build", onlyInBad
		case inGood.steps[same].Events != step.Events:
			found.Why, found.weight = "it comes later, cannot be skipped, and does other work in the bad build", reacts
		default:
			continue
		}
		// The build fails in the same way without it, though that may be because it is missing.
		if v.Result == oracle.Bad && v.Detail == failure.Detail {
			found.weight = min(found.weight, needed) - 1
		}
		suspects = append(suspects, found)
	}
	return suspects, err
}

// judgeWithout tries a probe without the pass of a step. Most such passes are needed, so no verdict may come of it.
func (s *searcher) judgeWithout(p probe, u int, step *store.Step, f *function) (oracle.Verdict, error) {
	change := func(s *setting) { s.omit = step.Pipeline }
	switch {
	case step.Pipeline == "greedy":
		change = otherAllocator
	case step.Pipeline == "" || f.asks(step) || s.buildFault:
		return oracle.Verdict{Result: oracle.Skip}, nil
	}
	return s.judge("without "+step.Pass, p.with(change, u))
}

var invalidMachineCode = regexp.MustCompile(`(?ms)^# After (.+?)$.*?^\*\*\* Bad machine code: (.*?) \*\*\*\n- function: +(.*?)$`)

func verifyMachineCode(s *setting) {
	s.options = append(slices.Clone(s.options), "verify-machineinstrs=true")
}

// verifierSuspects returns the pass after which LLVM's machine verifier first rejects the function, if it does.
func (s *searcher) verifierSuspects(bad probe, u int, f *function) ([]weighed, error) {
	result, err := s.build("with the machine verifier", s.plan(bad.with(verifyMachineCode, u)))
	if err != nil {
		return nil, err
	}
	step, why := f.rejected(result.Log, f.run.Function)
	if step == nil {
		return nil, nil
	}
	return []weighed{{f.recording.suspect(step, why), leavesInvalid}}, nil
}

// rejected finds the step of a function that the machine verifier complains of in a log.
func (r *recording) rejected(log, function string) (_ *store.Step, why string) {
	match := invalidMachineCode.FindStringSubmatch(log)
	if match == nil || match[3] != function {
		return nil, ""
	}
	why = fmt.Sprintf("LLVM's machine verifier rejects what it leaves (%s)", match[2])
	for i, step := range r.steps {
		// The verifier first runs once instruction selection is finished, and goes by that name.
		selects := match[1] == "Instruction Selection" && isStepOf(&step, selector(r.runs))
		if step.Function == function && (step.Pass == match[1] || selects) {
			return &r.steps[i], why
		}
	}
	return &store.Step{Pass: match[1], Function: function}, why
}
