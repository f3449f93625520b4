package overlay_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/overlay"
)

const straight = `
define i32 @f(i32 %a, i32 %b, ptr %p) {
entry:
  %x = add i32 %a, %a
  %y = mul i32 %x, %b
  %z = sub i32 %y, %x
  %dead = xor i32 %a, %b
  store i32 %z, ptr %p
  ret i32 %z
}

define void @g(i32 %other) {
elsewhere:
  ret void
}
`

func (f fixture) order(block string) string {
	var opcodes []overlay.Opcode
	for i := range f.b(block).Instructions() {
		opcodes = append(opcodes, i.Opcode())
	}
	return spell(opcodes)
}

func TestRevertUndoesSeveralOperandEdits(t *testing.T) {
	f := parse(t, straight)
	f.reverted(func() {
		z := f.i("z")
		f.ok(z.SetOperand(0, f.v("a")), z.OperandUse(1).Set(f.v("b")), z.SetOperand(0, f.i32(4)), z.OperandUse(0).Swap(z.OperandUse(1)))
		f.is(z, "%z = sub i32 %b, 4")
		f.is(must(f.i("x").ReplaceUsesOfWith(f.v("a"), f.v("b"))), true)
		f.is(must(f.i("x").ReplaceUsesOfWith(f.v("a"), f.v("b"))), false)
		f.is(f.i("x"), "%x = add i32 %b, %b")
	})
}

func TestReplaceIfMatchingNoneOneOrAll(t *testing.T) {
	f := parse(t, straight)
	x, b, before := f.i("x"), f.v("b"), state(f.Context)
	f.ok(x.ReplaceUsesWithIf(b, func(overlay.Use) bool { return false }))
	f.is(state(f.Context), before)
	f.reverted(func() {
		f.ok(x.ReplaceUsesWithIf(b, func(u overlay.Use) bool { return u.User() == f.i("z") }))
		f.is(slices.Collect(x.Users()), "%y")
	})
	f.reverted(func() {
		f.ok(x.ReplaceUsesWithIf(b, func(overlay.Use) bool { return true }))
		f.is(x.NumUses(), 0)
	})
}

func TestReplaceAll(t *testing.T) {
	f := parse(t, straight)
	before := state(f.Context)
	f.ok(f.i("dead").ReplaceAllUsesWith(f.v("a")), f.i("x").ReplaceAllUsesWith(f.i("x")))
	f.is(state(f.Context), before)
	f.reverted(func() {
		f.ok(f.v("a").ReplaceAllUsesWith(f.v("b")))
		f.is(all(f.v("a").NumUses(), f.v("b").NumUses()), "0 5")
	})
}

func TestAcceptKeepsTheEdit(t *testing.T) {
	f := parse(t, straight)
	dead, tx := f.i("dead"), f.Save("keep")
	f.ok(dead.EraseFromParent(), tx.Accept())
	f.refused(overlay.ErrTxDone, tx.Revert)
	f.refused(overlay.ErrTxDone, tx.Accept)
	f.is(all(f.order("entry"), dead.IsErased(), f.Depth()), "add mul sub store ret true 0")
}

func TestEraseRemoveAndMoveOfAMiddleAndTheLastInstruction(t *testing.T) {
	f := parse(t, straight)
	for _, i := range []*overlay.Instruction{f.i("dead"), f.end("entry")} {
		operand, id := i.Operand(0), i.ID()
		uses := operand.NumUses()
		f.reverted(func() {
			f.ok(i.EraseFromParent())
			f.is(operand.NumUses(), uses-1)
			f.is(all(i.IsErased(), i.Parent() == nil, f.Value(id)), "true true <nil>")
		})
		f.is(f.Value(id), i)
		f.is(i.Operand(0), operand)
		f.reverted(func() {
			f.ok(i.RemoveFromParent())
			f.is(operand.NumUses(), uses)
			f.is(all(i.Parent() == nil, i.Next() == nil, i.Prev() == nil, i.Function().Name()), "true true true f")
		})
		f.reverted(func() {
			f.ok(i.MoveBefore(f.i("x")))
			f.is(f.b("entry").First(), i)
		})
	}
}

