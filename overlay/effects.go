package overlay

import (
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// The answers here err towards "may": for an opaque instruction, and for an
// intrinsic whose declaration in the text has no attributes.

type effect uint8

const (
	reads effect = 1 << iota
	writes
)

// MayReadFromMemory reports whether the instruction may read memory.
func (i *Instruction) MayReadFromMemory() bool { return i.effect()&reads != 0 }

// MayWriteToMemory reports whether the instruction may write memory.
func (i *Instruction) MayWriteToMemory() bool { return i.effect()&writes != 0 }

func (i *Instruction) effect() effect {
	switch form, op := i.form(), i.Opcode(); {
	case form == opcodes.Load && i.IsUnordered():
		return reads
	case form == opcodes.Store && i.IsUnordered():
		return writes
	case form == opcodes.Call:
		c, allowed := i.context(), reads|writes
		if callee := i.CalledFunction(); callee != nil && (!i.layout().HasBundles || i.callsOneOf("assume")) {
			allowed = c.declaredEffect(callee.node())
		}
		return allowed & c.declaredEffect(&i.n)
	case i.accesses(), form == opcodes.Unknown, form == opcodes.Fence, form == opcodes.VAArg, op == OpCatchPad, op == OpCatchRet:
		return reads | writes
	}
	return 0
}

// declaredEffect reads memory(...), and the attributes that came before it.
func (c *Context) declaredEffect(n *ir.Node) effect {
	allowed := reads | writes
	if locations, ok := c.layouts.Attribute(n, "memory"); ok {
		if !strings.Contains(locations, "read") {
			allowed &^= reads
		}
		if !strings.Contains(locations, "write") {
			allowed &^= writes
		}
		return allowed
	}
	for only, name := range [...]string{0: "readnone", reads: "readonly", writes: "writeonly"} {
		if _, ok := c.layouts.Attribute(n, name); ok {
			allowed &= effect(only)
		}
	}
	return allowed
}

// MayThrow reports whether an exception may leave the function from here.
func (i *Instruction) MayThrow() bool {
	switch i.Opcode() {
	case OpCall:
		return !i.HasAttribute("nounwind")
	case OpCleanupRet, OpCatchSwitch:
		return i.UnwindDest() == nil
	case OpInvoke:
		pad := i.LandingPad()
		return pad != nil && !pad.stopsAll()
	}
	return i.Opcode() == OpResume || i.IsOpaque()
}

// stopsAll reports whether a landingpad is entered for any exception.
func (i *Instruction) stopsAll() bool {
	for k, clause := range i.Clauses() {
		if clause != nil && (i.IsFilter(k) && clause.Type().Len() == 0 || clause.Kind() == KindNull) {
			return true
		}
	}
	return i.IsCleanup()
}

// MayHaveSideEffects reports whether the instruction may write memory, throw, or never return.
func (i *Instruction) MayHaveSideEffects() bool {
	return i.MayWriteToMemory() || i.MayThrow() || i.IsCall() && !i.HasAttribute("willreturn")
}
