// Package bisect finds the step of a history, and then the edits within it, that
// make a test fail. It replays states from the store, and never runs the compiler.
package bisect

import (
	"context"
	"fmt"
	"io"
	"math/bits"

	"github.com/sbstore/sbstore/internal/analysis/bisect/search"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// Options say what to search, and how.
type Options struct {
	Test      oracle.Test
	Good, Bad history.Point
	// Jobs is how many states may be tested at once.
	Jobs int
	// All tests every state. Edits goes on into the guilty step. Resume trusts the saved verdicts.
	All, Edits, Resume bool
	// Notef, if set, is told what the user should know before the search ends.
	Notef func(format string, args ...any)
	// Progress, if set, hears of each run of the test.
	Progress func(what string, v oracle.Verdict)
}

// Flip is a change of verdict.
type Flip struct {
	// Step leads to the first state that is known to have the Verdict.
	Step    store.Step
	Verdict oracle.Verdict
	// From is the last state that is known to have the other one.
	From int
	// Skipped are the steps between the two. Any of them may be the cause instead.
	Skipped []int
}

// Flake is a state that got two results.
type Flake struct {
	State         string
	First, Second oracle.Verdict
}

// Report is what a search found.
type Report struct {
	// Flips starts with the answer, and with Options.All has every later one too. It is empty only if Died or Later is set.
	Flips []Flip
	// Later is set if the first bad state passes in a form that a code generator cannot optimize. The
	// evidence then points past the IR. With no Flips, that state is the good end itself.
	Later bool
	// Died is the pass that the tool died in, when the last state that it left is good.
	Died *store.PassRun
	// Breakage is set with Died, if the state that the tool died on is invalid IR.
	Breakage *Breakage
	// Start and End are the first and the last step in question, and GoodEnd and BadEnd the verdicts on them.
	Start, End      int
	GoodEnd, BadEnd oracle.Verdict
	// Steps is how many were in question. Runs counts those of the test, and Reused the saved verdicts.
	Steps, Runs, Reused int
	// Flake is set if the test contradicted itself. The rest is then not to be trusted.
	Flake *Flake
	// Edits is set if Options.Edits was, and the answer is one step.
	Edits *Edits
}

// Run searches. Whether it ends by itself or with ctx, it leaves no process and no temporary file.
func Run(ctx context.Context, h *history.History, o Options) (*Report, error) {
	if h.Info().Partial {
		return nil, fmt.Errorf("a test needs a whole module, but %w", history.ErrPartial)
	}
	s, err := newStepSearch(h, o)
	if err != nil {
		return nil, err
	}
	defer s.oracle.Close()
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	s.report.Runs = s.oracle.Runs()
	if flake := s.line.Flake; flake != nil {
		s.report.Flake = &Flake{stateName(s.states[flake.Place]), flake.First, flake.Second}
	}
	return &s.report, nil
}

func (s *stepSearch) run(ctx context.Context) (err error) {
	if err := s.checkEnds(ctx); err != nil || s.report.Later {
		return err
	}
	var changes []search.Change
	if s.All {
		changes, err = s.line.Sweep(ctx)
	} else if s.report.BadEnd.Result == oracle.Bad {
		changes = make([]search.Change, 1)
		changes[0], err = s.line.Narrow(ctx)
	}
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return s.explainNoFault()
	}
	for _, c := range changes {
		step, err := s.history.Step(s.states[c.To])
		if err == nil {
			err = s.confirm(ctx, c)
		}
		if err != nil {
			return err
		}
		s.report.Flips = append(s.report.Flips, Flip{step, s.line.Verdicts[c.To], s.states[c.From], s.states[c.From+1 : c.To]})
	}
	first := &s.report.Flips[0]
	if s.line.Flake == nil {
		s.journal.saveAnswer(first, s.report.Later)
	}
	if !s.Edits || s.line.Flake != nil || len(first.Skipped) > 0 {
		return nil
	}
	s.oracle.SkipSlowRuns()
	s.report.Edits, s.report.Flake, err = FindEdits(ctx, s.history, &first.Step, s.Progress, func(write func(io.Writer) error) (oracle.Verdict, error) {
		return s.oracle.Judge(ctx, oracle.Module(write))
	})
	return err
}

