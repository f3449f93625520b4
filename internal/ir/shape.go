package ir

import (
	"encoding/binary"
	"strings"

	"github.com/sbstore/sbstore/events"
)

// The control bytes of a shape. They are on disk; do not renumber. IR text never
// holds them, since the reader escapes strings.
//
//	\x05 = add nsw i32 \x01, \x01
//	\x05 = phi i32 \x02[ \x01, \x01 ]\x04, \x03
//	define i32 \x05(i32 noundef\x06, ptr\x06) \x01
const (
	// Hole stands for the next operand.
	Hole = "\x01"
	// GroupStart and GroupEnd enclose text that repeats while operands remain.
	// A shape has one group at most, and no hole after it.
	GroupStart = "\x02"
	GroupEnd   = "\x03"
	// GroupSeparator starts the part of a group that is left out the last time.
	GroupSeparator = "\x04"
	// OwnName stands for the node's own name, with its sigil.
	OwnName = "\x05"
	// ArgumentName stands for a space and the name of the function's next argument.
	ArgumentName = "\x06"
	// AttachmentsHere says where attachments go, when that is not the end.
	AttachmentsHere = "\x07"
	// Machine starts a shape of machine code, and prints nothing. See machine.go.
	Machine = "\x08"
)

// Shape is the text of a node with a hole for each reference. Shapes are
// interned, so equal ones are the same pointer.
//
// An argument's shape is its type, and a block's is empty. A global that the
// text uses without declaring has an empty shape and is not printed.
type Shape struct {
	text, typ  string
	opcode     string
	fixedHoles int
	groupHoles int
	serial     int
	id         events.ID // its term, or zero until it is logged
	leaf       *Node     // the constant, for a constant's shape that has no holes
}

// Text returns the text, with its control bytes.
func (s *Shape) Text() string { return s.text }

// Type returns the type of a constant. It is empty for any other shape.
func (s *Shape) Type() string { return s.typ }

// Opcode returns the first word, not counting the name or a tail-call marker:
// "add", "call", "#dbg_value", "define", "!DILocation". In machine code it
// is an instruction's opcode, as "MOV32rm", and empty for a block or a function.
func (s *Shape) Opcode() string { return s.opcode }

// HasResult reports whether the text begins with a name, as that of an instruction with a value does.
func (s *Shape) HasResult() bool { return strings.HasPrefix(s.text, OwnName) }

// Serial is a small number, distinct among the shapes of a module, for tables kept beside it.
func (s *Shape) Serial() int { return s.serial }

// Fits reports whether the shape takes that many operands.
func (s *Shape) Fits(operands int) bool {
	extra := operands - s.fixedHoles
	return extra == 0 || extra > 0 && s.groupHoles > 0 && extra%s.groupHoles == 0
}

// Repeats reports whether the shape has a repeating group.
func (s *Shape) Repeats() bool { return s.groupHoles > 0 }

// shapeTable is shared by a module and its scratch modules.
type shapeTable struct {
	byKey map[string]*Shape // by text; for a constant, by type, NUL and text
	owner *Module
}

func (t *shapeTable) intern(key []byte, typeLength int) *Shape {
	if s, ok := t.byKey[string(key)]; ok {
		return s
	}
	return t.add(string(key), typeLength)
}

func (t *shapeTable) add(owned string, typeLength int) *Shape {
	s := &Shape{text: owned, serial: len(t.byKey)}
	if typeLength > 0 {
		s.typ, s.text = owned[:typeLength], owned[typeLength+1:]
	}
	fixed, group, _ := strings.Cut(s.text, GroupStart)
	s.fixedHoles, s.groupHoles = strings.Count(fixed, Hole), strings.Count(group, Hole)
	if s.IsMachine() {
		s.opcode = machineOpcode(s.text)
	} else {
		s.opcode = firstWord(s.text)
	}
	t.byKey[owned] = s
	return s
}

func firstWord(text string) string {
	text = strings.TrimPrefix(text, OwnName+" = ")
	for _, marker := range [...]string{"tail ", "musttail ", "notail ", "distinct "} {
		text = strings.TrimPrefix(text, marker)
	}
	if end := strings.IndexAny(text, " ({,"+Hole+AttachmentsHere); end >= 0 {
		return text[:end]
	}
	return text
}

// Shape interns text.
func (m *Module) Shape(text string) *Shape {
	m.key = append(m.key[:0], text...)
	return m.shapes.intern(m.key, 0)
}

// ShapeBytes is [Module.Shape] for text in a buffer, which it does not keep.
func (m *Module) ShapeBytes(text []byte) *Shape { return m.shapes.intern(text, 0) }

// Constant returns the one constant with this type and text. The operands fill
// the text's holes: globals, blocks and metadata nodes, never other constants.
func (m *Module) Constant(typ, text string, operands ...*Node) *Node {
	m.key = append(append(append(m.key[:0], typ...), 0), text...)
	return m.ConstantOf(m.shapes.intern(m.key, len(typ)), operands)
}

// ConstantBytes is [Module.Constant] for text in buffers, which it does not keep.
func (m *Module) ConstantBytes(typ, text []byte, operands []*Node) *Node {
	m.key = append(append(append(m.key[:0], typ...), 0), text...)
	return m.ConstantOf(m.shapes.intern(m.key, len(typ)), operands)
}

// LargeConstant is [Module.Constant] for a type, a NUL and text without holes, which it keeps and does not copy.
func (m *Module) LargeConstant(typeAndText string) *Node {
	shape := m.shapes.byKey[typeAndText]
	if shape == nil {
		shape = m.shapes.add(typeAndText, strings.IndexByte(typeAndText, 0))
	}
	return m.ConstantOf(shape, nil)
}

// ConstantOf returns the one constant that has another constant's shape and these operands.
func (m *Module) ConstantOf(shape *Shape, operands []*Node) *Node {
	if len(operands) == 0 {
		if shape.leaf == nil {
			shape.leaf = &Node{class: events.Constant, module: m.shapes.owner, shape: shape}
		}
		return shape.leaf
	}
	m.key = binary.AppendUvarint(m.key[:0], uint64(shape.serial))
	for _, operand := range operands {
		m.key = binary.AppendUvarint(m.key, uint64(operand.id))
	}
	c, ok := m.constants[string(m.key)]
	if !ok {
		c = &Node{class: events.Constant, module: m, shape: shape, keepsUses: true}
		c.setOperands(operands)
		m.constants[string(m.key)] = c
	}
	return c
}
