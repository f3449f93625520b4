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
	order []*numberedEntry // a draft's Slot is its index
	spare []numberedEntry
	taken *ir.NodeSet
	// unreferred holds the free distinct nodes by shape. It is built on demand.
	unreferred map[*ir.Shape][]*ir.Node
	// local overrides targets within the function being planned.
	local map[*ir.Node]*ir.Node
}

type numberedEntry struct {
	draft, target *ir.Node
	// hint is what stood where the draft stands.
	hint *ir.Node
	// expanded is set once the draft's operands are queued for matching.
	expanded bool
	// votes counts the users that had hint, where the draft is undefined.
	votes int32
}

func isDistinct(n *ir.Node) bool {
	return n.Class() == events.Metadata && strings.HasPrefix(n.Shape().Text()[len(ir.OwnName+" = "):], "distinct")
}

func isNumbered(n *ir.Node) bool {
	return n.Class() != events.Constant && n.ID().Space() != events.Values
}

func (m *numberedMatch) has(draft *ir.Node) bool {
	return int(draft.Slot) < len(m.order) && m.order[draft.Slot].draft == draft
}

func (m *numberedMatch) entry(draft *ir.Node) *numberedEntry {
	if !m.has(draft) {
		if len(m.spare) == 0 {
			m.spare = make([]numberedEntry, 8+len(m.order)/2)
		}
		m.spare[0].draft, draft.Slot = draft, int32(len(m.order))
		m.order, m.spare = append(m.order, &m.spare[0]), m.spare[1:]
	}
	return m.order[draft.Slot]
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
		correspond(n, u.target(n), u.hintOwned)
	}
	for _, n := range u.topLevel {
		if skipped := u.skipped[n]; skipped != nil {
			for i, draft := range skipped.drafts {
				u.hint(draft, skipped.known.references[i].node)
			}
		}
	}
	for _, n := range u.topLevel {
		for part := range n.Descendants() {
			correspond(part, u.target(part), u.hint)
		}
	}
	for i := 0; i < len(m.order); i++ {
		if e := m.order[i]; e.draft.Live() && e.hint.Live() {
			correspond(e.draft, e.hint, u.hint)
		}
	}
}

// correspond visits what stands in the same place in a draft and in a node of the module.
func correspond(draft, old *ir.Node, visit func(draft, old *ir.Node)) {
	if old == nil {
		return
	}
	for i := range min(draft.NumOperands(), old.NumOperands()) {
		switch a, b := draft.Operand(i), old.Operand(i); {
		case isNumbered(a):
			visit(a, b)
		case a.Class() == events.Constant && a.NumOperands() > 0 && a.Shape() == b.Shape():
			correspond(a, b, visit)
		}
	}
	for _, a := range draft.Attachments() {
		if had := old.Attachment(a.Kind); had != nil && isNumbered(a.Node) {
			visit(a.Node, had)
		}
	}
}

// hint notes that a draft stands where old stood, if it could be that node.
func (u *Update) hint(draft, old *ir.Node) {
	if isNumbered(draft) && (draft.Shape() == old.Shape() || old.Class() == 0) {
		u.suggest(draft, old)
	}
}

// hintOwned is hint for what the top level refers to. Passes change the fields
// of a compile unit or a subprogram in place.
func (u *Update) hintOwned(draft, old *ir.Node) {
	if isDistinct(draft) && isDistinct(old) && draft.Shape().Opcode() == old.Shape().Opcode() {
		u.suggest(draft, old)
	} else {
		u.hint(draft, old)
	}
}

func (u *Update) suggest(draft, old *ir.Node) {
	m := &u.numbered
	if draft.ID().Space() != old.ID().Space() || m.has(draft) {
		return
	}
	if !isDistinct(draft) {
		m.entry(draft).hint = old
	} else if !m.taken.Has(old) {
		e := m.entry(draft)
		e.hint = old
		m.take(e, old)
	}
}

// numberedTarget settles a draft's target. It keeps its own stack, since chains of metadata have no bound.
func (u *Update) numberedTarget(draft *ir.Node) *ir.Node {
	m := &u.numbered
	if m.local != nil && m.local[draft] != nil {
		return m.local[draft]
	}
	root := m.entry(draft)
	if root.target != nil {
		return root.target
	}
	for stack := []*numberedEntry{root}; len(stack) > 0; {
		e := stack[len(stack)-1]
		switch {
		case e.target != nil:
			stack = stack[:len(stack)-1]
		case isDistinct(e.draft):
			m.take(e, u.distinctTarget(e))
		case e.expanded:
			m.take(e, u.uniquedTarget(e))
		default:
			e.expanded = true
			for i := range e.draft.NumOperands() {
				if operand := e.draft.Operand(i); isNumbered(operand) {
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
	if e.hint != nil && !u.numbered.taken.Has(e.hint) && u.copies[e.hint] == nil {
		return e.hint
	}
	return u.module.Reserve(e.draft.ID().Space())
}

func (u *Update) uniquedTarget(e *numberedEntry) *ir.Node {
	draft, taken := e.draft, u.numbered.taken
	if !draft.Live() {
		return u.hintOrNew(e)
	}
	if e.hint != nil && !taken.Has(e.hint) && u.copies[e.hint] == nil && u.holds(e.hint, draft) {
		return e.hint
	}
	hash := contentHash(draft.Shape(), u.appendTargets(nil, draft))
	if same := u.uniqued[hash]; same != nil && !taken.Has(same) && same.Class() == draft.Class() && u.holds(same, draft) {
		return same
	}
	if e.hint != nil && e.hint.Live() {
		e.hint = nil // others may count on its content
	}
	target := u.hintOrNew(e)
	u.uniqued[hash] = target
	return target
}

// distinctTarget deals with a node whose users are all new, as after inlining.
// It is an old one only if that is the one free node of its shape.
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
	if alike := m.unreferred[e.draft.Shape()]; len(alike) == 1 && !m.taken.Has(alike[0]) {
		return alike[0]
	}
	return u.module.Reserve(events.MetadataNodes)
}

// planNumbered defines the numbered nodes that have been met, and all that those lead to.
func (u *Update) planNumbered() {
	m := &u.numbered
	var distinct []*ir.Node
	for i := 0; i < len(m.order); i++ {
		if draft := m.order[i].draft; draft.Live() {
			u.planContent(draft)
			if isDistinct(draft) {
				distinct = append(distinct, u.target(draft))
			}
		}
	}
	if !u.Partial {
		u.distinct = distinct
	}
}
