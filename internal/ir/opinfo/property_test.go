package opinfo_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

// eachUser runs check on the instructions and globals of a sample after random valid edits, and of LLVM's test modules.
func eachUser(t *testing.T, check func(t *testing.T, table *opinfo.Table, n *ir.Node)) {
	visit := func(t *testing.T, c *overlay.Context) {
		m := overlayaccess.Module(c)
		table := opinfo.NewTable(m)
		for n := range m.Root().Descendants() {
			if n.Class() == events.Instruction || n.IsGlobal() && n.Shape().Text() != "" {
				check(t, table, n)
			}
		}
	}
	for seed := range uint64(10) {
		c, err := overlay.Parse(overlaytest.Sample)
		if err != nil {
			t.Fatal(err)
		}
		editor := overlaytest.NewEditor(c, seed)
		editor.KeepValid = true
		for range 100 {
			editor.Edit()
		}
		visit(t, c)
	}
	t.Run("corpus", func(t *testing.T) {
		for _, path := range overlaytest.Corpus(t, 2) {
			c, err := overlay.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			visit(t, c)
		}
	})
}

func TestOperandsAndHolesCorrespond(t *testing.T) {
	eachUser(t, func(t *testing.T, table *opinfo.Table, n *ir.Node) {
		l := table.Of(n)
		for i := range l.NumOperands(n.NumOperands()) {
			o := l.Operand(i)
			if o.Hole == opinfo.NoHole || o.Wrapper != "" {
				continue
			}
			if l.OperandAt(o.Hole) != i || l.TypeAt(o.Hole) != o.Type || !table.Fits(n.Operand(o.Hole), o.Type) {
				t.Errorf("%q: operand %d is hole %d of type %s, which holds operand %d", n.Shape().Text(), i, o.Hole, o.Type, l.OperandAt(o.Hole))
			}
		}
		for _, hole := range l.Successors(n) {
			if n.Operand(hole).Class() != events.Block {
				t.Errorf("%q: the successor in hole %d is no block", n.Shape().Text(), hole)
			}
		}
	})
}

func TestAFieldThatIsSetIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	eachUser(t, func(t *testing.T, table *opinfo.Table, n *ir.Node) {
		l := table.Of(n)
		reread := func(text string) *opinfo.Layout {
			after := table.OfShape(n.Class(), n.Module().Shape(text))
			if after.Result != l.Result || after.NumOperands(n.NumOperands()) != l.NumOperands(n.NumOperands()) {
				t.Errorf("%q has another type or other operands than %q", text, n.Shape().Text())
			}
			return after
		}
		if flags := opcodes.Flags(random.Uint32()) & l.AllowedFlags() &^ opcodes.InBounds; flags != 0 {
			if got := reread(l.WithFlags(flags)).Flags; got != flags {
				t.Errorf("%q was given%s, and has%s", n.Shape().Text(), flags, got)
			}
		}
		separator := ", "
		if n.Class() == events.Function {
			separator = " "
		} else if n.Class() != events.Variable && !slices.Contains([]opcodes.Form{opcodes.Load, opcodes.Store, opcodes.Alloca, opcodes.AtomicRMW}, l.Op.Form) {
			return
		}
		if got := reread(l.With(opinfo.Align, separator+"align 512")).Field(opinfo.Align); got != "align 512" {
			t.Errorf("%q was given align 512, and has %q", n.Shape().Text(), got)
		}
	})
}
