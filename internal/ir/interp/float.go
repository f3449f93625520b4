package interp

import (
	"cmp"
	"math"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// The bits of the classes that nofpclass and llvm.is.fpclass name. The positive ones mirror the negative.
const (
	classSignaling, classNaN = 1, 3
	classInf, classZero      = 0x204, 0x60
)

var classNames = map[string]uint64{
	"snan": 1, "qnan": 2, "ninf": 4, "nnorm": 8, "nsub": 0x10, "nzero": 0x20, "pzero": 0x40, "psub": 0x80, "pnorm": 0x100, "pinf": 0x200,
	"nan": classNaN, "inf": classInf, "norm": 0x108, "sub": 0x90, "zero": classZero, "all": 0x3FF,
}

func fractionBits(width int) int {
	if width == 32 {
		return 23
	}
	return 52
}

func floatClass(bits uint64, width int) uint64 {
	size := fractionBits(width)
	exponent, fraction, top := truncate(bits, width-1)>>size, truncate(bits, size), uint64(1)<<(width-1-size)-1
	magnitude := 2 // zero, subnormal, normal or infinite
	switch {
	case exponent == top && fraction != 0:
		return classSignaling << (fraction >> (size - 1))
	case exponent == top:
		magnitude = 3
	case exponent == 0:
		magnitude = int(min(fraction, 1))
	}
	if bits>>(width-1) == 1 {
		return 0x20 >> magnitude
	}
	return 0x40 << magnitude
}

func toFloat(x lane, width int) float64 {
	switch {
	case x.state == AnyNaN:
		return math.NaN()
	case width == 32:
		return float64(math.Float32frombits(uint32(x.bits)))
	}
	return math.Float64frombits(x.bits)
}

// fromFloat rounds. For the basic operations, rounding a double again gives the right float.
func fromFloat(value float64, width int) lane {
	switch {
	case math.IsNaN(value):
		return lane{state: AnyNaN}
	case width == 32:
		return lane{bits: uint64(math.Float32bits(float32(value)))}
	}
	return lane{bits: math.Float64bits(value)}
}

// rounding tells an operation that fast-math may compute otherwise from one that passes a value on.
type rounding bool

const computes, passOn rounding = true, false

// fastMath adds to an operation what its flags mean.
func fastMath(flags opcodes.Flags, result operand, args []operand, kind rounding, op operation) operation {
	if flags&opcodes.Fast == 0 {
		return op
	}
	classOf := func(x lane, o operand) uint64 {
		switch {
		case !o.typ.Scalar().Is(types.Float) || x.state >= Unknown:
			return 0
		case x.state == AnyNaN:
			return classNaN
		}
		return floatClass(x.bits, o.bits())
	}
	return func(x lanes) lane {
		value := op(x)
		classes := classOf(value, result)
		for i, arg := range args {
			classes |= classOf(x[i], arg)
		}
		switch {
		case value.state >= Unknown:
		case kind == computes && flags&(opcodes.Reassoc|opcodes.AllowReciprocal|opcodes.AllowContract|opcodes.ApproxFunc) != 0:
			return unknown
		case flags&opcodes.NoNaNs != 0 && classes&classNaN != 0, flags&opcodes.NoInfs != 0 && classes&classInf != 0:
			return poison
		case flags&opcodes.NoSignedZeros != 0 && classes&classZero != 0 && result.typ.Scalar().Is(types.Float):
			return unknown
		}
		return value
	}
}

var floatOperations = map[string]func(a, b float64) float64{
	"fadd": func(a, b float64) float64 { return a + b }, "fsub": func(a, b float64) float64 { return a - b },
	"fmul": func(a, b float64) float64 { return a * b }, "fdiv": func(a, b float64) float64 { return a / b },
	"frem": math.Mod, "minimum": func(a, b float64) float64 { return min(a, b) }, "maximum": func(a, b float64) float64 { return max(a, b) },
}

var floatFunctions = map[string]func(float64) float64{
	"sqrt": math.Sqrt, "floor": math.Floor, "ceil": math.Ceil, "trunc": math.Trunc, "round": math.Round,
	"rint": math.RoundToEven, "nearbyint": math.RoundToEven, "roundeven": math.RoundToEven,
}

func floatInstruction(l *opinfo.Layout, result operand, args []operand) operation {
	name, from, to := l.Op.Name, args[0].bits(), result.bits()
	op, kind := floatOperation(name, to), computes
	switch name {
	case "fcmp":
		op, kind = floatComparison(l.Field(opinfo.Operator), from), passOn
	case "fpext", "fptrunc":
		op = func(x lanes) lane { return fromFloat(toFloat(x[0], from), to) }
	case "fptosi":
		op = func(x lanes) lane {
			whole, limit := math.Trunc(toFloat(x[0], from)), math.Ldexp(1, to-1)
			return unless(math.IsNaN(whole) || whole < -limit || whole >= limit, integer(uint64(int64(whole)), to))
		}
	case "fptoui":
		op = func(x lanes) lane {
			whole := math.Trunc(toFloat(x[0], from))
			return unless(math.IsNaN(whole) || whole < 0 || whole >= math.Ldexp(1, to), lane{bits: uint64(whole)})
		}
	case "sitofp":
		op = func(x lanes) lane { return fromInteger(signed(x[0].bits, from), to) }
	case "uitofp":
		op = func(x lanes) lane {
			return unless(l.Flags&opcodes.NonNeg != 0 && signed(x[0].bits, from) < 0, fromInteger(x[0].bits, to))
		}
	}
	return fastMath(l.Flags, result, args, kind, strict(op))
}

func fromInteger[T int64 | uint64](value T, width int) lane {
	if width == 32 {
		return lane{bits: uint64(math.Float32bits(float32(value)))}
	}
	return fromFloat(float64(value), width)
}

func floatComparison(predicate string, width int) operation {
	holds, unordered := relations[predicate[1:]], predicate[0] == 'u' || predicate == "true"
	if predicate == "ord" || predicate == "true" {
		holds = [3]bool{true, true, true}
	}
	return func(x lanes) lane {
		a, b := toFloat(x[0], width), toFloat(x[1], width)
		if math.IsNaN(a) || math.IsNaN(b) {
			return boolean(unordered)
		}
		return boolean(holds[1+cmp.Compare(a, b)])
	}
}

// floatOperation returns that of an instruction or an intrinsic whose operands have the result's type, or nil.
func floatOperation(name string, width int) operation {
	sign := uint64(1) << (width - 1)
	switch name {
	case "fneg":
		return func(x lanes) lane { return lane{bits: x[0].bits ^ sign, state: x[0].state} }
	case "fabs":
		return func(x lanes) lane { return lane{bits: x[0].bits &^ sign, state: x[0].state} }
	case "copysign":
		return func(x lanes) lane {
			if x[1].state == AnyNaN {
				return unknown
			}
			return lane{bits: x[0].bits&^sign | x[1].bits&sign, state: x[0].state}
		}
	case "minnum", "maxnum":
		return func(x lanes) lane { return extreme(x, width, name == "maxnum") }
	case "fma", "fmuladd":
		return func(x lanes) lane { return multiplyAdd(x, width, name == "fmuladd") }
	}
	if f := floatFunctions[name]; f != nil {
		return func(x lanes) lane { return fromFloat(f(toFloat(x[0], width)), width) }
	}
	if f := floatOperations[name]; f != nil {
		return func(x lanes) lane { return fromFloat(f(toFloat(x[0], width), toFloat(x[1], width)), width) }
	}
	return nil
}

// extreme is minnum or maxnum. What they make of signaling NaNs and of zeros has changed between releases.
func extreme(x lanes, width int, greater bool) lane {
	a, b := toFloat(x[0], width), toFloat(x[1], width)
	switch {
	case max(x[0].state, x[1].state) == AnyNaN, (floatClass(x[0].bits, width)|floatClass(x[1].bits, width))&classSignaling != 0,
		a == b && x[0].bits != x[1].bits:
		return unknown
	case math.IsNaN(a) || !math.IsNaN(b) && (a < b) == greater:
		return fromFloat(b, width)
	}
	return fromFloat(a, width)
}

func multiplyAdd(x lanes, width int, mayRoundTwice bool) lane {
	a, b, c := toFloat(x[0], width), toFloat(x[1], width), toFloat(x[2], width)
	fused := math.FMA(a, b, c)
	result := fromFloat(fused, width)
	// A double that is halfway between two floats may have been rounded to that.
	halfway := width == 32 && fromFloat(math.Nextafter(fused, 0), 32) != fromFloat(math.Nextafter(fused, 2*fused), 32)
	if halfway || mayRoundTwice && result != fromFloat(toFloat(fromFloat(a*b, width), width)+c, width) {
		return unknown
	}
	return result
}
