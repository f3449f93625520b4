package constant

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// format describes a float that LLVM spells as a letter and its bits in hexadecimal.
type format struct {
	prefix             string
	exponent, fraction int
	leadingOne         bool // is stored, just above the fraction
}

var formats = map[string]format{
	"half":     {"0xH", 5, 10, false},
	"bfloat":   {"0xR", 8, 7, false},
	"x86_fp80": {"0xK", 15, 63, true},
	"fp128":    {"0xL", 15, 112, false},
}

func (f format) bias() int { return 1<<(f.exponent-1) - 1 }

func (f format) significandBits() int {
	if f.leadingOne {
		return f.fraction + 1
	}
	return f.fraction
}

// encode rounds to the nearest, ties to even. A NaN is the quiet one with no payload.
func (f format) encode(value float64) *big.Int {
	top := 2*f.bias() + 1
	exponent, significand := top, powerOfTwo(f.fraction)
	switch {
	case value == 0:
		exponent, significand = 0, new(big.Int)
	case math.IsNaN(value):
		significand.SetBit(significand, f.fraction-1, 1)
	case !math.IsInf(value, 0):
		exponent = max(math.Ilogb(value)+f.bias(), 1)
		big.NewFloat(math.RoundToEven(math.Ldexp(math.Abs(value), f.fraction+f.bias()-exponent))).Int(significand)
		if significand.BitLen() > f.fraction+1 {
			exponent, significand = exponent+1, powerOfTwo(f.fraction)
		} else if significand.BitLen() <= f.fraction {
			exponent = 0
		}
		if exponent >= top {
			exponent, significand = top, powerOfTwo(f.fraction)
		}
	}
	if math.Signbit(value) {
		exponent |= 1 << f.exponent
	}
	bits := new(big.Int).Lsh(big.NewInt(int64(exponent)), uint(f.significandBits()))
	return bits.Or(bits, Unsigned(significand, f.significandBits()))
}

func (f format) decode(bits *big.Int) (value float64, exact bool) {
	high := int(new(big.Int).Rsh(bits, uint(f.significandBits())).Int64())
	exponent, significand := high&(1<<f.exponent-1), Unsigned(bits, f.fraction)
	accuracy := big.Exact
	switch {
	case exponent == 2*f.bias()+1 && significand.Sign() == 0:
		value = math.Inf(1)
	case exponent == 2*f.bias()+1:
		value = math.NaN()
	default:
		significand.SetBit(significand, f.fraction, uint(min(exponent, 1)))
		x := new(big.Float).SetInt(significand)
		value, accuracy = x.SetMantExp(x, max(exponent, 1)-f.bias()-f.fraction).Float64()
	}
	if high>>f.exponent != 0 {
		value = math.Copysign(value, -1)
	}
	return value, accuracy == big.Exact
}

// swapHalves turns the digits of an fp128 to or from LLVM's order, which has the low half first.
func swapHalves(digits string) string {
	if len(digits) != 32 {
		return digits
	}
	return digits[16:] + digits[:16]
}

const quietNaN = 0x7FF8 << 48

// Float returns the constant of a floating-point type that is nearest to value.
func (t *Table) Float(typ *types.Type, value float64) *ir.Node {
	if math.IsNaN(value) {
		value = math.Copysign(math.Float64frombits(quietNaN), value)
	} else if typ.Text == "float" {
		value = float64(float32(value))
	}
	return t.fromDouble(typ, value)
}

func (t *Table) fromDouble(typ *types.Type, value float64) *ir.Node {
	text := strconv.FormatFloat(value, 'e', 6, 64)
	if f, ok := formats[typ.Text]; ok {
		text = f.prefix + swapHalves(fmt.Sprintf("%0*X", typ.Bits/4, f.encode(value)))
	} else if typ.Text == "ppc_fp128" {
		text = fmt.Sprintf("0xM%016X%016X", math.Float64bits(value), 0)
	} else if back, _ := strconv.ParseFloat(text, 64); back != value || math.IsInf(value, 0) {
		text = fmt.Sprintf("0x%X", math.Float64bits(value))
	}
	return t.module.Constant(typ.Text, text)
}

// parseDouble reads a decimal literal, or the bits of a double.
func parseDouble(text string) (float64, bool) {
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		bits, err := strconv.ParseUint(digits, 16, 64)
		return math.Float64frombits(bits), err == nil
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil
}

// FloatValue returns the double nearest to a floating-point constant, and whether the two are equal.
func (t *Table) FloatValue(n *ir.Node) (value float64, exact, ok bool) {
	if n.Class() != events.Constant || !t.typeOf(n).Is(types.Float) {
		return 0, false, false
	}
	text, f := t.Canonical(n).Shape().Text(), formats[t.typeOf(n).Text]
	if digits, found := strings.CutPrefix(text, "0xM"); found && len(digits) == 32 {
		value, ok = parseDouble("0x" + digits[:16])
		low, _ := parseDouble("0x" + digits[16:])
		return value, low == 0, ok
	}
	if digits, found := strings.CutPrefix(text, f.prefix); found && f.prefix != "" {
		bits, ok := new(big.Int).SetString(swapHalves(digits), 16)
		if ok {
			value, exact = f.decode(bits)
		}
		return value, exact, ok
	}
	value, ok = parseDouble(text)
	return value, ok, ok
}
