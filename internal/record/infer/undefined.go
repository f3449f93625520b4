package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// A function's dump uses metadata and attribute groups without defining them,
// under numbers of its own. All that it says is which uses share a node.

// matchUndefined maps each undefined node to the node that most of its users referred to before.
func (u *Update) matchUndefined() {
	m := &u.numbered
	vote := func(parsed, old *ir.Node) { // a running majority
		if !isNumbered(old) || parsed.ID().Space() != old.ID().Space() {
			return
		}
		if e := m.entry(parsed); e.hint == old || e.votes == 0 {
			e.hint = old
			e.votes++
		} else {
			e.votes--
		}
	}
	for _, function := range u.topLevel {
		u.matchFunctionGroup(function)
		zipNumbered(function, u.target(function), vote)
		for n := range function.Descendants() {
			zipNumbered(n, u.target(n), vote)
		}
	}
	for _, e := range slices.SortedStableFunc(slices.Values(m.order), func(a, b *numberedEntry) int { return cmp.Compare(b.votes, a.votes) }) {
		if e.target == nil && e.hint != nil && !m.taken.Has(e.hint) {
			m.take(e, e.hint)
		}
	}
}

func groupOf(function *ir.Node) *ir.Node {
	for i := range function.NumOperands() {
		if operand := function.Operand(i); operand.ID().Space() == events.AttributeGroups {
			return operand
		}
	}
	return nil
}

// matchFunctionGroup defines a function's attribute group from the comment above
// it. That leaves out string attributes, which are taken to be as they were.
func (u *Update) matchFunctionGroup(function *ir.Node) {
	group := groupOf(function)
	words, ok := u.comments[function]
	if group == nil || group.Live() || !ok {
		return
	}
	rest := " }"
	old := groupOf(u.target(function))
	if old != nil && old.Live() {
		if at := strings.Index(old.Shape().Text(), ` "`); at >= 0 {
			rest = old.Shape().Text()[at:]
		}
	}
	var shape *ir.Shape
	if text := "attributes " + ir.OwnName + " = {" + words + rest; old != nil && old.Live() && old.Shape().Text() == text {
		shape = old.Shape()
	} else {
		shape = u.shape(text)
	}
	u.parsed.Create(group, events.Attributes, nil, nil, ir.Content{Shape: shape})
	u.numbered.entry(group).hint = old
	u.numberedTarget(group)
}

// keepUndefined handles a whole module that follows dumps of single functions,
// which left metadata and attribute groups undefined. It defines each in place,
// even if that duplicates an equal node: pointing the users at the other node
// would log edits that no pass made. It returns these targets, for one function.
func (u *Update) keepUndefined(function *ir.Node) (local map[*ir.Node]*ir.Node) {
	if u.Partial || !u.sawPartial {
		return nil
	}
	local = map[*ir.Node]*ir.Node{}
	keep := func(parsed, old *ir.Node) {
		if !isNumbered(old) || parsed.ID().Space() != old.ID().Space() || old.Live() && u.duplicates[old] == nil || local[parsed] != nil {
			return
		}
		target := u.target(parsed)
		if u.duplicates[old] == nil && !u.numbered.taken.Has(old) && parsed.Live() && !isDistinct(parsed) {
			u.duplicates[old] = target
			u.planContentOf(old, parsed)
		}
		if u.duplicates[old] == target {
			local[parsed] = old
		}
	}
	for n := range function.Descendants() {
		zipNumbered(n, u.target(n), keep)
	}
	return local
}
