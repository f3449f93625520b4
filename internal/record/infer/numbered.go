package infer

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// numberedMatch pairs metadata nodes and attribute groups, whose numbers mean
// nothing from one text to the next. Like LLVM, it knows a uniqued node by its
// content. A distinct or undefined one it knows by what refers to it.
type numberedMatch struct {
	order []*numberedEntry // a parsed node's Slot is its index
	spare []numberedEntry
	taken *ir.NodeSet
	// unreferred holds the free distinct nodes by shape. It is built on demand.
	unreferred map[*ir.Shape][]*ir.Node
	// local overrides targets within the function being planned.
	local map[*ir.Node]*ir.Node
}

type numberedEntry struct {
	parsed, target *ir.Node
	// hint is the old node that a user had in the same operand.
	hint *ir.Node
	// expanded is set once the parsed node's operands are queued for matching.
	expanded bool
	// votes counts the users that had hint, where the parsed node is undefined.
	votes int32
}

func isDistinct(n *ir.Node) bool {
	return n.Class() == events.Metadata && strings.HasPrefix(n.Shape().Text()[len(ir.OwnName+" = "):], "distinct")
}

func isNumbered(n *ir.Node) bool {
	return n.Class() != events.Constant && n.ID().Space() != events.Values
}

func (m *numberedMatch) has(parsed *ir.Node) bool {
	return int(parsed.Slot) < len(m.order) && m.order[parsed.Slot].parsed == parsed
}

func (m *numberedMatch) entry(parsed *ir.Node) *numberedEntry {
	if !m.has(parsed) {
		if len(m.spare) == 0 {
			m.spare = make([]numberedEntry, 8+len(m.order)/2)
		}
		m.spare[0].parsed, parsed.Slot = parsed, int32(len(m.order))
		m.order, m.spare = append(m.order, &m.spare[0]), m.spare[1:]
	}
	return m.order[parsed.Slot]
}

func (m *numberedMatch) take(e *numberedEntry, target *ir.Node) {
	e.target = target
	m.taken.Add(target)
}

func (u *Update) matchNumbered() {
	m := &u.numbered
	m.taken = u.taken.Emptied()
	if u.Partial {
		u.matchUndefined()
		return
	}
	for _, n := range u.topLevel {
		zipNumbered(n, u.target(n), u.hintOwned)
	}
	for _, n := range u.topLevel {
		if skipped := u.skipped[n]; skipped != nil {
			for i, parsed := range skipped.parsedNodes {
				u.hint(parsed, skipped.known.references[i].node)
			}
		}
	}
	for _, n := range u.topLevel {
		for part := range n.Descendants() {
			zipNumbered(part, u.target(part), u.hint)
		}
	}
	for i := 0; i < len(m.order); i++ {
		if e := m.order[i]; e.parsed.Live() && e.hint.Live() {
			zipNumbered(e.parsed, e.hint, u.hint)
		}
	}
}

// zipNumbered visits each metadata or attribute operand of a parsed node, with old's operand in the same position.
func zipNumbered(parsed, old *ir.Node, visit func(parsed, old *ir.Node)) {
	if old == nil {
		return
	}
	for i := range min(parsed.NumOperands(), old.NumOperands()) {
		switch a, b := parsed.Operand(i), old.Operand(i); {
		case isNumbered(a):
			visit(a, b)
		case a.Class() == events.Constant && a.NumOperands() > 0 && a.Shape() == b.Shape():
			zipNumbered(a, b, visit)
		}
	}
	for _, a := range parsed.Attachments() {
		if had := old.Attachment(a.Kind); had != nil && isNumbered(a.Node) {
			visit(a.Node, had)
		}
	}
}

// hint proposes old as the target of a parsed node, if it has the same shape or is undefined.
func (u *Update) hint(parsed, old *ir.Node) {
	if isNumbered(parsed) && (parsed.Shape() == old.Shape() || old.Class() == 0) {
		u.suggest(parsed, old)
	}
}

