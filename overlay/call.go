package overlay

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// IsCall reports whether it is a call, an invoke or a callbr.
func (i *Instruction) IsCall() bool { return i.form() == opcodes.Call }

// NumArgs returns how many arguments a call or a funclet pad has.
func (i *Instruction) NumArgs() int { return i.layout().Arguments }

// Args returns the arguments of a call or a funclet pad.
func (i *Instruction) Args() []Value { return i.operands(0, i.NumArgs()) }

// Arg returns the k'th argument, or nil.
func (i *Instruction) Arg(k int) Value {
	if k >= i.NumArgs() {
		return nil
	}
	return i.Operand(k)
}

// SetArg sets it.
func (i *Instruction) SetArg(k int, v Value) error {
	if err := i.require(i.IsCall() || i.IsFuncletPad(), "arguments"); err != nil {
		return err
	}
	if k < 0 || k >= i.NumArgs() {
		return outOfRange("argument", k, &i.n)
	}
	return i.SetOperand(k, v)
}

// BundleOperands returns the inputs of all of a call's operand bundles.
func (i *Instruction) BundleOperands() []Value { return i.operands(i.NumArgs(), i.layout().Bundled) }

// Signature returns the function type that a call is made with.
func (i *Instruction) Signature() *Type { return i.mainTypeOf(opcodes.Call) }

// Callee returns what is called: a function, a pointer or inline assembly.
func (i *Instruction) Callee() Value {
	if !i.IsCall() {
		return nil
	}
	return i.Operand(i.NumOperands() - 1)
}

// SetCallee sets it, and keeps the signature.
func (i *Instruction) SetCallee(v Value) error {
	if err := i.require(i.IsCall(), "callee"); err != nil {
		return err
	}
	return i.SetOperand(i.NumOperands()-1, v)
}

// CalledFunction returns the callee if it is a function with the call's signature, or else nil.
func (i *Instruction) CalledFunction() *Function {
	if f, ok := i.Callee().(*Function); ok && (f.Signature() == i.Signature() || f.Signature() == nil) {
		return f
	}
	return nil
}

// SetCalledFunction sets the callee, and takes its signature. The arguments must
// suit that, and the result's type can change only while nothing uses it.
func (i *Instruction) SetCalledFunction(f *Function) error {
	c, l := i.context(), i.layout()
	if err := firstError(i.require(i.IsCall(), "callee"), c.checkLive(f.node())); err != nil {
		return err
	}
	signature := f.Signature()
	if signature == nil || signature == i.Signature() || f.AddressSpace() != l.AddressSpace {
		return i.SetCallee(f)
	}
	fields := map[opinfo.Field]string{opinfo.MainType: " " + spellSignature(signature)}
	if signature.Result() != i.Type() {
		fields[opinfo.ReturnAttributes] = ""
	}
	text := when(!signature.Result().IsVoid(), result) + strings.TrimPrefix(l.WithAll(fields), result)
	if err := i.checkChange(text, 0, 1, f.node()); err != nil {
		return err
	}
	if c.layouts.OfShape(i.n.Class(), c.module.Shape(text)).Type != signature.inner() {
		return misuse(ErrType, "the arguments of %s do not suit %s", &i.n, signature)
	}
	return c.edit(func() {
		c.callbacks.settingUse(i.OperandUse(i.NumOperands()-1), f.node())
		if signature.Result() != i.Type() {
			i.dropMetadata("range", "fpmath")
		}
		c.module.Rename(&i.n, when(!signature.Result().IsVoid(), i.Name()))
		c.module.Reshape(&i.n, c.module.Shape(text), 0, 1, []*ir.Node{f.node()})
	})
}

// spellSignature returns what a call says of its signature: the arguments say the rest.
func spellSignature(signature *Type) string {
	if signature.IsVariadic() {
		return signature.String()
	}
	return signature.Result().String()
}

// IsIndirectCall reports whether the callee is neither a constant nor inline assembly.
func (i *Instruction) IsIndirectCall() bool { return i.IsCall() && isLocal(i.n.Operand(0)) }

// IsInlineAsm reports whether the callee is inline assembly.
func (i *Instruction) IsInlineAsm() bool {
	callee := i.Callee()
	return callee != nil && callee.Kind() == KindInlineAsm
}

// CallingConv returns a call's convention, such as "fastcc", or "" for that of C.
func (i *Instruction) CallingConv() string { return callingConv(i.layout()) }

func callingConv(l *opinfo.Layout) string {
	convention := l.Field(opinfo.CallingConv)
	return when(convention != "ccc", convention)
}

// SetCallingConv sets it.
func (i *Instruction) SetCallingConv(convention string) error {
	if convention != "" && !opinfo.IsCallingConv(convention) {
		return misuse(ErrArgument, "%q is no calling convention", convention)
	}
	return i.changeField(i.IsCall(), "calling convention", opinfo.CallingConv, prefixed(" ", convention))
}

// IsTailCall reports whether a call is marked tail or musttail.
func (i *Instruction) IsTailCall() bool {
	return i.layout().Field(opinfo.Tail) == "tail " || i.IsMustTailCall()
}

// IsMustTailCall reports whether a call is marked musttail.
func (i *Instruction) IsMustTailCall() bool { return i.layout().Field(opinfo.Tail) == "musttail " }

// SetTailCall marks a call as tail, or takes away any such mark.
func (i *Instruction) SetTailCall(on bool) error {
	return i.changeField(i.Opcode() == OpCall, "tail mark", opinfo.Tail, when(on, "tail "))
}

// HasAttribute reports whether a call or the function that it calls has a function attribute, such as "nounwind".
func (i *Instruction) HasAttribute(name string) bool {
	if !i.IsCall() {
		return false
	}
	_, ok := i.context().layouts.Attribute(&i.n, name)
	return ok || i.CalledFunction() != nil && i.CalledFunction().HasAttribute(name)
}

// overloads matches the types at the end of an intrinsic's name.
var overloads = regexp.MustCompile(`(\.(((nx)?v\d+|a\d+)*([if]\d+|bf16|ppcf128|p\d+(s_.*|\w*)|sl?_.*)))+$`)

// Intrinsic returns the name of an intrinsic without the types that it is
// overloaded on, such as "llvm.memcpy", or "" for any other function.
func (f *Function) Intrinsic() string {
	if !strings.HasPrefix(f.Name(), "llvm.") {
		return ""
	}
	c := f.context()
	name, ok := c.intrinsics[f.Name()]
	if !ok {
		name = overloads.ReplaceAllString(f.Name(), "")
		c.intrinsics[f.Name()] = name
	}
	return name
}

// Intrinsic returns [Function.Intrinsic] of the called function, or "".
func (i *Instruction) Intrinsic() string {
	if f := i.CalledFunction(); f != nil {
		return f.Intrinsic()
	}
	return ""
}

// callsOneOf takes the names of intrinsics, without "llvm.".
func (i *Instruction) callsOneOf(names string) bool {
	name, ok := strings.CutPrefix(i.Intrinsic(), "llvm.")
	return ok && slices.Contains(strings.Fields(names), name)
}
