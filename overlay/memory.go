package overlay

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

var (
	pointerRole = role{at: map[opcodes.Form]int{opcodes.Load: 0, opcodes.Store: 1, opcodes.GEP: 0, opcodes.AtomicRMW: 0, opcodes.CmpXchg: 0, opcodes.VAArg: 0}}
	compareRole = role{at: map[opcodes.Form]int{opcodes.CmpXchg: 1}}
	countRole   = role{at: map[opcodes.Form]int{opcodes.Alloca: 0}}
)

// PointerOperand returns that of a load, a store, a getelementptr, an atomicrmw, a cmpxchg, a va_arg or a cast from a pointer.
func (i *Instruction) PointerOperand() Value {
	if i.SourceType().Scalar().IsPointer() {
		return i.Operand(0)
	}
	return i.get(pointerRole)
}

// AddressSpace returns that of the pointer operand, or of what an alloca allocates.
func (i *Instruction) AddressSpace() int {
	if pointer := i.PointerOperand(); pointer != nil {
		return pointer.Type().AddressSpace()
	} else if i.form() == opcodes.Alloca {
		return i.layout().AddressSpace
	}
	return 0
}

// accesses reports whether i is a load, a store, an atomicrmw or a cmpxchg.
func (i *Instruction) accesses() bool { return i.layout().Op.Flags&opcodes.Volatile != 0 }

// AccessType returns the type of the value that is loaded or stored, also by a masked intrinsic.
func (i *Instruction) AccessType() *Type {
	switch {
	case i.form() == opcodes.Load, i.callsOneOf("masked.load masked.gather masked.expandload vp.load vp.gather"):
		return i.Type()
	case i.accesses():
		return asType(i.layout().Operand(valueRole.at[i.form()]).Type)
	case i.callsOneOf("masked.store masked.scatter masked.compressstore vp.store vp.scatter"):
		return asType(i.layout().Operand(0).Type)
	}
	return nil
}

// Alignment returns the bytes that an access or an alloca is aligned to. Where
// the text has none, it is what LLVM takes from the data layout.
func (i *Instruction) Alignment() uint64 {
	switch stated := statedAlignment(i.layout()); {
	case stated != 0:
		return stated
	case i.form() == opcodes.Alloca:
		return i.layout().Type.PreferredAlign()
	case i.accesses():
		return defaultAlignment(i.AccessType().inner(), i.IsAtomic())
	}
	return 0
}

func defaultAlignment(t *types.Type, atomic bool) uint64 {
	if atomic {
		return 1 << bits.Len64(max(t.StoreSize(), 1)-1)
	}
	return t.Align()
}

// SetAlignment sets it to a power of two.
func (i *Instruction) SetAlignment(bytes uint64) error {
	if err := checkAlignment(bytes); err != nil {
		return err
	}
	return i.changeField(i.accesses() || i.form() == opcodes.Alloca, "alignment", opinfo.Align, ", "+spellAlignment(bytes))
}

// IsVolatile reports whether an access is volatile, or a call of llvm.memcpy or its kin.
func (i *Instruction) IsVolatile() bool {
	if i.callsOneOf("memcpy memcpy.inline memmove memset memset.inline") {
		flag, ok := i.Arg(3).(*Constant)
		return !ok || !flag.IsZero()
	}
	return i.has(opcodes.Volatile)
}

// SetVolatile sets it for a load, a store, an atomicrmw or a cmpxchg.
func (i *Instruction) SetVolatile(on bool) error { return i.setFlag(opcodes.Volatile, on) }

// IsSimple reports whether a load or a store is neither atomic nor volatile.
func (i *Instruction) IsSimple() bool { return i.IsUnordered() && !i.IsAtomic() }

// IsUnordered reports whether a load or a store is not volatile, and is at most unordered.
func (i *Instruction) IsUnordered() bool {
	return i.accesses() && !i.IsVolatile() && (i.Ordering() == NotAtomic || i.Ordering() == Unordered)
}

// AllocatedType returns what an alloca allocates.
func (i *Instruction) AllocatedType() *Type { return i.mainTypeOf(opcodes.Alloca) }

