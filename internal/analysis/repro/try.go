package repro

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// How long the pass may take in a trial: if it ended in the recording, and if it did not.
const stepPatience, hangPatience = time.Minute, 10 * time.Second

// searchTime bounds the search for a command that reproduces the run, once the first has been tried.
const searchTime = 2 * time.Minute

// trial is a command and what came of it.
type trial struct {
	command
	Result
	output []byte
	// reordered is set if the functions that differ do so only in the order of their instructions and operands.
	reordered bool
}

// findCommand tries ways to run the pass until one does what was recorded, and reports on that one, or else on the nearest.
func (r *reproducer) findCommand(ctx context.Context) error {
	report := &r.report
	report.Outcome = NotRun
	input, err := os.ReadFile(r.path(Before))
	if err != nil {
		return err
	}
	var best *trial
	for _, opt := range r.tools("opt", input) {
		plain, ok := r.plainCommand(ctx, opt)
		if !ok {
			continue
		}
		if _, err := exec.LookPath(opt); err != nil {
			report.Command, report.Why = plain.words(), opt+" cannot be found; install it, or name another with --opt"
			return nil
		}
		if best, err = r.search(ctx, plain, best); err != nil {
			return err
		} else if best.Reproduced || best.Ending.TimedOut > 0 {
			break
		}
	}
	if best == nil {
		report.Why = r.unknownPass()
		return nil
	}
	report.Command, report.Result, r.wrapsIR = best.words(), best.Result, best.backEnd
	report.Guessed = report.Guessed && !strings.Contains(best.pass, "<")
	if !best.Reproduced {
		report.Why = r.cause(best)
	}
	if best.Outcome == Failed || len(r.Test.Command) == 0 {
		return nil
	}
	return r.test(ctx, input, best.output)
}

// search returns the first trial that reproduces the run; or else the nearest to it, which may be best.
func (r *reproducer) search(ctx context.Context, plain command, best *trial) (*trial, error) {
	var deadline time.Time
	for c := range r.attempts(ctx, plain) {
		t, err := r.try(ctx, c)
		if err == nil && t.Outcome == Failed && r.Died == nil && t.Ending.TimedOut == 0 {
			// The script is to print invalid IR, if the pass leaves that and opt would die of it.
			var unverified *trial
			if unverified, err = r.try(ctx, c.with("-disable-verify")); err == nil && unverified.Outcome != Failed {
				t = unverified
			}
		}
		if err != nil {
			return nil, err
		}
		if best == nil || t.Reproduced || t.Outcome != Failed && (best.Outcome == Failed || len(t.Differing) < len(best.Differing)) {
			best = t
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(searchTime)
		}
		if t.Reproduced || t.Ending.TimedOut > 0 || time.Now().After(deadline) {
			break
		}
	}
	return best, nil
}

// hung reports whether the tool was stopped in the pass, and did not die of it.
func (r *reproducer) hung() bool {
	return r.Died != nil && (r.Died.Outcome.TimedOut || r.Died.Outcome.Interrupted)
}

func (r *reproducer) patience() time.Duration {
	if r.hung() {
		return cmp.Or(r.Test.Timeout, hangPatience)
	}
	return max(r.Test.Timeout, stepPatience+10*r.report.Run.Duration)
}

func (r *reproducer) announce(command []string) {
	if r.Trying != nil {
		r.Trying(command, r.patience())
	}
}

// try runs a command as the script would, and holds its result against the step's.
func (r *reproducer) try(ctx context.Context, c command) (_ *trial, err error) {
	t := &trial{command: c}
	r.announce(c.words())
	var output bytes.Buffer
	printing := "-S"
	if c.backEnd {
		printing = "-o=-"
	}
	t.Ending, err = proc.Run(ctx, append(c.words(), printing, "--", r.path(Before)), r.patience(), &output)
	t.output = output.Bytes()
	if c.backEnd {
		t.output = embeddedIR(t.output)
	}
	switch {
	case err != nil:
		return nil, err
	case t.Ending.Status != 0:
		t.Outcome, t.Reproduced = Failed, r.Died != nil && r.endsAlike(t.Ending, c.opt)
		return t, nil
	case strings.HasPrefix(t.Ending.Stderr, "BISECT:"):
		t.Ending.Stderr = ""
	}
	if r.Died != nil {
		t.Outcome = Different
		return t, nil
	}
	return t, r.compare(t)
}

func (r *reproducer) unknownPass() string {
	if passes.Lookup(r.report.Run.Pass).Has(passes.RunsOthers) {
		return fmt.Sprintf("%s only runs other passes, and then erases the functions that they left dead", r.report.Run.Pass)
	}
	return fmt.Sprintf("no opt pipeline is known for %q alone; put the command that runs it in %s", r.report.Run.Pass, Script)
}

