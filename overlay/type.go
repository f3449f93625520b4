package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Type is an LLVM type. A context has one for each, so equal types are the same pointer.
//
// The calls that make a type return nil if LLVM has no such type, or a part of
// it is nil or of another context; an edit that is given nil returns an error.
// The methods take nil too, and return zero values.
type Type struct{ t types.Type }

// ParseType returns the type that text spells, such as "<4 x i32>" or "%struct.S".
func (c *Context) ParseType(text string) (*Type, error) {
	spelling, err := asm.ReadType(text)
	if err != nil {
		return nil, err
	}
	if err := c.checkNamedTypes(spelling); err != nil {
		return nil, err
	}
	if t := c.layouts.Parse(spelling); t != nil {
		return asType(t), nil
	}
	return nil, misuse(ErrArgument, "LLVM has no type %s", spelling)
}

// checkNamedTypes checks that the module defines each type that a shape or a constant names.
func (c *Context) checkNamedTypes(text string) error {
	for l := asm.NewLexer(text); l.Kind != asm.End; l.Next() {
		if l.Kind == asm.Local && c.module.Named(events.TypeDef, l.Text[1:]) == nil {
			return misuse(ErrArgument, "the module defines no type %s", l.Text)
		}
	}
	return nil
}

// VoidType returns void.
func (c *Context) VoidType() *Type { return asType(c.layouts.Void) }

// IntType returns the integer type of a width.
func (c *Context) IntType(bits int) *Type {
	if bits < 1 || bits > types.MaxIntBits {
		return nil
	}
	return asType(c.layouts.Int(bits))
}

// HalfType returns half.
func (c *Context) HalfType() *Type { return asType(c.layouts.Parse("half")) }

// FloatType returns float.
func (c *Context) FloatType() *Type { return asType(c.layouts.Parse("float")) }

// DoubleType returns double.
func (c *Context) DoubleType() *Type { return asType(c.layouts.Parse("double")) }

// HasTypedPointers reports whether the module spells pointers as LLVM 14 does,
// such as i32*. One that has no pointers at all gets opaque ones.
func (c *Context) HasTypedPointers() bool { return c.layouts.TypedPointers }

// PointerType returns ptr in an address space. In a module with typed pointers
// it returns a pointer to pointee instead, or to i8 if that is nil.
func (c *Context) PointerType(pointee *Type, addressSpace int) *Type {
	if pointee == nil || pointee.IsVoid() {
		pointee = c.IntType(8)
	}
	if c.checkTypes(pointee) != nil || addressSpace < 0 || addressSpace >= 1<<24 {
		return nil
	}
	return asType(c.layouts.Pointer(pointee.inner(), addressSpace))
}

// ArrayType returns [length x element].
func (c *Context) ArrayType(element *Type, length int) *Type {
	if c.memberTypes(element) == nil || length < 0 {
		return nil
	}
	return asType(c.layouts.Array(element.inner(), length))
}

// VectorType returns <length x element>.
func (c *Context) VectorType(element *Type, length int) *Type {
	return c.vectorType(element, length, false)
}

// ScalableVectorType returns <vscale x length x element>.
func (c *Context) ScalableVectorType(element *Type, length int) *Type {
	return c.vectorType(element, length, true)
}

func (c *Context) vectorType(element *Type, length int, scalable bool) *Type {
	if c.checkTypes(element) != nil || length < 1 || !element.IsInteger() && !element.IsFloatingPoint() && !element.IsPointer() {
		return nil
	}
	return asType(c.layouts.Vector(element.inner(), length, scalable))
}

// StructType returns a literal struct. [Context.ParseType] finds one by name.
func (c *Context) StructType(fields []*Type, packed bool) *Type {
	if list := c.memberTypes(fields...); list != nil {
		return asType(c.layouts.Struct(list, packed))
	}
	return nil
}

// FunctionType returns a signature.
func (c *Context) FunctionType(result *Type, params []*Type, variadic bool) *Type {
	invalid := func(t *Type) bool { return t.IsVoid() || t.IsFunction() || t.IsLabel() }
	if c.checkTypes(result) != nil || c.checkTypes(params...) != nil || slices.ContainsFunc(params, invalid) ||
		!result.IsVoid() && !result.inner().IsFirstClass() {
		return nil
	}
	return asType(c.layouts.Function(result.inner(), convert(params, (*Type).inner), variadic))
}

