package ir

// SelfContained reports whether a function's body could be taken out and built again with no other node
// noticing: nothing outside uses a part of it, and it uses no part of another body and nothing erased.
func (n *Node) SelfContained() bool {
	for part := range n.Descendants() {
		for use := part.uses; use != nil; use = use.next {
			if use.user.Function() != n {
				return false
			}
		}
		for i := range part.operands {
			v := part.operands[i].value
			if holder := v.parent.Function(); v.erased || holder != nil && holder != n {
				return false
			}
		}
	}
	return true
}
