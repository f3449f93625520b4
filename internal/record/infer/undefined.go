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

// matchUndefined gives each undefined draft the node that most of its users had.
func (u *Update) matchUndefined() {
	m := &u.numbered
	vote := func(draft, old *ir.Node) { // a running majority
		if !isNumbered(old) || draft.ID().Space() != old.ID().Space() {
			return
		}
		if e := m.entry(draft); e.hint == old || e.votes == 0 {
			e.hint = old
			e.votes++
		} else {
			e.votes--
		}
	}
	for _, function := range u.topLevel {
		u.matchFunctionGroup(function)
		correspond(function, u.target(function), vote)
		for n := range function.Descendants() {
			correspond(n, u.target(n), vote)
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
	u.draft.Create(group, events.Attributes, nil, nil, ir.Content{Shape: shape})
	u.numbered.entry(group).hint = old
	u.numberedTarget(group)
}

// localCopies deals with a whole module that follows dumps of single functions.
// What a function used undefined is defined where it is, even if the module
// has its equal already, since its users have not changed.
func (u *Update) localCopies(function *ir.Node) (local map[*ir.Node]*ir.Node) {
	if u.Partial || !u.sawPartial {
		return nil
	}
	local = map[*ir.Node]*ir.Node{}
	keep := func(draft, old *ir.Node) {
		if !isNumbered(old) || draft.ID().Space() != old.ID().Space() || old.Live() && u.copies[old] == nil || local[draft] != nil {
			return
		}
		target := u.target(draft)
		if u.copies[old] == nil && !u.numbered.taken.Has(old) && draft.Live() && !isDistinct(draft) {
			u.copies[old] = target
			u.planContentOf(old, draft)
		}
		if u.copies[old] == target {
			local[draft] = old
		}
	}
	for n := range function.Descendants() {
		correspond(n, u.target(n), keep)
	}
	return local
}
