// Package types gives structure to the types that shapes and constants spell
// as text, and works out their sizes from a module's data layout.
package types

import (
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Kind is the sort of a type.
type Kind uint8

// Other stands for target types and all that a later LLVM adds.
const (
	Other Kind = iota
	Void
	Int
	Float
	Pointer
	Array
	Vector
	Struct
	Function
	Label
	Metadata
	Token
)

// Type is immutable and unique in its [Table]. Its methods take nil, which stands for an unknown type.
type Type struct {
	Table *Table
	Text  string
	Kind  Kind
	// Bits is the width of an integer or a float.
	Bits int
	// Len counts the elements of an array or a vector.
	Len          int
	AddressSpace int
	// Elem is an element, a typed pointer's pointee, or a function's result.
	Elem *Type
	// Name is that of an identified struct, without sigil or quotes.
	Name string

	Scalable, Packed, Variadic, Opaque bool

	fields []*Type
	body   string // of an identified struct, until its fields are read: they may mention it
	size   *extent
}

// Table holds the types of one module.
type Table struct {
	Module *ir.Module
	// TypedPointers says that the module spells pointers as LLVM 14 does.
	TypedPointers bool

	byText     map[string]*Type
	dataLayout *DataLayout
}

// NewTable returns a table that is good while m's type definitions and data layout stay as they are.
func NewTable(m *ir.Module) *Table {
	return &Table{Module: m, TypedPointers: hasTypedPointers(m), byText: map[string]*Type{}}
}

// hasTypedPointers looks for a "*" and no "ptr". Later releases read a mix of the two as opaque.
func hasTypedPointers(m *ir.Module) (typed bool) {
	seen := map[*ir.Shape]bool{}
	spellsPtr := func(n *ir.Node) bool {
		if seen[n.Shape()] || n.Class() == events.Header {
			return false
		}
		seen[n.Shape()] = true
		for l := asm.NewLexer(n.Shape().Text()); l.Kind != asm.End; l.Next() {
			if l.Text == "ptr" {
				return true
			}
			typed = typed || l.Kind == '*'
		}
		return false
	}
	for n := range m.Root().Descendants() {
		if spellsPtr(n) {
			return false
		}
		for i := 0; !typed && i < n.NumOperands(); i++ {
			if operand := n.Operand(i); operand.Class() == events.Constant && operand.NumOperands() > 0 && spellsPtr(operand) {
				return false
			}
		}
	}
	return typed
}

func (t *Table) intern(typ Type) *Type {
	known := t.byText[typ.Text]
	if known == nil {
		known = new(Type)
		*known, known.Table = typ, t
		t.byText[typ.Text] = known
	}
	return known
}

// Int returns the integer type of a width.
func (t *Table) Int(bits int) *Type {
	return t.intern(Type{Kind: Int, Bits: bits, Text: "i" + strconv.Itoa(bits)})
}

// Pointer returns a pointer as the module spells it. It is opaque if pointee is nil.
func (t *Table) Pointer(pointee *Type, addressSpace int) *Type {
	space := ""
	if addressSpace != 0 {
		space = " addrspace(" + strconv.Itoa(addressSpace) + ")"
	}
	if pointee == nil || !t.TypedPointers {
		return t.intern(Type{Kind: Pointer, AddressSpace: addressSpace, Text: "ptr" + space})
	}
	return t.intern(Type{Kind: Pointer, AddressSpace: addressSpace, Elem: pointee, Text: pointee.Text + space + "*"})
}

// Array returns [length x elem].
func (t *Table) Array(elem *Type, length int) *Type {
	return t.intern(Type{Kind: Array, Elem: elem, Len: length, Text: "[" + strconv.Itoa(length) + " x " + elem.Text + "]"})
}

// Vector returns <length x elem>, or <vscale x length x elem>.
func (t *Table) Vector(elem *Type, length int, scalable bool) *Type {
	text := strconv.Itoa(length) + " x " + elem.Text + ">"
	if scalable {
		text = "vscale x " + text
	}
	return t.intern(Type{Kind: Vector, Elem: elem, Len: length, Scalable: scalable, Text: "<" + text})
}

// Struct returns a literal struct. It keeps fields.
func (t *Table) Struct(fields []*Type, packed bool) *Type {
	return t.intern(Type{Kind: Struct, fields: fields, Packed: packed, Text: Braces(spellings(fields), packed)})
}

// Braces spells the fields of a struct type or constant.
func Braces(fields []string, packed bool) string {
	text := "{}"
	if len(fields) > 0 {
		text = "{ " + strings.Join(fields, ", ") + " }"
	}
	if packed {
		return "<" + text + ">"
	}
	return text
}

// Function returns a signature. It keeps params.
func (t *Table) Function(result *Type, params []*Type, variadic bool) *Type {
	list := spellings(params)
	if variadic {
		list = append(list, "...")
	}
	text := result.Text + " (" + strings.Join(list, ", ") + ")"
	return t.intern(Type{Kind: Function, Elem: result, fields: params, Variadic: variadic, Text: text})
}

func spellings(list []*Type) []string {
	texts := make([]string, len(list))
	for i, t := range list {
		texts[i] = t.Text
	}
	return texts
}

// String returns the type as IR spells it.
func (t *Type) String() string {
	if t == nil {
		return "an unknown type"
	}
	return t.Text
}

// Is reports whether t is of a kind.
func (t *Type) Is(kind Kind) bool { return t != nil && t.Kind == kind }

// IsBool reports whether t is i1.
func (t *Type) IsBool() bool { return t.Is(Int) && t.Bits == 1 }

// IsFirstClass reports whether an instruction can take and give values of t.
func (t *Type) IsFirstClass() bool {
	return t != nil && t.Kind != Void && t.Kind != Function && t.Kind != Label && t.Kind != Metadata
}

// Fields returns a struct's fields or a function's parameters. The caller must not change them.
func (t *Type) Fields() []*Type {
	if t == nil {
		return nil
	}
	if body := t.body; body != "" {
		t.body = ""
		if literal := t.Table.Parse(body); literal != nil {
			t.fields = literal.fields
		}
	}
	return t.fields
}

// Count returns how many members an array, a vector or a struct has.
func (t *Type) Count() int {
	switch {
	case t.Is(Struct):
		return len(t.Fields())
	case t == nil:
		return 0
	}
	return t.Len
}

// Member returns the type of the i'th member of an array, a vector or a struct, or nil.
func (t *Type) Member(i int) *Type {
	switch {
	case i < 0 || i >= t.Count():
		return nil
	case t.Kind == Struct:
		return t.fields[i]
	}
	return t.Elem
}

// Indexed returns the type that the indices of an extractvalue reach, or nil.
func (t *Type) Indexed(indices []int) *Type {
	for _, i := range indices {
		if t.Is(Vector) {
			return nil
		}
		t = t.Member(i)
	}
	return t
}

// Scalar returns the element of a vector, or else t.
func (t *Type) Scalar() *Type {
	if t.Is(Vector) {
		return t.Elem
	}
	return t
}

// WithScalar returns scalar, in a vector as long as t if that is one.
func (t *Type) WithScalar(scalar *Type) *Type {
	if t.Is(Vector) && scalar != nil {
		return t.Table.Vector(scalar, t.Len, t.Scalable)
	}
	return scalar
}

// PrimitiveBits returns the width of an integer, a float or a vector of them, or else zero.
func (t *Type) PrimitiveBits() int {
	switch {
	case t == nil:
		return 0
	case t.Kind == Vector:
		return t.Len * t.Elem.Bits
	}
	return t.Bits
}
