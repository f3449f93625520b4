package interp

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// overloads is the end of an intrinsic's name, which spells its types.
var overloads = regexp.MustCompile(`\.(?:[ipfv]\d|nxv|bf16).*`)

func (c *compiler) call(n *ir.Node, l *opinfo.Layout) func(*run) {
	callee := n.Operand(0)
	name, isIntrinsic := strings.CutPrefix(callee.Name(), "llvm.")
	name = overloads.ReplaceAllString(name, "")
	switch {
	case !isIntrinsic || callee.Class() != events.Function || l.Op.Name != "call":
		giveUp("a call")
	case l.HasBundles:
		giveUp("an operand bundle")
	case strings.HasPrefix(name, "dbg."), name == "experimental.noalias.scope.decl":
		return func(*run) {}
	}
	result, args := c.value(n), c.operands(n, 1, 1+l.Arguments)
	promise, promises := c.signature(n)
	promise, claims := c.metadata(n, promise)
	if len(args) == 0 || len(promises) != len(args) {
		giveUp("llvm.%s", name)
	}
	// An argument's attributes change the value that the callee gets, and not the caller's.
	passed := slices.Clone(args)
	for i := range passed {
		passed[i].at = len(c.registers)
		c.registers = append(c.registers, make([]lane, passed[i].lanes)...)
	}
	execute := c.intrinsic(name, l.Flags, result, passed, claims)
	if execute == nil {
		giveUp("llvm.%s", name)
	}
	return func(r *run) {
		for i, arg := range args {
			promises[i].apply(r, r.set(passed[i], r.get(arg)))
		}
		execute(r)
		promise.apply(r, r.get(result))
	}
}

// intrinsic returns nil for one that is not modelled.
func (c *compiler) intrinsic(name string, flags opcodes.Flags, result operand, args []operand, claims aliasClaims) func(*run) {
	first, width := args[0], args[0].bits()
	combine, reduces := strings.CutPrefix(name, "vector.reduce.")
	var op operation
	switch {
	case name == "lifetime.start", name == "lifetime.end":
		return lifetime(args[len(args)-1], name == "lifetime.end")
	case (name == "memcpy" || name == "memmove" || name == "memset") && len(args) == 4:
		return transfer(name, args, claims)
	case name == "assume":
		return func(r *run) {
			if need(r.laneOf(first, 0), "an assumption") == 0 {
				undefined("a false assumption")
			}
		}
	case len(args) > len(lanes{}) || result.lanes == 0:
	case strings.HasSuffix(name, ".with.overflow") && len(args) == 2 && result.lanes == 2*first.lanes:
		return c.withOverflow(name, result, args)
	case reduces && first.typ.Scalar().Is(types.Int):
		return reduction(combine, result, first)
	case name == "expect", name == "threadlocal.address":
		op = func(x lanes) lane { return x[0] }
	case name == "scmp", name == "ucmp":
		op = func(x lanes) lane {
			return integer(uint64(order(x[0].bits, x[1].bits, width, name == "scmp")), result.bits())
		}
	case name == "is.fpclass":
		op = func(x lanes) lane {
			if x[0].state == AnyNaN {
				return unknown
			}
			return boolean(floatClass(x[0].bits, width)&x[1].bits != 0)
		}
	case first.typ != result.typ:
	case first.typ.Scalar().Is(types.Float):
		op = floatOperation(name, width)
	default:
		op = integerIntrinsic(name, width)
	}
	if op == nil {
		return nil
	}
	return c.lanewise(result, fastMath(flags, result, args, computes, strict(op)), args...)
}

func (c *compiler) withOverflow(name string, result operand, args []operand) func(*run) {
	opcode, width, count := name[1:4], args[0].bits(), args[0].lanes
	value := c.lanewise(operand{at: result.at, lanes: count}, strict(binary(opcode, 0, width)), args...)
	flag := c.lanewise(operand{at: result.at + count, lanes: count}, strict(func(x lanes) lane {
		asSigned, asUnsigned := overflows(opcode, x[0].bits, x[1].bits, width)
		return boolean(name[0] == 's' && asSigned || name[0] == 'u' && asUnsigned)
	}), args...)
	return func(r *run) {
		value(r)
		flag(r)
	}
}

func reduction(name string, result, vector operand) func(*run) {
	op := integerIntrinsic(name, vector.bits())
	if opcodes.Lookup(name).Form == opcodes.Binary {
		op = binary(name, 0, vector.bits())
	} else if op == nil {
		return nil
	}
	op = strict(op)
	return func(r *run) {
		total := r.laneOf(vector, 0)
		for _, x := range r.get(vector)[1:] {
			total = op(lanes{total, x})
		}
		r.get(result)[0] = total
	}
}
