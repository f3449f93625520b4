package overlay

import "github.com/sbstore/sbstore/internal/ir"

// CreateBr creates a br with one destination.
func (p Position) CreateBr(dest *Block) (*Instruction, error) {
	return p.build("br ").typed(dest).create()
}

// CreateCondBr creates a br with a condition.
func (p Position) CreateCondBr(condition Value, ifTrue, ifFalse *Block) (*Instruction, error) {
	return p.build("br ").typed(condition, ifTrue, ifFalse).create()
}

// CreateSwitch creates a switch with no cases; see [Instruction.AddCase].
func (p Position) CreateSwitch(condition Value, defaultDest *Block) (*Instruction, error) {
	d := p.build("switch ").typed(condition, defaultDest)
	return d.write(" [", ir.GroupStart, "\n    ", d.typeOf(condition).String(), " ", ir.Hole, ", ", label, ir.GroupEnd, "\n  ]").create()
}

// CreateIndirectBr creates an indirectbr.
func (p Position) CreateIndirectBr(address Value, dests ...*Block) (*Instruction, error) {
	return p.build("indirectbr ").typed(address).write(", ").list(blockValues(dests)).create()
}

func (d *builder) list(values []Value) *builder { return d.write("[").typed(values...).write("]") }

// CreateRet creates a ret. Nil returns void.
func (p Position) CreateRet(v Value) (*Instruction, error) {
	if v == nil {
		return p.build("ret void").create()
	}
	return p.build("ret ").typed(v).create()
}

// CreateUnreachable creates an unreachable.
func (p Position) CreateUnreachable() (*Instruction, error) { return p.build("unreachable").create() }

// CreateCall creates a call. If the callee is a [Function], the signature may be
// nil, and the call gets the function's calling convention.
func (p Position) CreateCall(signature *Type, callee Value, args ...Value) (*Instruction, error) {
	return p.call(OpCall, signature, callee, args).create()
}

// CreateInvoke creates an invoke; see [Position.CreateCall].
func (p Position) CreateInvoke(signature *Type, callee Value, normal, unwind *Block, args ...Value) (*Instruction, error) {
	return p.call(OpInvoke, signature, callee, args).write(continued, "to ").typed(normal).write(" unwind ").typed(unwind).create()
}

// CreateCallBr creates a callbr; see [Position.CreateCall].
func (p Position) CreateCallBr(signature *Type, callee Value, defaultDest *Block, indirect []*Block, args ...Value) (*Instruction, error) {
	return p.call(OpCallBr, signature, callee, args).write(continued, "to ").typed(defaultDest).write(" ").list(blockValues(indirect)).create()
}

func (p Position) call(op Opcode, signature *Type, callee Value, args []Value) *builder {
	d, convention := p.build(), ""
	if f, ok := callee.(*Function); ok && f != nil {
		convention = f.CallingConv()
		if signature == nil {
			signature = f.Signature()
		}
	}
	if d.err != nil || d.check(d.checkLive(nodeOf(callee))).check(d.checkTypes(signature)).check(checkArguments(signature, args)).err != nil {
		return d
	}
	d.write(when(!signature.Result().IsVoid(), result), string(op), prefixed(" ", convention))
	space := callee.Type().AddressSpace()
	d.write(when(space != 0 || d.layouts.DataLayout().ProgramSpace() != 0, spellAddressSpace(space)))
	return d.write(" ", spellSignature(signature), " ").bare(callee).write("(").typed(args...).write(")")
}

// checkArguments is needed since a call that is not variadic takes its signature from them.
func checkArguments(signature *Type, args []Value) error {
	params := signature.Params()
	if !signature.IsFunction() || len(args) < len(params) || len(args) > len(params) && !signature.IsVariadic() {
		return misuse(ErrType, "%s is not a signature for %d arguments", signature, len(args))
	}
	for k, param := range params {
		if n := nodeOf(args[k]); n != nil && n.Module() == param.t.Table.Module && args[k].Type() != param {
			return misuse(ErrType, "argument %d must be %s, and %s is %s", k, param, n, args[k].Type())
		}
	}
	return nil
}

// CreateLandingPad creates a landingpad. A clause that is an array is a filter, and any other a catch.
func (p Position) CreateLandingPad(t *Type, cleanup bool, clauses ...Value) (*Instruction, error) {
	d := p.build(result, "landingpad ").typ(t).write(when(cleanup, continued+"cleanup"))
	for _, clause := range clauses {
		word := "catch "
		if d.typeOf(clause).IsArray() {
			word = "filter "
		}
		d.write(continued, word).typed(clause)
	}
	return d.create()
}

// CreateResume creates a resume.
func (p Position) CreateResume(exception Value) (*Instruction, error) {
	return p.build("resume ").typed(exception).create()
}

// within writes a parent pad. Nil is the token none.
func (d *builder) within(pad Value) *builder {
	if _, failed := pad.(*Constant); nodeOf(pad) == nil && !failed && d.err == nil {
		pad = d.ConstTokenNone()
	}
	return d.write(" within ").bare(pad).write(" ")
}

func (d *builder) unwind(dest *Block) *builder {
	if dest == nil {
		return d.write(" unwind to caller")
	}
	return d.write(" unwind ").typed(dest)
}

// CreateCatchSwitch creates a catchswitch. A nil parent is none, and a nil unwind is the caller.
func (p Position) CreateCatchSwitch(parent Value, unwind *Block, handlers ...*Block) (*Instruction, error) {
	return p.build(result, "catchswitch").within(parent).list(blockValues(handlers)).unwind(unwind).create()
}

// CreateCatchPad creates a catchpad.
func (p Position) CreateCatchPad(catchSwitch *Instruction, args ...Value) (*Instruction, error) {
	return p.build(result, "catchpad").within(catchSwitch).list(args).create()
}

// CreateCleanupPad creates a cleanuppad. A nil parent is none.
func (p Position) CreateCleanupPad(parent Value, args ...Value) (*Instruction, error) {
	return p.build(result, "cleanuppad").within(parent).list(args).create()
}

// CreateCatchRet creates a catchret.
func (p Position) CreateCatchRet(catchPad *Instruction, dest *Block) (*Instruction, error) {
	return p.build("catchret from ").bare(catchPad).write(" to ").typed(dest).create()
}

// CreateCleanupRet creates a cleanupret. A nil unwind is the caller.
func (p Position) CreateCleanupRet(cleanupPad *Instruction, unwind *Block) (*Instruction, error) {
	return p.build("cleanupret from ").bare(cleanupPad).unwind(unwind).create()
}
