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
	type vote struct {
		draft, old *ir.Node
		count      int
	}
	var votes []vote
	first := map[*ir.Node]int{}
	others := map[[2]*ir.Node]int{}
	cast := func(draft, old *ir.Node) {
		if !isNumbered(old) || draft.ID().Space() != old.ID().Space() {
			return
		}
		at, ok := first[draft]
		if !ok {
			at = len(votes)
			first[draft] = at
		} else if votes[at].old != old {
			if at, ok = others[[2]*ir.Node{draft, old}]; !ok {
				at = len(votes)
				others[[2]*ir.Node{draft, old}] = at
			}
		}
		if !ok {
			votes = append(votes, vote{draft: draft, old: old})
		}
		votes[at].count++
	}
	for _, function := range u.topLevel {
		u.matchFunctionGroup(function)
		correspond(function, u.target(function), cast)
		for n := range function.Descendants() {
			correspond(n, u.target(n), cast)
		}
	}
	slices.SortStableFunc(votes, func(a, b vote) int { return cmp.Compare(b.count, a.count) })
	for _, v := range votes {
		if e := u.numbered.entry(v.draft); e.target == nil && !u.numbered.taken[v.old] {
			u.numbered.take(e, v.old)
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
	shape := u.module.Shape("attributes " + ir.OwnName + " = {" + words + rest)
	u.draft.Create(group, events.Attributes, nil, nil, ir.Content{Shape: shape})
	u.numbered.entry(group).hint = old
	u.numberedTarget(group)
}

// localCopies deals with a whole module that follows dumps of single functions.
// What a function used undefined is defined where it is, even if the module
// has its equal already, since its users have not changed.
func (u *Update) localCopies(function *ir.Node) (local map[*ir.Node]*ir.Node) {
	if u.text.Partial || !u.sawPartial {
		return nil
	}
	local = map[*ir.Node]*ir.Node{}
	keep := func(draft, old *ir.Node) {
		if !isNumbered(old) || draft.ID().Space() != old.ID().Space() || local[draft] != nil || u.numbered.taken[old] {
			return
		}
		if old.Class() == 0 && u.copies[old] == nil && draft.Live() && !isDistinct(draft) {
			u.copies[old] = u.target(draft)
			u.planContentOf(old, draft)
		}
		if u.copies[old] == u.target(draft) {
			local[draft] = old
		}
	}
	for n := range function.Descendants() {
		correspond(n, u.target(n), keep)
	}
	return local
}
