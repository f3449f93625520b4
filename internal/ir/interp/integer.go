package interp

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// lanes holds one lane of each operand.
type lanes [3]lane

// operation computes one lane of a result.
type operation func(lanes) lane

// lanewise applies an operation to each lane. A scalar operand serves all lanes.
func (c *compiler) lanewise(result operand, op operation, args ...operand) func(*run) {
	return func(r *run) {
		for i := range result.lanes {
			var x lanes
			for j, arg := range args {
				x[j] = r.laneOf(arg, i)
			}
			r.registers[result.at+i] = op(x)
		}
	}
}

// strict makes an operation give poison for poison, and an unknown result for an unknown operand.
func strict(op operation) operation {
	return func(x lanes) lane {
		if state := max(x[0].state, x[1].state, x[2].state); state >= Unknown {
			return lane{state: state}
		}
		return op(x)
	}
}

func truncate(value uint64, width int) uint64 { return value & (1<<width - 1) }

func signed(value uint64, width int) int64 { return int64(value<<(64-width)) >> (64 - width) }

func integer(value uint64, width int) lane { return lane{bits: truncate(value, width)} }

// unless returns poison if a flag's promise is broken, and otherwise x.
func unless(broken bool, x lane) lane {
	if broken {
		return poison
	}
	return x
}

func wrapping(opcode string, a, b uint64) uint64 {
	switch opcode {
	case "add":
		return a + b
	case "sub":
		return a - b
	}
	return a * b
}

// overflows reports whether an add, a sub or a mul wraps.
func overflows(opcode string, a, b uint64, width int) (asSigned, asUnsigned bool) {
	result := truncate(wrapping(opcode, a, b), width)
	x, y, z := signed(a, width), signed(b, width), signed(result, width)
	switch opcode {
	case "add":
		return (x < 0) == (y < 0) && (z < 0) != (x < 0), result < a
	case "sub":
		return (x < 0) != (y < 0) && (z < 0) != (x < 0), a < b
	}
	high, low := bits.Mul64(a, b)
	return x != 0 && (z/x != y || z%x != 0 || x == -1 && y == z && y != 0), high != 0 || low != result
}

func (c *compiler) arithmetic(l *opinfo.Layout, result operand, args []operand) func(*run) {
	name, from := l.Op.Name, args[0]
	var op operation
	switch {
	case name == "freeze":
		op = func(x lanes) lane { return lane{x[0].bits, x[0].object, min(x[0].state, Unknown)} }
	case name == "select":
		op = fastMath(l.Flags, result, nil, passOn, choose)
	case name == "bitcast":
		return bitcast(result, from)
	case from.typ.Scalar().Is(types.Pointer):
		return pointerOperation(l, result, args)
	case name == "inttoptr": // what it may access is not tracked
		op = strict(func(x lanes) lane { return lane{bits: x[0].bits} })
	case from.typ.Scalar().Is(types.Float) || result.typ.Scalar().Is(types.Float):
		op = floatInstruction(l, result, args)
	case name == "icmp":
		op = strict(comparison(l, from.bits()))
	case l.Op.Form == opcodes.Cast:
		op = strict(resize(name, l.Flags, from.bits(), result.bits()))
	case l.Op.Is(opcodes.DivRem):
		op = division(name, l.Flags, result.bits())
	default:
		op = strict(binary(name, l.Flags, result.bits()))
	}
	return c.lanewise(result, op, args...)
}

func choose(x lanes) lane {
	if x[0].state != Defined {
		return lane{state: x[0].state}
	}
	return x[2-x[0].bits]
}

func binary(name string, flags opcodes.Flags, width int) operation {
	nsw, nuw, exact := flags&opcodes.NSW != 0, flags&opcodes.NUW != 0, flags&opcodes.Exact != 0
	return func(x lanes) lane {
		a, b := x[0].bits, x[1].bits
		switch name {
		case "and":
			return lane{bits: a & b}
		case "or":
			return unless(flags&opcodes.Disjoint != 0 && a&b != 0, lane{bits: a | b})
		case "xor":
			return lane{bits: a ^ b}
		case "shl":
			shifted := truncate(a<<b, width)
			return unless(b >= uint64(width) || nuw && shifted>>b != a || nsw && signed(shifted, width)>>b != signed(a, width), lane{bits: shifted})
		case "lshr":
			return unless(b >= uint64(width) || exact && a>>b<<b != a, lane{bits: a >> b})
		case "ashr":
			return unless(b >= uint64(width) || exact && a>>b<<b != a, integer(uint64(signed(a, width)>>b), width))
		}
		result := integer(wrapping(name, a, b), width)
		if !nsw && !nuw {
			return result
		}
		asSigned, asUnsigned := overflows(name, a, b, width)
		return unless(nsw && asSigned || nuw && asUnsigned, result)
	}
}

func division(name string, flags opcodes.Flags, width int) operation {
	isSigned := name[0] == 's'
	return func(x lanes) lane {
		a, b := x[0].bits, need(x[1], "a divisor")
		byMinusOne := isSigned && signed(b, width) == -1
		switch {
		case b == 0:
			undefined("division by zero")
		case byMinusOne && x[0].state != Defined:
			giveUp("a division that may overflow")
		case byMinusOne && a == 1<<(width-1):
			undefined("the division overflows")
		case x[0].state != Defined:
			return x[0]
		}
		quotient, remainder := a/b, a%b
		if isSigned {
			quotient, remainder = uint64(signed(a, width)/signed(b, width)), uint64(signed(a, width)%signed(b, width))
		}
		if strings.HasSuffix(name, "rem") {
			return integer(remainder, width)
		}
		return unless(flags&opcodes.Exact != 0 && remainder != 0, integer(quotient, width))
	}
}

