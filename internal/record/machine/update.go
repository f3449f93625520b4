package machine

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/reconcile"
)

// Want reads a node's print. If the node is new it goes into the plan; otherwise it is changed at once.
func (r *Reader) Want(plan *reconcile.Plan, n *ir.Node, p *Printed) {
	content := r.Read(p)
	if slices.Equal(content.Attachments, n.Attachments()) {
		content.Attachments = n.Attachments()
	} else {
		content.Attachments = slices.Clone(content.Attachments)
	}
	if !n.Live() || n.Class() != p.Class {
		plan.Want(n, p.Class, content)
		return
	}
	spliceOperands(n, content)
	reconcile.Update(n, content)
}

// spliceOperands makes one event of a change to several operands, or to the shape and an operand.
// The register allocator rewrites every operand of every instruction, and an event for each would double the store.
func spliceOperands(n *ir.Node, content ir.Content) {
	if n.NumOperands() != len(content.Operands) {
		return
	}
	start, end := 0, len(content.Operands)
	for start < end && n.Operand(start) == content.Operands[start] {
		start++
	}
	for start < end && n.Operand(end-1) == content.Operands[end-1] {
		end--
	}
	if end-start > 1 || end > start && n.Shape() != content.Shape {
		n.Module().Reshape(n, content.Shape, start, end-start, content.Operands[start:end])
	}
}
