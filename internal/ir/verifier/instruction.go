package verifier

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// instruction is one that may not exist yet.
type instruction struct {
	Verifier
	*opinfo.Layout
	holes    []*ir.Node
	function *ir.Node
}

// Instruction checks that the types which a shape spells suit its opcode, and
// the operands that must be constants. Function is where it is, or would be.
func (v Verifier) Instruction(shape *ir.Shape, operands []*ir.Node, function *ir.Node) error {
	i := instruction{v, v.OfShape(events.Instruction, shape), operands, function}
	if i.Op.Form == opcodes.Unknown {
		return nil
	}
	if extra := i.Flags &^ i.AllowedFlags(); extra != 0 {
		return fmt.Errorf("this %s cannot be%s", i.Op.Name, extra)
	}
	if need := i.unmet(); need != "" {
		return errors.New(i.Op.Name + " needs " + need)
	}
	return nil
}

func (i instruction) typeOf(operand int) *types.Type {
	if operand >= i.NumOperands(len(i.holes)) {
		return nil
	}
	return i.Operand(operand).Type
}

func unless(met bool, need string) string {
	if met {
		return ""
	}
	return need
}

// unmet returns what the instruction lacks, or "".
func (i instruction) unmet() string {
	x, y, z := i.typeOf(0), i.typeOf(1), i.typeOf(2)
	switch i.Op.Form {
	case opcodes.Unary, opcodes.Binary, opcodes.Compare:
		return i.arithmetic(x.Scalar())
	case opcodes.Cast:
		return unless(canCast(i.Op.Name, x, i.Type), "other types than "+x.String()+" to "+i.Type.String())
	case opcodes.Select:
		return unless(y == z && y.IsFirstClass() && !y.Is(types.Token) && (x.IsBool() || x == y.WithScalar(i.Int(1))),
			"an i1 or a vector of them, and two values of one type")
	case opcodes.Freeze:
		return unless(x.IsFirstClass(), "a value")
	case opcodes.VAArg:
		return unless(x.Is(types.Pointer) && i.Type.IsFirstClass(), "a pointer and the type of a value")
	case opcodes.Load, opcodes.Store, opcodes.Alloca, opcodes.GEP, opcodes.Fence, opcodes.AtomicRMW, opcodes.CmpXchg:
		return i.memory(x, y, z)
	case opcodes.ExtractElement:
		return unless(x.Is(types.Vector) && y.Is(types.Int), "a vector and an integer")
	case opcodes.InsertElement:
		return unless(x.Is(types.Vector) && y == x.Elem && z.Is(types.Int), "a vector, an element of it and an integer")
	case opcodes.ShuffleVector:
		return unless(x.Is(types.Vector) && x == y && i.validMask(x), "two vectors of one type, and a constant mask of their elements")
	case opcodes.ExtractValue:
		return unless(len(i.Indices) > 0 && i.Result != nil, "an aggregate and the indices of a member")
	case opcodes.InsertValue:
		return unless(len(i.Indices) > 0 && y != nil && x.Indexed(i.Indices) == y, "an aggregate, and a value of the type that the indices reach")
	case opcodes.Phi:
		return unless(i.Result.IsFirstClass(), "the type of a value")
	case opcodes.Call:
		return i.call()
	}
	return i.control(x)
}

var predicates = map[string]string{
	"icmp": " eq ne ugt uge ult ule sgt sge slt sle ",
	"fcmp": " false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true ",
}

func (i instruction) arithmetic(scalar *types.Type) string {
	switch {
	case i.Op.Form == opcodes.Compare && !strings.Contains(predicates[i.Op.Name], " "+i.Field(opinfo.Operator)+" "):
		return "one of the predicates" + strings.TrimRight(predicates[i.Op.Name], " ")
	case i.Op.Is(opcodes.Floating):
		return unless(scalar.Is(types.Float), "floats, or vectors of them")
	case i.Op.Form == opcodes.Compare:
		return unless(scalar.Is(types.Int) || scalar.Is(types.Pointer), "integers or pointers, or vectors of them")
	}
	return unless(scalar.Is(types.Int), "integers, or vectors of them")
}

