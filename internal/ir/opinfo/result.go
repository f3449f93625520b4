package opinfo

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

func (r *reader) result() *types.Type {
	first := r.typeOf(0)
	switch r.Op.Form {
	case opcodes.Unary, opcodes.Binary, opcodes.Freeze, opcodes.InsertElement, opcodes.InsertValue:
		return first
	case opcodes.Select, opcodes.AtomicRMW:
		return r.typeOf(1)
	case opcodes.Cast, opcodes.VAArg, opcodes.Load:
		return r.Type
	case opcodes.Compare:
		return first.WithScalar(r.table.Int(1))
	case opcodes.Alloca:
		return r.table.Pointer(r.Type, r.AddressSpace)
	case opcodes.ExtractElement:
		return first.Scalar()
	case opcodes.ShuffleVector:
		return r.Type.WithScalar(first.Scalar())
	case opcodes.ExtractValue:
		return first.Indexed(r.Indices)
	case opcodes.CmpXchg:
		if value := r.typeOf(1); value != nil {
			return r.table.Struct([]*types.Type{value, r.table.Int(1)}, false)
		}
	case opcodes.GEP:
		if !r.table.TypedPointers {
			return r.AddressOf(nil)
		}
	}
	return nil
}

// AddressOf returns the type of a getelementptr that reaches an element.
func (l *Layout) AddressOf(element *types.Type) *types.Type {
	if len(l.operands) == 0 || !l.operands[0].Type.Scalar().Is(types.Pointer) {
		return nil
	}
	base := l.operands[0].Type.Scalar()
	pointer := base.Table.Pointer(element, base.AddressSpace)
	if i := slices.IndexFunc(l.operands, func(o Operand) bool { return o.Type.Is(types.Vector) }); i >= 0 {
		return l.operands[i].Type.WithScalar(pointer)
	}
	return pointer
}

// Element returns the type that a getelementptr with these operands reaches, or nil.
func (l *Layout) Element(operands []*ir.Node) *types.Type {
	typ := l.Type
	for _, index := range operands[min(2, len(operands)):] {
		switch {
		case typ.Is(types.Struct):
			typ = typ.Member(FieldIndex(index))
		case typ.Is(types.Array), typ.Is(types.Vector):
			typ = typ.Elem
		default:
			return nil
		}
	}
	return typ
}

// FieldIndex returns the number that an i32 constant or a vector of equal ones holds, or -1.
func FieldIndex(n *ir.Node) int {
	if n.Class() != events.Constant || !strings.HasSuffix(strings.TrimSuffix(n.Shape().Type(), ">"), "i32") {
		return -1
	}
	if n.Shape().Text() == "zeroinitializer" {
		return 0
	}
	index := -1
	for l := asm.NewLexer(n.Shape().Text()); l.Kind != asm.End; l.Next() {
		if number, err := strconv.Atoi(l.Text); err == nil && (index < 0 || number == index) {
			index = number
		} else if l.Text != "i32" && l.Text != "splat" && !strings.Contains("<>(),", l.Text) {
			return -1
		}
	}
	return index
}

// TypeOf returns the type of a value, or nil if it cannot be worked out.
func (t *Table) TypeOf(n *ir.Node) *types.Type {
	l := t.Of(n)
	switch {
	case l.Result != nil:
		return l.Result
	case n.Class() == events.Block:
		return t.Label
	case n.ID().Space() == events.MetadataNodes:
		return t.Parse("metadata")
	case n.Class() == events.Alias && n.NumOperands() > 0:
		if aliasee := t.Of(n.Operand(0)).Result; aliasee != nil {
			return t.Pointer(l.Type, aliasee.AddressSpace)
		}
		return t.Pointer(l.Type, 0)
	case l.Op.Form == opcodes.GEP:
		if element := l.Element(n.AppendOperands(nil)); element != nil {
			return l.AddressOf(element)
		}
		return nil
	}
	// An unknown instruction, or an intrinsic that is not declared, has the type that its users spell.
	for u := n.FirstUse(); u != nil; u = u.Next() {
		if typ := t.Of(u.User()).TypeAt(u.Index()); typ != nil {
			return typ
		}
	}
	return nil
}

// Fits reports whether a value may fill a hole of a type. Either type may be unknown.
func (t *Table) Fits(value *ir.Node, want *types.Type) bool {
	got := t.TypeOf(value)
	if got == want || got == nil || want == nil {
		return true
	}
	// The text gives no type to a callee or an aliasee, so the reader calls such a constant "ptr".
	untyped := value.Class() == events.Constant && got.Text == "ptr" && t.TypedPointers
	return want.Is(types.Pointer) && (untyped || t.Of(value).text == "" && value.IsGlobal() || isAsm(value))
}

func isAsm(n *ir.Node) bool { return n.Class() == events.Constant && n.Shape().Opcode() == "asm" }