// memberTypes returns nil unless all can be members of an aggregate.
func (c *Context) memberTypes(list ...*Type) []*types.Type {
	if c.checkTypes(list...) != nil || slices.ContainsFunc(list, func(t *Type) bool { return !t.inner().IsFirstClass() || t.IsToken() }) {
		return nil
	}
	return convert(list, (*Type).inner)
}

// convert maps a list. The result is not nil.
func convert[From, To any](list []From, each func(From) To) []To {
	result := make([]To, len(list))
	for i, x := range list {
		result[i] = each(x)
	}
	return result
}

var noType types.Type

// fields reads a nil type as one with nothing set.
func (t *Type) fields() *types.Type {
	if t == nil {
		return &noType
	}
	return &t.t
}

// String returns the type as IR spells it.
func (t *Type) String() string { return t.inner().String() }

// IsVoid reports whether t is void.
func (t *Type) IsVoid() bool { return t.inner().Is(types.Void) }

// IsInteger reports whether t is an integer, and not a vector of them.
func (t *Type) IsInteger() bool { return t.inner().Is(types.Int) }

// IsFloatingPoint reports whether t is one of the floating-point types, and not a vector of them.
func (t *Type) IsFloatingPoint() bool { return t.inner().Is(types.Float) }

// IsPointer reports whether t is a pointer, opaque or typed.
func (t *Type) IsPointer() bool { return t.inner().Is(types.Pointer) }

// IsArray reports whether t is an array.
func (t *Type) IsArray() bool { return t.inner().Is(types.Array) }

// IsVector reports whether t is a vector, fixed or scalable.
func (t *Type) IsVector() bool { return t.inner().Is(types.Vector) }

// IsScalable reports whether t is a scalable vector.
func (t *Type) IsScalable() bool { return t.fields().Scalable }

// IsStruct reports whether t is a struct.
func (t *Type) IsStruct() bool { return t.inner().Is(types.Struct) }

// IsAggregate reports whether t is an array or a struct.
func (t *Type) IsAggregate() bool { return t.IsArray() || t.IsStruct() }

// IsFunction reports whether t is a signature.
func (t *Type) IsFunction() bool { return t.inner().Is(types.Function) }

// IsLabel reports whether t is the type of blocks.
func (t *Type) IsLabel() bool { return t.inner().Is(types.Label) }

// IsMetadata reports whether t is metadata.
func (t *Type) IsMetadata() bool { return t.inner().Is(types.Metadata) }

// IsToken reports whether t is token.
func (t *Type) IsToken() bool { return t.inner().Is(types.Token) }

// IsSized reports whether values of t can be in memory.
func (t *Type) IsSized() bool { return t.inner().Sized() }

// IsPacked reports whether t is a struct without padding.
func (t *Type) IsPacked() bool { return t.fields().Packed }

// IsOpaque reports whether t is a struct whose fields the module does not give.
func (t *Type) IsOpaque() bool { return t.fields().Opaque }

// IsVariadic reports whether t is a signature that ends in "...".
func (t *Type) IsVariadic() bool { return t.fields().Variadic }

// Name returns the name of an identified struct, without its "%".
func (t *Type) Name() string { return t.fields().Name }

// Bits returns the width of an integer, a float or a vector of them; of a scalable vector, the least.
func (t *Type) Bits() int { return t.inner().PrimitiveBits() }

// Scalar returns the element of a vector, or else t.
func (t *Type) Scalar() *Type { return asType(t.inner().Scalar()) }

// Elem returns the element of an array or a vector, or what a typed pointer points to.
func (t *Type) Elem() *Type {
	if t.IsFunction() {
		return nil
	}
	return asType(t.fields().Elem)
}

// Len returns how many members an array, a vector or a struct has; for a scalable vector, the least.
func (t *Type) Len() int { return t.inner().Count() }

// Fields returns those of a struct.
func (t *Type) Fields() []*Type {
	if !t.IsStruct() {
		return nil
	}
	return convert(t.t.Fields(), asType)
}

// Indexed returns the type that an extractvalue with these indices gives, or nil.
func (t *Type) Indexed(indices ...int) *Type { return asType(t.inner().Indexed(indices)) }

// Result returns what a signature returns.
func (t *Type) Result() *Type {
	if !t.IsFunction() {
		return nil
	}
	return asType(t.t.Elem)
}

// Params returns the parameters of a signature.
func (t *Type) Params() []*Type {
	if !t.IsFunction() {
		return nil
	}
	return convert(t.t.Fields(), asType)
}

// AddressSpace returns that of a pointer, or of a vector of them.
func (t *Type) AddressSpace() int { return t.Scalar().fields().AddressSpace }
