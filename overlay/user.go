package overlay

import (
	"iter"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// User is a value that has operands: an [Instruction], a [Function], a [Global]
// or a [Constant]. They are numbered as in LLVM 22, so a call's callee is last.
type User interface {
	Value
	NumOperands() int
	Operand(i int) Value
	OperandUse(i int) Use
	Operands() iter.Seq2[int, Value]
	SetOperand(i int, v Value) error
	ReplaceUsesOfWith(old, replacement Value) (changed bool, err error)
	DropAllReferences() error
}

// user gives handles the methods of [User].
type user struct{ value }

func asUser(n *ir.Node) *user { return (*user)(handle(n)) }

// NumOperands returns how many operands there are.
func (u *user) NumOperands() int {
	if u.n.Class() != events.Constant {
		return u.layout().NumOperands(u.n.NumOperands())
	}
	if kind := u.Kind(); kind == KindDataArray || kind == KindDataVector {
		return 0
	}
	return u.context().constants.NumParts(&u.n)
}

// Operand returns the i'th operand, or nil.
func (u *user) Operand(i int) Value { return wrap(u.spelledOperand(i)) }

// operand returns the node of the operand's handle.
func (u *user) operand(i int) *ir.Node { return nodeOf(u.Operand(i)) }

func (u *user) spelledOperand(i int) *ir.Node {
	c, n := u.context(), &u.n
	l := c.layouts.Of(n)
	switch {
	case i < 0:
		return nil
	case i < l.InOrder:
		return n.Operand(i)
	case i >= u.NumOperands():
		return nil
	case n.Class() == events.Constant:
		return c.constants.Part(n, i)
	}
	switch o := l.Operand(i); {
	case o.Wrapper != "":
		return c.constants.Inline("metadata", o.Wrapper, n, o.Hole)
	case o.Hole == opinfo.NoHole:
		return c.constants.Int64(o.Type, 1)
	default:
		return n.Operand(o.Hole)
	}
}

// OperandUse returns the edge to the i'th operand.
func (u *user) OperandUse(i int) Use { return Use{&u.n, i} }

// Operands yields each operand with its number.
func (u *user) Operands() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for i := 0; i < u.NumOperands() && yield(i, u.Operand(i)); i++ {
		}
	}
}

// operands returns count operands, from first on.
func (u *user) operands(first, count int) []Value {
	var list []Value
	for i := range count {
		list = append(list, u.Operand(first+i))
	}
	return list
}

// SetOperand replaces the i'th operand with a value of the same type. Those of a [Constant] cannot be set.
func (u *user) SetOperand(i int, v Value) error { return u.setOperand(i, v, withCallbacks) }

type callbackMode bool

const (
	withCallbacks    callbackMode = true
	withoutCallbacks callbackMode = false
)

func (u *user) setOperand(i int, v Value, notify callbackMode) error {
	c, n := u.context(), nodeOf(v)
	if err := u.checkSet(i, n); err != nil {
		return err
	}
	return c.edit(func() { c.setUse(Use{&u.n, i}, n, notify) })
}

// checkSet checks that n can be the i'th operand.
func (u *user) checkSet(i int, n *ir.Node) error {
	c := u.context()
	if err := c.checkLive(&u.n); err != nil {
		return err
	}
	if u.n.Class() == events.Constant {
		return misuse(ErrUnsupported, "constants do not change; replace the uses of %s instead", &u.n)
	}
	if i < 0 || i >= u.NumOperands() {
		return outOfRange("operand", i, &u.n)
	}
	o := u.layout().Operand(i)
	if o.Wrapper != "" {
		return misuse(ErrUnsupported, "operand %d of %s wraps a value as metadata; replace that value's uses instead", i, &u.n)
	}
	if err := c.checkOperand(n, scopeOf(&u.n)); err != nil {
		return err
	}
	return c.checkHole(hole{&u.n, o.Hole}, n)
}

// scopeOf returns the function whose values a user can have as operands, or nil.
func scopeOf(user *ir.Node) *ir.Node {
	if user.IsGlobal() {
		return nil
	}
	return user.Function()
}

// setUse sets an operand that has been checked. It is part of an edit.
func (c *Context) setUse(use Use, n *ir.Node, notify callbackMode) {
	if notify {
		c.callbacks.settingUse(use, n)
	}
	l := c.layouts.Of(use.user)
	switch at := l.Operand(use.index).Hole; {
	case asUser(use.user).operand(use.index) == n:
	case at == opinfo.NoHole:
		shape := c.module.Shape(l.With(opinfo.Optional, ", "+c.layouts.TypeOf(n).Text+" "+ir.Hole))
		c.module.Reshape(use.user, shape, 0, 0, []*ir.Node{n})
	default:
		c.fill(hole{use.user, at}, n)
	}
}

// swap exchanges two operands, and then runs also, if it is not nil, in the same edit.
func (u *user) swap(i, j int, also func()) error {
	c, x, y := u.context(), u.operand(i), u.operand(j)
	if y == nil {
		return outOfRange("operand", j, &u.n)
	}
	if err := firstError(u.checkSet(i, y), u.checkSet(j, x)); err != nil {
		return err
	}
	return c.edit(func() {
		c.setUse(Use{&u.n, i}, y, withoutCallbacks)
		c.setUse(Use{&u.n, j}, x, withoutCallbacks)
		if also != nil {
			also()
		}
	})
}

// ReplaceUsesOfWith replaces each operand that is old, and reports whether there was one.
func (u *user) ReplaceUsesOfWith(old, replacement Value) (changed bool, err error) {
	c, n := u.context(), nodeOf(replacement)
	if err := firstError(c.checkLive(&u.n), c.checkLive(nodeOf(old)), c.checkLive(n)); err != nil {
		return false, err
	}
	return u.setOperands(withCallbacks, func(operand *ir.Node, _ *types.Type) *ir.Node {
		if operand == nodeOf(old) {
			return n
		}
		return nil
	})
}

// setOperands replaces each operand for which choose returns a value.
func (u *user) setOperands(notify callbackMode, choose func(operand *ir.Node, typ *types.Type) *ir.Node) (changed bool, err error) {
	c, chosen := u.context(), make([]*ir.Node, u.NumOperands())
	for i := range chosen {
		operand := u.operand(i)
		chosen[i] = choose(operand, c.layouts.TypeOf(operand))
		if chosen[i] != nil {
			changed = true
			if err := u.checkSet(i, chosen[i]); err != nil {
				return false, err
			}
		}
	}
	if !changed {
		return false, nil
	}
	err = c.edit(func() {
		for i, n := range chosen {
			if n != nil {
				c.setUse(Use{&u.n, i}, n, notify)
			}
		}
	})
	return err == nil, err
}

// DropAllReferences lets go of the operands, so that values which use each other
// can be erased. Each becomes poison, and a successor the user's own block.
// Constants that name no global stay.
func (u *user) DropAllReferences() error {
	c := u.context()
	if err := c.checkLive(&u.n); err != nil {
		return err
	}
	_, err := u.setOperands(withoutCallbacks, func(operand *ir.Node, typ *types.Type) *ir.Node {
		switch {
		case isBlock(operand):
			return asBlock(u.n.Parent()).node()
		case !typ.IsFirstClass() || operand.Class() == events.Constant && operand.NumOperands() == 0:
			return nil
		}
		return c.poison(typ)
	})
	return err
}
