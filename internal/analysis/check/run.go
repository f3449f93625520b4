package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/ir/interp"
)

// The work on one pair is bounded by counts, so that a verdict does not depend on the machine.
const (
	maxInputs = 1000
	// maxUseless is how many inputs are tried if none of them runs to its end.
	maxUseless = 150
	// A run may execute runLimit instructions, and all those of a pair about totalLimit.
	runLimit, totalLimit = 6000, 400_000
)

// Runner returns a checker that executes both sides on generated inputs. If lli is not
// empty, a counterexample stands only if that program does not contradict it.
func Runner(lli string, timeout time.Duration) *Checker {
	c := newChecker([]string{"--run"}, timeout, lli)
	c.judge = func(ctx context.Context, p *Pair) (Verdict, error) { return runner{lli, timeout}.judge(ctx, p, nil) }
	return c
}

type runner struct {
	lli     string
	timeout time.Duration
}

// judge never says right. Hints are numbers to try.
func (r runner) judge(ctx context.Context, p *Pair, hints []uint64) (Verdict, error) {
	var sides [2]*interp.Function
	globals := interp.Globals{}
	for i, text := range [...]string{p.Before, p.After} {
		function, err := parse(text, p.name)
		if err == nil {
			sides[i], err = interp.Compile(function, globals)
		}
		if err != nil {
			return unknown("not run\nthe function %s the step: %v", [...]string{"before", "after"}[i], err), nil
		}
	}
	inputs, agreed, steps := interp.NewInputs(sides[0], hints, sides[1]), 0, 0
	obstacles, limit := map[string]int{}, runLimit
	for tried := 0; tried < maxInputs && steps < totalLimit && (agreed > 0 || tried < maxUseless); tried++ {
		if err := ctx.Err(); err != nil {
			return Verdict{}, err
		}
		input := inputs.Next()
		before := sides[0].Run(input, limit)
		last := before
		if before.Ending == interp.Returned {
			last = sides[1].Run(input, 4*runLimit)
			if difference := interp.Difference(input, before, last); difference != "" {
				return r.confirm(ctx, p, input, difference, before, last)
			}
		}
		steps += max(before.Steps, last.Steps)
		if before.Steps > limit { // a huge count, most likely, and more of those would use up the work
			limit = max(limit*9/10, runLimit/4)
		}
		switch last.Ending {
		case interp.Returned:
			agreed++
		case interp.GaveUp:
			obstacles[last.Reason]++
		case interp.Undefined:
			obstacles["undefined behaviour ("+last.Reason+")"]++
		}
		if !input.Varies() {
			break
		}
	}
	if agreed > 0 {
		return unknown("no input showed a difference\ninputs that ran to the end on both sides: %d", agreed), nil
	}
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(obstacles)), func(a, b string) int { return cmp.Compare(obstacles[a], obstacles[b]) })
	return unknown("no input ran to the end; most met %s", commonest), nil
}

// confirm has lli run each side that returned, as a check on the interpreter.
func (r runner) confirm(ctx context.Context, p *Pair, input *interp.Input, difference string, outcomes ...*interp.Outcome) (Verdict, error) {
	reason, instruction, _ := strings.Cut(difference, ":\n")
	evidence := "Input:\n" + cmp.Or(input.String(), "(none)\n")
	if instruction != "" {
		evidence = "At:" + instruction[1:] + "\n" + evidence
	}
	confirmation := "There is no lli on PATH to confirm it."
	for i, outcome := range outcomes {
		if r.lli == "" || outcome.Ending != interp.Returned {
			break
		}
		v, err := execute(ctx, []string{r.lli, "-O0", "-entry-function=" + interp.EntryPoint, AfterPlaceholder}, r.timeout, "", interp.Program(input, outcome))
		if err != nil {
			return Verdict{}, err
		}
		if v.Detail == fmt.Sprint("exit status ", interp.Disagrees) {
			return Verdict{Unknown, detail(r.lli+" does not confirm a difference", reason+"\n"+evidence)}, nil
		}
		if v.Result != oracle.Good {
			confirmation = fmt.Sprintf("%s could not run it (%s).", r.lli, v.Detail)
			break
		}
		confirmation = r.lli + " gives the same defined values " + [...]string{"before the step.", "on both sides."}[i]
	}
	return doubted(Verdict{Wrong, detail(reason, evidence+confirmation)}, p.doubt), nil
}

// doubted makes an unknown of a counterexample that there is a reason to doubt.
func doubted(v Verdict, doubt string) Verdict {
	if v.Result != Wrong || doubt == "" {
		return v
	}
	return unknown("there is a counterexample, but %s\n%s", doubt, v.Detail)
}
