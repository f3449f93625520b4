package overlay

import (
	"math/big"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// The factories that take only a type and Go values return nil for a type that
// does not fit, so that they can stand in an argument list: the edit that gets
// the nil returns the error. Those that take other values return an error.

// ConstInt returns the integer with the low bits of value, or a vector of it.
// It returns nil if t is neither, and an edit that is given nil returns an error.
func (c *Context) ConstInt(t *Type, value int64) *Constant {
	return c.ConstBigInt(t, big.NewInt(value))
}

// ConstBigInt is [Context.ConstInt] for any width.
func (c *Context) ConstBigInt(t *Type, value *big.Int) *Constant {
	if c.checkTypes(t) != nil || !t.Scalar().IsInteger() || value == nil {
		return nil
	}
	return c.spread(t, c.constants.Int(t.t.Scalar(), value))
}

// ConstBool returns i1 true or i1 false.
func (c *Context) ConstBool(value bool) *Constant {
	if value {
		return c.ConstInt(c.IntType(1), 1)
	}
	return c.ConstInt(c.IntType(1), 0)
}

// ConstFloat returns the float nearest to value, or a vector of it; nil if t is
// neither. Infinities and zeros keep their sign, and a NaN is the quiet one of its sign.
func (c *Context) ConstFloat(t *Type, value float64) *Constant {
	if c.checkTypes(t) != nil || !t.Scalar().IsFloatingPoint() {
		return nil
	}
	return c.spread(t, c.constants.Float(t.t.Scalar(), value))
}

func (c *Context) spread(t *Type, scalar *ir.Node) *Constant {
	if t.IsVector() {
		return asConstant(c.constants.Splat(t.inner(), scalar))
	}
	return asConstant(scalar)
}

// ConstZero returns 0, +0.0, null, zeroinitializer or none, as t needs; nil if it has no values.
func (c *Context) ConstZero(t *Type) *Constant {
	if c.checkTypes(t) != nil || !t.t.IsFirstClass() || t.IsOpaque() {
		return nil
	}
	return asConstant(c.constants.Zero(t.inner()))
}

// ConstTokenNone returns the token none, which is the parent of an outermost pad.
func (c *Context) ConstTokenNone() *Constant { return c.ConstZero(asType(c.layouts.Parse("token"))) }

// ConstUndef returns undef, or nil if t has no such value.
func (c *Context) ConstUndef(t *Type) *Constant { return c.constWord(t, "undef") }

// ConstPoison returns poison, or nil if t has no such value.
func (c *Context) ConstPoison(t *Type) *Constant { return c.constWord(t, "poison") }

func (c *Context) constWord(t *Type, word string) *Constant {
	if c.memberTypes(t) == nil {
		return nil
	}
	return asConstant(c.module.Constant(t.t.Text, word))
}

// ConstString returns an array of i8 with the bytes of content. It adds no NUL.
func (c *Context) ConstString(content string) *Constant {
	return asConstant(c.constants.String(content))
}

// checkConstant checks that n is a constant in LLVM's sense.
func (c *Context) checkConstant(n *ir.Node) error {
	if err := c.checkOperand(n, nil); err != nil {
		return err
	}
	if !wrap(n).Kind().IsConstant() {
		return misuse(ErrType, "%s is not a constant", n)
	}
	return nil
}

// ConstAggregate returns an array, a struct or a fixed vector with these members, which are constants.
func (c *Context) ConstAggregate(t *Type, members ...Value) (*Constant, error) {
	if err := c.checkTypes(t); err != nil {
		return nil, err
	}
	if !t.IsAggregate() && !t.IsVector() || t.IsScalable() || t.IsOpaque() || t.Len() != len(members) {
		return nil, misuse(ErrType, "%s is not an aggregate of %d members", t, len(members))
	}
	nodes := convert(members, nodeOf)
	for i, n := range nodes {
		if err := c.checkConstant(n); err != nil {
			return nil, err
		}
		if err := c.checkFits(n, t.t.Member(i)); err != nil {
			return nil, err
		}
	}
	return asConstant(c.constants.Aggregate(t.inner(), nodes)), nil
}

// ConstSplat returns a vector, fixed or scalable, whose elements are all one constant.
func (c *Context) ConstSplat(vector *Type, element Value) (*Constant, error) {
	n := nodeOf(element)
	if err := firstError(c.checkTypes(vector), c.checkConstant(n)); err != nil {
		return nil, err
	}
	if !vector.IsVector() || !c.layouts.Fits(n, vector.t.Elem) {
		return nil, misuse(ErrType, "%s is not a vector of %s", vector, element.Type())
	}
	return c.spread(vector, n), nil
}

// ConstBlockAddress returns the address of a block that is not the entry.
func (c *Context) ConstBlockAddress(b *Block) (*Constant, error) {
	if err := c.checkLive(b.node()); err != nil {
		return nil, err
	}
	if b.Prev() == nil {
		return nil, misuse(ErrArgument, "an entry block has no address")
	}
	typ := c.PointerType(nil, b.Parent().AddressSpace())
	return asConstant(c.module.Constant(typ.t.Text, "blockaddress("+ir.Hole+", "+ir.Hole+")", b.n.Parent(), b.node())), nil
}

// ConstDSOLocalEquivalent returns dso_local_equivalent of a function, or of an alias or ifunc for one.
func (c *Context) ConstDSOLocalEquivalent(global Value) (*Constant, error) {
	if n := nodeOf(global); n != nil && !c.layouts.Of(n).Type.Is(types.Function) {
		return nil, firstError(c.checkLive(n), misuse(ErrType, "%s is not a function", n))
	}
	return c.constOfGlobal(KindDSOLocalEquivalent, nodeOf(global))
}

// ConstNoCFI returns no_cfi of a function or a global.
func (c *Context) ConstNoCFI(global Value) (*Constant, error) {
	return c.constOfGlobal(KindNoCFI, nodeOf(global))
}

func (c *Context) constOfGlobal(kind Kind, n *ir.Node) (*Constant, error) {
	if err := c.checkLive(n); err != nil {
		return nil, err
	}
	if !n.IsGlobal() || c.layouts.TypeOf(n) == nil {
		return nil, misuse(ErrType, "%s needs a declared global, and %s is not one", kind, n)
	}
	return asConstant(c.module.Constant(c.layouts.TypeOf(n).Text, string(kind)+" "+ir.Hole, n)), nil
}

// ConstPtrAuth returns a signed pointer. The address discriminator may be nil.
func (c *Context) ConstPtrAuth(pointer Value, key uint32, discriminator uint64, address Value) (*Constant, error) {
	parts := []Value{pointer, c.ConstInt(c.IntType(32), int64(key)), c.ConstInt(c.IntType(64), int64(discriminator)), address}
	if constant, ok := address.(*Constant); address == nil || ok && constant != nil && constant.IsZero() {
		parts = parts[:3]
		if discriminator == 0 {
			parts = parts[:2]
		}
	}
	text, operands := "", []*ir.Node(nil)
	for i, part := range parts {
		if err := c.checkConstant(nodeOf(part)); err != nil {
			return nil, err
		}
		if i%3 == 0 && !part.Type().IsPointer() {
			return nil, misuse(ErrType, "%s is not a pointer", part.node())
		}
		var spelling string
		spelling, operands = constant.Spell(part.node(), operands)
		text += when(i > 0, ", ") + part.Type().String() + " " + spelling
	}
	return asConstant(c.module.Constant(pointer.Type().String(), "ptrauth ("+text+")", operands...)), nil
}

// ParseValue reads a constant of any kind with its type, such as "i32 7" or
// "ptr getelementptr (i8, ptr @g, i64 4)", or metadata such as `metadata !"round.dynamic"`.
// It checks the syntax, and the types of literals but not of expressions.
func (c *Context) ParseValue(text string) (Value, error) {
	n, err := asm.ReadValue(c.module, text, c.resolver(nil))
	if err != nil {
		return nil, err
	}
	if n.Class() == events.Constant {
		if err := c.checkParsedConstant(n); err != nil {
			return nil, err
		}
	}
	return wrap(n), nil
}

func (c *Context) checkParsedConstant(n *ir.Node) error {
	if err := c.checkNamedTypes(n.Shape().Type() + " " + n.Shape().Text()); err != nil {
		return err
	}
	if !c.constants.WellTyped(n) {
		return misuse(ErrType, "%s does not have the type that it is given", n)
	}
	return nil
}
