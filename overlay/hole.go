package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// hole is an edge as the module holds it. Not every one is a use: see [Context.isUse].
type hole struct {
	user  *ir.Node
	index int
}

// appendHoles appends the holes that n fills. Their order depends on the IR
// alone and not on how it came about, so it is the same after a revert or a replay.
func appendHoles(list []hole, n *ir.Node) []hole {
	start := len(list)
	for u := n.FirstUse(); u != nil; u = u.Next() {
		list = append(list, hole{u.User(), u.Index()})
	}
	if len(list)-start > 1 {
		slices.SortFunc(list[start:], func(a, b hole) int { return newestFirst(Use(a), Use(b)) })
	}
	return list
}

// checkHole checks the type of a value that is to fill a hole.
func (c *Context) checkHole(h hole, n *ir.Node) error {
	l := c.layouts.Of(h.user)
	if h.index == opinfo.NoHole {
		if !c.layouts.TypeOf(n).Is(types.Int) {
			return misuse(ErrType, "the count of an alloca is an integer, and %s is not", n)
		}
		return nil
	}
	want := l.TypeAt(h.index)
	if want == nil && h.user.Class() == events.Alias {
		want = c.layouts.TypeOf(h.user)
	} else if want == nil {
		want = c.layouts.TypeOf(h.user.Operand(h.index))
	}
	if err := c.checkFits(n, want); err != nil {
		return err
	}
	if err := checkAsm(n, l, h.index); err != nil {
		return err
	}
	if l.Op.Form == opcodes.GEP && h.index > 1 {
		operands := h.user.AppendOperands(nil)
		operands[h.index] = n
		if element := l.Element(operands); element == nil || l.AddressOf(element) != c.layouts.TypeOf(h.user) {
			return misuse(ErrType, "with %s as an index, %s would not reach a field of the same type", n, h.user)
		}
	}
	return nil
}

// checkAsm checks that inline assembly fills no hole but that of a callee.
func checkAsm(n *ir.Node, l *opinfo.Layout, at int) error {
	if n.Class() == events.Constant && n.Shape().Opcode() == "asm" && (l.Op.Form != opcodes.Call || at != 0) {
		return misuse(ErrType, "inline assembly can only be called")
	}
	return nil
}

func (c *Context) poison(typ *types.Type) *ir.Node {
	if typ.Is(types.Token) {
		return c.constants.Zero(typ)
	}
	return c.module.Constant(typ.Text, "poison")
}

// fill puts n in a hole of anything but a constant. Within metadata, a constant is text and not an operand.
func (c *Context) fill(h hole, n *ir.Node) {
	if class := h.user.Class(); class == events.Alias || class == events.IFunc {
		c.spellTargetType(h.user, n)
	}
	if h.user.Class() != events.Metadata || n.Class() != events.Constant {
		c.module.SetOperand(h.user, h.index, n)
		return
	}
	text, _ := constant.Fill(h.user, h.index, n)
	c.module.Reshape(h.user, c.module.Shape(text), h.index, 1, n.AppendOperands(nil))
}

// spellTargetType gives an alias or an ifunc the type of its new target, which the text leaves out only before a cast or a getelementptr.
func (c *Context) spellTargetType(g, target *ir.Node) {
	l := c.layouts.Of(g)
	if l.TypeAt(0) != nil || target.Class() == events.Constant && slices.Contains(
		[]Opcode{OpBitCast, OpAddrSpaceCast, OpIntToPtr, OpGetElementPtr}, Opcode(target.Shape().Opcode())) {
		return
	}
	c.module.Reshape(g, c.module.Shape(l.With(opinfo.Optional, ", "+c.layouts.TypeOf(target).String()+" "+ir.Hole)), 0, 0, nil)
}
