package overlay

import (
	"math"
	"math/big"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Constant is a constant other than a function or a global. Constants are
// immutable and uniqued: equal ones are the same pointer, however the text
// spelled them. The operands are the members of an aggregate, or those of an
// expression, a blockaddress and the like.
type Constant struct{ user }

// BigInt returns the value of an integer, read as signed, or nil for another constant.
func (c *Constant) BigInt() *big.Int {
	value, _ := c.context().constants.IntValue(&c.n)
	return value
}

// Int64 returns the value of an integer, read as signed, if it fits. So true is -1.
func (c *Constant) Int64() (value int64, ok bool) {
	if n := c.BigInt(); n != nil && n.IsInt64() {
		return n.Int64(), true
	}
	return 0, false
}

// Uint64 returns the value of an integer, read as unsigned, if it fits.
func (c *Constant) Uint64() (value uint64, ok bool) {
	if n := c.BigInt(); n != nil {
		n = constant.Unsigned(n, c.Type().Bits())
		if n.IsUint64() {
			return n.Uint64(), true
		}
	}
	return 0, false
}

// Float64 returns the nearest double to a float, and whether it has the same value.
func (c *Constant) Float64() (value float64, exact bool) {
	value, exact, _ = c.context().constants.FloatValue(&c.n)
	return value, exact
}

// IsZero reports whether all bits are zero, as in 0, +0.0, null and zeroinitializer.
func (c *Constant) IsZero() bool { return c.context().constants.IsZero(&c.n) }

// IsOne reports whether c is the integer 1, or a vector of it.
func (c *Constant) IsOne() bool {
	value, ok := c.scalar().Uint64()
	return ok && value == 1
}

// IsAllOnes reports whether c is the integer -1, or a vector of it.
func (c *Constant) IsAllOnes() bool {
	value, ok := c.scalar().Int64()
	return ok && value == -1
}

// IsNegative reports whether the sign bit is set in an integer, a float, or a vector of one.
func (c *Constant) IsNegative() bool {
	value, _ := c.scalar().Float64()
	n := c.scalar().BigInt()
	return math.Signbit(value) || n != nil && n.Sign() < 0
}

// IsNaN reports whether c is a NaN, or a vector of one.
func (c *Constant) IsNaN() bool {
	value, _ := c.scalar().Float64()
	return math.IsNaN(value)
}

// IsInfinity reports whether c is an infinity of either sign, or a vector of one.
func (c *Constant) IsInfinity() bool {
	value, exact := c.scalar().Float64()
	return exact && math.IsInf(value, 0)
}

// IsUndef reports whether c is undef, or poison, which is a kind of undef.
func (c *Constant) IsUndef() bool { return c.Kind() == KindUndef || c.Kind() == KindPoison }

func (c *Constant) scalar() *Constant {
	if element, ok := c.SplatValue().(*Constant); ok {
		return element
	}
	return c
}

// Element returns the i'th member of an array, a vector or a struct, also of
// one that is zeroinitializer, undef or poison. It is nil for an expression.
func (c *Constant) Element(i int) Value { return wrap(c.context().constants.Element(&c.n, i)) }

// SplatValue returns the element of a vector whose elements are all the same, or nil.
func (c *Constant) SplatValue() Value {
	if !c.Type().IsVector() {
		return nil
	}
	first := c.Element(0)
	for i := 1; constant.IsList(&c.n) && i < c.Type().Len(); i++ {
		if c.Element(i) != first {
			return nil
		}
	}
	return first
}

// Bytes returns the content of an array of i8 whose elements are plain numbers.
func (c *Constant) Bytes() (content string, ok bool) {
	if constant.IsString(&c.n) {
		return constant.Bytes(&c.n), true
	}
	if typ := c.layout().Result; typ.Is(types.Array) && typ.Elem.Text == "i8" && c.IsZero() {
		return strings.Repeat("\x00", typ.Len), true
	}
	return "", false
}

// CString returns the content of an array of i8 up to its last byte, if that is its only NUL.
func (c *Constant) CString() (content string, ok bool) {
	content, _ = c.Bytes()
	content, ok = strings.CutSuffix(content, "\x00")
	if !ok || strings.Contains(content, "\x00") {
		return "", false
	}
	return content, true
}

// Opcode returns that of a constant expression, or "".
func (c *Constant) Opcode() Opcode {
	if !constant.IsExpression(&c.n) {
		return ""
	}
	return Opcode(c.n.Shape().Opcode())
}
