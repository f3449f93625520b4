package ir

import "github.com/sbstore/sbstore/events"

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
	for i, v := range values {
		u := &n.operands[i]
		u.value, u.user, u.index = v, n, uint32(i)
		u.attach()
	}
}
