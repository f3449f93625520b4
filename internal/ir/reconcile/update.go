package reconcile

import "github.com/sbstore/sbstore/internal/ir"

// Update makes the fewest edits that give a live node the content.
func Update(n *ir.Node, content ir.Content) {
	m, wanted := n.Module(), content.Operands
	if had := n.NumOperands(); had == len(wanted) {
		m.Reshape(n, content.Shape, 0, 0, nil)
		for i, value := range wanted {
			m.SetOperand(n, i, value)
		}
	} else {
		head, tail := 0, 0
		for head < min(had, len(wanted)) && n.Operand(head) == wanted[head] {
			head++
		}
		for head+tail < min(had, len(wanted)) && n.Operand(had-1-tail) == wanted[len(wanted)-1-tail] {
			tail++
		}
		m.Reshape(n, content.Shape, head, had-head-tail, wanted[head:len(wanted)-tail])
	}
	m.Rename(n, content.Name)
	m.Attach(n, content.Attachments)
}
