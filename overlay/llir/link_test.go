package llir

import (
	"errors"
	"strings"
	"testing"

	llasm "github.com/llir/llvm/asm"
	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

const source = `@g = global i32 0

define i32 @f(i32 %x, i1 %c) {
entry:
  %0 = add i32 %x, 1
  %1 = or i32 %0, 2
  store i32 %1, i32* @g
  %2 = call i32 @f(i32 signext %1, i1 %c) [ "deopt"(i32 %0) ]
  %3 = cmpxchg i32* @g, i32 0, i32 1 seq_cst seq_cst
  %4 = extractvalue { i32, i1 } %3, 1
  br i1 %4, label %yes, label %no

yes:
  ret i32 %2

no:
  ret i32 0
}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func attach() (*Link, *llvm.Block) {
	m := must(llasm.ParseString("", source))
	return must(Attach(m)), m.Funcs[0].Blocks[0]
}

func TestValuesMapBothWays(t *testing.T) {
	l, entry := attach()
	f := entry.Parent
	for _, x := range []value.Value{l.Module().Globals[0], f, f.Params[0], entry, entry.Insts[0].(value.Value)} {
		if v := l.OverlayValue(x); v == nil || v.Ident() != x.Ident() || l.LLIRValue(v) != x {
			t.Errorf("%s maps to %v", x, v)
		}
	}
	for _, x := range []value.User{entry.Insts[2], entry.Term} {
		if i := l.OverlayInstruction(x); i == nil || l.LLIRInstruction(i) != x {
			t.Errorf("%v maps to %v", x, i)
		}
	}
	if got := l.OverlayValue(entry.Insts[3].(*llvm.InstCall).Args[0]); got != overlay.Value(l.OverlayInstruction(entry.Insts[1])) {
		t.Errorf("an argument with attributes maps to %v", got)
	}

	cast := constant.NewBitCast(l.Module().Globals[0], types.I8Ptr)
	if back, ok := l.LLIRValue(l.OverlayValue(cast)).(*constant.ExprBitCast); !ok || back.From != cast.From || !back.To.Equal(cast.To) {
		t.Errorf("%s comes back as %v", cast, back)
	}
	c := l.Context()
	if got := l.OverlayValue(constant.NewInt(types.I32, 7)); got != overlay.Value(c.ConstInt(c.IntType(32), 7)) {
		t.Errorf("7 maps to %v", got)
	}

	other, _ := attach()
	for _, x := range []value.Value{nil, other.Module().Globals[0], other.Module().Funcs[0].Params[0], (*constant.Int)(nil)} {
		if v := l.OverlayValue(x); v != nil {
			t.Errorf("a stranger maps to %v", v)
		}
	}
	if l.LLIRValue(nil) != nil || l.LLIRInstruction(nil) != nil || l.LLIRValue(other.Context().Function("f")) != nil {
		t.Error("a stranger has a counterpart")
	}
}

func TestPointersOutliveEditsAndReverts(t *testing.T) {
	l, entry := attach()
	original := l.Module().String()
	add, or, call := entry.Insts[0].(*llvm.InstAdd), entry.Insts[1].(*llvm.InstOr), entry.Insts[3].(*llvm.InstCall)
	branch, x := entry.Term, entry.Parent.Params[0]
	yes := branch.Succs()[0]

	tx := l.Context().Save("")
	i := l.OverlayInstruction(add)
	check(t, errors.Join(i.ReplaceAllUsesWith(l.OverlayValue(x)), i.EraseFromParent(), l.OverlayInstruction(branch).SwapSuccessors()))
	if entry.Insts[0] != or || or.X != x || call.OperandBundles[0].Inputs[0] != x || entry.Term != branch || branch.Succs()[1] != yes {
		t.Errorf("after the edits:\n%s", l.Module())
	}
	if l.OverlayValue(add) != nil || l.LLIRValue(i) != nil {
		t.Error("an erased instruction has a counterpart")
	}
	sameIR(t, l.Module().String(), l.Context().String())

	check(t, tx.Revert())
	sameText(t, l.Module().String(), original)
	if entry.Insts[0] != add || or.X != add || l.OverlayInstruction(add) != i || branch.Succs()[0] != yes {
		t.Error("the revert brought back other pointers")
	}
}

func TestInexpressibleEditIsRefusedByName(t *testing.T) {
	l, entry := attach()
	c, or := l.Context(), l.OverlayInstruction(entry.Insts[1])
	ours, theirs := c.String(), l.Module().String()
	create := func(text string) error {
		_, err := overlay.Before(or).CreateFromText(text)
		return err
	}
	for name, err := range map[string]error{
		"disjoint": or.AddFlags(overlay.Disjoint),
		"bfloat":   create("fadd bfloat 0xR0000, 0xR0000"),
		"align 8":  create("atomicrmw add i32* @g, i32 1 seq_cst, align 8"),
		"7FF4":     create("fadd double 0x7FF4000000000001, 0.0"),
		"nneg":     create("zext nneg i32 %x to i64"),
	} {
		if !errors.Is(err, ErrInexpressible) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	sameText(t, c.String(), ours)
	sameText(t, l.Module().String(), theirs)

	l.Detach()
	check(t, or.AddFlags(overlay.Disjoint))
	sameText(t, l.Module().String(), theirs)
	if l.LLIRValue(or) != nil || l.OverlayInstruction(entry.Term) != nil {
		t.Error("a detached link has counterparts")
	}
}

func TestOpaquePointersAreRefusedByName(t *testing.T) {
	if _, err := Export(must(overlay.Parse(overlaytest.Sample))); !errors.Is(err, ErrInexpressible) || !strings.Contains(err.Error(), `"ptr"`) {
		t.Error(err)
	}
}

func TestFollowTakesInWhatWasNotPrinted(t *testing.T) {
	c := must(overlay.Parse("define void @f(i32* %p) {\n  store i32 0, i32* %p\n  ret void\n}\n!7 = !{!8}\n!8 = distinct !{!7}\n"))
	entry := c.Function("f").EntryBlock()
	store := entry.First()
	check(t, store.RemoveFromParent())
	l := must(Follow(c))
	check(t, store.InsertBefore(entry.First()))
	must(overlay.Before(store).CreateFromText("store i32 1, i32* %p, !note !7"))
	sameIR(t, l.Module().String(), c.String())
	checkPairs(t, l)
}

// The IR on the way to a new loop has an empty block, an empty phi and two terminators in a row.
func TestBuildLoop(t *testing.T) {
	l, _ := attach()
	c := l.Context()
	f, i32 := c.Function("f"), c.IntType(32)
	no, loop := f.Lookup("no").(*overlay.Block), must(f.CreateBlock("loop"))
	ret, exit, end := no.Terminator(), must(f.CreateBlock("")), overlay.AtEnd(loop)
	must(overlay.Before(ret).CreateBr(loop))
	check(t, ret.MoveTo(overlay.AtEnd(exit)))
	phi := must(end.CreatePhi(i32))
	next := must(end.CreateBinary(overlay.OpAdd, phi, c.ConstInt(i32, 1), overlay.NoSignedWrap))
	check(t, errors.Join(phi.AddIncoming(f.Arg(0), no), phi.AddIncoming(next, loop), ret.SetOperand(0, next)))
	slot := must(end.CreateAlloca(c.ArrayType(i32, 2), nil))
	element := must(end.CreateGEP(slot.AllocatedType(), slot, []overlay.Value{c.ConstInt(i32, 0), phi}))
	must(end.CreateStore(next, element, overlay.Access{}))
	call := must(end.CreateCall(f.Signature(), f, next, f.Arg(1)))
	branch := must(end.CreateSwitch(call, loop))
	check(t, errors.Join(branch.AddCase(c.ConstInt(i32, 9), exit), c.Verify()))
	sameIR(t, l.Module().String(), c.String())
	checkPairs(t, l)
}
