package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

const (
	// longUseList is the length from which a sorted list of uses is worth keeping.
	longUseList = 32
	maxUseLists = 8
)

// useList is a value's uses in order, kept until the value gains one. So a
// caller who takes the first use again and again does not sort each time.
type useList struct {
	value *ir.Node
	// direct holds the uses by instructions and globals. Some may be gone.
	direct []Use
	// inConstants is set if constants used the value too. Those uses are not kept.
	inConstants bool
}

func (u Use) isOf(n *ir.Node) bool { return !u.user.Erased() && asUser(u.user).operand(u.index) == n }

func (u Use) isByConstant() bool { return u.user.Class() == events.Constant }

// yieldUses is the loop of [Value.Uses].
func (c *Context) yieldUses(n *ir.Node, yield func(Use) bool) {
	list := c.keptUseList(n)
	if list == nil {
		uses := c.sortedUses(n)
		list = c.keepUseList(n, uses)
		if yieldRemaining(n, uses, yield) {
			c.dropUseList(list)
		}
		return
	}
	for len(list.direct) > 0 && !list.direct[0].isOf(n) {
		list.direct = list.direct[1:]
	}
	if yieldRemaining(n, list.direct, yield) {
		c.dropUseList(list)
		if list.inConstants {
			yieldRemaining(n, slices.DeleteFunc(c.sortedUses(n), func(u Use) bool { return !u.isByConstant() }), yield)
		}
	}
}

// yieldRemaining yields those uses that are still of n, and reports whether it got to the end.
func yieldRemaining(n *ir.Node, uses []Use, yield func(Use) bool) bool {
	for _, u := range uses {
		if u.isOf(n) && !yield(u) {
			return false
		}
	}
	return true
}

func (c *Context) keptUseList(n *ir.Node) *useList {
	for _, list := range c.useLists {
		if list.value == n {
			return list
		}
	}
	return nil
}

// keepUseList returns nil if the list is too short to keep.
func (c *Context) keepUseList(n *ir.Node, uses []Use) *useList {
	direct := uses
	if first := slices.IndexFunc(uses, Use.isByConstant); first >= 0 {
		direct = uses[:first]
	}
	if len(direct) < longUseList {
		return nil
	}
	list := &useList{n, direct, len(direct) < len(uses)}
	c.useLists = append(c.useLists[max(0, len(c.useLists)+1-maxUseLists):], list)
	c.updateObserver()
	return list
}

// dropUseList is for a loop that ran to the end, which costs about as much as sorting again.
func (c *Context) dropUseList(list *useList) {
	if list != nil {
		c.dropUseLists(func(each *useList) bool { return each == list })
	}
}

func (c *Context) dropUseLists(drop func(*useList) bool) {
	c.useLists = slices.DeleteFunc(c.useLists, drop)
	if len(c.useLists) == 0 {
		c.updateObserver()
	}
}

// dropStaleUseLists drops the lists of values that a change may have given a use.
func (c *Context) dropStaleUseLists(change ir.Change) {
	if len(c.useLists) > 0 {
		c.dropUseLists(func(list *useList) bool { return mayAddUse(change, list.value) })
	}
}

func mayAddUse(change ir.Change, n *ir.Node) bool {
	switch user := change.Node; change.Kind {
	case events.UseSet:
		return mayHold(change.Value, n)
	case events.Create, events.Reshape:
		for i := range user.NumOperands() {
			if mayHold(user.Operand(i), n) {
				return true
			}
		}
		return change.Kind == events.Create && user.First() != nil // a revert brings back a whole block or function
	}
	return false
}

// mayHold reports whether operand is n, or a constant that may spell n or have it inside.
func mayHold(operand, n *ir.Node) bool {
	if n.Class() == events.Constant && n.NumOperands() > 0 {
		n = n.Operand(0)
	}
	return operand == n || operand.Class() == events.Constant && slices.Contains(operand.AppendOperands(nil), n)
}
