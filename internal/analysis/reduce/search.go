package reduce

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/overlay"
)

// position names an attempt. A round runs each pass. A pass tries its targets in
// chunks, from the last to the first, and then again with chunks of half the size.
type position struct {
	Round, Pass int
	// Size is that of a chunk, or zero before the pass has chosen one. Passed counts the targets after the chunk.
	Size, Passed int
	// Shrunk is set once the round has kept an attempt, so another must follow.
	Shrunk bool
}

func (p position) isValid() bool {
	return p.Pass >= 0 && p.Pass <= len(passes) && p.Size >= 0 && p.Passed >= 0
}

// settle moves p to the first attempt at or after it, and reports whether there is one.
func (p *position) settle(m *module) bool {
	for {
		if p.Pass == len(passes) {
			if !p.Shrunk && p.Round > 0 {
				return false
			}
			*p = position{Round: p.Round + 1}
		}
		count := len(m.targets(*p))
		switch {
		case p.Size == 0 && count > 0:
			p.Size = passes[p.Pass].firstSize(count, p.Round)
		case p.Passed < count:
			return true
		case p.Size > 1 && count > 0:
			p.Size, p.Passed = (min(p.Size, count)+1)/2, 0
		default:
			p.Pass, p.Size, p.Passed = p.Pass+1, 0, 0
		}
	}
}

// attempt is a position, and the candidate that it gives.
type attempt struct {
	position
	text, digest string
}

// search keeps the first attempt that is interesting, again and again. Testing ahead with
// several jobs only fills in verdicts early, so the path is the same for any number of them.
func (r *reducer) search(ctx context.Context) error {
	r.oracle.SkipSlowRuns()
	for next := r.saved.Position; ; {
		attempts, err := r.nextAttempts(ctx, &next)
		if err != nil || len(attempts) == 0 {
			return err
		}
		stopped := r.test(ctx, attempts)
		// After a stop, an earlier attempt may lack its verdict.
		if k := slices.IndexFunc(attempts, func(a attempt) bool { return r.verdicts[a.digest] }); k == 0 || k > 0 && stopped == nil {
			if err := r.keep(attempts[k]); err != nil {
				return err
			}
			next = r.saved.Position
		}
		if stopped != nil {
			return stopped
		}
	}
}

// nextAttempts returns one for each job, or fewer if the last is known to be interesting.
// It passes over those that change nothing, give invalid IR or are known to fail.
func (r *reducer) nextAttempts(ctx context.Context, next *position) (attempts []attempt, err error) {
	for ; len(attempts) < max(r.Jobs, 1) && next.settle(r.scratch); next.Passed += next.Size {
		a, tx := attempt{position: *next}, r.scratch.Save("")
		r.scratch.apply(a.position)
		a.text = r.scratch.String()
		a.digest = digest(a.text)
		interesting, known := r.verdicts[a.digest]
		isNew := !known && r.scratch.Verify() == nil && !slices.ContainsFunc(attempts, func(b attempt) bool { return b.digest == a.digest })
		if err := errors.Join(tx.Revert(), ctx.Err()); err != nil {
			return nil, err
		}
		switch {
		case interesting:
			return append(attempts, a), nil
		case isNew:
			attempts = append(attempts, a)
		case known && a.digest != r.current:
			r.report.Reused++
		}
	}
	return attempts, nil
}

// test runs the command on the attempts that have no verdict, and stores each as it ends.
func (r *reducer) test(ctx context.Context, attempts []attempt) error {
	untested := slices.DeleteFunc(slices.Clone(attempts), func(a attempt) bool { return r.verdicts[a.digest] })
	prepare := func(k int) (oracle.Trial, error) { return r.oracle.Prepare(fileOf(untested[k].text)) }
	return oracle.Parallel(ctx, r.Jobs, len(untested), prepare, func(k int, v oracle.Verdict) error {
		a, interesting := untested[k], v.Result == oracle.Good
		r.verdicts[a.digest] = interesting
		r.report.Tests++
		if r.Progress != nil {
			r.Progress(r.report)
		}
		switch {
		case !interesting:
			return r.begin(a, "not interesting: "+v.Detail).Revert()
		case len(untested) > 1:
			return r.begin(a, "interesting, but other tests of this state were running").Revert()
		}
		return nil // it is kept next
	})
}

// begin makes an attempt in the session, and leaves its transaction open.
func (r *reducer) begin(a attempt, outcome string) *overlay.Tx {
	pass := passes[a.Pass]
	tx := r.stored.Save("reduce-" + pass.name)
	count := r.stored.apply(a.position)
	tx.SetReason(fmt.Sprintf("%s (%d of %d): %s", pass.does, count, len(r.stored.targets(a.position)), outcome))
	tx.Note(candidateNote, a.digest)
	tx.Note(interestingNote, r.verdicts[a.digest])
	return tx
}

func (r *reducer) keep(a attempt) error {
	tx := r.begin(a, "still interesting")
	if r.stored.String() != a.text {
		return errors.Join(fmt.Errorf("reducing %s gave two results, which is a fault of sbstore", passes[a.Pass].name), tx.Revert())
	}
	r.saved.Position = a.position
	r.saved.Position.Shrunk = true
	r.setCursor()
	if err := tx.Accept(); err != nil {
		return err
	}
	r.scratch.apply(a.position)
	r.scratch.listed, r.stored.listed = nil, nil
	r.verdicts[a.digest], r.current, r.report.Instructions = false, a.digest, r.scratch.countInstructions()
	return r.Save(a.text)
}