func (i *Instruction) mainTypeOf(form opcodes.Form) *Type {
	if i.form() != form {
		return nil
	}
	return asType(i.layout().Type)
}

// SetAllocatedType sets it. With typed pointers that changes the result's type, so nothing may use it.
func (i *Instruction) SetAllocatedType(t *Type) error {
	if err := i.context().checkTypes(t); err != nil {
		return err
	}
	return i.changeField(i.form() == opcodes.Alloca, "allocated type", opinfo.MainType, " "+t.String())
}

// ArraySize returns how many elements an alloca allocates.
func (i *Instruction) ArraySize() Value { return i.get(countRole) }

// IsArrayAllocation reports whether an alloca's count is anything but the constant 1.
func (i *Instruction) IsArrayAllocation() bool {
	count, ok := i.ArraySize().(*Constant)
	return i.form() == opcodes.Alloca && (!ok || !count.IsOne())
}

// IsStaticAlloca reports whether an alloca is in the entry block, has a constant count, and is not inalloca.
func (i *Instruction) IsStaticAlloca() bool {
	count := i.ArraySize()
	return count != nil && count.Kind() == KindInt && i.Parent() != nil && i.Parent().Prev() == nil && !i.IsUsedWithInAlloca()
}

// AllocationSize returns the bytes that an alloca takes, if that is a fixed number.
func (i *Instruction) AllocationSize() (bytes uint64, ok bool) {
	size, sized := i.AllocatedType().Size()
	if count, isConstant := i.ArraySize().(*Constant); sized && isConstant {
		elements, fits := count.Uint64()
		if overflow, total := bits.Mul64(size, elements); fits && overflow == 0 {
			return total, true
		}
	}
	return 0, false
}

// IsUsedWithInAlloca reports whether an alloca is marked inalloca.
func (i *Instruction) IsUsedWithInAlloca() bool { return i.has(opcodes.InAlloca) }

// IsSwiftError reports whether an alloca is marked swifterror.
func (i *Instruction) IsSwiftError() bool { return i.has(opcodes.SwiftError) }

// SetUsedWithInAlloca sets it.
func (i *Instruction) SetUsedWithInAlloca(on bool) error { return i.setFlag(opcodes.InAlloca, on) }

// SourceElementType returns the type that a getelementptr indexes into.
func (i *Instruction) SourceElementType() *Type { return i.mainTypeOf(opcodes.GEP) }

// ResultElementType returns the type that a getelementptr's indices reach.
func (i *Instruction) ResultElementType() *Type {
	if i.form() != opcodes.GEP {
		return nil
	}
	return asType(i.layout().Element(i.n.AppendOperands(nil)))
}

// HasAllConstantIndices reports whether each index of a getelementptr is an integer constant.
func (i *Instruction) HasAllConstantIndices() bool {
	return i.form() == opcodes.GEP && !slices.ContainsFunc(i.IndexOperands(), func(v Value) bool { return v == nil || v.Kind() != KindInt })
}

// ConstantOffset returns the bytes that a getelementptr adds to its pointer, if that is a fixed number.
func (i *Instruction) ConstantOffset() (bytes int64, ok bool) {
	if !i.HasAllConstantIndices() || i.ResultElementType() == nil {
		return 0, false
	}
	offset, typ := new(big.Int), i.layout().Type
	for k, operand := range i.IndexOperands() {
		index := operand.(*Constant).BigInt()
		_, fixed := typ.AllocSize()
		switch {
		case !fixed && index.Sign() != 0:
			return 0, false
		case k > 0 && typ.Is(types.Struct):
			field := int(index.Int64())
			offset.Add(offset, new(big.Int).SetUint64(typ.Offset(field)))
			typ = typ.Member(field)
			continue
		case k > 0:
			typ = typ.Elem
		}
		size, _ := typ.AllocSize()
		offset.Add(offset, index.Mul(index, new(big.Int).SetUint64(size)))
	}
	offset = constant.Signed(offset, max(i.context().layouts.DataLayout().IndexBits(i.AddressSpace()), 1))
	return offset.Int64(), offset.IsInt64()
}
