package verifier

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

func pointsTo(pointer, pointee *types.Type) bool {
	return pointer.Is(types.Pointer) && (pointer.Elem == nil || pointer.Elem == pointee) && pointee.Sized()
}

func (i instruction) memory(x, y, z *types.Type) string {
	if bytes, err := strconv.ParseUint(strings.TrimPrefix(i.Field(opinfo.Align), "align "), 10, 64); err == nil && bits.OnesCount64(bytes) != 1 {
		return "an alignment that is a power of two"
	}
	switch i.Op.Form {
	case opcodes.Alloca:
		return unless(i.Type.Sized() && x.Is(types.Int), "a sized type and an integer count")
	case opcodes.GEP:
		return i.address(x.Scalar())
	case opcodes.Fence:
		return i.ordered(opinfo.Ordering, "acquire release acq_rel seq_cst")
	case opcodes.Load:
		return i.access(x, i.Type, "unordered monotonic acquire seq_cst")
	case opcodes.Store:
		return i.access(y, x, "unordered monotonic release seq_cst")
	case opcodes.CmpXchg:
		if y != z || !y.Is(types.Int) && !y.Is(types.Pointer) {
			return "two integers or two pointers of one type"
		}
		if need := i.ordered(opinfo.FailureOrdering, "monotonic acquire seq_cst"); need != "" {
			return need + " on failure"
		}
	case opcodes.AtomicRMW:
		switch operation := i.Field(opinfo.Operator); {
		case strings.HasPrefix(operation, "f") && !y.Scalar().Is(types.Float):
			return "a float for " + operation
		case operation == "xchg" && y.Is(types.Vector):
			return "a scalar for xchg"
		case !strings.HasPrefix(operation, "f") && operation != "xchg" && !y.Is(types.Int):
			return "an integer for " + operation
		}
	}
	return i.access(x, y, "monotonic acquire release acq_rel seq_cst")
}

func (i instruction) access(pointer, value *types.Type, orderings string) string {
	if !pointsTo(pointer, value) {
		return "a pointer to a sized type, that of its value"
	}
	if plain := i.Op.Form == opcodes.Load || i.Op.Form == opcodes.Store; plain && i.Flags&opcodes.Atomic == 0 {
		return unless(i.Field(opinfo.Ordering) == "" && i.Field(opinfo.Scope) == "", "to be atomic for an ordering or a scope")
	}
	scalar := value.Scalar()
	if width := value.PrimitiveBits(); value.Scalable || !scalar.Is(types.Pointer) && (width < 8 || bits.OnesCount(uint(width)) != 1) {
		return "a pointer, or a number whose size is a power of two bytes, to be atomic"
	}
	return i.ordered(opinfo.Ordering, orderings)
}

func (i instruction) ordered(f opinfo.Field, allowed string) string {
	list := strings.Fields(allowed)
	if slices.Contains(list, i.Field(f)) {
		return ""
	}
	return "one of the orderings " + strings.Join(list, ", ")
}

func (i instruction) address(base *types.Type) string {
	if !base.Is(types.Pointer) || base.Elem != nil && base.Elem != i.Type || !i.Type.Sized() && len(i.holes) > 1 {
		return "a sized type and a pointer to it"
	}
	result := i.AddressOf(nil)
	for k := range i.holes {
		typ := i.typeOf(k)
		if k > 0 && !typ.Scalar().Is(types.Int) || typ.Is(types.Vector) && typ != result.WithScalar(typ.Elem) {
			return "integer indices, and vectors of one length"
		}
	}
	return unless(i.Element(i.holes) != nil, "indices that reach a member, with an i32 constant for each struct")
}
