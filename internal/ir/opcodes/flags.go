package opcodes

import (
	"slices"
	"strings"
)

// Flags is a set of the words that may follow an opcode.
type Flags uint32

// The flags up to ApproxFunc are public as overlay.Flags; do not renumber.
const (
	InBounds Flags = 1 << iota
	NUSW
	NUW
	NSW
	Exact
	Disjoint
	NonNeg
	SameSign
	Reassoc
	NoNaNs
	NoInfs
	NoSignedZeros
	AllowReciprocal
	AllowContract
	ApproxFunc
	Atomic
	Weak
	Volatile
	InAlloca
	SwiftError

	// Fast is all the fast-math flags.
	Fast = Reassoc | NoNaNs | NoInfs | NoSignedZeros | AllowReciprocal | AllowContract | ApproxFunc
	// Optimization is all the flags that can be dropped without changing what a program means.
	Optimization = Atomic - 1
)

// flagWords is in the order of the bits, which is the order that LLVM prints.
var flagWords = strings.Fields("inbounds nusw nuw nsw exact disjoint nneg samesign " +
	"reassoc nnan ninf nsz arcp contract afn atomic weak volatile inalloca swifterror")

// ParseFlag returns the flags that one word stands for, or zero.
func ParseFlag(word string) Flags {
	switch word {
	case "fast":
		return Fast
	case "inbounds":
		return InBounds | NUSW
	}
	if i := slices.Index(flagWords, word); i >= 0 {
		return 1 << i
	}
	return 0
}

// String spells the flags, with a space before each.
func (f Flags) String() string {
	text := ""
	if f&InBounds != 0 {
		f &^= NUSW
	}
	if f&Fast == Fast {
		text, f = " fast", f&^Fast
	}
	for i, word := range flagWords {
		if f&(1<<i) != 0 {
			text += " " + word
		}
	}
	return text
}