func canCast(opcode string, from, to *types.Type) bool {
	if !from.IsFirstClass() || !to.IsFirstClass() {
		return false
	}
	x, y := from.Scalar(), to.Scalar()
	are := func(source, result types.Kind) bool { return x.Is(source) && y.Is(result) && from.WithScalar(y) == to }
	switch opcode {
	case "trunc":
		return are(types.Int, types.Int) && x.Bits > y.Bits
	case "zext", "sext":
		return are(types.Int, types.Int) && x.Bits < y.Bits
	case "fptrunc":
		return are(types.Float, types.Float) && x.Bits > y.Bits
	case "fpext":
		return are(types.Float, types.Float) && x.Bits < y.Bits
	case "fptoui", "fptosi":
		return are(types.Float, types.Int)
	case "uitofp", "sitofp":
		return are(types.Int, types.Float)
	case "ptrtoint":
		return are(types.Pointer, types.Int)
	case "ptrtoaddr":
		return are(types.Pointer, types.Int) && y.Bits == x.Table.DataLayout().IndexBits(x.AddressSpace)
	case "inttoptr":
		return are(types.Int, types.Pointer)
	case "addrspacecast":
		return are(types.Pointer, types.Pointer) && x.AddressSpace != y.AddressSpace
	}
	if x.Is(types.Pointer) || y.Is(types.Pointer) {
		return x.Kind == y.Kind && x.AddressSpace == y.AddressSpace && max(from.Len, 1) == max(to.Len, 1) && from.Scalable == to.Scalable
	}
	if x.Is(types.Other) || y.Is(types.Other) {
		return true
	}
	return from.PrimitiveBits() > 0 && from.PrimitiveBits() == to.PrimitiveBits() && from.Scalable == to.Scalable
}

func (i instruction) validMask(input *types.Type) bool {
	if len(i.holes) != 3 || !i.Type.Is(types.Vector) || i.Type.Elem != i.Int(32) || i.Type.Scalable != input.Scalable {
		return false
	}
	mask, ok := i.constants.Mask(i.holes[2])
	return ok && !slices.ContainsFunc(mask, func(element int) bool { return element >= 2*input.Len || input.Scalable && element > 0 })
}

func (i instruction) call() string {
	if !i.Type.Is(types.Function) {
		return "a signature"
	}
	params := i.Type.Fields()
	if i.Arguments < len(params) || i.Arguments > len(params) && !i.Type.Variadic {
		return fmt.Sprintf("%d arguments for %s, and has %d", len(params), i.Type, i.Arguments)
	}
	for k := range i.Arguments {
		if typ := i.typeOf(k); k < len(params) && typ != params[k] {
			return fmt.Sprintf("%s as argument %d, and has %s", params[k], k, typ)
		} else if typ == nil || typ.Is(types.Void) || typ.Is(types.Function) {
			return fmt.Sprintf("a value as argument %d", k)
		}
	}
	return ""
}

func (i instruction) control(x *types.Type) string {
	switch i.Op.Form {
	case opcodes.Br:
		return unless(len(i.holes) == 1 && x == i.Label || len(i.holes) == 3 && x.IsBool() && i.typeOf(1) == i.Label && i.typeOf(2) == i.Label,
			"a block, or an i1 and two blocks")
	case opcodes.Switch:
		for k := 2; k < len(i.holes); k += 2 {
			if _, ok := i.constants.IntValue(i.holes[k]); !ok {
				return "integer constants as its cases"
			}
		}
		return unless(x.Is(types.Int), "an integer")
	case opcodes.IndirectBr:
		return unless(x.Is(types.Pointer), "a pointer")
	case opcodes.Ret:
		signature := i.Of(i.function).Type
		if x == nil {
			x = i.Void
		}
		if signature != nil && (x != signature.Elem || x == i.Void && len(i.holes) > 0) {
			return fmt.Sprintf("%s, which the function returns, and has %s", signature.Elem, x)
		}
	case opcodes.Resume:
		return unless(x.IsFirstClass(), "a value")
	case opcodes.LandingPad:
		return i.clauses()
	case opcodes.FuncletPad, opcodes.CatchSwitch, opcodes.PadReturn:
		return i.pad()
	}
	return ""
}

func (i instruction) clauses() string {
	for k, filter := range i.Filters {
		if clause := i.holes[k]; clause.Class() != events.Constant && !clause.IsGlobal() || filter != i.typeOf(k).Is(types.Array) {
			return "a constant in each clause, and an array in a filter"
		}
	}
	return unless(i.Result.IsFirstClass(), "the type of a value")
}

var padsWithin = map[string]string{
	"catchpad": "catchswitch", "catchret": "catchpad", "cleanupret": "cleanuppad",
	"cleanuppad": "none, catchpad or cleanuppad", "catchswitch": "none, catchpad or cleanuppad",
}

func (i instruction) pad() string {
	want := padsWithin[i.Op.Name]
	words := strings.Fields(strings.ReplaceAll(want, ",", ""))
	if len(i.holes) == 0 || i.holes[0].Shape() == nil || !slices.Contains(words, i.holes[0].Shape().Opcode()) {
		return "a pad that is " + want
	}
	return ""
}
