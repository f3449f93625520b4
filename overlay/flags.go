package overlay

import (
	"strings"

	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// Flags is a set of the flags that license optimization.
type Flags uint32

// The flags, with their spelling in IR. LLVM 14 lacks Disjoint, NonNeg,
// SameSign and NoUnsignedSignedWrap, and has no flags on a trunc.
const (
	InBounds             Flags = 1 << iota // inbounds, which implies nusw
	NoUnsignedSignedWrap                   // nusw
	NoUnsignedWrap                         // nuw
	NoSignedWrap                           // nsw
	Exact                                  // exact
	Disjoint                               // disjoint
	NonNeg                                 // nneg
	SameSign                               // samesign
	AllowReassoc                           // reassoc
	NoNaNs                                 // nnan
	NoInfs                                 // ninf
	NoSignedZeros                          // nsz
	AllowReciprocal                        // arcp
	AllowContract                          // contract
	ApproxFunc                             // afn

	// Fast is all the fast-math flags.
	Fast Flags = AllowReassoc | NoNaNs | NoInfs | NoSignedZeros | AllowReciprocal | AllowContract | ApproxFunc
)

// Has reports whether f has all of other.
func (f Flags) Has(other Flags) bool { return f&other == other }

// String spells the flags as IR does.
func (f Flags) String() string { return strings.TrimPrefix(f.inner().String(), " ") }

func (f Flags) inner() opcodes.Flags { return opcodes.Flags(f) & opcodes.Optimization }

func union(list []Flags) (all Flags) {
	for _, f := range list {
		all |= f
	}
	return all
}

// Flags returns the instruction's flags.
func (i *Instruction) Flags() Flags { return Flags(i.layout().Flags & opcodes.Optimization) }

// Flags returns those of a constant expression.
func (c *Constant) Flags() Flags {
	var flags opcodes.Flags
	for l := asm.NewLexer(c.n.Shape().Text()); c.Opcode() != "" && l.Kind == asm.Word; l.Next() {
		flags |= opcodes.ParseFlag(l.Text)
	}
	return Flags(flags & opcodes.Optimization)
}

// AllowedFlags returns the flags that the instruction can have.
func (i *Instruction) AllowedFlags() Flags {
	return Flags(i.layout().AllowedFlags() & opcodes.Optimization)
}

// IsOverflowingOp reports whether the instruction can be nsw.
func (i *Instruction) IsOverflowingOp() bool { return i.AllowedFlags().Has(NoSignedWrap) }

// IsFPMathOp reports whether the instruction can have fast-math flags.
func (i *Instruction) IsFPMathOp() bool { return i.AllowedFlags().Has(Fast) }

// SetFlags makes the flags exactly these.
func (i *Instruction) SetFlags(flags Flags) error {
	extra := flags &^ i.AllowedFlags()
	if err := i.require(extra == 0, "flag "+extra.String()); err != nil {
		return err
	}
	return i.reshape(i.layout().WithFlags(i.layout().Flags&^opcodes.Optimization|flags.inner()), 0, 0)
}

// AddFlags sets these flags, and keeps the others.
func (i *Instruction) AddFlags(flags Flags) error { return i.SetFlags(i.Flags() | flags) }

// ClearFlags takes away those of these flags that the instruction has.
func (i *Instruction) ClearFlags(flags Flags) error {
	if flags.Has(NoUnsignedSignedWrap) {
		flags |= InBounds
	}
	return i.SetFlags(i.Flags() &^ flags)
}

// CopyFlags makes the flags those of another instruction, as far as i can have them.
func (i *Instruction) CopyFlags(from *Instruction) error {
	if err := i.context().checkLive(from.node()); err != nil {
		return err
	}
	return i.SetFlags(from.Flags() & i.AllowedFlags())
}

// has reports a flag that is part of an instruction's meaning, such as volatile.
func (i *Instruction) has(flag opcodes.Flags) bool { return i.layout().Flags&flag != 0 }

func (i *Instruction) setFlag(flag opcodes.Flags, on bool) error {
	l := i.layout()
	if err := i.require(l.AllowedFlags()&flag != 0, "flag"+flag.String()); err != nil {
		return err
	}
	flags := l.Flags &^ flag
	if on {
		flags |= flag
	}
	return i.reshape(l.WithFlags(flags), 0, 0)
}
