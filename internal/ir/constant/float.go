package constant

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// format describes the bits of a floating-point type.
type format struct {
	// prefix comes before the bits in hexadecimal. A float or a double has none, and is spelled as a double.
	prefix             string
	exponent, fraction int
	leadingOne         bool // is stored, just above the fraction
}

var formats = map[string]format{
	"half":     {"0xH", 5, 10, false},
	"bfloat":   {"0xR", 8, 7, false},
	"float":    {"", 8, 23, false},
	"double":   {"", 11, 52, false},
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

func (f format) pack(negative bool, exponent int, significand *big.Int) *big.Int {
	if negative {
		exponent |= 1 << f.exponent
	}
	bits := new(big.Int).Lsh(big.NewInt(int64(exponent)), uint(f.significandBits()))
	return bits.Or(bits, Unsigned(significand, f.significandBits()))
}

// encodeNaN takes the whole fraction, whose top bit says that the NaN is quiet.
func (f format) encodeNaN(negative bool, fraction *big.Int) *big.Int {
	return f.pack(negative, 2*f.bias()+1, new(big.Int).SetBit(fraction, f.fraction, 1))
}

// encode rounds to the nearest, ties to even.
func (f format) encode(value *big.Float) *big.Int {
	top := 2*f.bias() + 1
	exponent := max(value.MantExp(nil)-1+f.bias(), 1)
	if value.IsInf() || exponent >= top {
		return f.pack(value.Signbit(), top, powerOfTwo(f.fraction))
	}
	scaled := new(big.Float).Abs(value)
	significand, _ := scaled.SetMantExp(scaled, f.fraction+f.bias()-exponent).Int(nil)
	if rest := scaled.Sub(scaled, new(big.Float).SetInt(significand)).Cmp(big.NewFloat(0.5)); rest > 0 || rest == 0 && significand.Bit(0) == 1 {
		significand.Add(significand, big.NewInt(1))
	}
	if significand.BitLen() > f.fraction+1 {
		exponent, significand = exponent+1, powerOfTwo(f.fraction)
	} else if significand.BitLen() <= f.fraction {
		exponent = 0
	}
	return f.pack(value.Signbit(), exponent, significand)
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

// Float returns the constant of a floating-point type that is nearest to value. A NaN is the quiet one with no payload.
func (t *Table) Float(typ *types.Type, value float64) *ir.Node {
	text := strconv.FormatFloat(value, 'x', -1, 64)
	if math.IsNaN(value) && math.Signbit(value) {
		text = "-qnan"
	} else if math.IsNaN(value) {
		text = "+qnan"
	}
	return t.module.Constant(typ.Text, portableFloat(typ, text))
}

// portableFloat respells a literal of any release as every release reads it.
// It leaves alone a text that is no literal of the type.
func portableFloat(typ *types.Type, text string) string {
	bits, ok := floatBits(typ, text)
	f := formats[typ.Text]
	switch {
	case !ok:
		return text
	case typ.Text == "ppc_fp128":
		return "0xM" + swapHalves(fmt.Sprintf("%032X", bits))
	case f.prefix != "":
		return f.prefix + swapHalves(fmt.Sprintf("%0*X", typ.Bits/4, bits))
	}
	value, _ := f.decode(bits)
	if math.IsNaN(value) { // converting would lose its payload
		double := formats["double"]
		fraction := new(big.Int).Lsh(Unsigned(bits, f.fraction), uint(double.fraction-f.fraction))
		return fmt.Sprintf("0x%X", double.encodeNaN(math.Signbit(value), fraction))
	}
	text = strconv.FormatFloat(value, 'e', 6, 64)
	if back, _ := strconv.ParseFloat(text, 64); back != value || math.IsInf(value, 0) {
		return fmt.Sprintf("0x%X", math.Float64bits(value))
	}
	return text
}

var nanLiteral = regexp.MustCompile(`^[-+](?:qnan|(s?)nan\(0x([[:xdigit:]]+)\))$`)

// floatBits reads a literal in any spelling but those with a format's prefix, which are portable already.
func floatBits(typ *types.Type, text string) (bits *big.Int, ok bool) {
	if digits, found := strings.CutPrefix(text, "f0x"); found {
		bits, ok = new(big.Int).SetString(digits, 16)
		return bits, ok && 4*len(digits) == typ.Bits
	}
	f, isIEEE := formats[typ.Text]
	if !isIEEE { // ppc_fp128 is the sum of two doubles, with the larger in its low bits
		f = formats["double"]
	}
	if nan := nanLiteral.FindStringSubmatch(text); nan != nil {
		fraction, _ := new(big.Int).SetString("0"+nan[2], 16)
		fraction = Unsigned(fraction, f.fraction-1)
		if nan[1] == "" {
			fraction.SetBit(fraction, f.fraction-1, 1)
		} else if fraction.Sign() == 0 { // which would be an infinity
			fraction.SetBit(fraction, f.fraction-2, 1)
		}
		return f.encodeNaN(text[0] == '-', fraction), true
	}
	if strings.HasPrefix(text, "0x") && !strings.ContainsAny(text, "pP") {
		double, ok := parseDouble(text)
		if !math.IsNaN(double) {
			return f.encode(big.NewFloat(double)), ok
		}
		fraction := Unsigned(new(big.Int).SetUint64(math.Float64bits(double)), 52)
		fraction.Rsh(fraction.Lsh(fraction, uint(f.fraction)), 52)
		if fraction.Sign() == 0 {
			fraction.SetBit(fraction, f.fraction-1, 1)
		}
		return f.encodeNaN(math.Signbit(double), fraction), true
	}
	const precision = 512 // ample for the 113 bits of the widest format
	value, _, err := big.ParseFloat(text, 0, precision, big.ToNearestEven)
	if err != nil {
		return nil, false
	}
	if isIEEE {
		return f.encode(value), true
	}
	high, _ := value.SetPrec(106).Float64()
	bits = new(big.Int)
	if high != 0 && !math.IsInf(high, 0) {
		bits.Lsh(f.encode(new(big.Float).Sub(value, big.NewFloat(high))), 64)
	}
	return bits.Or(bits, f.encode(big.NewFloat(high))), true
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
