package compare

import (
	"cmp"
	"context"
	"slices"

	"github.com/sbstore/sbstore/store"
)

// explain fills in why a function ends differently.
func (c *Comparison) explain(ctx context.Context, f *Function) error {
	name := f.Name()
	t, err := c.trace(name, c.heads())
	if err != nil {
		return err
	}
	for side, s := range c.sides {
		f.Fates[side] = s.timelines[name].fate()
	}
	if f.Cause, err = c.skippedCause(ctx, t); f.Cause == nil && err == nil {
		f.Cause, err = c.causeIn(ctx, t)
	}
	if err != nil {
		return err
	}
	f.First = &f.Cause.Run // if only the order of operands differs
	if at := slices.IndexFunc(t.runs, func(r Run) bool { return !r.Same || r.now[A].detail != r.now[B].detail }); at >= 0 {
		f.First = &t.runs[at]
	}
	return nil
}

// maxTries is how many runs of one function are tried for evidence, before the likely cause is.
const maxTries = 3

func (c *Comparison) causeIn(ctx context.Context, t *trace) (*Cause, error) {
	if end := t.runs[len(t.runs)-1].now; end[A].present != end[B].present {
		return t.causeAt(t.lastChangeOfPresence()), nil
	}
	at, err := c.chooseRun(ctx, t)
	if err != nil {
		return nil, err
	}
	if callee, err := c.differingCallee(&t.runs[at]); err != nil {
		return nil, err
	} else if callee != nil {
		cause, err := c.causeIn(ctx, callee)
		if err == nil {
			cause.Through = append(cause.Through, t.runs[at].Function)
		}
		return cause, err
	}
	inInput := at == 0
	if inInput {
		at = t.firstToAct
	}
	cause := t.causeAt(at)
	cause.Input = inInput
	cause.Evidence, err = c.seekEvidence(ctx, &cause.Run)
	if err != nil || !cause.SameBefore || cause.was[A].detail == cause.was[B].detail || !c.followsInput(&cause.Run, cause.Evidence) {
		return cause, err
	}
	// The same pass did otherwise with the same code, so flags, attributes or metadata made it. The cause is where those part.
	at = t.detailApart(at)
	if at == 0 {
		cause.Input = true
		return cause, nil
	}
	cause = t.causeAt(at)
	cause.Evidence, err = c.seekEvidence(ctx, &cause.Run)
	return cause, err
}

// detailApart returns the last run, up to and with one, before which the two had the same flags, attributes and metadata.
func (t *trace) detailApart(at int) int {
	for at > 0 && t.runs[at].was[A].detail != t.runs[at].was[B].detail {
		at--
	}
	return at
}

func (t *trace) lastChangeOfPresence() int {
	at := len(t.runs) - 1
	for at > 0 && t.runs[at].was[A].present != t.runs[at].was[B].present {
		at--
	}
	return at
}

func (t *trace) causeAt(at int) *Cause {
	cause := &Cause{Run: t.runs[at], Input: at == 0, SameBefore: at > 0 && t.runs[at-1].Same}
	origins := slices.SortedStableFunc(slices.Values(t.origins), func(a, b origin) int { return cmp.Compare(b.cost, a.cost) })
	for _, o := range origins {
		if o.run != at && o.run > 0 && o.cost > 0 {
			cause.Others = append(cause.Others, t.runs[o.run])
		}
	}
	return cause
}

// chooseRun starts from the likely cause. A later run that moved the two further apart takes its place if it does
// so on either side's input, since then the earlier difference has no part in that. And an earlier one does, if the
// likely cause itself only follows its input.
func (c *Comparison) chooseRun(ctx context.Context, t *trace) (int, error) {
	likely, limit := t.likelyCause(len(t.runs)), len(t.runs)
	for range maxTries {
		at := t.largestGrowth(likely, limit)
		if at <= likely {
			break
		}
		if callee, err := c.differingCallee(&t.runs[at]); callee != nil || err != nil {
			return at, err
		}
		evidence, err := c.seekEvidence(ctx, &t.runs[at])
		if err != nil {
			return 0, err
		}
		if evidence != nil && evidence.onEitherInput() {
			return at, nil
		}
		limit = at
	}
	for likely > t.apart {
		if callee, err := c.differingCallee(&t.runs[likely]); callee != nil || err != nil {
			return likely, err
		}
		evidence, err := c.seekEvidence(ctx, &t.runs[likely])
		if err != nil || !c.followsInput(&t.runs[likely], evidence) {
			return likely, err
		}
		likely = t.likelyCause(likely)
	}
	return likely, nil
}

// differingCallee returns, if both sides inlined the same functions in a run, the trace of the one that differed most by then.
func (c *Comparison) differingCallee(run *Run) (most *trace, err error) {
	a, b := run.versions[A], run.versions[B]
	if a == nil || b == nil || !slices.Equal(a.inlined, b.inlined) {
		return nil, nil
	}
	for _, name := range slices.Compact(slices.Clone(a.inlined)) {
		timelines, err := c.timelines(name)
		if err != nil {
			return nil, err
		}
		x, y := timelines[A].upTo(a.number()-1), timelines[B].upTo(b.number()-1)
		if endA, endB := x[len(x)-1], y[len(y)-1]; !endA.present || !endB.present || endA.sameCode(endB) {
			continue
		}
		t, err := c.trace(name, [2]int{a.number() - 1, b.number() - 1})
		if err != nil {
			return nil, err
		}
		if most == nil || t.runs[len(t.runs)-1].Distance > most.runs[len(most.runs)-1].Distance {
			most = t
		}
	}
	return most, nil
}

// followsInput reports whether the run's two passes do alike on any one input. That goes
// without evidence, which may be nil, if they are of one release and have the same options.
func (c *Comparison) followsInput(run *Run, evidence *Evidence) bool {
	if evidence != nil && evidence.Follows != FollowsUnknown {
		return evidence.Follows == FollowsInput
	}
	return c.sameRelease && run.Lacking == [2]bool{} && run.Stage != store.Codegen &&
		c.pipelineOf(A, run) == c.pipelineOf(B, run) && slices.Equal(c.sides[A].llvmOptions(), c.sides[B].llvmOptions())
}
