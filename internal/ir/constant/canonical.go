package constant

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Canonical returns the one node for all the spellings of a constant, such as
// i8 255 and i8 -1. It is spelled so that every release from 14 on reads it.
// Each spelling has its own use list, and all have the same operands.
func (t *Table) Canonical(c *ir.Node) *ir.Node {
	if c.Class() != events.Constant {
		return c
	}
	return t.canonicalConstant(c)
}

func (t *Table) canonicalConstant(c *ir.Node) *ir.Node {
	serial := c.Shape().Serial()
	if serial >= len(t.canonical) || t.canonical[serial] == nil {
		one := t.normalise(c)
		t.canonical = append(t.canonical, make([]*ir.Node, max(serial+1-len(t.canonical), 0))...)
		t.canonical[serial] = one
	}
	switch one := t.canonical[serial]; {
	case c.NumOperands() == 0:
		return one
	case one.Shape() != c.Shape():
		return t.module.ConstantOf(one.Shape(), c.AppendOperands(nil))
	}
	return c
}

// maxSpelledOut is the longest splat that is spelled element by element.
const maxSpelledOut = 1 << 12

func (t *Table) normalise(c *ir.Node) *ir.Node {
	typ, text := t.typeOf(c), c.Shape().Text()
	switch {
	case typ == nil || typ.Kind == types.Metadata:
		return c
	case text == "zeroinitializer":
		return t.Zero(typ)
	case IsString(c):
		return t.String(Bytes(c))
	case IsList(c) && t.NumParts(c) == typ.Count():
		return t.Aggregate(typ, t.allParts(c))
	case c.NumOperands() > 0 || IsExpression(c):
		return t.respell(c, t.allParts(c))
	case c.Shape().Opcode() == "splat" && t.NumParts(c) == 1 && typ.Is(types.Vector):
		return t.Splat(typ, t.Part(c, 0))
	}
	if value, ok := t.IntValue(c); ok {
		return t.Int(typ, value)
	}
	if typ.Is(types.Float) {
		text = portableFloat(typ, text)
	}
	return t.module.Constant(typ.Text, text)
}

// Zero returns the constant of a type whose bits are all zero.
func (t *Table) Zero(typ *types.Type) *ir.Node {
	switch typ.Kind {
	case types.Int:
		return t.Int64(typ, 0)
	case types.Float:
		return t.Float(typ, 0)
	case types.Pointer:
		return t.module.Constant(typ.Text, "null")
	case types.Token:
		return t.module.Constant(typ.Text, "none")
	}
	return t.module.Constant(typ.Text, "zeroinitializer")
}

// IsZero reports whether all of n's bits are zero.
func (t *Table) IsZero(n *ir.Node) bool {
	if n.Class() != events.Constant || t.typeOf(n) == nil {
		return false
	}
	return t.Canonical(n) == t.Zero(t.typeOf(n))
}

// String returns an array of i8.
func (t *Table) String(bytes string) *ir.Node {
	typ := t.types.Array(t.types.Int(8), len(bytes))
	if strings.Trim(bytes, "\x00") == "" {
		return t.Zero(typ)
	}
	return t.module.Constant(typ.Text, string(asm.AppendString([]byte("c"), bytes)))
}

// Splat returns a vector whose elements are all one constant.
func (t *Table) Splat(vector *types.Type, element *ir.Node) *ir.Node {
	if !vector.Scalable && vector.Len <= maxSpelledOut {
		return t.Aggregate(vector, slices.Repeat([]*ir.Node{element}, vector.Len))
	}
	if uniform := t.uniform(vector, []*ir.Node{element}); uniform != nil {
		return uniform
	}
	text, operands := Spell(element, nil)
	if t.types.TypedPointers { // LLVM 14 has no splat
		poison, mask := vector.Text+" poison", vector.WithScalar(t.types.Int(32)).Text+" zeroinitializer"
		first := vector.Text + " insertelement (" + poison + ", " + vector.Elem.Text + " " + text + ", i32 0)"
		return t.module.Constant(vector.Text, "shufflevector ("+first+", "+poison+", "+mask+")", operands...)
	}
	return t.module.Constant(vector.Text, "splat ("+vector.Elem.Text+" "+text+")", operands...)
}