func order(a, b uint64, width int, isSigned bool) int {
	if isSigned {
		return cmp.Compare(signed(a, width), signed(b, width))
	}
	return cmp.Compare(a, b)
}

// relations says, for less, equal and greater, whether a predicate holds.
var relations = map[string][3]bool{
	"eq": {false, true, false}, "ne": {true, false, true}, "lt": {true, false, false},
	"le": {true, true, false}, "gt": {false, false, true}, "ge": {false, true, true},
}

func comparison(l *opinfo.Layout, width int) operation {
	predicate := l.Field(opinfo.Operator)
	holds, known := relations[strings.TrimLeft(predicate, "us")]
	if !known {
		giveUp("the predicate %s", predicate)
	}
	return func(x lanes) lane {
		a, b := x[0].bits, x[1].bits
		return unless(l.Flags&opcodes.SameSign != 0 && (a^b)>>(width-1) != 0, boolean(holds[1+order(a, b, width, predicate[0] == 's')]))
	}
}

func resize(name string, flags opcodes.Flags, from, to int) operation {
	return func(x lanes) lane {
		a := x[0].bits
		if name == "sext" {
			return integer(uint64(signed(a, from)), to)
		}
		result := truncate(a, to)
		return unless(flags&opcodes.NonNeg != 0 && signed(a, from) < 0 || flags&opcodes.NUW != 0 && result != a ||
			flags&opcodes.NSW != 0 && signed(result, to) != signed(a, from), lane{bits: result})
	}
}

// pointerOperation compiles a comparison of pointers, or a cast to an integer.
func pointerOperation(l *opinfo.Layout, result operand, args []operand) func(*run) {
	op := func(x lanes) lane { return integer(x[0].bits, result.bits()) }
	compares := l.Op.Name == "icmp"
	if compares {
		op = comparison(l, 64)
	}
	op = strict(op)
	return func(r *run) {
		for i := range result.lanes {
			x := lanes{r.laneOf(args[0], i), r.laneOf(args[len(args)-1], i)}
			value := op(x)
			if (r.hidesAddress(x[0]) || r.hidesAddress(x[1])) && (!compares || !r.comparesAlike(x[0], x[1], l.Field(opinfo.Operator))) {
				value = unknown
			}
			r.get(result)[i] = value
		}
	}
}

// comparesAlike reports whether two pointers compare the same wherever their objects are.
func (r *run) comparesAlike(a, b lane, predicate string) bool {
	inside := func(p lane, slack uint64) bool {
		o := r.object(p.object)
		return o == nil && p.bits == 0 || o != nil && !o.dead && p.bits-o.base < o.size+slack
	}
	if a.object == b.object {
		return predicate[0] != 's' && inside(a, 1) && inside(b, 1)
	}
	return (predicate == "eq" || predicate == "ne") && inside(a, 0) && inside(b, 0)
}

func bitcast(result, from operand) func(*run) {
	fromWidth, width := from.bits(), result.bits()
	return func(r *run) {
		for i := range result.lanes {
			x := r.laneOf(from, i)
			if fromWidth != width {
				x = lane{}
				for bit := range width {
					source := r.laneOf(from, (i*width+bit)/fromWidth)
					x = lane{bits: x.bits | source.bits>>((i*width+bit)%fromWidth)&1<<bit, state: max(x.state, source.state)}
				}
			}
			if x.state == AnyNaN {
				x = unknown
			}
			r.get(result)[i] = x
		}
	}
}

// integerIntrinsic returns the operation of an intrinsic that works lane by lane, or nil.
func integerIntrinsic(name string, width int) operation {
	switch name {
	case "abs":
		return func(x lanes) lane {
			a := signed(x[0].bits, width)
			return unless(x[1].bits == 1 && x[0].bits == 1<<(width-1), integer(uint64(max(a, -a)), width))
		}
	case "smin", "umin", "smax", "umax":
		return func(x lanes) lane {
			return x[boolean((order(x[0].bits, x[1].bits, width, name[0] == 's') < 0) == (name[1:] == "max")).bits]
		}
	case "ctpop":
		return func(x lanes) lane { return lane{bits: uint64(bits.OnesCount64(x[0].bits))} }
	case "ctlz":
		return func(x lanes) lane {
			return unless(x[1].bits == 1 && x[0].bits == 0, lane{bits: uint64(width - bits.Len64(x[0].bits))})
		}
	case "cttz":
		return func(x lanes) lane {
			return unless(x[1].bits == 1 && x[0].bits == 0, lane{bits: uint64(min(width, bits.TrailingZeros64(x[0].bits)))})
		}
	case "bswap":
		return func(x lanes) lane { return lane{bits: bits.ReverseBytes64(x[0].bits) >> (64 - width)} }
	case "bitreverse":
		return func(x lanes) lane { return lane{bits: bits.Reverse64(x[0].bits) >> (64 - width)} }
	case "fshl", "fshr":
		return func(x lanes) lane {
			left := x[2].bits % uint64(width)
			if name == "fshr" {
				left = uint64(width) - left
			}
			return integer(x[0].bits<<left|x[1].bits>>(uint64(width)-left), width)
		}
	case "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat":
		return func(x lanes) lane {
			asSigned, asUnsigned := overflows(name[1:4], x[0].bits, x[1].bits, width)
			switch {
			case name[0] == 's' && asSigned:
				return lane{bits: 1<<(width-1) - 1 + x[0].bits>>(width-1)}
			case name == "uadd.sat" && asUnsigned:
				return integer(^uint64(0), width)
			case name == "usub.sat" && asUnsigned:
				return lane{}
			}
			return integer(wrapping(name[1:4], x[0].bits, x[1].bits), width)
		}
	}
	return nil
}
