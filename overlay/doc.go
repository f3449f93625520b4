// Package overlay reads, edits and prints LLVM IR, from release 14 on, with
// transactions that can be reverted. It follows LLVM's Sandbox IR.
//
// A [Context] holds one module. Its values are handles that compare by identity:
//
//	Value          what it is
//	*Function      a definition or a declaration
//	*Global        a variable, an alias or an ifunc
//	*Constant      any other constant
//	*Argument      an argument of a definition
//	*Block         a basic block
//	*Instruction   an instruction of any class, or of an unknown one
//	*Opaque        inline assembly, or metadata used as a value
//
// Instructions are created at a [Position]. [Context.Save] and [Context.Update]
// open a transaction. Package replay keeps transactions on disk, and package
// overlay/pass runs pipelines of passes.
//
// A call that is misused returns an error that wraps one of the Err variables,
// and changes nothing. A getter that does not apply, or whose index is out of
// range, returns the zero value. Between edits the IR may be invalid as a
// whole, for instance a block without a terminator; [Context.Verify] says so.
//
// A lookup that finds nothing returns nil. Nil is an error as an argument, but
// calling a method of a nil handle panics, as for any Go pointer.
//
// A context and its values are not safe for concurrent use, even for reading.
package overlay
