package check

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

// unrollCounts are tried in turn on a function with loops, while time remains.
var unrollCounts = []int{2, 8, 32}

// Alive returns a checker that uses Alive2's alive-tv. Where that gives no answer, it runs the pair as [Runner] does.
func Alive(program, lli string, timeout time.Duration) *Checker {
	c := newChecker([]string{"alive-tv"}, timeout, program)
	c.judge = func(ctx context.Context, p *Pair) (Verdict, error) {
		a := alive{program, timeout}
		v, err := a.judge(ctx, p, p.Before, p.After)
		if err == nil && v.Result == Unknown && v.Detail == aliveTimedOut && timeout > 0 {
			v, err = a.judgeParts(ctx, p, v)
		}
		if err != nil || v.Result != Unknown {
			return v, err
		}
		ran, err := runner{lli, timeout}.judge(ctx, p, numbersOf(v.Detail))
		if ran.Result == Wrong {
			reason, _, _ := strings.Cut(v.Detail, "\n")
			ran.Detail += "\nFound by running, since " + reason + "."
			return ran, err
		}
		return v, err
	}
	return c
}

type alive struct {
	program string
	timeout time.Duration
}

// The starts of some reasons for an unknown.
const (
	aliveTimedOut = "alive-tv " + timedOut
	noFault       = "alive-tv finds no fault"
)

// judge compares two modules of the pair's function.
func (a alive) judge(ctx context.Context, p *Pair, before, after string) (Verdict, error) {
	input, err := prepareForAlive(p.name, before, after)
	if err != nil {
		return unknown("not checked\n%v", err), nil
	}
	counts := []int{0}
	if input.loops {
		counts = unrollCounts
	}
	var v Verdict
	start, proved := time.Now(), 0
	for _, count := range counts {
		v, err = a.run(ctx, input, count, start)
		if err != nil {
			return v, err
		}
		if v.Result == Right {
			proved = count
		} else if !strings.Contains(v.Detail, "doesn't reach a return") {
			break
		}
	}
	switch {
	case v.Result == Wrong:
		return doubted(input.explain(v), cmp.Or(p.doubt, p.aliasDoubt, input.aliasDoubt)), nil
	case proved > 0 && v.Result != Right:
		return unknown(noFault+" with loops unrolled %d times\nbeyond that, %s", proved, v.Detail), nil
	case proved > 0:
		return unknown(noFault+" with loops unrolled %d times", proved), nil
	case v.Result == Right && input.volatile:
		return unknown(noFault + ", taking volatile accesses for plain ones"), nil
	case v.Result == Right && input.uncaptured:
		return unknown(noFault + ", allowing the parameters to be captured"), nil
	}
	return v, nil
}

// widenedCopy describes a fault that ordinary C++ shows, and that would otherwise pass for a find.
const widenedCopy = `This may be a known fault: LLVM turns a short memcpy into a load and a store, so one poison byte
spoils its neighbours (https://github.com/llvm/llvm-project/issues/176685). 'sbstore diff' shows if that is all.`

// explain says so ahead of a counterexample that looks like a known fault's.
func (input *aliveInput) explain(v Verdict) Verdict {
	if reason, example, _ := strings.Cut(v.Detail, "\n"); input.removesCopy && strings.Contains(example, "poison") {
		v.Detail = reason + "\n" + widenedCopy + "\n" + example
	}
	return v
}

// run gives alive-tv what is left of the time since start.
func (a alive) run(ctx context.Context, input *aliveInput, unroll int, start time.Time) (Verdict, error) {
	left, solverLimit := time.Duration(0), time.Hour
	if a.timeout > 0 {
		left = max(a.timeout-time.Since(start), time.Millisecond)
		solverLimit = left
	}
	command := []string{
		a.program, "--disable-undef-input", fmt.Sprint("--smt-to=", solverLimit.Milliseconds()),
		fmt.Sprint("--src-unroll=", unroll), fmt.Sprint("--tgt-unroll=", unroll), BeforePlaceholder, AfterPlaceholder,
	}
	v, err := execute(ctx, command, left, input.before, input.after)
	if v.TimedOut {
		return unknown(aliveTimedOut), err
	}
	return doubted(readAlive(v.Output, v.Detail), input.artefactIn(v.Output)), err
}

// These match lines of a counterexample. The listing of the functions is indented.
var (
	unrollerLoad  = lazy.Regexp(`(?m)^\S.*#ptr#\d+#load = `)
	poisonPointer = lazy.Regexp(`(?m)^ptr .* = poison$`)
)

// artefactIn says why a counterexample may be of alive-tv's own making, if it may.
func (input *aliveInput) artefactIn(output string) string {
	switch {
	case unrollerLoad().MatchString(output):
		return "it goes through memory that alive-tv adds to unroll a loop, and may fail to set"
	case input.addsTailCall && poisonPointer().MatchString(output):
		return "alive-tv takes a poison argument of a tail call for undefined behaviour"
	}
	return ""
}

var (
	aliveSummary = lazy.Regexp(`(?m)^Summary:\n +(\d+) correct.*\n +(\d+) incorrect.*\n +(\d+) failed-to-prove.*\n +(\d+) Alive2 errors`)
	aliveError   = lazy.Regexp(`(?m)^ERROR: *(.*)`)
)

// readAlive reads alive-tv's output on one function, since its exit status does not give the verdict.
func readAlive(output, ending string) Verdict {
	summary := aliveSummary().FindStringSubmatchIndex(output)
	if summary == nil {
		return Verdict{Unknown, detail("alive-tv gave no verdict ("+ending+")", output)}
	}
	counts := strings.Join(aliveSummary().FindStringSubmatch(output)[1:], " ")
	var complaint []int // the last, since it carries on past some
	for _, at := range aliveError().FindAllStringSubmatchIndex(output[:summary[0]], -1) {
		if complaint == nil || !strings.HasPrefix(output[at[2]:], "Could not translate") {
			complaint = at
		}
	}
	switch {
	case counts == "1 0 0 0":
		return Verdict{Result: Right}
	case complaint == nil:
		return unknown("alive-tv compared nothing")
	}
	reason, rest := output[complaint[2]:complaint[3]], output[complaint[1]:summary[0]]
	switch kind, subject, _ := strings.Cut(reason, ": "); {
	case counts == "0 1 0 0":
		return Verdict{Wrong, detail(reason, rest)}
	case reason == "Timeout":
		return unknown(aliveTimedOut)
	case strings.HasPrefix(kind, "Unsupported"):
		return Verdict{Unknown, detail("alive-tv: "+kind, strings.TrimSpace(subject))}
	}
	return Verdict{Unknown, detail("alive-tv: "+reason, rest)}
}

var hexValue = lazy.Regexp(`#x([[:xdigit:]]{1,16}) \(`)

// numbersOf returns the first values in a counterexample.
func numbersOf(text string) (numbers []uint64) {
	for _, match := range hexValue().FindAllStringSubmatch(text, 8) {
		number, _ := strconv.ParseUint(match[1], 16, 64) // the pattern bounds it
		numbers = append(numbers, number)
	}
	return numbers
}
