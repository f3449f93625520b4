package overlay_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/overlay"
)

// listen returns a function that gives what the callbacks heard since it was last called.
func listen(f fixture) func() string {
	var heard []string
	hear := func(words ...any) { heard = append(heard, spell(words)) }
	f.OnCreate(func(i *overlay.Instruction) { hear("create", i.Opcode(), i.Parent()) })
	f.OnErase(func(i *overlay.Instruction) { hear("erase", i.Opcode(), i.Parent()) })
	f.OnMove(func(i *overlay.Instruction, to overlay.Position) {
		hear("move", i, "from", i.Next(), "to", to.Instruction())
	})
	f.OnSetUse(func(u overlay.Use, v overlay.Value) { hear("set", u.User(), u.OperandNo(), u.Get(), v) })
	return func() string {
		defer func() { heard = nil }()
		return strings.Join(heard, "; ")
	}
}

func TestCallbackTiming(t *testing.T) {
	f := parse(t, straight)
	heard, x, y, a, b := listen(f), f.i("x"), f.i("y"), f.v("a"), f.v("b")
	dead := f.i("dead")
	for _, test := range []struct {
		edit            func() error
		forward, revert string
	}{
		{func() error { return second(overlay.Before(x).CreateFreeze(a)) }, "create freeze %entry", "erase freeze %entry"},
		{dead.EraseFromParent, "erase xor %entry", "create xor %entry"},
		{func() error { return x.MoveBefore(dead) }, "move %x from %y to %dead", "move %x from %dead to %y"},
		{func() error { return x.SetOperand(1, b) }, "set %x 1 %a %b", ""},
		{func() error { return x.SetOperand(1, a) }, "set %x 1 %a %a", ""},
		{func() error { return second(x.ReplaceUsesOfWith(a, b)) }, "set %x 0 %a %b; set %x 1 %a %b", ""},
		{func() error { return x.ReplaceAllUsesWith(b) }, "set %z 1 %x %b; set %y 0 %x %b", ""},
		{func() error { return x.ReplaceUsesWithIf(b, func(u overlay.Use) bool { return u.User() == y }) }, "set %y 0 %x %b", ""},
		{func() error { return errors.Join(x.OperandUse(0).Set(b), y.SwapOperands()) }, "", ""},
		{func() error { return errors.Join(x.RemoveFromParent(), x.InsertAfter(y)) }, "", ""},
	} {
		tx := f.Save("")
		f.ok(test.edit())
		f.is(heard(), test.forward)
		f.ok(tx.Revert())
		f.is(heard(), test.revert)
	}
	must(overlay.Before(x).CreateFreeze(a))
	f.is(heard(), "create freeze %entry")
}

func TestCallbacksRunInOrderUntilRemoved(t *testing.T) {
	f, order := parse(t, straight), ""
	var first overlay.CallbackID
	first = f.OnCreate(func(*overlay.Instruction) { order += "1"; f.ok(f.RemoveCallback(first)) })
	other := f.OnErase(func(*overlay.Instruction) {})
	last := f.OnCreate(func(*overlay.Instruction) { order += "2" })
	for range 2 {
		must(overlay.Before(f.i("x")).CreateFreeze(f.v("a")))
	}
	f.is(all(order, first, other, last), "122 1 2 3")
	f.refused(overlay.ErrArgument, func() error { return f.RemoveCallback(first) })
}

func TestCallbacksMayNotEdit(t *testing.T) {
	f, ran := parse(t, straight), 0
	tx := f.Save("")
	f.OnErase(func(i *overlay.Instruction) {
		ran++
		f.refused(overlay.ErrInCallback, func() error { return f.i("x").SetOperand(0, i) })
		f.refused(overlay.ErrInCallback, tx.Revert)
		f.refused(overlay.ErrInCallback, f.Save("").Accept)
	})
	f.ok(f.i("dead").EraseFromParent(), tx.Revert())
	f.is(all(ran, f.Depth()), "1 0")
}

func TestARevertFinishesBeforeACallbackPanics(t *testing.T) {
	f := parse(t, straight)
	before, tx := state(f.Context), f.Save("")
	f.ok(f.i("x").SetOperand(0, f.v("b")), f.i("dead").EraseFromParent())
	f.OnCreate(func(*overlay.Instruction) { panic("thrown") })
	defer func() {
		f.is(recover(), "thrown")
		f.is(state(f.Context), before)
		f.ok(f.i("dead").EraseFromParent())
	}()
	f.ok(tx.Revert())
}