func (s *stepSearch) checkEnds(ctx context.Context) (err error) {
	last := s.line.Last()
	for _, end := range [...]int{0, last} {
		// The expected output is not saved, so it takes a run even on resuming.
		if !s.line.Tested(end) || end == 0 && s.Test.SameOutput && s.oracle.Runs() == 0 {
			if err := s.line.Judge(ctx, end); err != nil {
				return err
			}
		}
	}
	good, bad := s.line.Verdicts[0], s.line.Verdicts[last]
	s.report.Start, s.report.End, s.report.GoodEnd, s.report.BadEnd = s.states[0], s.states[last], good, bad
	switch {
	case good.Result == oracle.Skip:
		return s.wrongEnd("good", 0, "Name a state that it can judge with --good.")
	case good.Result == oracle.Bad && bad.Result == oracle.Good:
		return s.wrongEnd("good", 0, "The bad end passes, so the test may be inverted: it must exit with 0 for a good state.")
	case good.Result == oracle.Bad:
		// With --same-output only a crash fails the good end, and any other form would pass by default.
		if !s.Test.SameOutput {
			s.report.Later, err = s.confirmBad(ctx, 0)
		}
		if err != nil || s.report.Later {
			return err
		}
		return s.wrongEnd("good", 0, "Either the test is at fault, or the module was wrong already. Check the command, or name a good state with --good."+earlierAdvice(s.history))
	case bad.Result == oracle.Skip && !s.All:
		return s.wrongEnd("bad", last, "Name a state that it can judge with --bad.")
	}
	return nil
}

func (s *stepSearch) wrongEnd(end string, place int, advice string) error {
	v := s.line.Verdicts[place]
	verb := map[oracle.Result]string{oracle.Good: "passes", oracle.Bad: "fails", oracle.Skip: "is skipped by"}[v.Result]
	message := fmt.Sprintf("the %s end (%s) is not %s: it %s the test (%s)\n", end, stateName(s.states[place]), end, verb, v.Detail)
	if v.Stderr != "" {
		message += proc.Quoted(v.Stderr) + "\n"
	}
	if died := diedAfter(s.history, s.Bad.Step); died != nil {
		advice += fmt.Sprintf("\nThe tool died in %s; 'sbstore repro head -o DIR' writes that pass's input.", RunName(died.Pass, died.Function))
	}
	return fmt.Errorf("%s%s", message, advice)
}

// explainNoFault reports the pass that the tool died in, or else fails: no state was bad.
func (s *stepSearch) explainNoFault() (err error) {
	if died := diedAfter(s.history, s.Bad.Step); died != nil && s.report.BadEnd.Result == oracle.Good {
		s.report.Died = died
		s.report.Breakage, err = findBreakage(s.history, s.states)
		return err
	}
	advice := "The test must exit with another status than 0 on the fault; --same-output compares what it prints.\n" +
		"If a later pass may have hidden the fault, --all tests every state."
	if s.All {
		advice = "No state before it fails either."
	}
	if s.Bad.Step == s.history.Head().Step {
		advice += "\n" + edgeAdvice(s.history)
	}
	return s.wrongEnd("bad", s.line.Last(), advice)
}

// confirm tests both sides of a change again. A plain search promises to take
// log2(steps) + 4 runs at most, so it leaves out the earlier side if that would be one too many.
func (s *stepSearch) confirm(ctx context.Context, c search.Change) (err error) {
	if len(s.report.Flips) == 0 {
		s.report.Later, err = s.confirmBad(ctx, c.To)
	} else {
		err = s.line.Judge(ctx, c.To)
	}
	plain := !s.All && !s.Edits && s.Jobs == 1
	budget := bits.Len(uint(s.report.Steps)) + 3
	if err != nil || plain && s.oracle.Runs() == budget {
		return err
	}
	return s.line.Judge(ctx, c.From)
}

func stateName(step int) string {
	if step == 0 {
		return "the base"
	}
	return fmt.Sprintf("step %d", step)
}

// RunName returns "InstCombinePass on main", or the pass alone if it ran on no one function.
func RunName(pass, function string) string {
	if function == "" {
		return pass
	}
	return pass + " on " + demangle.Demangle(function)
}
