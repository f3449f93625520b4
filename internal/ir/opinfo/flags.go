package opinfo

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/types"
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

func flagOf(word string) Flags {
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

// WithFlags returns the shape's text with other flags.
func (l *Layout) WithFlags(flags Flags) string { return l.With(FlagWords, l.SpellFlags(flags)) }

// SpellFlags returns the text for [FlagWords]. Words that are not known stay.
func (l *Layout) SpellFlags(flags Flags) string {
	text := flags.String()
	for word := range strings.FieldsSeq(l.Field(FlagWords)) {
		if flagOf(word) == 0 {
			text += " " + word
		}
	}
	return text
}

// Allows returns the flags that the opcode takes with a result type.
func (o *Op) Allows(result *types.Type) Flags {
	if (o.Form == Phi || o.Form == Select || o.Name == "call") && holdsFloats(result) {
		return Fast
	}
	return o.flags
}

func holdsFloats(t *types.Type) bool {
	if fields := t.Fields(); t.Is(types.Struct) && t.Name == "" && len(fields) > 0 {
		return fields[0].Scalar().Is(types.Float) && !slices.ContainsFunc(fields, func(f *types.Type) bool { return f != fields[0] })
	}
	for t.Is(types.Array) {
		t = t.Elem
	}
	return t.Scalar().Is(types.Float)
}
