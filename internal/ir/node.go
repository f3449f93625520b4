// Package ir holds a module as a tree of uniform nodes, and is the one door
// through which it changes: each edit is applied, kept for undo and logged as
// an event in the same call.
//
// It stays close to the text and knows no opcode, so it holds IR from any LLVM
// release, and IR that LLVM's verifier would reject. Its edits trust their
// caller; package overlay checks a user's edits, and [Module.Apply] a store's.
// A module is not safe for concurrent use.
package ir

import (
	"iter"

	"github.com/sbstore/sbstore/events"
)

// Node is anything in a module, or a constant.
//
// A node whose class is zero is a stub: it has an ID and can be an operand, but
// has not been created yet, or is in a unit that is not loaded. Creating it
// fills it in place.
type Node struct {
	id        events.ID // of a constant: its term, or zero until it is logged
	class     events.Class
	erased    bool
	keepsUses bool
	ranked    bool // whether the module has its rank
	// Slot is scratch space for the printer's number of an unnamed value.
	Slot int32

	// The fields are in order of how often edits touch them, to share cache lines.
	uses     *Use
	module   *Module
	shape    *Shape
	operands []Use

	parent, prev, next, first, last *Node

	attachments []Attachment // never changed in place, so undo can share it
	name        string
}

// Attachment is one piece of attached metadata. Kind has no leading "!".
type Attachment struct {
	Kind string
	Node *Node
}

// Content is all of a node but its identity and its place.
type Content struct {
	Name        string
	Shape       *Shape
	Operands    []*Node
	Attachments []Attachment
}

// ID returns the node's identity. A constant has none.
func (n *Node) ID() events.ID {
	if n == nil || n.class == events.Constant {
		return 0
	}
	return n.id
}

// Class returns what sort of node n is, or zero for a stub.
func (n *Node) Class() events.Class { return n.class }

// Erased reports whether n was erased, or its creation undone.
func (n *Node) Erased() bool { return n.erased }

// Live reports whether n is neither a stub nor erased.
func (n *Node) Live() bool { return n.class != 0 && !n.erased }

// Module returns the module that made n.
func (n *Node) Module() *Module { return n.module }

// Name returns the name without sigil or quotes. It is empty for an unnamed value.
func (n *Node) Name() string { return n.name }

// Shape returns the node's text with holes. It is nil for a stub and for the root.
func (n *Node) Shape() *Shape { return n.shape }

// NumOperands returns how many holes are filled.
func (n *Node) NumOperands() int { return len(n.operands) }

// Operand returns what fills the i'th hole, counted in text order.
func (n *Node) Operand(i int) *Node { return n.operands[i].value }

// AppendOperands appends all operands to dst.
func (n *Node) AppendOperands(dst []*Node) []*Node {
	for i := range n.operands {
		dst = append(dst, n.operands[i].value)
	}
	return dst
}

// Attachments returns the attached metadata in print order. The caller must not change it.
func (n *Node) Attachments() []Attachment { return n.attachments }

// Attachment returns the first attachment of a kind, or nil.
func (n *Node) Attachment(kind string) *Node {
	for _, a := range n.attachments {
		if a.Kind == kind {
			return a.Node
		}
	}
	return nil
}

// Content returns a copy of what n holds.
func (n *Node) Content() Content {
	return Content{Name: n.name, Shape: n.shape, Operands: n.AppendOperands(nil), Attachments: n.attachments}
}

// Parent returns the node that holds n. For a detached instruction that is its function.
func (n *Node) Parent() *Node { return n.parent }

// Prev returns the sibling before n, or nil.
func (n *Node) Prev() *Node { return n.prev }

// Next returns the sibling after n, or nil.
func (n *Node) Next() *Node { return n.next }

// First returns the first child, or nil.
func (n *Node) First() *Node { return n.first }

// Last returns the last child, or nil.
func (n *Node) Last() *Node { return n.last }

// Function returns the function that n is or is in, or nil.
func (n *Node) Function() *Node {
	for n != nil && n.class != events.Function {
		n = n.parent
	}
	return n
}

// IsGlobal reports whether n is a function, a variable, an alias or an ifunc.
func (n *Node) IsGlobal() bool { return n.class >= events.Function && n.class <= events.IFunc }

// Children yields n's children in order. The one just yielded may be moved or erased.
func (n *Node) Children() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for child := n.first; child != nil; {
			next := child.next
			if !yield(child) {
				return
			}
			child = next
		}
	}
}

// Descendants yields all that n holds, in text order, each parent before its children.
func (n *Node) Descendants() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for d := n.first; d != nil && yield(d); {
			d = d.following(n)
		}
	}
}

// following returns the node after n in a walk of root's descendants.
func (n *Node) following(root *Node) *Node {
	if n.first != nil {
		return n.first
	}
	for ; n != root; n = n.parent {
		if n.next != nil {
			return n.next
		}
	}
	return nil
}

func (n *Node) link(parent, before *Node) {
	if parent == nil {
		return
	}
	n.parent, n.next = parent, before
	if before != nil {
		n.prev, before.prev = before.prev, n
	} else {
		n.prev, parent.last = parent.last, n
	}
	if n.prev != nil {
		n.prev.next = n
	} else {
		parent.first = n
	}
}

func (n *Node) unlink() {
	if n.parent == nil {
		return
	}
	n.dropRank()
	if n.prev != nil {
		n.prev.next = n.next
	} else {
		n.parent.first = n.next
	}
	if n.next != nil {
		n.next.prev = n.prev
	} else {
		n.parent.last = n.prev
	}
	n.parent, n.prev, n.next = nil, nil, nil
}
