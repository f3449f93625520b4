package ir

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

// change is what it takes to undo one edit.
type change struct {
	kind   events.Kind
	index  uint32
	node   *Node
	parent *Node
	other  *Node // the old next sibling, or the old operand
}

// savedContent goes with each change of kind Reshape, Rename or Attach.
type savedContent struct {
	name        string
	shape       *Shape
	operands    []Use
	attachments []Attachment
}

// Mark is a point that edits can be reverted to.
type Mark struct{ changes, events int }

// Save starts keeping undo records, or nests within an earlier Save. Each mark
// must be passed to Revert, or ended by Accept, innermost first.
func (m *Module) Save() Mark {
	m.saves++
	return Mark{len(m.undo), len(m.log.events)}
}

// Depth returns how many calls of Save are open.
func (m *Module) Depth() int { return m.saves }

// Accept ends the innermost Save and keeps its edits. An outer Revert still undoes them.
func (m *Module) Accept() {
	if m.saves--; m.saves == 0 {
		m.truncateUndo(0)
		m.saved = slices.Delete(m.saved, 0, len(m.saved))
	}
}

// Revert ends the innermost Save, undoes the edits since its mark and drops
// their events from the log. IDs that were given out stay used.
func (m *Module) Revert(mark Mark) {
	const batch = 128
	for end := len(m.undo); end > mark.changes; end -= batch {
		changes := m.undo[max(end-batch, mark.changes):end]
		m.warm(changes)
		for i := len(changes) - 1; i >= 0; i-- {
			m.revert(&changes[i])
		}
	}
	m.truncateUndo(mark.changes)
	m.log.events = m.log.events[:min(mark.events, len(m.log.events))]
	m.saves--
}

// warm reads the nodes that undoing erasures will touch. In a long transaction
// they have left the cache, and these reads overlap where those of the undo would not.
func (m *Module) warm(changes []change) {
	sum := 0
	for i := range changes {
		if c := &changes[i]; c.kind == events.Erase && c.parent != nil {
			n := c.node
			sum += int(c.parent.class) + int(n.class) + len(n.name)
			for k := range n.operands {
				sum += int(n.operands[k].value.class)
			}
			if c.other != nil && c.other.prev != nil {
				sum++
			}
		}
	}
	m.warmed = sum
}

func (m *Module) truncateUndo(length int) {
	clear(m.undo[length:])
	m.undo = m.undo[:length]
}

func (m *Module) keep(c change) {
	if m.saves > 0 {
		m.undo = append(m.undo, c)
	}
}

func (m *Module) keepContent(kind events.Kind, n *Node) {
	if m.saves > 0 {
		m.keep(change{kind: kind, node: n})
		m.saved = append(m.saved, savedContent{n.name, n.shape, n.operands, n.attachments})
	}
}

func (m *Module) takeSaved() savedContent {
	last := len(m.saved) - 1
	saved := m.saved[last]
	m.saved = slices.Delete(m.saved, last, last+1)
	return saved
}

func (m *Module) revert(undo *change) {
	n := undo.node
	c := Change{Kind: undo.kind, Node: n, Undoing: true}
	switch undo.kind {
	case events.Create:
		c.Kind = events.Erase
	case events.Erase:
		c.Kind, c.Parent, c.Before = events.Create, undo.parent, undo.other
	case events.Move:
		c.Parent, c.Before = undo.parent, undo.other
	case events.UseSet:
		c.Index, c.Value = int(undo.index), undo.other
	}
	m.before(&c)
	switch c.Kind {
	case events.Erase:
		m.bury(n)
	case events.Create:
		m.unbury(n, c.Parent, c.Before)
	case events.Move:
		m.relink(n, c.Parent, c.Before)
	case events.UseSet:
		n.operands[c.Index].set(c.Value)
	case events.Reshape:
		saved := m.takeSaved()
		n.shape = saved.shape
		n.restoreOperands(saved.operands)
	case events.Rename:
		m.setName(n, m.takeSaved().name)
	case events.Attach:
		n.attachments = m.takeSaved().attachments
	}
	m.after(&c)
}
