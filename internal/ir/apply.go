package ir

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sbstore/sbstore/events"
)

// ErrMisfit is wrapped by the error for an event that does not fit the state it is applied to.
var ErrMisfit = errors.New("event does not fit the state")

func misfit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMisfit, fmt.Sprintf(format, args...))
}

// Apply makes the edit that e describes, through the same calls as a live edit.
// The event is not trusted: one that does not fit is an error and changes
// nothing. Operands that are not loaded become stubs. It keeps no part of e.
func (m *Module) Apply(e *events.Event) error {
	if err := m.apply(e); err != nil {
		return fmt.Errorf("%s of %s %s: %w", e.Kind, e.Class, e.Node, err)
	}
	return nil
}

func (m *Module) apply(e *events.Event) error {
	if e.Kind == events.Create {
		return m.applyCreate(e)
	}
	n := m.Lookup(e.Node)
	if n == nil || n.class != e.Class {
		return misfit("there is no such node")
	}
	switch e.Kind {
	case events.Erase:
		m.Erase(n, nil)
	case events.Move:
		parent, before, err := m.place(e)
		if err != nil {
			return err
		}
		m.Move(n, parent, before)
	case events.UseSet:
		value, err := m.Resolve(e.Value)
		if err != nil {
			return err
		}
		if uint64(e.Index) >= uint64(len(n.operands)) {
			return misfit("it has no operand %d", e.Index)
		}
		m.SetOperand(n, int(e.Index), value)
	case events.Reshape:
		return m.applyReshape(n, e)
	case events.Rename:
		m.Rename(n, e.Name)
	case events.Attach:
		list, err := m.resolveAttachments(e.Attachments)
		if err != nil {
			return err
		}
		m.Attach(n, list)
	default:
		return misfit("the kind is unknown")
	}
	return nil
}

func (m *Module) applyCreate(e *events.Event) (err error) {
	if e.Node == 0 || e.Node.Space() != SpaceOf(e.Class) || m.Lookup(e.Node) != nil {
		return misfit("the ID is taken, or of another space")
	}
	parent, before, err := m.place(e)
	if err != nil {
		return err
	}
	content := Content{Name: e.Name}
	if content.Shape, err = m.ResolveShape(e.Shape); err != nil {
		return err
	}
	if content.Operands, err = m.resolveOperands(e.Operands); err != nil {
		return err
	}
	if content.Attachments, err = m.resolveAttachments(e.Attachments); err != nil {
		return err
	}
	if !content.Shape.Fits(len(content.Operands)) {
		return misfit("its shape does not take %d operands", len(content.Operands))
	}
	m.Create(m.Ref(e.Node), e.Class, parent, before, content)
	return nil
}

func (m *Module) applyReshape(n *Node, e *events.Event) error {
	shape, err := m.ResolveShape(e.Shape)
	if err != nil {
		return err
	}
	insert, err := m.resolveOperands(e.Operands)
	if err != nil {
		return err
	}
	if uint64(e.Index)+uint64(e.Count) > uint64(len(n.operands)) || !shape.Fits(len(n.operands)-int(e.Count)+len(insert)) {
		return misfit("its shape does not take the operands")
	}
	m.Reshape(n, shape, int(e.Index), int(e.Count), insert)
	return nil
}

// SpaceOf returns the space from which nodes of a class draw their IDs.
func SpaceOf(class events.Class) events.Space {
	switch class {
	case events.Metadata:
		return events.MetadataNodes
	case events.Attributes:
		return events.AttributeGroups
	}
	return events.Values
}

// CanHold reports whether a node of one class may be the parent of a node of another.
func CanHold(parent, child events.Class) bool {
	switch child {
	case events.Instruction, events.DebugRecord:
		return parent == events.Block || parent == events.Function
	case events.Block, events.Argument:
		return parent == events.Function
	case events.Directive:
		return parent == events.Function || parent == events.Module
	}
	return parent == events.Module && child >= events.Function && child <= events.NamedMetadata
}

func (m *Module) place(e *events.Event) (parent, before *Node, err error) {
	if e.Node.Space() != events.Values && e.Parent == 0 && e.Before == 0 {
		return nil, nil, nil
	}
	parent = m.Lookup(e.Parent)
	if parent == nil || !CanHold(parent.class, e.Class) {
		return nil, nil, misfit("%s cannot hold it", e.Parent)
	}
	if e.Before != 0 {
		if before = m.Lookup(e.Before); before == nil || before.parent != parent {
			return nil, nil, misfit("%s is not in %s", e.Before, e.Parent)
		}
	}
	return parent, before, nil
}

func (m *Module) resolveOperands(ids []events.ID) ([]*Node, error) {
	m.values = m.values[:0]
	for _, id := range ids {
		value, err := m.Resolve(id)
		if err != nil {
			return nil, err
		}
		m.values = append(m.values, value)
	}
	return m.values, nil
}

func (m *Module) resolveAttachments(list []events.Attachment) (resolved []Attachment, err error) {
	if len(list) == 0 {
		return nil, nil
	}
	resolved = make([]Attachment, len(list))
	for i, a := range list {
		resolved[i].Kind = a.Kind
		if resolved[i].Node, err = m.Resolve(a.Node); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// Resolve returns what an event's operand names: a node, a stub or a constant.
func (m *Module) Resolve(id events.ID) (*Node, error) {
	if id == 0 {
		return nil, misfit("an operand is missing")
	}
	if id.Space() != events.Terms {
		return m.Ref(id), nil
	}
	if c := m.termConstants.get(id.Index()); c != nil {
		return c, nil
	}
	term, err := m.term(id)
	if err != nil {
		return nil, err
	}
	if term.Type == "" || strings.Contains(term.Text, GroupStart) || strings.Count(term.Text, Hole) != len(term.Operands) {
		return nil, misfit("%s is not a constant", id)
	}
	operands := make([]*Node, len(term.Operands))
	for i, operand := range term.Operands {
		if operand == 0 || operand.Space() == events.Terms {
			return nil, misfit("constant %s holds %s", id, operand)
		}
		operands[i] = m.Ref(operand)
	}
	c := m.Constant(term.Type, term.Text, operands...)
	if c.id == 0 {
		c.id = id
	}
	m.termConstants.put(id.Index(), c)
	return c, nil
}

// ResolveShape returns the shape that an event names.
func (m *Module) ResolveShape(id events.ID) (*Shape, error) {
	if s := m.termShapes.get(id.Index()); s != nil && id.Space() == events.Terms {
		return s, nil
	}
	term, err := m.term(id)
	if err != nil {
		return nil, err
	}
	if term.Type != "" {
		return nil, misfit("%s is not a shape", id)
	}
	s := m.Shape(term.Text)
	if s.id == 0 {
		s.id = id
	}
	m.termShapes.put(id.Index(), s)
	return s, nil
}

func (m *Module) term(id events.ID) (events.Term, error) {
	if id.Space() != events.Terms || m.Dictionary == nil {
		return events.Term{}, misfit("%s is not in the dictionary", id)
	}
	term, err := m.Dictionary(id)
	if err == nil && strings.Contains(term.Text, "\x00") {
		err = misfit("%s holds a NUL byte", id)
	}
	return term, err
}
