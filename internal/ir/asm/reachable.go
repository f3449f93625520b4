package asm

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// EachReference visits a user's operands and attachments; and in place of a constant, its operands.
func EachReference(user *ir.Node, visit func(*ir.Node)) {
	reach := func(n *ir.Node) {
		if n.Class() != events.Constant {
			visit(n)
		} else if n.NumOperands() > 0 {
			EachReference(n, visit)
		}
	}
	for i := range user.NumOperands() {
		reach(user.Operand(i))
	}
	for _, a := range user.Attachments() {
		reach(a.Node)
	}
}

// Reachable returns the attribute groups and then the metadata nodes that users
// refer to, directly or not, each in the order of their numbers. A user that is one of those
// counts too. Load, which may be nil, is called for each stub among them so that it can fill it in.
func Reachable(users iter.Seq[*ir.Node], load func(*ir.Node) error) ([]*ir.Node, error) {
	var found []*ir.Node
	var seen ir.NodeSet
	reach := func(n *ir.Node) {
		if n.ID().Space() != events.Values && !seen.Has(n) {
			seen.Add(n)
			found = append(found, n)
		}
	}
	for user := range users {
		reach(user)
		EachReference(user, reach)
	}
	for i := 0; i < len(found); i++ {
		if n := found[i]; n.Class() == 0 && load != nil {
			if err := load(n); err != nil {
				return nil, err
			}
		}
		EachReference(found[i], reach)
	}
	slices.SortFunc(found, func(a, b *ir.Node) int {
		return cmp.Or(cmp.Compare(b.ID().Space(), a.ID().Space()), cmp.Compare(a.ID(), b.ID()))
	})
	return found, nil
}
