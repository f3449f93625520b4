package lineage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// linker gathers links, the surest first.
type linker struct {
	*delta
	links []Link
	// successors holds what took the place of each value.
	successors map[*ir.Node][]events.ID
	copied     map[*ir.Node]bool
}

// clone returns a linker that may be added to, with no effect on l.
func (l *linker) clone() *linker {
	return &linker{l.delta, slices.Clip(l.links), maps.Clone(l.successors), maps.Clone(l.copied)}
}

func (l *linker) add(from *ir.Node, k Link) {
	if !slices.Contains(l.successors[from], k.To) {
		k.From = from.ID()
		l.links, l.successors[from] = append(l.links, k), append(l.successors[from], k.To)
	}
}

// addReported adds the replacements that erase events name. If a replacement was erased too, its own is taken.
func (l *linker) addReported(exact bool) {
	for _, n := range l.erased {
		to := l.replacement[n.ID()]
		for hops := 0; l.replacement[to] != 0 && hops < len(l.replacement); hops++ {
			to = l.replacement[to]
		}
		if k := (Link{To: to, Observed: exact}); to != 0 && !l.isCleanup(to) {
			if !exact {
				k.Basis = "uses"
			}
			l.add(n, k)
		}
	}
}

// isCleanup reports whether a replacement is an undef or a poison that no surviving instruction
// uses. Passes replace a dead value with one just before they erase it, which is no real link.
func (l *linker) isCleanup(to events.ID) bool {
	if to.Space() != events.Terms {
		return false
	}
	constant, err := l.module.Resolve(to)
	return err == nil && l.terms[constant] == 0 && (constant.Shape().Text() == "undef" || constant.Shape().Text() == "poison")
}

// inferFromUses links each value that lost all its uses to what its users have instead.
func (l *linker) inferFromUses() {
	substitutes, kept := map[*ir.Node][]*ir.Node{}, map[*ir.Node]bool{}
	var replaced []*ir.Node
	for _, user := range l.rewired {
		for _, swap := range swaps(user.AppendOperands(nil), l.operands[user]) {
			if substitutes[swap.old] == nil {
				replaced = append(replaced, swap.old)
			}
			if !slices.Contains(substitutes[swap.old], swap.new) {
				substitutes[swap.old] = append(substitutes[swap.old], swap.new)
			}
		}
		for _, operand := range l.operands[user] {
			kept[operand] = true
		}
	}
	for _, f := range l.made {
		for _, operand := range f.operands {
			kept[operand] = true
		}
	}
	for _, n := range replaced {
		if l.successors[n] == nil && (l.isErased[n] || len(substitutes[n]) == 1 && !kept[n] && !l.hasUntouchedUser(n)) {
			for _, substitute := range substitutes[n] {
				l.add(n, Link{To: cmp.Or(substitute.ID(), l.terms[substitute]), Basis: "uses"})
			}
		}
	}
}

func (l *linker) hasUntouchedUser(n *ir.Node) bool {
	for use := n.FirstUse(); use != nil; use = use.Next() {
		if _, rewired := l.operands[use.User()]; !rewired && !l.isErased[use.User()] && use.User().Class() == events.Instruction {
			return true
		}
	}
	return false
}

type swap struct{ old, new *ir.Node }

// swaps pairs the values that a user lost with those that it gained. Operands that only change places are neither.
func swaps(before, after []*ir.Node) (pairs []swap) {
	if len(before) != len(after) {
		return nil
	}
	balance := map[*ir.Node]int{}
	for i := range before {
		if before[i] != after[i] {
			balance[before[i]]--
			balance[after[i]]++
		}
	}
	var lost, gained []*ir.Node
	for i := range before {
		if before[i] != after[i] && balance[before[i]] < 0 {
			lost = append(lost, before[i])
		}
		if before[i] != after[i] && balance[after[i]] > 0 {
			gained = append(gained, after[i])
		}
	}
	for i := 0; i < len(lost) && len(lost) == len(gained); i++ {
		if lost[i].Class() == events.Instruction {
			pairs = append(pairs, swap{lost[i], gained[i]})
		}
	}
	return pairs
}

// addFolds links each erased instruction that has no successor to the new one that replaced its only user.
func (l *linker) addFolds() {
	var into func(n *ir.Node, depth int) events.ID
	into = func(n *ir.Node, depth int) events.ID {
		if successors := l.successors[n]; len(successors) == 1 && l.byID[successors[0]] != nil {
			return successors[0]
		}
		user := onlyUser(n)
		if l.successors[n] != nil || user == nil || !l.isErased[user] || depth == maxFoldDepth {
			return 0
		}
		return into(user, depth+1)
	}
	for _, n := range l.erased {
		if n.Class() == events.Instruction && l.successors[n] == nil && !l.copied[n] {
			if to := into(n, 0); to != 0 {
				l.add(n, Link{To: to, Relation: Folded, Basis: "its only user"})
			}
		}
	}
}

// maxFoldDepth is the tallest expression that is taken to fold into one instruction.
const maxFoldDepth = 8

func onlyUser(n *ir.Node) (user *ir.Node) {
	for use := n.FirstUse(); use != nil; use = use.Next() {
		if use.User().Class() != events.Instruction {
			continue
		}
		if user != nil && user != use.User() {
			return nil
		}
		user = use.User()
	}
	return user
}