// hintOwned is hint for what the top level refers to. Passes change the fields
// of a compile unit or a subprogram in place.
func (u *Update) hintOwned(parsed, old *ir.Node) {
	if isDistinct(parsed) && isDistinct(old) && parsed.Shape().Opcode() == old.Shape().Opcode() {
		u.suggest(parsed, old)
	} else {
		u.hint(parsed, old)
	}
}

func (u *Update) suggest(parsed, old *ir.Node) {
	m := &u.numbered
	if parsed.ID().Space() != old.ID().Space() || m.has(parsed) {
		return
	}
	if !isDistinct(parsed) {
		m.entry(parsed).hint = old
	} else if !m.taken.Has(old) {
		e := m.entry(parsed)
		e.hint = old
		m.take(e, old)
	}
}

// numberedTarget settles a parsed node's target. It keeps its own stack, since chains of metadata have no bound.
func (u *Update) numberedTarget(parsed *ir.Node) *ir.Node {
	m := &u.numbered
	if m.local != nil && m.local[parsed] != nil {
		return m.local[parsed]
	}
	root := m.entry(parsed)
	if root.target != nil {
		return root.target
	}
	for stack := []*numberedEntry{root}; len(stack) > 0; {
		e := stack[len(stack)-1]
		switch {
		case e.target != nil:
			stack = stack[:len(stack)-1]
		case isDistinct(e.parsed):
			m.take(e, u.distinctTarget(e))
		case e.expanded:
			m.take(e, u.uniquedTarget(e))
		default:
			e.expanded = true
			for i := range e.parsed.NumOperands() {
				if operand := e.parsed.Operand(i); isNumbered(operand) {
					if part := m.entry(operand); !part.expanded {
						stack = append(stack, part)
					} else if part.target == nil { // a cycle has no content to go by
						m.take(part, u.hintOrNew(part))
					}
				}
			}
		}
	}
	return root.target
}

func (u *Update) hintOrNew(e *numberedEntry) *ir.Node {
	if e.hint != nil && !u.numbered.taken.Has(e.hint) && u.duplicates[e.hint] == nil {
		return e.hint
	}
	return u.module.Reserve(e.parsed.ID().Space())
}

func (u *Update) uniquedTarget(e *numberedEntry) *ir.Node {
	parsed, taken := e.parsed, u.numbered.taken
	if !parsed.Live() {
		return u.hintOrNew(e)
	}
	if e.hint != nil && !taken.Has(e.hint) && u.duplicates[e.hint] == nil && u.equalsParsed(e.hint, parsed) {
		return e.hint
	}
	hash := contentHash(parsed.Shape(), u.appendTargets(nil, parsed))
	if same := u.uniqued[hash]; same != nil && !taken.Has(same) && same.Class() == parsed.Class() && u.equalsParsed(same, parsed) {
		return same
	}
	if e.hint != nil && e.hint.Live() {
		e.hint = nil // others may count on its content
	}
	target := u.hintOrNew(e)
	u.uniqued[hash] = target
	return target
}

// distinctTarget handles a distinct node whose users are all new, as after inlining.
// It reuses an old node only if that is the one unmatched node of its shape.
func (u *Update) distinctTarget(e *numberedEntry) *ir.Node {
	m := &u.numbered
	if m.unreferred == nil {
		m.unreferred = map[*ir.Shape][]*ir.Node{}
		for _, old := range u.distinct {
			if !m.taken.Has(old) {
				m.unreferred[old.Shape()] = append(m.unreferred[old.Shape()], old)
			}
		}
	}
	if alike := m.unreferred[e.parsed.Shape()]; len(alike) == 1 && !m.taken.Has(alike[0]) {
		return alike[0]
	}
	return u.module.Reserve(events.MetadataNodes)
}

// planNumbered plans the content of each numbered node seen so far, and of those that they refer to.
func (u *Update) planNumbered() {
	m := &u.numbered
	var distinct []*ir.Node
	for i := 0; i < len(m.order); i++ {
		if parsed := m.order[i].parsed; parsed.Live() {
			u.planContent(parsed)
			if isDistinct(parsed) {
				distinct = append(distinct, u.target(parsed))
			}
		}
	}
	if !u.Partial {
		u.distinct = distinct
	}
}