func TestRevertDetachesWhatWasDetachedBeforeTheSave(t *testing.T) {
	f := parse(t, straight)
	dead := f.i("dead")
	f.ok(dead.RemoveFromParent())
	for _, insert := range []func() error{
		func() error { return dead.InsertBefore(f.i("x")) },
		func() error { return dead.InsertAfter(f.i("x")) },
		func() error { return dead.InsertAt(overlay.AtEnd(f.b("entry"))) },
	} {
		f.reverted(func() { f.ok(insert()) })
		f.is(dead.Parent() == nil, true)
	}
	f.reverted(func() { f.ok(dead.EraseFromParent()) })
}

func TestCreationIsUndoneAndTheIRMayBeInvalidMeanwhile(t *testing.T) {
	f := parse(t, straight)
	var load *overlay.Instruction
	f.reverted(func() {
		load = must(overlay.AtEnd(f.b("entry")).CreateLoad(f.IntType(8), f.v("p"), overlay.Access{}))
		f.is(f.order("entry"), "add mul sub xor store ret load")
		f.is(f.b("entry").Terminator() == nil, true)
		f.refused(overlay.ErrInvalidIR, f.Verify)
	})
	f.refused(overlay.ErrStale, load.EraseFromParent)
	if again := must(overlay.Before(f.i("x")).CreateFreeze(f.v("a"))); again.ID() == load.ID() {
		t.Error("an ID was reused")
	}
}

func TestNestedTransactions(t *testing.T) {
	f := parse(t, straight)
	f.reverted(func() {
		f.ok(f.i("dead").EraseFromParent())
		f.reverted(func() { f.ok(f.i("x").MoveAfter(f.i("y"))) })
		inner := f.Save("")
		f.ok(f.i("y").AddFlags(overlay.NoSignedWrap), inner.Accept())
		f.Save("left open")
		f.ok(f.i("z").SetName("w"))
		f.is(f.Depth(), 2)
	})
	outer, inner := f.Save("all"), f.Save("")
	f.ok(f.i("dead").EraseFromParent(), outer.Accept())
	f.refused(overlay.ErrTxDone, inner.Revert)
	f.is(all(f.Depth(), f.order("entry")), "0 add mul sub store ret")
}

func TestUpdate(t *testing.T) {
	f, failure := parse(t, straight), errors.New("not worth it")
	update := func(after func(*overlay.Tx) error) func() error {
		return func() (err error) {
			defer func() {
				if thrown := recover(); thrown != nil {
					err = thrown.(error)
				}
			}()
			return f.Update("test", func(tx *overlay.Tx) error {
				f.ok(f.i("dead").EraseFromParent())
				return after(tx)
			})
		}
	}
	f.refused(failure, update(func(*overlay.Tx) error { return failure }))
	f.refused(failure, update(func(*overlay.Tx) error { f.Save("open"); panic(failure) }))
	f.refused(nil, update((*overlay.Tx).Revert))
	f.ok(update(func(*overlay.Tx) error { return nil })())
	f.is(all(f.Depth(), f.order("entry")), "0 add mul sub store ret")
}

// The tests of revert rest on state, so it must see each thing that they promise.
func TestSnapshotsTellTextAndIdentity(t *testing.T) {
	f := parse(t, straight)
	first := state(f.Context)
	f.is(state(f.Context), first)
	text, dead := f.String(), f.i("dead")
	namesake := must(overlay.Before(dead).CreateBinary(overlay.OpXor, f.v("a"), f.v("b"))).(*overlay.Instruction)
	f.ok(dead.EraseFromParent(), namesake.SetName("dead"))
	f.is(f.String(), text)
	f.is(state(f.Context) == first, false)
	// A second save starts from the accepted state, not from the first.
	f.reverted(func() { f.ok(namesake.EraseFromParent()) })
}

func TestRevertRestoresUseOrder(t *testing.T) {
	f := parse(t, straight)
	a := f.v("a")
	f.is(slices.Collect(a.Users()), "%dead %x %x")
	f.reverted(func() {
		must(overlay.Before(f.i("x")).CreateFromText("%new = freeze i32 %a"))
		f.is(slices.Collect(a.Users()), "%new %dead %x %x")
		f.ok(f.i("x").SetOperand(1, f.v("b")), f.i("dead").EraseFromParent(), a.ReplaceAllUsesWith(f.v("b")))
	})
	f.is(slices.Collect(a.Users()), "%dead %x %x")
	f.is(all(a.HasNUses(3), a.HasNUses(2), a.HasNUsesOrMore(3), a.HasNUsesOrMore(4), f.i32(1).NumUses()), "true false true false 0")
}
