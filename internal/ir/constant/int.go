package constant

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/types"
)

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// Unsigned returns the low bits of value, read without a sign.
func Unsigned(value *big.Int, bits int) *big.Int { return new(big.Int).Mod(value, powerOfTwo(bits)) }

// Signed returns the low bits of value, read in two's complement.
func Signed(value *big.Int, bits int) *big.Int {
	low := Unsigned(value, bits)
	if low.Bit(bits-1) == 1 {
		low.Sub(low, powerOfTwo(bits))
	}
	return low
}

// Int returns the integer constant that has the low bits of value.
func (t *Table) Int(typ *types.Type, value *big.Int) *ir.Node {
	if typ.Bits == 1 {
		return t.module.Constant(typ.Text, strconv.FormatBool(value.Bit(0) == 1))
	}
	return t.module.Constant(typ.Text, Signed(value, typ.Bits).String())
}

// Int64 is [Table.Int] for a small value.
func (t *Table) Int64(typ *types.Type, value int64) *ir.Node { return t.Int(typ, big.NewInt(value)) }

// IntValue returns the signed value of an integer constant.
func (t *Table) IntValue(n *ir.Node) (*big.Int, bool) {
	if n.Class() != events.Constant || !t.typeOf(n).Is(types.Int) {
		return nil, false
	}
	text, value, ok := n.Shape().Text(), new(big.Int), true
	switch {
	case text == "true":
		value.SetInt64(1)
	case text == "false", text == "zeroinitializer":
	case strings.HasPrefix(text, "u0x"), strings.HasPrefix(text, "s0x"):
		_, ok = value.SetString(text[3:], 16)
		if ok && text[0] == 's' && value.Sign() != 0 {
			value = Signed(value, value.BitLen()) // LLVM takes the highest one as the sign
		}
	default:
		_, ok = value.SetString(text, 10)
	}
	if !ok {
		return nil, false
	}
	return Signed(value, t.typeOf(n).Bits), true
}

// Mask returns the elements of a shufflevector's mask, with -1 for undef and poison.
func (t *Table) Mask(c *ir.Node) (mask []int, ok bool) {
	if c.Class() != events.Constant || !t.typeOf(c).Is(types.Vector) {
		return nil, false
	}
	for i := range t.typeOf(c).Len {
		element := t.Element(c, i)
		if element == nil {
			return nil, false
		}
		if value, ok := t.IntValue(element); ok && value.Sign() >= 0 {
			mask = append(mask, int(value.Int64()))
		} else if text := element.Shape().Text(); text == "undef" || text == "poison" {
			mask = append(mask, -1)
		} else {
			return nil, false
		}
	}
	return mask, true
}
