package overlay

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Use is one edge, from a user to one of its operands. It names the operand by
// number. Two uses are the same edge if they compare equal.
type Use struct {
	user  *ir.Node
	index int
}

// User returns the value that has the operand.
func (u Use) User() User {
	user, _ := wrap(u.user).(User)
	return user
}

// OperandNo returns which operand of the user it is.
func (u Use) OperandNo() int { return u.index }

// Get returns the operand.
func (u Use) Get() Value {
	if u.user == nil {
		return nil
	}
	return asUser(u.user).Operand(u.index)
}

// Dump returns the operand, its user and its number, for debugging.
func (u Use) Dump() string {
	operand := u.Get()
	if operand == nil {
		return "a use of no operand"
	}
	return fmt.Sprintf("%s is operand %d of %s", operand.Ident(), u.index, u.User().Dump())
}

// Set replaces the operand, as SetOperand does, but runs no callback.
func (u Use) Set(v Value) error {
	if u.user == nil {
		return misuse(ErrArgument, "the use is of no operand")
	}
	return asUser(u.user).setOperand(u.index, v, withoutCallbacks)
}

// Swap exchanges two operands of one user, which must have the same type.
func (u Use) Swap(other Use) error {
	if u.user == nil || u.user != other.user {
		return misuse(ErrArgument, "only two uses of one user can be swapped")
	}
	return asUser(u.user).swap(u.index, other.index, nil)
}

func newestFirst(a, b Use) int {
	if a.user == b.user {
		return cmp.Compare(b.index, a.index)
	}
	if order := cmp.Compare(b.user.ID(), a.user.ID()); order != 0 {
		return order
	}
	// Constants have no ID.
	x, y := a.user.Shape(), b.user.Shape()
	return cmp.Or(cmp.Compare(x.Type(), y.Type()), cmp.Compare(x.Text(), y.Text()),
		slices.CompareFunc(a.user.AppendOperands(nil), b.user.AppendOperands(nil), func(x, y *ir.Node) int { return cmp.Compare(x.ID(), y.ID()) }))
}

// isUse reports whether a hole is an operand of an instruction or a global, or
// is in a constant that is one. Metadata and the blocks of phis do not count.
func (c *Context) isUse(h hole) bool {
	if h.user.Class() != events.Constant {
		return c.layouts.Of(h.user).OperandAt(h.index) != opinfo.NoOperand
	}
	for u := h.user.FirstUse(); u != nil && !isOpaque(h.user); u = u.Next() {
		if c.isUse(hole{u.User(), u.Index()}) {
			return true
		}
	}
	return false
}

// eachUse yields the uses of n in no fixed order.
func (c *Context) eachUse(n *ir.Node, yield func(Use) bool) {
	if !c.eachDirectUse(n, yield) || n.Class() == events.Instruction {
		return
	}
	seen, spellings := map[Use]bool{}, map[*ir.Node]bool{n: true}
	for _, h := range c.enclosing(n) {
		holder := c.constants.Canonical(h.user)
		if holder == n && !spellings[h.user] {
			spellings[h.user] = true
			if !c.eachDirectUse(h.user, yield) {
				return
			}
		}
		if use, ok := c.useWithin(hole{holder, h.index}, n); ok && !seen[use] && c.isUse(h) {
			seen[use] = true
			if !yield(use) {
				return
			}
		}
	}
}

// eachDirectUse yields the uses by instructions and globals, and reports whether it got to the end.
func (c *Context) eachDirectUse(n *ir.Node, yield func(Use) bool) bool {
	for u := n.FirstUse(); u != nil; u = u.Next() {
		if index := c.layouts.Of(u.User()).OperandAt(u.Index()); index != opinfo.NoOperand && !yield(Use{u.User(), index}) {
			return false
		}
	}
	return true
}

// enclosing returns holes of constants through which n may be inside them. The
// module holds a nested constant as one text, with a hole for each global.
func (c *Context) enclosing(n *ir.Node) (list []hole) {
	if n.Class() == events.Constant && n.NumOperands() > 0 {
		n = n.Operand(0)
	} else if !n.IsGlobal() && !isBlock(n) {
		return nil
	}
	for u := n.FirstUse(); u != nil; u = u.Next() {
		if u.User().Class() == events.Constant && !isOpaque(u.User()) {
			list = append(list, hole{u.User(), u.Index()})
		}
	}
	return list
}

// useWithin goes down from a constant towards one of its holes, until it meets n.
func (c *Context) useWithin(h hole, n *ir.Node) (Use, bool) {
	for h.user.Class() == events.Constant {
		index, inner, ok := c.constants.PartAt(h.user, h.index)
		if !ok {
			break
		}
		part := c.constants.Part(h.user, index)
		if part == n {
			return Use{h.user, index}, true
		}
		h = hole{part, inner}
	}
	return Use{}, false
}

func (c *Context) sortedUses(n *ir.Node) []Use {
	var list []Use
	c.eachUse(n, func(u Use) bool {
		list = append(list, u)
		return true
	})
	slices.SortFunc(list, newestFirst)
	return list
}

// Uses yields the uses that the value has when the loop starts, except those
// that are gone by their turn. The newest user comes first, and constants last;
// the order is the same after a revert, and after a session is reopened.
//
// Debug information is not a use. Constants that name no global, such as
// integers, keep no list.
func (v *value) Uses() iter.Seq[Use] {
	return func(yield func(Use) bool) {
		v.context().yieldUses(&v.n, yield)
	}
}

// Users yields the user of each use, so one that has the value twice comes twice.
func (v *value) Users() iter.Seq[User] {
	return func(yield func(User) bool) {
		for u := range v.Uses() {
			if !yield(u.User()) {
				return
			}
		}
	}
}

// NumUses counts edges, so "add %a, %a" gives %a two.
func (v *value) NumUses() int { return v.countUses(-1) }

// HasNUses reports whether the value has exactly n uses, without counting them all.
func (v *value) HasNUses(n int) bool { return v.countUses(n+1) == n }

// HasNUsesOrMore reports whether the value has at least n uses, without counting them all.
func (v *value) HasNUsesOrMore(n int) bool { return n <= 0 || v.countUses(n) == n }

func (v *value) countUses(limit int) (count int) {
	v.context().eachUse(&v.n, func(Use) bool {
		count++
		return count != limit
	})
	return count
}
