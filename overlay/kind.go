package overlay

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Kind says what sort of value a handle stands for.
type Kind string

// The kinds of [Argument], [Block], [Instruction], [Opaque], [Function] and [Global].
const (
	KindArgument    Kind = "argument"
	KindBlock       Kind = "block"
	KindInstruction Kind = "instruction"
	KindInlineAsm   Kind = "asm"
	KindMetadata    Kind = "metadata"
	KindFunction    Kind = "function"
	KindVariable    Kind = "variable"
	KindAlias       Kind = "alias"
	KindIFunc       Kind = "ifunc"
)

// The kinds of [Constant].
const (
	KindInt                Kind = "int"
	KindFloat              Kind = "float"
	KindArray              Kind = "array"
	KindStruct             Kind = "struct"
	KindVector             Kind = "vector"
	KindDataArray          Kind = "data-array"  // of plain numbers, which are elements but not operands
	KindDataVector         Kind = "data-vector" // likewise
	KindZero               Kind = "zeroinitializer"
	KindNull               Kind = "null"
	KindUndef              Kind = "undef"
	KindPoison             Kind = "poison"
	KindTokenNone          Kind = "none"
	KindBlockAddress       Kind = "blockaddress"
	KindDSOLocalEquivalent Kind = "dso_local_equivalent"
	KindNoCFI              Kind = "no_cfi"
	KindPtrAuth            Kind = "ptrauth"
	KindExpr               Kind = "expression"
	KindOtherConstant      Kind = "constant" // from a later LLVM
)

// IsConstant reports whether values of the kind are constants in LLVM's sense, which functions and globals are.
func (k Kind) IsConstant() bool {
	return k != KindArgument && k != KindBlock && k != KindInstruction && k != KindInlineAsm && k != KindMetadata
}

// Kind returns what sort of value it is.
func (v *value) Kind() Kind {
	switch class := v.n.Class(); {
	case class == events.Constant && v.n.Shape().Type() != "metadata":
		return v.constantKind()
	case isLocal(&v.n) || v.n.IsGlobal():
		return Kind(class.String())
	}
	return KindMetadata
}

func (v *value) constantKind() Kind {
	c, n, typ := v.context(), &v.n, v.layout().Result
	switch word := Kind(n.Shape().Opcode()); word {
	case KindZero, KindNull, KindUndef, KindPoison, KindTokenNone, KindInlineAsm,
		KindBlockAddress, KindDSOLocalEquivalent, KindNoCFI, KindPtrAuth:
		return word
	case "splat":
		return KindVector
	}
	switch {
	case constant.IsString(n):
		return KindDataArray
	case constant.IsList(n):
		return v.listKind(typ)
	case constant.IsExpression(n):
		return KindExpr
	case typ.Is(types.Int) && c.constants.IsNumber(n):
		return KindInt
	case c.constants.IsNumber(n):
		return KindFloat
	}
	return KindOtherConstant
}

func (v *value) listKind(typ *types.Type) Kind {
	data := v.context().constants.IsData(&v.n)
	switch {
	case typ.Is(types.Array) && data:
		return KindDataArray
	case typ.Is(types.Array):
		return KindArray
	case typ.Is(types.Vector) && data:
		return KindDataVector
	case typ.Is(types.Vector):
		return KindVector
	}
	return KindStruct
}
