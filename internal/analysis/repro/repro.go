// Package repro writes one step as files that stand without the store: its
// input, its result, and scripts that run its pass and drive llvm-reduce.
package repro

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// The files of a reproducer.
const (
	Before      = "before.ll"
	After       = "after.ll"
	BeforeMIR   = "before.mir"
	AfterMIR    = "after.mir"
	Script      = "run.sh"
	Interesting = "interesting.sh"
)

// Options say what to reproduce, and where.
type Options struct {
	// Step is the step; or, with Died, the last one before the tool died or was stopped.
	Step int
	// Died is the branch whose pass in flight is wanted, or nil.
	Died *store.Branch
	// Folder is made if there is none. Force replaces a reproducer that is in it.
	Folder string
	Force  bool
	// Opt is the program to run the pass with; for machine code, the llc beside it. Empty means the opt of the recorded LLVM release.
	Opt string
	// Test has no Command if the user gave none.
	Test oracle.Test
	// Trying, if set, hears of each command before it is run, and of how long it may take.
	Trying func(command []string, limit time.Duration)
}

// Outcome is what came of running the pass alone.
type Outcome string

// The outcomes, as --json spells them.
const (
	// Same means the whole module is as after the step.
	Same Outcome = "same"
	// SameFunctions means all that the step changed is, and the pass changes more besides.
	SameFunctions Outcome = "same-functions"
	// Different means that the pass ended well, but not as it did in the recording.
	Different Outcome = "different"
	// Failed means that opt did not end well.
	Failed Outcome = "failed"
	// NotRun means that there is no such pass, or no opt to run it.
	NotRun Outcome = "not-run"
)

// Report says what was written, and how it fared.
type Report struct {
	Run   store.PassRun
	Files []string
	// Command runs the pass, given an input. It is nil if the step is of no known LLVM pass.
	Command []string
	// InputFile is the one that Command is given. Machine is set if that is llc, for a step that makes or changes machine code.
	InputFile string
	Machine   bool
	// Guessed is set if the pass's parameters were not recorded. Dropped are the recorded options that Command lacks.
	Guessed bool
	Dropped []string

	Result
	// Why is the reason for NotRun, or the likely cause if the run was not reproduced.
	Why string
	// Hung is set if the tool was stopped in the pass.
	Hung bool
	// Input and Output are the test's verdicts on the pass's, where it was run.
	Input, Output oracle.Verdict
}

// Result is what came of a command.
type Result struct {
	Outcome Outcome
	// Reproduced is set if the pass alone did what was recorded: the same edits, a death or a hang.
	Reproduced bool
	// Ending is opt's.
	Ending proc.Ending
	// Differing names the globals that are not as after the step.
	Differing []string
}

// Write writes a reproducer and tries it. It runs nothing that the store names.
func Write(ctx context.Context, h *history.History, o Options) (*Report, error) {
	if h.Info().Partial {
		return nil, fmt.Errorf("a reproducer needs a whole module, but %w", history.ErrPartial)
	}
	r := &reproducer{Options: o, history: h, report: Report{InputFile: Before}}
	states, err := r.locate()
	if err != nil {
		return nil, err
	}
	if err := r.clearFolder(); err != nil {
		return nil, err
	}
	machine, err := r.asMachineRun(states)
	if machine != nil {
		err = machine.write(ctx, states[0])
	} else if err == nil {
		err = r.writeIR(ctx, states)
	}
	if err != nil {
		return nil, err
	}
	if err := r.writeWrongPair(); err != nil {
		return nil, err
	}
	if err := r.create(Script, 0o777, writerOf([]byte(r.script()))); err != nil {
		return nil, err
	}
	if len(o.Test.Command) > 0 && machine == nil || r.crashes() {
		err = r.create(Interesting, 0o777, r.writeInteresting)
	}
	return &r.report, err
}

type reproducer struct {
	Options
	history *history.History
	report  Report
	scope   string          // the step's
	hashes  [2]globalHashes // of Before and After, once they are needed
	// wrapsIR is set if the command is llc on IR, which prints its result within a .mir file.
	wrapsIR bool
	// alternative runs a machine pass alone, where that was seen to give another result.
	alternative []string
}

// writeIR writes the states around a pass on IR, and finds the command.
func (r *reproducer) writeIR(ctx context.Context, states []history.Point) error {
	for i, point := range states {
		state, err := r.history.At(point)
		if err == nil {
			err = r.create([]string{Before, After}[i], 0o666, state.WriteModule)
		}
		if err != nil {
			return err
		}
	}
	return r.findCommand(ctx)
}

// locate finds the run, and returns the state before it and any after it.
func (r *reproducer) locate() ([]history.Point, error) {
	if r.Died != nil {
		r.report.Run, r.report.Hung = r.Died.Outcome.FailedIn, r.hung()
		return []history.Point{{Step: r.Step}}, nil
	}
	if r.Step == 0 {
		return nil, errors.New("no pass made the base; name a step, as 'sbstore log' lists them")
	}
	step, err := r.history.Step(r.Step)
	if err != nil {
		return nil, err
	}
	r.report.Run = store.PassRun{Pass: step.Pass, Pipeline: step.Pipeline, Function: step.Function, BisectLimit: step.BisectLimit, Stage: step.Stage, Duration: step.Duration}
	r.scope = step.Scope
	before, after, err := r.history.Change(history.Point{Step: r.Step})
	return []history.Point{before, after}, err
}

// crashes reports whether the fault to reduce is opt's own death or hang.
func (r *reproducer) crashes() bool { return r.Died != nil && r.report.Outcome == Failed }

func (r *reproducer) path(name string) string { return filepath.Join(r.Folder, name) }

// clearFolder leaves no file of an earlier reproducer to be taken for part of this one.
func (r *reproducer) clearFolder() error {
	if err := os.MkdirAll(r.Folder, 0o777); err != nil {
		return fmt.Errorf("%w; choose another folder with -o", err)
	}
	for _, name := range [...]string{Before, After, BeforeMIR, AfterMIR, Script, Interesting, FunctionBefore, FunctionAfter, Counterexample} {
		_, err := os.Lstat(r.path(name))
		if err == nil && !r.Force {
			err = fmt.Errorf("%s %w", r.path(name), store.ErrExists)
		} else if err == nil {
			err = os.Remove(r.path(name))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func writerOf(text []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}
}

func (r *reproducer) create(name string, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	r.report.Files = append(r.report.Files, name)
	return errors.Join(write(file), file.Close())
}
