package replay_test

import (
	"errors"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/fsck"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

func verify(t *testing.T, path string) {
	t.Helper()
	h := must(history.Open(path))
	defer h.Close()
	must(fsck.History(h, func() {}))
}

// attempted returns the module just before and just after what a reverted step tried.
func attempted(t *testing.T, path string, step int) (before, after *overlay.Context) {
	t.Helper()
	h := must(history.Open(path))
	defer h.Close()
	from, to, err := h.Change(history.Point{Step: step})
	check(t, err)
	return must(replay.At(path, from.String())), must(replay.At(path, to.String()))
}

func TestAnInnerAttemptRepeatsOnlyWhatItBuildsOn(t *testing.T) {
	s, path := create(t)
	c := s.Context()
	outer := c.Save("outer")
	check(t, set(c, "f", 4))
	s.SetCursor([]byte("done"))
	for _, function := range []string{"g", "f"} {
		inner := c.Save("inner")
		check(t, errors.Join(set(c, function, 5), inner.Revert()))
	}
	check(t, s.Flush())
	equal(t, "head", must(replay.At(path, "head")).String(), source)
	check(t, outer.Accept())
	equal(t, "log", summary(t, path), `inner @g events=1 reverted=true "" [] cursor=
inner @f events=2 reverted=true "" [{outer-events 1}] cursor=
outer @f events=1 reverted=false "" [] cursor=done`)
	before, after := attempted(t, path, 2)
	equal(t, "before", before.Function("f").Lookup("b").String(), "%b = mul i32 %a, 4")
	equal(t, "after", after.Function("f").Lookup("b").String(), "%b = mul i32 %a, 5")
}

func TestAttemptsOnAGrowingChainStayLinear(t *testing.T) {
	const rounds = 500
	s, path := create(t)
	c := s.Context()
	ret := c.Function("f").EntryBlock().Terminator()
	check(t, c.Update("outer", func(*overlay.Tx) error {
		last := ret.Operand(0)
		for range rounds {
			last = must(overlay.Before(ret).CreateBinary(overlay.OpAdd, last, last))
			attempt := c.Save("attempt")
			check(t, errors.Join(ret.SetOperand(0, last), attempt.Revert()))
		}
		return nil
	}))
	check(t, s.Close())
	for _, step := range steps(t, path)[:rounds] {
		if step.Events < 2 || step.Events > 10 {
			t.Fatalf("attempt %d has %d events", step.Number, step.Events)
		}
	}
	verify(t, path)
}

func TestAnAttemptErasesABlockAsTheOuterEditsLeftIt(t *testing.T) {
	s, path := create(t)
	c := s.Context()
	f := c.Function("f")
	entry, a := f.EntryBlock(), f.Lookup("a").(*overlay.Instruction)
	check(t, c.Update("outer", func(*overlay.Tx) error {
		must(entry.SplitBefore(entry.Last(), "exit"))
		check(t, errors.Join(a.ReplaceAllUsesWith(f.Arg(0)), a.EraseFromParent(), f.Lookup("b").ReplaceAllUsesWith(f.Arg(0))))
		attempt := c.Save("attempt")
		return errors.Join(entry.EraseFromParent(), attempt.Revert())
	}))
	check(t, s.Close())
	before, _ := attempted(t, path, 1)
	equal(t, "the block", before.Function("f").EntryBlock().String(), entry.String())
	verify(t, path)
}
