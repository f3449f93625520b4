package repro

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// try runs the script, and holds its result against the step's and against the test.
func (r *reproducer) try(ctx context.Context) (err error) {
	report := &r.report
	report.Outcome = NotRun
	if report.Command == nil {
		report.Why = r.unknownPass()
		return nil
	}
	if _, err := exec.LookPath(report.Command[0]); err != nil {
		report.Why = report.Command[0] + " cannot be found; install it, or name another opt with --opt"
		return nil
	}
	var output bytes.Buffer
	if report.Ending, err = proc.Run(ctx, []string{"sh", "--", r.path(Script)}, 0, &output); err != nil {
		return err
	}
	if report.Ending.Status != 0 {
		report.Outcome, report.Reproduced = Failed, r.Died != nil && r.diesAlike()
		return nil
	}
	if report.Outcome = Different; r.Died == nil {
		if err := r.compare(output.Bytes()); err != nil {
			return err
		}
	}
	if len(r.Test.Command) == 0 {
		return nil
	}
	return r.test(ctx, output.Bytes())
}

func (r *reproducer) unknownPass() string {
	return fmt.Sprintf("no opt pipeline is known for %q alone; put the command that runs it in %s", r.report.Run.Pass, Script)
}

// diesAlike tells a death in the pass from opt's refusal of its options or its input, which it starts with its own name.
func (r *reproducer) diesAlike() bool {
	return r.report.Ending.Signal != 0 || !strings.HasPrefix(r.report.Ending.Stderr, r.report.Command[0]+":")
}

func (r *reproducer) compare(output []byte) error {
	var modules [2]globalHashes
	for i, name := range [...]string{Before, After} {
		text, err := os.ReadFile(r.path(name))
		if err != nil {
			return err
		}
		if modules[i], err = hashGlobals(r.path(name), text); err != nil {
			return err
		}
	}
	got, err := hashGlobals("the output of "+Script, output)
	if err != nil {
		return err
	}
	report := &r.report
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
	return nil
}

func (r *reproducer) test(ctx context.Context, output []byte) error {
	input, err := os.ReadFile(r.path(Before))
	if err != nil {
		return err
	}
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

// globalHashes is what [match.Globals] returns.
type globalHashes map[string]match.Hash

func hashGlobals(name string, text []byte) (globalHashes, error) {
	m := ir.NewModule()
	if err := asm.Read(m, name, string(text), asm.Options{}); err != nil {
		return nil, err
	}
	return match.Globals(m), nil
}

func (g globalHashes) has(name string) bool {
	_, ok := g[name]
	return ok
}

// differences returns, in order, the globals that are not alike in both.
func (g globalHashes) differences(other globalHashes) []string {
	all := maps.Clone(g)
	maps.Copy(all, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return g[name] == other[name] })
}
