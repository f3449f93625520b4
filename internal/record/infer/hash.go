package infer

import (
	"math/bits"

	"github.com/sbstore/sbstore/internal/ir"
)

// Hashes only ever suggest a match, so a collision cannot make a state wrong.
// They have no random seed, so that one input always gives one history.

func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^0x9E3779B97F4A7C15, value^0xD6E8FEB86659FD93)
	return high ^ low
}

func hashString(text string) (hash uint64) {
	for i := range len(text) {
		hash = (hash + uint64(text[i])) * 0x100000001B3
	}
	return hash
}

// contentHash takes operands of the module, not parsed nodes.
func contentHash(shape *ir.Shape, operands []*ir.Node) uint64 {
	hash := uint64(shape.Serial())
	for _, operand := range operands {
		if operand.ID() != 0 {
			hash = mix(hash, uint64(operand.ID()))
		} else {
			hash = mix(hash, uint64(operand.Shape().Serial()))
		}
	}
	return hash
}
