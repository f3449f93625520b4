package compare

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// A compile is deterministic. So if one compiler, with the same options, starts from the same module on both sides,
// then only a run that one side skipped can be a cause. That holds however far the effect lies from the run: it may
// pass through another function's attributes, or through the order of a value's uses, which no state shows.

// skippedRun is the first step that one side made and the other did not. Its step is nil if the sides are not so alike.
type skippedRun struct {
	step  *step
	side  int
	other int // the other side's state by then
}

// noBearing matches the options that only choose which runs are made, or what is written.
var noBearing = lazy.Regexp(`^--?(mllvm(=--?opt-.*)?|opt-bisect.*|opt-disable.*|[ocS]|emit-llvm|disable-output|fpass-plugin=.*|load-pass-plugin=.*|[0-9]*)$`)

func (s *side) options() (options []string) {
	for _, word := range s.command() {
		if strings.HasPrefix(word, "-") && !noBearing().MatchString(word) {
			options = append(options, word)
		}
	}
	slices.Sort(options)
	return options
}

// llvmOptions returns the words of a command that may tune a pass: the level, and what it hands to LLVM.
func (s *side) llvmOptions() (options []string) {
	command := s.command()
	for i, word := range command {
		if strings.HasPrefix(word, "-O") || strings.Contains(word, "opt-level") || strings.HasPrefix(word, "-mllvm=") || strings.Contains(word, "llvm-args=") || i > 0 && command[i-1] == "-mllvm" {
			options = append(options, word)
		}
	}
	return options
}

func (c *Comparison) findSkippedRun() (*skippedRun, error) {
	a, b := c.sides[A], c.sides[B]
	if !c.sameRelease || len(a.command()) == 0 || !slices.Equal(a.options(), b.options()) {
		return &skippedRun{}, nil
	}
	at := 0
	for at < min(len(a.steps), len(b.steps)) && sameRun(a.steps[at], b.steps[at]) {
		at++
	}
	skip := &skippedRun{}
	switch {
	case at < len(a.steps) && (at == len(b.steps) || a.steps[at].BisectLimit < b.steps[at].BisectLimit):
		skip.step, skip.side = a.steps[at], A
	case at < len(b.steps) && (at == len(a.steps) || b.steps[at].BisectLimit < a.steps[at].BisectLimit):
		skip.step, skip.side = b.steps[at], B
	default:
		return skip, nil
	}
	if at > 0 {
		skip.other = c.sides[1-skip.side].steps[at-1].Number
	}
	var inputs [2]map[string]match.Hash
	err := c.onBoth(func(s *side) error {
		state, err := s.open(0)
		if err == nil {
			err = state.LoadAll()
		}
		if err == nil {
			inputs[slices.Index(c.sides[:], s)] = match.Globals(state.Module)
		}
		return err
	})
	if !maps.Equal(inputs[A], inputs[B]) {
		skip.step = nil
	}
	return skip, err
}

func sameRun(a, b *step) bool {
	return a.Pass == b.Pass && a.Function == b.Function && a.BisectLimit == b.BisectLimit && a.Gained == b.Gained && a.Lost == b.Lost
}

// skippedCause returns the skipped run that a function's difference comes from, or nil if the sides differ in more than skipped runs.
func (c *Comparison) skippedCause(ctx context.Context, t *trace) (cause *Cause, err error) {
	skip := c.skip
	if skip.step == nil {
		return nil, nil
	}
	name := t.runs[0].Function
	if cause, err = c.laterSkip(ctx, t); cause == nil && err == nil {
		cause, err = c.firstSkip(name)
	}
	if err == nil {
		cause.Lacking[1-skip.side] = true
		cause.Evidence, err = c.seekEvidence(ctx, &cause.Run)
	}
	return cause, err
}

// laterSkip returns the function's own cause, if that too was skipped, as when a pass is turned off altogether.
func (c *Comparison) laterSkip(ctx context.Context, t *trace) (*Cause, error) {
	side := c.skip.side
	cause, err := c.ownCause(ctx, t)
	if err != nil || cause.Steps[side] == 0 || cause.versions[1-side] != nil {
		return nil, err
	}
	made, other := cause.versions[side].step, c.sides[1-side]
	stopped := other.stepAt(c.skip.other+1) == len(other.steps)
	if made == c.skip.step || stopped || other.runs != nil && other.runs[[2]string{made.key}] == 0 {
		return cause, nil
	}
	return nil, nil
}

// ownCause is what the function's own runs suggest, without evidence.
func (c *Comparison) ownCause(ctx context.Context, t *trace) (*Cause, error) {
	if last := len(t.runs) - 1; t.runs[last].Same {
		return t.causeAt(t.detailApart(last)), nil
	}
	defer func(was bool) { c.NoEvidence = was }(c.NoEvidence)
	c.NoEvidence = true
	return c.causeIn(ctx, t)
}

// firstSkip returns the first skipped run: as it changed the function, or else as it changed the one that it ran on.
func (c *Comparison) firstSkip(name string) (*Cause, error) {
	skip := c.skip
	own := c.sides[skip.side]
	run := Run{Pass: skip.step.Pass, Stage: skip.step.Stage, Function: own.sharedName(skip.step.Function)}
	run.Steps[skip.side], run.Before[skip.side], run.Before[1-skip.side] = skip.step.Number, skip.step.Parent, skip.other
	for _, candidate := range [...]string{name, run.Function} {
		timelines, err := c.timelines(candidate)
		if err != nil {
			return nil, err
		}
		made, other := timelines[skip.side].upTo(skip.step.Number), timelines[1-skip.side].upTo(skip.other)
		if last := made[len(made)-1]; last.step == skip.step {
			run.Function, run.versions[skip.side] = candidate, last
			run.was[skip.side], run.was[1-skip.side] = made[len(made)-2], other[len(other)-1]
			run.now[skip.side], run.now[1-skip.side] = last, run.was[1-skip.side]
			run.Same, run.Sizes = run.now[A].sameCode(run.now[B]), [2]int{run.now[A].size, run.now[B].size}
			break
		}
	}
	return &Cause{Run: run, SameBefore: true}, nil
}
