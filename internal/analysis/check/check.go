// Package check judges each step of a history by itself, with no test program:
// a checker compares the changed function before the step and after it.
// Verdicts are kept in the store.
package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// Result is what became of a step, spelled as in a store's verdicts.
type Result string

// The results, from best to worst.
const (
	Skipped Result = "skip"
	Right   Result = "right"
	Unknown Result = "unknown"
	Wrong   Result = "wrong"
)

func (r Result) rank() int { return slices.Index([]Result{Skipped, Right, Unknown, Wrong}, r) }

// Verdict is a result and its grounds. The first line of Detail is the reason, and the rest any counterexample.
type Verdict struct {
	Result Result
	Detail string
}

func unknown(format string, args ...any) Verdict {
	return Verdict{Unknown, fmt.Sprintf(format, args...)}
}

// Pair is the two sides of a step, each a whole module.
type Pair struct {
	// Function is empty if the modules are whole states.
	Function      string
	Before, After string

	// name is the function's in the modules, where an unnamed one gets a name.
	name string
	// doubt says why the step may be right even if the pair is not, since the pair lacks the other functions.
	doubt string
	// aliasDoubt is such a reason too, but only for a counterexample in which a pointer or a call reaches a global.
	aliasDoubt string
	// parts divides the step into a chain of smaller ones, and returns the function's module at each link.
	parts func(context.Context) ([]string, error)
}

func (p *Pair) digest() store.Digest {
	before, after := sha256.Sum256([]byte(p.Before)), sha256.Sum256([]byte(p.After))
	return sha256.Sum256(slices.Concat(before[:], after[:], []byte(p.doubt+p.aliasDoubt)))
}

// Checker judges pairs. It remembers its verdicts, so equal pairs are judged once, in whatever stores they are.
type Checker struct {
	// name identifies it in a store, and changes with whatever may change its verdicts.
	name    string
	timeout time.Duration
	// wholeStates is set if it takes every step's whole module, and not one function.
	wholeStates bool
	judge       func(context.Context, *Pair) (Verdict, error)
	verdicts    map[store.Digest]func() (Verdict, error)
}

// Options choose the steps, and say how to check them.
type Options struct {
	Span     history.Span
	Function *history.Function
	Pass     string
	Jobs     int
	// Again sets aside the verdicts that the store has.
	Again bool
	// Progress, if set, hears how many of the steps are done. Warn hears that verdicts cannot be saved.
	Progress func(done, total int)
	Warn     func(error)
}

// Finding is the verdict on one function in one step.
type Finding struct {
	Step           int
	Pass, Function string
	Verdict
}

// Report has a finding or more for each step, in order.
type Report struct {
	Findings []Finding
	// Steps counts them by their worst result. Reused counts those whose verdict the store had.
	Steps  map[Result]int
	Reused int
}

// job is one step's work.
type job struct {
	step     store.Step
	verdicts []store.Verdict
}

// Run checks steps. If ctx ends, it returns that error with the report so far.
func (c *Checker) Run(ctx context.Context, h *history.History, o Options) (*Report, error) {
	if h.Info().Partial {
		return nil, fmt.Errorf("a checker needs declarations, but %w", history.ErrPartial)
	}
	saved, err := c.openLedger(h, &o)
	if err != nil {
		return nil, err
	}
	report := &Report{Steps: map[Result]int{}}
	var all, todo []*job
	for step, err := range h.Select(o.Span, o.Function, o.Pass) {
		if err != nil {
			return nil, err
		}
		j := &job{step: step, verdicts: saved.byStep[step.Number]}
		all = append(all, j)
		if reason := c.skipReason(&step); reason != "" {
			j.verdicts = []store.Verdict{skipped(&step, reason)}
		} else if j.verdicts == nil {
			todo = append(todo, j)
		} else {
			report.Reused++
		}
	}
	steps, done := &stepReader{history: h}, 0
	err = oracle.Parallel(ctx, o.Jobs, len(todo), func(i int) (oracle.Trial, error) {
		return c.prepare(ctx, steps, todo[i])
	}, func(i int, _ oracle.Verdict) error {
		saved.add(todo[i].verdicts)
		done++
		if o.Progress != nil {
			o.Progress(done, len(todo))
		}
		return nil
	})
	saved.flush()
	if err != nil && !errors.Is(err, context.Canceled) {
		return nil, err
	}
	for _, j := range all {
		report.add(j, o.Function)
	}
	return report, err
}

func skipped(step *store.Step, reason string) store.Verdict {
	return store.Verdict{Step: step.Number, Function: step.Function, Result: string(Skipped), Detail: reason}
}

// prepare reads a step's pairs. The trial fills in the job's verdicts.
func (c *Checker) prepare(ctx context.Context, steps *stepReader, j *job) (oracle.Trial, error) {
	read := steps.functionPairs
	if c.wholeStates {
		read = steps.statePair
	}
	pairs, reason, err := read(&j.step)
	if err != nil {
		return nil, err
	}
	var verdicts []store.Verdict
	var waits []func() (Verdict, error)
	for _, p := range pairs {
		subject := p.digest()
		if c.verdicts[subject] == nil {
			c.verdicts[subject] = sync.OnceValues(func() (Verdict, error) { return c.judge(ctx, p) })
		}
		waits = append(waits, c.verdicts[subject])
		verdicts = append(verdicts, store.Verdict{Step: j.step.Number, Function: cmp.Or(p.Function, j.step.Function), Subject: subject})
	}
	if reason != "" {
		verdicts = append(verdicts, skipped(&j.step, reason))
	}
	return func(context.Context) (oracle.Verdict, error) {
		for i, wait := range waits {
			v, err := wait()
			if err != nil {
				return oracle.Verdict{}, err
			}
			verdicts[i].Result, verdicts[i].Detail = string(v.Result), v.Detail
		}
		j.verdicts = verdicts
		return oracle.Verdict{}, nil
	}, nil
}

func (r *Report) add(j *job, only *history.Function) {
	verdicts := j.verdicts
	if only != nil && slices.ContainsFunc(verdicts, func(v store.Verdict) bool { return v.Function == only.Name }) {
		verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v store.Verdict) bool { return v.Function != only.Name })
	}
	worst := Skipped
	for _, v := range verdicts {
		result := Result(v.Result)
		r.Findings = append(r.Findings, Finding{v.Step, j.step.Pass, v.Function, Verdict{result, v.Detail}})
		if result.rank() > worst.rank() {
			worst = result
		}
	}
	if len(verdicts) > 0 {
		r.Steps[worst]++
	}
}
