package normal

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// address is base + offset + the sum of the terms.
type address struct {
	base   *ir.Node
	offset int64
	terms  []term
}

type term struct {
	index *ir.Node
	scale int64
	// isNarrow is set if the index stands for its sext.
	isNarrow bool
}

// maxChain bounds how many instructions one address is gathered from, so that a long chain costs linear time.
const maxChain = 16

var addressLabel = match.HashOf("address")

// readAddress reads a getelementptr, unless it makes a vector or has a type without a fixed size.
func (r *Reader) readAddress(raw *rawNode) (value, bool) {
	var room [8]term
	a := address{base: raw.node, terms: room[:0]}
	for range maxChain {
		at := r.raw(a.base)
		if at == nil || at.shape == nil || a.base.NumOperands() == 0 {
			break
		}
		switch {
		case at.shape.isAlias:
			a.base = a.base.Operand(0)
			continue
		case at.shape.Op.Form == opcodes.GEP:
			if longer, ok := r.addIndexes(a, at); ok {
				a = longer
				continue
			}
		}
		break
	}
	if a.base == raw.node {
		return value{}, false
	}
	base := r.valueOf(a.base)
	if base.constant != nil {
		base.constant, a.offset = &knownValue{base: base.constant.base, offset: base.constant.offset + a.offset}, 0
	}
	if len(a.terms) == 0 && a.offset == 0 {
		return base, true
	}
	b := r.begin(raw, addressLabel.With(match.Hash(a.offset)), addressLabel)
	b.add(base, commutative)
	for _, t := range a.terms {
		role := match.Hash(t.scale)
		if t.isNarrow {
			role = role.With(1)
		}
		b.add(r.valueOf(t.index), role)
	}
	return b.finish(floating), true
}

func (r *Reader) addIndexes(a address, gep *rawNode) (address, bool) {
	n, typ := gep.node, gep.shape.Type
	if !gep.shape.TypeAt(0).Is(types.Pointer) {
		return a, false
	}
	for i := 1; i < n.NumOperands(); i++ {
		var index *knownValue
		if n.Operand(i).Class() == events.Constant {
			index = r.known(n.Operand(i))
		}
		scale, field, next, ok := indexStep(typ, i == 1, index)
		indexType := gep.shape.TypeAt(i)
		if !ok || !indexType.Is(types.Int) {
			return a, false
		}
		a.offset, typ = a.offset+field, next
		if scale != 0 {
			a = r.addTerm(a, n.Operand(i), scale, indexType.Bits >= r.layouts.DataLayout().IndexBits(0))
		}
	}
	a.base = n.Operand(0)
	return a, true
}

// addTerm sees through arithmetic with constants, which releases move in and out of an index.
// That is exact only for an index that is as wide as an address.
func (r *Reader) addTerm(a address, index *ir.Node, scale int64, isWide bool) address {
	if number, ok := r.integerOf(index); ok {
		a.offset += scale * number
		return a
	}
	for step := 0; isWide && step < maxChain; step++ {
		raw := r.raw(index)
		if raw == nil || raw.shape == nil || raw.shape.Op.Form != opcodes.Binary || index.NumOperands() != 2 {
			break
		}
		number, ok := r.integerOf(index.Operand(1))
		switch name := raw.shape.Op.Name; {
		case !ok:
			isWide = false
		case name == "add", name == "or" && (raw.shape.Flags&opcodes.Disjoint != 0 || r.layouts.TypedPointers): // older than that flag
			a.offset += scale * number
		case name == "mul":
			scale *= number
		case name == "shl" && number >= 0 && number < 63:
			scale <<= number
		default:
			isWide = false
		}
		if isWide {
			index = index.Operand(0)
		}
	}
	raw := r.raw(index)
	isNarrow := r.AcrossReleases && raw != nil && raw.shape != nil && raw.shape.Op.Name == "sext" && index.NumOperands() == 1
	if isNarrow {
		index = index.Operand(0)
		if add := r.defines(index, "add"); add != nil && add.shape.Flags&opcodes.NSW != 0 {
			if number, ok := r.integerOf(index.Operand(1)); ok {
				a.offset, index = a.offset+scale*number, index.Operand(0)
			}
		}
	}
	a.terms = append(a.terms, term{index, scale, isNarrow})
	return a
}
