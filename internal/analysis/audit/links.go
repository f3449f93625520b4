package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// linker gathers links, the surest first.
type linker struct {
	*delta
	links []link
	// successors holds what took the place of each value.
	successors map[*ir.Node][]events.ID
	copied     map[*ir.Node]bool
}

func (l *linker) add(from *ir.Node, k link) {
	if !slices.Contains(l.successors[from], k.to) {
		k.from = from.ID()
		l.links, l.successors[from] = append(l.links, k), append(l.successors[from], k.to)
	}
}

// reported adds the replacements that erasures name, through any that the step also erased.
func (l *linker) reported(exact bool) {
	for _, n := range l.erased {
		to := l.replacement[n.ID()]
		for hops := 0; l.replacement[to] != 0 && hops < len(l.replacement); hops++ {
			to = l.replacement[to]
		}
		if k := (link{to: to, observed: exact}); to != 0 && !l.isCleanup(to) {
			if !exact {
				k.basis = "uses"
			}
			l.add(n, k)
		}
	}
}

// isCleanup reports whether a replacement is an undef or a poison that no instruction
// gets. Passes put one in the uses of what is already replaced or dead, before they erase it.
func (l *linker) isCleanup(to events.ID) bool {
	if to.Space() != events.Terms {
		return false
	}
	constant, err := l.module.Resolve(to)
	return err == nil && l.terms[constant] == 0 && (constant.Shape().Text() == "undef" || constant.Shape().Text() == "poison")
}

// takeovers links each value that lost all its uses to what its users have instead.
func (l *linker) takeovers() {
	heirs, kept := map[*ir.Node][]*ir.Node{}, map[*ir.Node]bool{}
	var losers []*ir.Node
	for _, user := range l.rewired {
		for _, swap := range swaps(user.AppendOperands(nil), l.operands[user]) {
			if heirs[swap.old] == nil {
				losers = append(losers, swap.old)
			}
			if !slices.Contains(heirs[swap.old], swap.new) {
				heirs[swap.old] = append(heirs[swap.old], swap.new)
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
	for _, n := range losers {
		if l.successors[n] == nil && (l.gone[n] || len(heirs[n]) == 1 && !kept[n] && !l.hasUntouchedUser(n)) {
			for _, heir := range heirs[n] {
				l.add(n, link{to: cmp.Or(heir.ID(), l.terms[heir]), basis: "uses"})
			}
		}
	}
}

func (l *linker) hasUntouchedUser(n *ir.Node) bool {
	for use := n.FirstUse(); use != nil; use = use.Next() {
		if _, rewired := l.operands[use.User()]; !rewired && !l.gone[use.User()] && use.User().Class() == events.Instruction {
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

// folds links each erased instruction that has no successor to the new one that replaced its only user.
func (l *linker) folds() {
	var into func(n *ir.Node, depth int) events.ID
	into = func(n *ir.Node, depth int) events.ID {
		if successors := l.successors[n]; len(successors) == 1 && l.fresh[successors[0]] != nil {
			return successors[0]
		}
		user := onlyUser(n)
		if l.successors[n] != nil || user == nil || !l.gone[user] || depth == maxFoldDepth {
			return 0
		}
		return into(user, depth+1)
	}
	for _, n := range l.erased {
		if n.Class() == events.Instruction && l.successors[n] == nil && !l.copied[n] {
			if to := into(n, 0); to != 0 {
				l.add(n, link{to: to, relation: folded, basis: "its only user"})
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
