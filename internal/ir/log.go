package ir

import (
	"iter"

	"github.com/sbstore/sbstore/events"
)

// eventLog holds what has been emitted and not yet taken.
type eventLog struct {
	on     bool
	events []events.Event
	terms  []events.Term
}

// SetLogging says whether edits emit events. A new module's do not.
func (m *Module) SetLogging(on bool) { m.log.on = on }

// Logging reports whether edits emit events.
func (m *Module) Logging() bool { return m.log.on }

// ForgetTerms cuts m loose from the dictionary that it was replayed from or
// logged to, so that it can be the base of another store.
func (m *Module) ForgetTerms() {
	for _, shape := range m.shapes.byKey {
		if shape.id = 0; shape.leaf != nil {
			shape.leaf.id = 0
		}
	}
	for _, constant := range m.constants {
		constant.id = 0
	}
	m.termShapes, m.termConstants = table[Shape]{}, table[Node]{}
	m.Dictionary, m.log.terms, m.next[events.Terms] = nil, nil, 0
}

// Logged returns the events since the last [Module.ClearLog]. They are good
// until the next edit that follows a ClearLog or a Revert.
func (m *Module) Logged() []events.Event { return m.log.events }

// LoggedSince returns the part of [Module.Logged] that reverting to mark would drop.
func (m *Module) LoggedSince(mark Mark) []events.Event {
	return m.log.events[min(mark.events, len(m.log.events)):]
}

// ClearLog forgets the logged events, and reuses their memory.
func (m *Module) ClearLog() { m.log.events = m.log.events[:0] }

// TakeTerms returns the terms that events and snapshots have named for the
// first time since the last call. Their indexes are consecutive, and end just
// below the counter of [events.Terms]. A revert does not take terms back.
func (m *Module) TakeTerms() []events.Term {
	terms := m.log.terms
	m.log.terms = nil
	return terms
}

func (m *Module) emit(kind events.Kind, n *Node) *events.Event {
	log := m.log.events
	if len(log) < cap(log) {
		log = log[:len(log)+1]
	} else {
		log = append(log, events.Event{})
	}
	m.log.events = log
	return reset(&log[len(log)-1], kind, n)
}

func reset(e *events.Event, kind events.Kind, n *Node) *events.Event {
	*e = events.Event{
		Kind: kind, Class: n.class, Node: n.id, Func: n.Function().ID(),
		Operands: e.Operands[:0], Attachments: e.Attachments[:0],
	}
	return e
}

// Describe returns the Create event that would make n as it is now, last in its parent.
func (m *Module) Describe(n *Node) (e events.Event) {
	m.describe(n, reset(&e, events.Create, n))
	return e
}

// describe fills in the Create event that would make n, last in its parent.
func (m *Module) describe(n *Node, e *events.Event) {
	e.Parent, e.Name, e.Shape = n.parent.ID(), n.name, m.shapeTerm(n.shape)
	for i := range n.operands {
		e.Operands = append(e.Operands, m.termOrID(n.operands[i].value))
	}
	m.describeAttachments(n, e)
}

func (m *Module) describeAttachments(n *Node, e *events.Event) {
	for _, a := range n.attachments {
		e.Attachments = append(e.Attachments, events.Attachment{Kind: a.Kind, Node: m.termOrID(a.Node)})
	}
}

func (m *Module) shapeTerm(s *Shape) events.ID {
	if s.id == 0 {
		s.id = m.addTerm(events.Term{Text: s.text})
		m.termShapes.put(s.id.Index(), s)
	}
	return s.id
}

func (m *Module) termOrID(n *Node) events.ID {
	if n.id == 0 {
		term := events.Term{Text: n.shape.text, Type: n.shape.typ}
		for i := range n.operands {
			term.Operands = append(term.Operands, n.operands[i].value.id)
		}
		n.id = m.addTerm(term)
		m.termConstants.put(n.id.Index(), n)
	}
	return n.id
}

func (m *Module) addTerm(term events.Term) events.ID {
	m.log.terms = append(m.log.terms, term)
	m.next[events.Terms]++
	return events.Terms.ID(m.next[events.Terms] - 1)
}

// Members yields the live nodes of a unit, each parent before its children.
func (m *Module) Members(unit events.Unit) iter.Seq[*Node] {
	id := events.ID(unit)
	if unit == events.TopLevel {
		return m.root.Children()
	}
	if function := m.Lookup(id); function != nil && id.Space() == events.Values {
		return function.Descendants()
	}
	return func(yield func(*Node) bool) {
		for i := uint64(0); i < events.PageSize && id.Space() != events.Values; i++ {
			if n := m.Lookup(id.Space().ID(id.Index() + i)); n != nil && !yield(n) {
				return
			}
		}
	}
}

// Snapshot yields the Create events that rebuild a unit as it is now. Each is
// good until the next. It may add to [Module.TakeTerms].
func (m *Module) Snapshot(unit events.Unit) iter.Seq[*events.Event] {
	return func(yield func(*events.Event) bool) {
		var e events.Event
		for n := range m.Members(unit) {
			m.describe(n, reset(&e, events.Create, n))
			if !yield(&e) {
				return
			}
		}
	}
}

// Units returns every unit that has members: the top level, then function bodies, then pages.
func (m *Module) Units() []events.Unit {
	units := []events.Unit{events.TopLevel}
	for function := range m.TopLevel(events.Function) {
		if function.first != nil {
			units = append(units, events.Unit(function.id))
		}
	}
	for _, space := range [...]events.Space{events.MetadataNodes, events.AttributeGroups} {
		for p, page := range m.nodes[space].pages {
			unit := events.PageOf(space.ID(uint64(p) * tablePageSize))
			if page != nil && unit != units[len(units)-1] {
				units = append(units, unit)
			}
		}
	}
	return units
}
