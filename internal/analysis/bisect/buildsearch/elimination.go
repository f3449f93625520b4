package buildsearch

import (
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

// The back end's main passes cannot be skipped, but each can be given less to do or be swapped for another.
func splitBlocks(s *setting) { s.SplitFrom = 1 }
func noCoalescing(s *setting) {
	s.options = append(slices.Clone(s.options), "join-liveintervals=false")
}
func otherAllocator(s *setting) { s.options = append(slices.Clone(s.options), "regalloc=basic") }

func simplest(s *setting) {
	splitBlocks(s)
	noCoalescing(s)
	otherAllocator(s)
}

// byElimination tries a bad probe with the simplest code generation in some back ends. If it
// then passes, its IR is right, and the suspects are among what cannot be skipped. If not, it returns none.
func (s *searcher) byElimination(bad probe, backEnds []int) ([]Suspect, error) {
	const what = "with the simplest code generation"
	v, err := s.judge(what, bad.with(simplest, backEnds...))
	if err != nil || v.Result == oracle.Bad {
		return nil, err
	}
	if err := s.recheck("that is the first bad one", bad, oracle.Bad); err != nil || s.report.Flake != nil {
		return nil, err
	}
	for _, way := range []struct {
		change func(*setting)
		// pass is the short name of the one that the change bears on. Instruction selection's depends on the target.
		pass, why string
	}{
		{splitBlocks, "", "the IR is right, since the build is good once this pass gets each instruction in a block of its own"},
		{noCoalescing, "register-coalescer", "the IR is right, since the build is good once this pass joins no registers"},
		{otherAllocator, "greedy", "the IR is right, since the build is good with another register allocator"},
		{simplest, "", "the IR is right, since the build is good with the simplest instruction selection and register allocation"},
	} {
		cures, err := s.passes(what, bad.with(way.change, backEnds...))
		if err != nil {
			return nil, err
		}
		if !cures {
			continue
		}
		at := func(place int) (string, probe) { return what, bad.with(way.change, backEnds[place:]...) }
		change, err := s.narrow(len(backEnds)+1, false, at)
		if err != nil {
			return nil, err
		}
		_, good := at(change.To - 1)
		_, bad := at(change.To)
		if way.pass == "" {
			return s.inSelection(good, bad, backEnds[change.To-1], way.why)
		}
		r, err := s.record(bad, backEnds[change.To-1])
		if err != nil {
			return nil, err
		}
		// An option holds for all functions at once, so it singles out none.
		return []Suspect{r.suspect(&store.Step{Pass: way.pass, Pipeline: way.pass}, way.why)}, nil
	}
	return nil, nil
}

// inSelection finds the function that instruction selection gets wrong. The good probe splits the blocks of the unit, and the bad one does not.
func (s *searcher) inSelection(good, bad probe, u int, why string) ([]Suspect, error) {
	r, err := s.record(bad, u)
	if err != nil {
		return nil, err
	}
	var runs []int // of instruction selection, by number
	for i, run := range r.runs {
		if run.Selects {
			runs = append(runs, i+1)
		}
	}
	if len(runs) == 0 {
		return nil, nil
	}
	runs = append(runs, gate.All)
	at := func(place int) (string, probe) {
		return "with the blocks of some functions split", good.with(func(s *setting) { s.SplitFrom = runs[place] }, u)
	}
	change, err := s.narrow(len(runs), false, at)
	if err != nil {
		return nil, err
	}
	_, good = at(change.To - 1)
	_, bad = at(change.To)
	f := r.function(runs[change.To-1])
	others, err := s.requiredSuspects(good, bad, u, f)
	// With its blocks split a function is other code to every later pass, so only direct evidence counts against one.
	others = slices.DeleteFunc(others, func(w weighed) bool { return w.weight < curedLater })
	return ranked(f.suspect(why), others, maxSuspects), err
}

// withTrigger adds, to the suspects of elimination, the step with which the fault appears.
// A wrong flag such as nsw is also harmless until instruction selection relies on it.
func withTrigger(suspects []Suspect, trigger Suspect, room int) []Suspect {
	trigger.Why = "the fault appears with it, but it seems only to make the code that a later pass gets wrong"
	suspects = append(suspects[:min(len(suspects), maxSuspects-1)], trigger)
	return suspects[:min(len(suspects), room)]
}
