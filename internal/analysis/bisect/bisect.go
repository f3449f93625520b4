// Package bisect finds the step of a history, and then the edits within it, that
// make a test fail. It replays states from the store, and never runs the compiler.
package bisect

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// Options say what to search, and how.
type Options struct {
	Test      Test
	Good, Bad history.Point
	// Jobs is how many states may be tested at once.
	Jobs int
	// All tests every state. Edits goes on into the guilty step. Resume trusts the saved verdicts.
	All, Edits, Resume bool
	// Notef, if set, is told what the user should know before the search ends.
	Notef func(format string, args ...any)
	// Progress, if set, hears of each run of the test.
	Progress func(what string, v Verdict)
}

// Flip is a change of verdict.
type Flip struct {
	// Step leads to the first state that is known to have the Verdict.
	Step    store.Step
	Verdict Verdict
	// From is the last state that is known to have the other one.
	From int
	// Skipped are the steps between the two. Any of them may be the cause instead.
	Skipped []int
}

// Flake is a state that got two results.
type Flake struct {
	State         string
	First, Second Verdict
}

// Report is what a search found.
type Report struct {
	// Flips starts with the answer, and with Options.All has every later one too. It is empty only if Died is set.
	Flips []Flip
	// Died is the pass that the tool died in, when the last state that it left is good.
	Died *store.PassRun
	// Breakage is set with Died, if the state that the tool died on is invalid IR.
	Breakage *Breakage
	// BadEnd is the verdict on Options.Bad.
	BadEnd Verdict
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
	s, err := newSearch(h, o)
	if err != nil {
		return nil, err
	}
	defer s.runner.Close()
	if err := s.checkEnds(ctx); err != nil {
		return nil, err
	}
	find := s.narrow
	if o.All {
		find = s.sweep
	}
	if s.report.BadEnd.Result == Bad || o.All {
		if err := find(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.conclude(ctx); err != nil {
		return nil, err
	}
	s.report.Runs = int(s.runner.runs.Load())
	return &s.report, nil
}

func (s *search) checkEnds(ctx context.Context) error {
	last := len(s.states) - 1
	// The expected output is not saved, so it takes a run even on resuming.
	if !s.tested(0) || s.Test.SameOutput {
		if err := s.judge(ctx, 0); err != nil {
			return err
		}
	}
	if err := s.judge(ctx, s.untested(last, last)...); err != nil {
		return err
	}
	good, bad := s.verdicts[0], s.verdicts[last]
	s.report.BadEnd = bad
	switch {
	case good.Result == Skip:
		return s.wrongEnd("good", 0, "Name a state that it can judge with --good.")
	case good.Result == Bad && bad.Result == Good:
		return s.wrongEnd("good", 0, "The bad end passes, so the test may be inverted: it must exit with 0 for a good state.")
	case good.Result == Bad:
		return s.wrongEnd("good", 0, "Either the test is at fault, or the module was wrong already. Check the command, or name a good state with --good.")
	case bad.Result == Skip && !s.All:
		return s.wrongEnd("bad", last, "Name a state that it can judge with --bad.")
	}
	return nil
}

func (s *search) wrongEnd(end string, place int, advice string) error {
	v := s.verdicts[place]
	verb := map[Result]string{Good: "passes", Bad: "fails", Skip: "is skipped by"}[v.Result]
	message := fmt.Sprintf("the %s end (%s) is not %s: it %s the test (%s)\n", end, stateName(s.states[place]), end, verb, v.Detail)
	if v.Stderr != "" {
		message += proc.Quoted(v.Stderr) + "\n"
	}
	if died := diedAfter(s.history, s.Bad.Step); died != nil {
		advice += fmt.Sprintf("\nThe tool died in %s; 'sbstore repro head -o DIR' writes that pass's input.", RunName(died.Pass, died.Function))
	}
	return fmt.Errorf("%s%s", message, advice)
}

// conclude confirms the flips that were found, and goes into the first.
func (s *search) conclude(ctx context.Context) (err error) {
	if len(s.changes) == 0 {
		if s.report.BadEnd.Result == Good {
			if s.report.Died = diedAfter(s.history, s.Bad.Step); s.report.Died != nil {
				s.report.Breakage, err = s.findBreakage()
				return err
			}
		}
		advice := "The test must exit with another status than 0 on the fault; --same-output compares what it prints.\n" +
			"If a later pass may have hidden the fault, --all tests every state."
		if s.All {
			advice = "No state before it fails either."
		}
		return s.wrongEnd("bad", len(s.states)-1, advice)
	}
	for _, c := range s.changes {
		step, err := s.history.Step(s.states[c.to])
		if err == nil {
			err = s.confirm(ctx, c)
		}
		if err != nil {
			return err
		}
		s.report.Flips = append(s.report.Flips, Flip{step, s.verdicts[c.to], s.states[c.from], s.states[c.from+1 : c.to]})
	}
	if first := &s.report.Flips[0]; s.Edits && s.report.Flake == nil && len(first.Skipped) == 0 {
		return s.findEdits(ctx, &first.Step)
	}
	return nil
}

// confirm tests both sides of a change again. A plain search promises to take
// log2(steps) + 4 runs at most, so it leaves out the earlier side if that would be one too many.
func (s *search) confirm(ctx context.Context, c change) error {
	if err := s.judge(ctx, c.to); err != nil {
		return err
	}
	plain := !s.All && !s.Edits && s.Jobs == 1
	if budget := bits.Len(uint(s.report.Steps)) + 3; plain && int(s.runner.runs.Load()) == budget {
		return nil
	}
	return s.judge(ctx, c.from)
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
