package infer

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// signatures caches, by shape, a hash of the opcode and the types. LLVM changes
// flags, alignment and attributes in place, but never an instruction's signature.
type signatures []uint64

func (e *signatures) of(n *ir.Node) uint64 {
	shape := n.Shape()
	if n.Class() == events.Block || n.Class() == events.Argument {
		return uint64(shape.Serial())<<8 | uint64(n.Class())
	}
	for len(*e) <= shape.Serial() {
		*e = append(*e, 0)
	}
	known := &(*e)[shape.Serial()]
	if *known == 0 {
		*known = signatureOf(shape)
	}
	return *known
}

func signatureOf(shape *ir.Shape) uint64 {
	hash := hashString(shape.Opcode())
	if strings.HasPrefix(shape.Opcode(), "#") || shape.Opcode() == "switch" {
		return hash
	}
	for l := asm.NewLexer(shape.Text()); l.Kind != asm.End; {
		previous := l.Token
		l.Next()
		switch {
		case l.Kind == '(' && previous.Kind == asm.Word && !asm.IsTypeWord(previous.Text):
			for l.Kind != ')' && l.Kind != asm.End { // an attribute's arguments
				l.Next()
			}
		case l.Text == ir.Hole && (shape.Opcode() == "getelementptr" || strings.HasSuffix(shape.Opcode(), "element")): // indices are widened in place
			return mix(hash, uint64(strings.Count(shape.Text(), ir.Hole)))
		case l.Kind == asm.Word && asm.IsTypeWord(l.Text), l.Kind == asm.Local:
			hash = mix(hash, hashString(l.Text))
		case l.Text == "x":
			hash = mix(hash, hashString(previous.Text))
		}
	}
	return hash
}
