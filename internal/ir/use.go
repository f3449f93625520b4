package ir

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

// Use is one edge from a user to an operand. A pointer to it is good until the
// length of its user's operand list changes.
type Use struct {
	value, user *Node
	next        *Use
	link        **Use // the pointer that leads here; nil while not in value's list
	index       uint32
}

// Value returns the operand.
func (u *Use) Value() *Node { return u.value }

// User returns the node that has the operand. It may be a constant, even one
// that nothing uses any more, or a metadata node.
func (u *Use) User() *Node { return u.user }

// Index returns which operand of the user this is.
func (u *Use) Index() int { return int(u.index) }

// Next returns another use of the same value, or nil after the last.
func (u *Use) Next() *Use { return u.next }

// FirstUse starts n's use list. Its order depends on how the state was reached,
// so sort where order shows. Metadata, attribute groups and constants without
// operands keep no list.
func (n *Node) FirstUse() *Use { return n.uses }

func (u *Use) attach() {
	v := u.value
	if !v.keepsUses || u.user.class == events.Directive {
		return
	}
	u.next, u.link = v.uses, &v.uses
	if u.next != nil {
		u.next.link = &u.next
	}
	v.uses = u
}

func (u *Use) detach() {
	if u.link == nil {
		return
	}
	*u.link = u.next
	if u.next != nil {
		u.next.link = u.link
	}
	u.next, u.link = nil, nil
}

func (u *Use) set(value *Node) {
	u.detach()
	u.value = value
	u.attach()
}

func (n *Node) attachOperands() {
	for i := range n.operands {
		n.operands[i].attach()
	}
}

func (n *Node) detachOperands() {
	for i := range n.operands {
		n.operands[i].detach()
	}
}

// setOperands gives n a new operand list. The old one must be detached.
func (n *Node) setOperands(values []*Node) {
	if len(n.operands) == 0 && cap(n.operands) == len(values) {
		n.operands = n.operands[:len(values)] // from ReservePair
	} else {
		n.operands = n.module.newUses(len(values))
	}
	n.fillOperands(0, values)
}

func (n *Node) fillOperands(from int, values []*Node) {
	for i, v := range values {
		u := &n.operands[from+i]
		u.value, u.user, u.index = v, n, uint32(from+i)
		u.attach()
	}
}

// spliceOperands works in place at the end of the list, where a phi or a switch
// grows and shrinks. It overwrites no use, since an undo record may hold it.
func (n *Node) spliceOperands(at, drop int, insert []*Node) {
	old := n.operands
	switch length := at + len(insert); {
	case at+drop == len(old) && len(insert) == 0:
		for i := at; i < len(old); i++ {
			old[i].detach()
		}
		n.operands = old[:at:at]
	case at == len(old) && length <= cap(old):
		n.operands = old[:length]
		n.fillOperands(at, insert)
	default:
		values := slices.Replace(n.AppendOperands(nil), at, at+drop, insert...)
		n.detachOperands()
		room := len(values)
		if at == len(old) {
			room += at / 2
		}
		n.operands = n.module.newUses(room)[:len(values)]
		n.fillOperands(0, values)
	}
}

// restoreOperands goes back to an earlier list, whose start may be that of the present one.
func (n *Node) restoreOperands(earlier []Use) {
	shared := min(len(earlier), len(n.operands))
	if shared > 0 && &earlier[0] != &n.operands[0] {
		shared = 0
	}
	for i := shared; i < len(n.operands); i++ {
		n.operands[i].detach()
	}
	n.operands = earlier
	for i := shared; i < len(earlier); i++ {
		earlier[i].attach()
	}
}
