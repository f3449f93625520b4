package interp

import (
	"math"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// maxLanes bounds the scalars in one value, or in a constant global.
const maxLanes = 1 << 17

// leaf is a scalar within a type, and its offset in memory.
type leaf struct {
	typ    *types.Type
	offset uint64
}

// leavesOf flattens a type, or gives up if it is not modelled.
func leavesOf(typ *types.Type) []leaf { return appendLeaves(nil, typ, 0) }

func appendLeaves(leaves []leaf, typ *types.Type, offset uint64) []leaf {
	switch {
	case typ.Is(types.Void):
	case typ.Is(types.Int) && typ.Bits <= 64, typ.Is(types.Pointer) && typ.AddressSpace == 0,
		typ.Is(types.Float) && (typ.Bits == 32 || typ.Bits == 64):
		leaves = append(leaves, leaf{typ, offset})
	case (typ.Is(types.Struct) || typ.Is(types.Array) || typ.Is(types.Vector)) && !typ.Scalable && !typ.Opaque && len(leaves)+typ.Count() <= maxLanes:
		for i := range typ.Count() {
			leaves = appendLeaves(leaves, typ.Member(i), offset+memberOffset(typ, i))
		}
	default:
		giveUp("the type %s", typ)
	}
	return leaves
}

func memberOffset(typ *types.Type, i int) uint64 {
	switch {
	case typ.Is(types.Struct):
		return typ.Offset(i)
	case typ.Is(types.Vector):
		return uint64(i * widthOf(typ.Elem) / 8)
	}
	return uint64(i) * sizeOf(typ.Elem)
}

func sizeOf(typ *types.Type) uint64 {
	size, fixed := typ.AllocSize()
	if !fixed {
		giveUp("the type %s", typ)
	}
	return size
}

func widthOf(scalar *types.Type) int {
	if scalar.Is(types.Pointer) {
		return 64
	}
	return scalar.Bits
}

// laneOffset returns the first lane of the member that indices reach.
func laneOffset(typ *types.Type, indices []int) (offset int) {
	for _, index := range indices {
		for i := range index {
			offset += len(leavesOf(typ.Member(i)))
		}
		typ = typ.Member(index)
	}
	return offset
}

func (c *compiler) constant(n *ir.Node, typ *types.Type) (value []lane) {
	if n.IsGlobal() {
		return []lane{c.global(n)}
	}
	n = c.constants.Canonical(n)
	uniform := map[string]lane{"zeroinitializer": {}, "null": {}, "undef": unknown, "poison": poison}
	if x, is := uniform[n.Shape().Text()]; is {
		value = make([]lane, len(leavesOf(typ)))
		fill(value, x)
		return value
	}
	switch opcode := n.Shape().Opcode(); {
	case opcode == "getelementptr" && typ.Is(types.Pointer), opcode == "bitcast" && typ.Is(types.Pointer):
		return []lane{c.constantAddress(n)}
	case constant.IsString(n):
		for _, b := range []byte(constant.Bytes(n)) {
			value = append(value, lane{bits: uint64(b)})
		}
		return value
	case constant.IsList(n) || opcode == "splat":
		for i := range typ.Count() {
			value = append(value, c.constant(c.constants.Element(n, i), typ.Member(i))...)
		}
		return value
	}
	if integer, ok := c.constants.IntValue(n); ok {
		return []lane{{bits: truncate(uint64(integer.Int64()), typ.Bits)}}
	}
	number, _, ok := c.constants.FloatValue(n)
	if !ok {
		giveUp("a constant expression")
	}
	bits := math.Float64bits(number)
	if typ.Bits == 32 && math.IsNaN(number) { // a conversion would not keep its payload
		return []lane{{bits: bits>>63<<31 | 0xFF<<23 | truncate(bits>>29, 23)}}
	}
	return []lane{fromFloat(number, typ.Bits)}
}

// constantAddress evaluates a cast or a getelementptr. One that leaves its object is taken to be unknown.
func (c *compiler) constantAddress(n *ir.Node) lane {
	part := func(i int) operand { return c.value(c.constants.Part(n, i)) }
	base := part(0)
	pointer := c.registers[base.at]
	if n.Shape().Opcode() == "bitcast" {
		return pointer
	}
	text := n.Shape().Text()
	if strings.Contains(text, "inrange") {
		giveUp("an inrange constant")
	}
	l := asm.NewLexer(text[strings.IndexByte(text, '(')+1:])
	var indices []operand
	for i := 1; i < c.constants.NumParts(n); i++ {
		indices = append(indices, part(i))
	}
	for _, term := range c.addressTerms(c.layouts.Read(&l), indices) {
		index := c.registers[term.index.at]
		pointer.bits += term.offset + uint64(signed(index.bits, term.index.bits()))*term.stride
		if g := c.globals[pointer.object]; g == nil || index.state != Defined || pointer.bits-g.base > g.size {
			return unknown
		}
	}
	return pointer
}

// global is a variable or a function that the code names.
type global struct {
	object
	node *ir.Node
}

func (c *compiler) global(n *ir.Node) lane {
	if c.ids[n.Name()] == 0 {
		c.ids[n.Name()] = objectID(len(c.ids) + 1)
	}
	id, l := c.ids[n.Name()], c.layouts.Of(n)
	if c.globals[id] == nil {
		if n.Name() == "" || id >= firstBuffer || n.Class() != events.Variable && n.Class() != events.Function {
			giveUp("an alias, or an unnamed global")
		}
		g := &global{object{base: id.base(), isInput: true}, n}
		c.globals[id] = g // now, since its initializer may name it
		if n.Class() == events.Variable {
			g.unmodelled = catch(func() { c.variable(g, l) })
		}
	}
	return lane{bits: id.base(), object: id}
}

func (c *compiler) variable(g *global, l *opinfo.Layout) {
	g.size, g.readOnly = sizeOf(l.Type), l.Field(opinfo.Mutability) == "constant"
	if g.size >= maxObject {
		giveUp("a very large global")
	}
	if !g.readOnly || l.Field(opinfo.Optional) == "" {
		return
	}
	g.isInput = false
	leaves := leavesOf(l.Type)
	g.contents = make([]cell, g.size)
	fill(g.contents, cell{state: Unknown})
	for i, x := range c.constant(g.node.Operand(0), l.Type) {
		for b := range bytesOf(leaves[i].typ) {
			g.contents[leaves[i].offset+b] = byteOf(x, b)
		}
	}
}

// spell returns a defined value as a constant of IR, in which name gives an object's global.
func (f *Function) spell(typ *types.Type, value []lane, name func(objectID) string) string {
	x := value[0]
	switch {
	case typ.Is(types.Vector):
		elements := make([]string, len(value))
		for i := range value {
			elements[i] = typeText(typ.Elem) + " " + f.spell(typ.Elem, value[i:], name)
		}
		return "<" + strings.Join(elements, ", ") + ">"
	case x.state == Poison:
		return "poison"
	case x.state == AnyNaN:
		return "NaN"
	case typ.Is(types.Float):
		digits := strconv.FormatUint(x.bits, 16)
		bits := f.node.Module().Constant(typ.Text, "f0x"+strings.Repeat("0", typ.Bits/4-len(digits))+digits)
		return f.constants.Canonical(bits).Shape().Text()
	case typ.IsBool():
		return strconv.FormatBool(x.bits == 1)
	case typ.Is(types.Int):
		return strconv.FormatInt(signed(x.bits, typ.Bits), 10)
	case x.object == 0 && x.bits == 0:
		return "null"
	case x.object == 0 || x.object >= firstAlloca:
		return "inttoptr (i64 " + strconv.FormatUint(x.bits, 10) + " to ptr)"
	case x.bits == x.object.base():
		return name(x.object)
	}
	return "getelementptr (i8, ptr " + name(x.object) + ", i64 " + strconv.FormatInt(int64(x.bits-x.object.base()), 10) + ")"
}

// typeText spells a type, with an opaque pointer for a typed one.
func typeText(typ *types.Type) string {
	if typ.Is(types.Pointer) {
		return "ptr"
	}
	return typ.Text
}