// Aggregate returns an array, a vector or a struct of canonical members, as many as the type has.
func (t *Table) Aggregate(typ *types.Type, members []*ir.Node) *ir.Node {
	if uniform := t.uniform(typ, members); uniform != nil {
		return uniform
	}
	if bytes, ok := t.asBytes(typ, members); ok {
		return t.String(bytes)
	}
	var operands []*ir.Node
	list := make([]string, len(members))
	for i, member := range members {
		list[i], operands = Spell(member, operands)
		list[i] = typ.Member(i).Text + " " + list[i]
	}
	text := "[" + strings.Join(list, ", ") + "]"
	switch typ.Kind {
	case types.Vector:
		text = "<" + text[1:len(text)-1] + ">"
	case types.Struct:
		text = types.Braces(list, typ.Packed)
	}
	return t.module.Constant(typ.Text, text, operands...)
}

// uniform returns zeroinitializer, undef or poison if all members are that, or else nil.
func (t *Table) uniform(typ *types.Type, members []*ir.Node) *ir.Node {
	if !slices.ContainsFunc(members, func(m *ir.Node) bool { return !t.IsZero(m) }) {
		return t.Zero(typ)
	}
	for _, word := range [...]string{"undef", "poison"} {
		if !slices.ContainsFunc(members, func(m *ir.Node) bool { return m.Class() != events.Constant || m.Shape().Text() != word }) {
			return t.module.Constant(typ.Text, word)
		}
	}
	return nil
}

func (t *Table) asBytes(typ *types.Type, members []*ir.Node) (string, bool) {
	if typ.Kind != types.Array || typ.Elem.Text != "i8" {
		return "", false
	}
	bytes := make([]byte, len(members))
	for i, member := range members {
		value, ok := t.IntValue(member)
		if !ok {
			return "", false
		}
		bytes[i] = byte(value.Int64())
	}
	return string(bytes), true
}

// IsExpression reports whether c is spelled as an instruction is.
func IsExpression(c *ir.Node) bool { return opcodes.Lookup(c.Shape().Opcode()).Form != opcodes.Unknown }

// IsNumber reports whether n is a plain integer or float.
func (t *Table) IsNumber(n *ir.Node) bool {
	_, isInt := t.IntValue(n)
	_, _, isFloat := t.FloatValue(n)
	return isInt || isFloat
}

// IsData reports whether a list holds only plain numbers, of a type that LLVM packs.
func (t *Table) IsData(c *ir.Node) bool {
	data, known := t.data[c.Shape()]
	if !known {
		element := t.typeOf(c).Member(0)
		data = !t.typeOf(c).Is(types.Struct) && element != nil && slices.Contains([]int{8, 16, 32, 64}, element.Bits)
		for i := 0; data && i < t.NumParts(c); i++ {
			data = t.IsNumber(t.Part(c, i))
		}
		t.data[c.Shape()] = data
	}
	return data
}

// WellTyped reports whether a literal can have the type that it is given. It takes expressions on trust.
func (t *Table) WellTyped(c *ir.Node) bool {
	typ := t.typeOf(c)
	switch word := c.Shape().Opcode(); {
	case typ == nil:
		return false
	case typ.Kind == types.Metadata:
		return true
	case word == "null":
		return typ.Is(types.Pointer)
	case word == "none":
		return typ.Is(types.Token)
	case IsString(c):
		return typ == t.types.Array(t.types.Int(8), len(Bytes(c)))
	case IsList(c):
		return t.wellTypedList(c, typ)
	case word == "true", word == "false":
		return typ.IsBool()
	case word[0] == '-' || word[0] == '+' || word[0] >= '0' && word[0] <= '9' || strings.HasPrefix(word, "f0x"):
		return t.IsNumber(c)
	}
	return typ.IsFirstClass()
}

func (t *Table) wellTypedList(c *ir.Node, typ *types.Type) bool {
	for i, p := range t.partsOf(c) {
		if part := t.Part(c, i); p.typ != typ.Member(i) || part.Class() == events.Constant && !t.WellTyped(part) {
			return false
		}
	}
	return t.NumParts(c) == typ.Count() && (typ.Is(types.Array) || typ.Is(types.Vector) || typ.Is(types.Struct))
}
