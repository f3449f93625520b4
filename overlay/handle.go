package overlay

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// A handle is a pointer to its node, under another type. So it costs nothing,
// compares by identity, and is nil when the node is. Every handle type is a
// struct that holds one node and nothing else, which makes the conversions safe.

func handle(n *ir.Node) unsafe.Pointer { return unsafe.Pointer(n) }

func asInstruction(n *ir.Node) *Instruction { return (*Instruction)(handle(n)) }
func asArgument(n *ir.Node) *Argument       { return (*Argument)(handle(n)) }
func asFunction(n *ir.Node) *Function       { return (*Function)(handle(n)) }
func asGlobal(n *ir.Node) *Global           { return (*Global)(handle(n)) }
func asConstant(n *ir.Node) *Constant       { return (*Constant)(handle(n)) }
func asOpaque(n *ir.Node) *Opaque           { return (*Opaque)(handle(n)) }

// asBlock returns nil for what is not a block, which broken IR can have in a block's place.
func asBlock(n *ir.Node) *Block {
	if !isBlock(n) {
		return nil
	}
	return (*Block)(handle(n))
}

func isBlock(n *ir.Node) bool { return n != nil && n.Class() == events.Block }

// Each type has its own node method, since a promoted one would panic on nil.

func (i *Instruction) node() *ir.Node { return (*ir.Node)(unsafe.Pointer(i)) }
func (b *Block) node() *ir.Node       { return (*ir.Node)(unsafe.Pointer(b)) }
func (a *Argument) node() *ir.Node    { return (*ir.Node)(unsafe.Pointer(a)) }
func (f *Function) node() *ir.Node    { return (*ir.Node)(unsafe.Pointer(f)) }
func (g *Global) node() *ir.Node      { return (*ir.Node)(unsafe.Pointer(g)) }
func (c *Constant) node() *ir.Node    { return (*ir.Node)(unsafe.Pointer(c)) }
func (o *Opaque) node() *ir.Node      { return (*ir.Node)(unsafe.Pointer(o)) }

func asType(t *types.Type) *Type   { return (*Type)(unsafe.Pointer(t)) }
func (t *Type) inner() *types.Type { return (*types.Type)(unsafe.Pointer(t)) }

func nodeOf(v Value) *ir.Node {
	if v == nil {
		return nil
	}
	return v.node()
}

// wrap returns the handle of a node, or nil if it is not a value.
func wrap(n *ir.Node) Value {
	if n == nil {
		return nil
	}
	switch n.Class() {
	case events.Instruction:
		return asInstruction(n)
	case events.Constant:
		if isOpaque(n) {
			return asOpaque(n)
		}
		return asConstant(contextOf(n).constants.Canonical(n))
	case events.Argument:
		return asArgument(n)
	case events.Block:
		return asBlock(n)
	case events.Function:
		return asFunction(n)
	case events.Variable, events.Alias, events.IFunc:
		return asGlobal(n)
	}
	if n.ID().Space() != events.Values {
		return asOpaque(n)
	}
	return nil
}

func isOpaque(constant *ir.Node) bool {
	return constant.Shape().Type() == "metadata" || constant.Shape().Opcode() == "asm"
}

func isLocal(n *ir.Node) bool {
	return n.Class() == events.Instruction || n.Class() == events.Argument || n.Class() == events.Block
}

func (v *value) context() *Context      { return contextOf(&v.n) }
func (v *value) layout() *opinfo.Layout { return contextOf(&v.n).layouts.Of(&v.n) }

// members yields the children of some classes that parent has when the loop
// starts, unless they have left it by their turn. So the loop may edit freely.
func members[H any](parent *ir.Node, as func(*ir.Node) H, backward bool, classes ...events.Class) iter.Seq[H] {
	return func(yield func(H) bool) {
		list := make([]*ir.Node, 0, 32)
		for n := parent.First(); n != nil; n = n.Next() {
			if slices.Contains(classes, n.Class()) {
				list = append(list, n)
			}
		}
		if backward {
			slices.Reverse(list)
		}
		for _, n := range list {
			if n.Parent() == parent && !yield(as(n)) {
				return
			}
		}
	}
}

// seek returns the first node of a class from n on, going by step, or nil.
func seek(n *ir.Node, class events.Class, step func(*ir.Node) *ir.Node) *ir.Node {
	for n != nil && n.Class() != class {
		n = step(n)
	}
	return n
}

// checkLive checks a handle that is edited, or passed to an edit.
func (c *Context) checkLive(n *ir.Node) error {
	if n != nil && n.Module() == c.module && !isStale(n) {
		return nil
	}
	return c.notLive(n)
}

func (c *Context) notLive(n *ir.Node) error {
	switch {
	case n == nil:
		return misuse(ErrArgument, "a value is nil")
	case n.Module() != c.module:
		return misuse(ErrForeign, "%s is of another context", n)
	}
	return misuse(ErrStale, "%s was erased, or its creation reverted", n)
}

func isStale(n *ir.Node) bool {
	if n.Class() == events.Constant {
		for i := range n.NumOperands() {
			if n.Operand(i).Erased() {
				return true
			}
		}
	}
	return n.Erased()
}

// checkOperand checks that n can be used in a function or, if that is nil, by a global or a constant.
func (c *Context) checkOperand(n, function *ir.Node) error {
	if err := c.checkLive(n); err != nil {
		return err
	}
	switch {
	case isLocal(n) && function == nil:
		return misuse(ErrForeign, "%s is local to %s, and a constant is needed", n, n.Function())
	case isLocal(n) && n.Function() != function:
		return misuse(ErrForeign, "%s is in %s, not in %s", n, n.Function(), function)
	case wrapsValues(n):
		return misuse(ErrUnsupported, "%s wraps a value as metadata; use Position.CreateFromText", n)
	}
	return nil
}

// wrapsValues reports whether n stands for an argument such as "metadata i32 %x".
func wrapsValues(n *ir.Node) bool {
	if n.Class() != events.Constant || n.Shape().Type() != "metadata" {
		return false
	}
	return n.Shape().Opcode() == "!DIArgList" || n.Shape().Text()[0] != '!'
}

func (c *Context) checkFits(n *ir.Node, want *types.Type) error {
	if !c.layouts.Fits(n, want) {
		return misuse(ErrType, "%s is %s, and %s is needed", n, c.layouts.TypeOf(n), want)
	}
	return nil
}

func (c *Context) checkTypes(list ...*Type) error {
	for _, t := range list {
		if t == nil {
			return misuse(ErrArgument, "a type is nil")
		}
		if t.t.Table != c.layouts.Table {
			return misuse(ErrForeign, "type %s is of another context", t)
		}
	}
	return nil
}
