package opinfo

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// WithFlags returns the shape's text with other flags.
func (l *Layout) WithFlags(flags opcodes.Flags) string { return l.With(FlagWords, l.SpellFlags(flags)) }

// SpellFlags returns the text for [FlagWords]. Words that are not known stay.
func (l *Layout) SpellFlags(flags opcodes.Flags) string {
	text := flags.String()
	for word := range strings.FieldsSeq(l.Field(FlagWords)) {
		if opcodes.ParseFlag(word) == 0 {
			text += " " + word
		}
	}
	return text
}

// AllowedFlags returns the flags that the opcode takes with the result's type.
func (l *Layout) AllowedFlags() opcodes.Flags {
	if o := l.Op; (o.Form == opcodes.Phi || o.Form == opcodes.Select || o.Name == "call") && holdsFloats(l.Result) {
		return opcodes.Fast
	}
	return l.Op.Flags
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
