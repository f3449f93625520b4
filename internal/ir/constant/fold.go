package constant

import (
	"math/big"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// The folds take operands whose types have been checked. They return nil unless
// those are integer constants and the result is one too: not poison, and not undefined.

// FoldBinary folds a binary operator.
func (t *Table) FoldBinary(opcode string, flags opcodes.Flags, left, right *ir.Node) *ir.Node {
	x, xOK := t.IntValue(left)
	y, yOK := t.IntValue(right)
	if !xOK || !yOK {
		return nil
	}
	typ, op := t.typeOf(left), opcodes.Lookup(opcode)
	ux, uy := Unsigned(x, typ.Bits), Unsigned(y, typ.Bits)
	switch {
	case op.Is(opcodes.DivRem) && y.Sign() == 0,
		op.Is(opcodes.DivRem) && opcode[0] == 's' && !fitsSigned(new(big.Int).Quo(x, y), typ.Bits),
		op.Is(opcodes.Shift) && uy.Cmp(big.NewInt(int64(typ.Bits))) >= 0,
		flags&opcodes.Disjoint != 0 && new(big.Int).And(x, y).Sign() != 0:
		return nil
	case op.Is(opcodes.Shift):
		y = powerOfTwo(int(uy.Int64()))
		uy = y
	}
	signed, unsigned := arithmetic(opcode, x, y), arithmetic(opcode, ux, uy)
	if opcode == "udiv" || opcode == "urem" || opcode == "lshr" {
		x, y, signed = ux, uy, unsigned
	}
	if signed == nil || wraps(flags, signed, unsigned, typ.Bits) || flags&opcodes.Exact != 0 && new(big.Int).Rem(x, y).Sign() != 0 {
		return nil
	}
	return t.Int(typ, signed)
}

// arithmetic works without bounds. It takes a shift's amount as a power of two.
func arithmetic(opcode string, x, y *big.Int) *big.Int {
	switch z := new(big.Int); opcode {
	case "add":
		return z.Add(x, y)
	case "sub":
		return z.Sub(x, y)
	case "mul", "shl":
		return z.Mul(x, y)
	case "udiv", "sdiv":
		return z.Quo(x, y)
	case "urem", "srem":
		return z.Rem(x, y)
	case "lshr", "ashr":
		return z.Div(x, y)
	case "and":
		return z.And(x, y)
	case "or":
		return z.Or(x, y)
	case "xor":
		return z.Xor(x, y)
	}
	return nil
}

func fitsSigned(value *big.Int, bits int) bool { return Signed(value, bits).Cmp(value) == 0 }

func wraps(flags opcodes.Flags, signed, unsigned *big.Int, bits int) bool {
	return flags&opcodes.NSW != 0 && !fitsSigned(signed, bits) || flags&opcodes.NUW != 0 && Unsigned(unsigned, bits).Cmp(unsigned) != 0
}

// FoldCast folds a cast between integers.
func (t *Table) FoldCast(opcode string, flags opcodes.Flags, n *ir.Node, to *types.Type) *ir.Node {
	signed, ok := t.IntValue(n)
	if !ok || !to.Is(types.Int) {
		return nil
	}
	unsigned := Unsigned(signed, t.typeOf(n).Bits)
	switch {
	case wraps(flags, signed, unsigned, to.Bits), flags&opcodes.NonNeg != 0 && signed.Sign() < 0:
		return nil
	case opcode == "zext":
		return t.Int(to, unsigned)
	}
	return t.Int(to, signed)
}

// Compare orders two integer constants as [big.Int.Cmp] does.
func (t *Table) Compare(left, right *ir.Node, signed bool, flags opcodes.Flags) (order int, ok bool) {
	x, xOK := t.IntValue(left)
	y, yOK := t.IntValue(right)
	if !xOK || !yOK || flags&opcodes.SameSign != 0 && (x.Sign() < 0) != (y.Sign() < 0) {
		return 0, false
	}
	if bits := t.typeOf(left).Bits; !signed {
		x, y = Unsigned(x, bits), Unsigned(y, bits)
	}
	return x.Cmp(y), true
}

// FoldExtract folds the extraction of a member.
func (t *Table) FoldExtract(n *ir.Node, indices ...int) *ir.Node {
	for _, index := range indices {
		if n.Class() != events.Constant {
			return nil
		}
		n = t.Element(n, index)
		if n == nil {
			return nil
		}
	}
	if _, ok := t.IntValue(n); !ok {
		return nil
	}
	return n
}
