// Package playback applies events that are not trusted, and checks all that they
// say. The module must be logging: what it logs is what an event is held against.
package playback

import (
	"fmt"
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Unit applies a snapshot of a unit that m does not have yet.
func Unit(m *ir.Module, unit events.Unit, snapshot iter.Seq[*events.Event]) error {
	for e := range snapshot {
		if e.Kind != events.Create || e.Unit() != unit {
			return fmt.Errorf("%s is not a part of %s", e.Node, events.ID(unit))
		}
		if err := apply(m, e); err != nil {
			return err
		}
	}
	return nil
}

// Step applies the events of a step, and undoes them again if it is a reverted one.
func Step(m *ir.Module, list []events.Event, reverted bool) error {
	if reverted {
		defer m.Revert(m.Save())
	}
	for i := range list {
		if err := apply(m, &list[i]); err != nil {
			return fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return nil
}

// apply also checks what an event says beyond its edit, since the index rests on that.
func apply(m *ir.Module, e *events.Event) error {
	m.ClearLog()
	if err := m.Apply(e); err != nil {
		return err
	}
	truth := events.Event{Func: m.Lookup(e.Node).Function().ID()}
	if logged := m.Logged(); len(logged) > 0 {
		truth = logged[0]
	}
	if e.Func != truth.Func || e.From != truth.From || e.Count != truth.Count {
		return fmt.Errorf("%s of %s has the wrong function or count", e.Kind, e.Node)
	}
	if e.Kind == events.Erase && e.Value != 0 {
		_, err := m.Resolve(e.Value)
		return err
	}
	return nil
}

// Rebuilds reports whether a snapshot rebuilds a unit as m has it.
func Rebuilds(m *ir.Module, unit events.Unit, snapshot iter.Seq[*events.Event]) bool {
	members := slices.Collect(m.Members(unit))
	for e := range snapshot {
		if len(members) == 0 || !describes(m, e, members[0]) {
			return false
		}
		members = members[1:]
	}
	return len(members) == 0
}

// describes compares by content, since a resumed writer may spell a term a second time.
func describes(m *ir.Module, e *events.Event, n *ir.Node) bool {
	shape, err := m.ResolveShape(e.Shape)
	if err != nil || shape != n.Shape() || e.Node != n.ID() || e.Class != n.Class() || e.Name != n.Name() ||
		e.Parent != n.Parent().ID() || e.Before != 0 || e.Func != n.Function().ID() || len(e.Operands) != n.NumOperands() {
		return false
	}
	for i, operand := range e.Operands {
		if !names(m, operand, n.Operand(i)) {
			return false
		}
	}
	return slices.EqualFunc(e.Attachments, n.Attachments(), func(a events.Attachment, b ir.Attachment) bool {
		return a.Kind == b.Kind && names(m, a.Node, b.Node)
	})
}

func names(m *ir.Module, id events.ID, n *ir.Node) bool {
	if id.Space() != events.Terms {
		return id != 0 && id == n.ID()
	}
	constant, err := m.Resolve(id)
	return err == nil && constant == n
}