// cause says why the pass alone may not do what was recorded.
func (r *reproducer) cause(t *trial) string {
	run := r.report.Run
	switch lacking := passes.UnprintedOf(run.Pass).Lacking; {
	case t.Ending.TimedOut > 0:
		return "opt runs the pass on every function, and one of them may take it this long; --timeout gives it more time"
	case strings.Contains(t.pass, "pgo-instr-use") || strings.Contains(t.pass, "sample-profile"):
		return "the pass needs its profile as it was then, and which phase of a link it is in, which opt cannot be told"
	case lacking != "":
		return "the pass was given " + lacking + ", which opt cannot be"
	case r.Died == nil && run.Duration == 0 && r.history.Info().Identity == store.Exact:
		return "the pass runs other passes within itself, and this step is only what it did before one of them"
	case len(r.report.Dropped) > 0:
		return "the script lacks some recorded options"
	case r.report.Guessed:
		return "a dump gives neither the pass's parameters nor LLVM's options"
	case t.Outcome == Failed:
		return "this opt may be of another release than the recorded tool"
	case t.reordered:
		return "it makes the same instructions in another order, which follows the order of uses, and text does not keep that"
	case passes.Lookup(run.Pass).Has(passes.Inlines):
		return "what is inlined depends on thresholds and on a history that the pipeline keeps outside the module"
	}
	return "it may depend on analyses or on the order of uses that earlier passes left"
}

// embeddedIR returns the module at the start of a .mir file.
func embeddedIR(mir []byte) []byte {
	module, _, _ := bytes.Cut(bytes.TrimPrefix(mir, []byte("--- |")), []byte("\n...\n"))
	return bytes.ReplaceAll(module, []byte("\n  "), []byte("\n"))
}

// endsAlike tells a death or a hang in the pass from a tool's refusal of its options or its input, which it starts with its own name.
func (r *reproducer) endsAlike(ending proc.Ending, tool string) bool {
	if r.hung() || ending.TimedOut > 0 {
		return r.hung() && ending.TimedOut > 0
	}
	return ending.Signal != 0 || !strings.HasPrefix(ending.Stderr, tool+":")
}

func (r *reproducer) compare(t *trial) error {
	modules := &r.hashes
	for i, name := range [...]string{Before, After} {
		if modules[i].exact != nil {
			continue
		}
		text, err := os.ReadFile(r.path(name))
		if err != nil {
			return err
		}
		if modules[i], err = hashGlobals(r.path(name), text); err != nil {
			return err
		}
	}
	got, err := hashGlobals("the output of "+Script, t.output)
	if err != nil {
		return err
	}
	report := &t.Result
	report.Outcome = Different
	changed, differing := modules[0].differences(modules[1]), got.differences(modules[1])
	// The inliner leaves the callees that it has used up for its pass manager to erase, which opt's has done.
	changed = slices.DeleteFunc(changed, func(name string) bool { return modules[0].has(name) && modules[1].has(name) && !got.has(name) })
	report.Differing = slices.DeleteFunc(slices.Clone(differing), func(name string) bool {
		_, found := slices.BinarySearch(changed, name)
		return !found
	})
	switch {
	case len(differing) == 0:
		report.Outcome, report.Reproduced = Same, true
	case len(report.Differing) == 0 && len(changed) > 0:
		report.Outcome, report.Reproduced, report.Differing = SameFunctions, true, differing
	case len(report.Differing) == 0:
		report.Differing = differing
	}
	t.reordered = !slices.ContainsFunc(report.Differing, func(name string) bool {
		return got.unordered[name] == 0 || got.unordered[name] != modules[1].unordered[name]
	})
	return nil
}

func (r *reproducer) test(ctx context.Context, input, output []byte) error {
	runner, err := oracle.New(r.Test)
	if err != nil {
		return err
	}
	defer runner.Close()
	if r.report.Input, err = runner.Judge(ctx, oracle.Module(writerOf(input))); err == nil {
		r.report.Output, err = runner.Judge(ctx, oracle.Module(writerOf(output)))
	}
	return err
}

// globalHashes has hashes of a module's globals, by their names with the sigil.
type globalHashes struct {
	// unordered is of what a function's instructions say, wherever they stand and whichever local values they use.
	exact, unordered map[string]match.Hash
}

func hashGlobals(name string, text []byte) (globalHashes, error) {
	m := ir.NewModule()
	if err := asm.Read(m, name, string(text), asm.Options{}); err != nil {
		return globalHashes{}, err
	}
	g := globalHashes{match.Globals(m), map[string]match.Hash{}}
	printer, hasher := asm.NewPrinter(m), match.Hasher{Depth: 1}
	for function := range m.TopLevel(events.Function) {
		sum := hasher.Content(function)
		for n := range function.Descendants() {
			sum += hasher.Content(n)
		}
		g.unordered[string(printer.AppendOperand(nil, function))] = sum
	}
	return g, nil
}

func (g globalHashes) has(name string) bool {
	_, ok := g.exact[name]
	return ok
}

// differences returns, in order, the globals that are not alike in both.
func (g globalHashes) differences(other globalHashes) []string {
	all := maps.Clone(g.exact)
	maps.Copy(all, other.exact)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return g.exact[name] == other.exact[name] })
}
