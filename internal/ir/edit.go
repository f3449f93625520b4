package ir

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

// Change describes an edit to an [Observer].
type Change struct {
	Kind events.Kind
	Node *Node
	// Parent and Before are where a Create or a Move puts the node.
	Parent, Before *Node
	// Index and Value are the operand that a UseSet changes, and its new value.
	Index int
	Value *Node
	// Undoing is set during a revert. Kind is then what is being done: the undo of a Create is an Erase.
	Undoing bool
}

// Observer hears of each edit just before and just after it is made.
type Observer interface {
	Before(Change)
	After(Change)
}

func (m *Module) before(c *Change) {
	if m.Observer != nil {
		m.Observer.Before(*c)
	}
}

func (m *Module) after(c *Change) {
	m.version++
	if m.Observer != nil {
		m.Observer.After(*c)
	}
}

// Create fills the stub n, from [Module.Reserve] or [Module.Ref], and puts it
// in parent, before a child or last. Metadata and attribute groups have no
// parent. It keeps content's attachments and copies its operands.
func (m *Module) Create(n *Node, class events.Class, parent, before *Node, content Content) *Node {
	c := Change{Kind: events.Create, Node: n, Parent: parent, Before: before}
	m.before(&c)
	n.class, n.name, n.shape, n.attachments = class, content.Name, content.Shape, content.Attachments
	n.setOperands(content.Operands)
	n.link(parent, before)
	if parent == m.root {
		m.addSymbol(n)
	}
	m.addLocal(n)
	m.keep(change{kind: events.Create, node: n})
	if m.log.on {
		e := m.emit(events.Create, n)
		m.describe(n, e)
		e.Before = before.ID()
	}
	m.after(&c)
	return n
}

// Erase removes n and all that it holds. Replacement, which may be nil, is the
// value that was seen to take over its uses. A use that remains dangles.
func (m *Module) Erase(n, replacement *Node) {
	c := Change{Kind: events.Erase, Node: n}
	m.before(&c)
	m.keep(change{kind: events.Erase, node: n, parent: n.parent, other: n.next})
	if m.log.on {
		e := m.emit(events.Erase, n)
		e.Count = countInstructions(n)
		if replacement != nil {
			e.Value = m.termOrID(replacement)
		}
	}
	m.bury(n)
	m.after(&c)
}

func countInstructions(n *Node) (count uint32) {
	if n.class == events.Instruction {
		return 1
	}
	for child := n.first; child != nil; child = child.next {
		count += countInstructions(child)
	}
	return count
}

func (m *Module) bury(n *Node) {
	if n.parent == m.root {
		m.symbols = nil
	}
	for d := n; d != nil; d = d.following(n) {
		m.removeLocal(d)
		d.dropRank()
		d.detachOperands()
		d.erased = true
		m.nodes[d.id.Space()].remove(d.id.Index())
	}
	n.unlink()
}

func (m *Module) unbury(n, parent, before *Node) {
	n.link(parent, before)
	for d := n; d != nil; d = d.following(n) {
		m.addLocal(d)
		d.attachOperands()
		d.erased = false
		m.nodes[d.id.Space()].put(d.id.Index(), d)
	}
	if parent == m.root {
		m.addSymbol(n)
	}
}

// Move puts n in parent, before a child or last. Moving a node to where it is does nothing.
func (m *Module) Move(n, parent, before *Node) {
	if before == n || n.parent == parent && n.next == before {
		return
	}
	c := Change{Kind: events.Move, Node: n, Parent: parent, Before: before}
	m.before(&c)
	m.keep(change{kind: events.Move, node: n, parent: n.parent, other: n.next})
	origin := n.parent
	m.relink(n, parent, before)
	if m.log.on {
		e := m.emit(events.Move, n)
		e.Parent, e.Before = parent.id, before.ID()
		if from := origin.Function(); from != nil && from.ID() != e.Func {
			e.From = from.ID()
		}
	}
	m.after(&c)
}

// SetOperand fills n's i'th hole with value. Setting the value that is there does nothing.
func (m *Module) SetOperand(n *Node, i int, value *Node) {
	if n.operands[i].value == value {
		return
	}
	c := Change{Kind: events.UseSet, Node: n, Index: i, Value: value}
	m.before(&c)
	use := &n.operands[i]
	m.keep(change{kind: events.UseSet, node: n, index: uint32(i), other: use.value})
	use.set(value)
	if m.log.on {
		e := m.emit(events.UseSet, n)
		e.Index, e.Value = uint32(i), m.termOrID(value)
	}
	m.after(&c)
}

// Reshape gives n a shape, and replaces drop operands from index at with insert.
// The shape must fit the operands that result.
func (m *Module) Reshape(n *Node, shape *Shape, at, drop int, insert []*Node) {
	splices := drop > 0 || len(insert) > 0
	if shape == n.shape && !splices {
		return
	}
	c := Change{Kind: events.Reshape, Node: n}
	m.before(&c)
	m.keepContent(events.Reshape, n)
	n.shape = shape
	if splices {
		n.spliceOperands(at, drop, insert)
	}
	if m.log.on {
		e := m.emit(events.Reshape, n)
		e.Shape, e.Index, e.Count = m.shapeTerm(shape), uint32(at), uint32(drop)
		for _, value := range insert {
			e.Operands = append(e.Operands, m.termOrID(value))
		}
	}
	m.after(&c)
}

// Rename gives n a name, or none. It does not check that the name is free.
func (m *Module) Rename(n *Node, name string) {
	if name == n.name {
		return
	}
	c := Change{Kind: events.Rename, Node: n}
	m.before(&c)
	m.keepContent(events.Rename, n)
	m.setName(n, name)
	if m.log.on {
		m.emit(events.Rename, n).Name = name
	}
	m.after(&c)
}

func (m *Module) setName(n *Node, name string) {
	m.removeLocal(n)
	n.name = name
	m.addLocal(n)
	if n.parent == m.root {
		m.symbols = nil
	}
}

// Attach replaces all of n's attachments with list, which it keeps.
func (m *Module) Attach(n *Node, list []Attachment) {
	if slices.Equal(list, n.attachments) {
		return
	}
	c := Change{Kind: events.Attach, Node: n}
	m.before(&c)
	m.keepContent(events.Attach, n)
	n.attachments = list
	if m.log.on {
		m.describeAttachments(n, m.emit(events.Attach, n))
	}
	m.after(&c)
}
