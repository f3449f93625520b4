package lineage

import (
	"math"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// The weight of each clue that a new instruction was made from an old one.
const (
	minSimilarity = 3.0

	samePosition   = 5.0
	otherPosition  = -8.0
	extendedName   = 4.0
	otherName      = -4.0
	sameShape      = 1.0
	otherOperation = -3.0

	sameOperand    = 2.0
	mappedOperand  = 3.0
	nearOperand    = 1.5
	sameLiteral    = 1.0
	otherOperand   = -1.5
	mappedUser     = 2.5
	sameNeighbour  = 2.0
	sameBody       = 1.0
	sameAttachment = 0.25
	nearBlock      = 0.75
	sourceErased   = 0.5
)

// maxUnpacking is how far values are followed through casts, shuffles and addresses.
const maxUnpacking = 16

// similarity weighs the clues that f was made from n.
func (m *matcher) similarity(f *newInst, n *ir.Node) (score float64) {
	operands := n.AppendOperands(make([]*ir.Node, 0, 8))
	own, other := m.operationOf(f.shape), m.operationOf(n.Shape())
	switch {
	case own.key == "call" && other.key == "call":
		if !sameCallee(Callee(f.shape, f.operands), Callee(n.Shape(), operands), own.lanes > other.lanes) {
			return 0
		}
	case f.shape.Opcode() != n.Shape().Opcode():
		return 0
	case own.key != other.key:
		score += otherOperation
	}
	if f.shape == n.Shape() || own.lanes > other.lanes && own.key == other.key {
		score += sameShape
	}
	if m.isErased[n] {
		score += sourceErased
	}
	return score + m.labelClues(f, n, own.lanes > other.lanes) + m.operandClues(f, operands) + m.contextClues(f, n)
}

// labelClues weighs locations and names. A vectorizer makes up its own names, and merges locations.
func (m *matcher) labelClues(f *newInst, n *ir.Node, widened bool) (score float64) {
	own, other := m.positionOf(f.location), m.positionOf(n.Attachment("dbg").ID())
	switch {
	case own.Line == 0 || other.Line == 0:
	case own == other:
		score += samePosition
		if f.location == n.Attachment("dbg").ID() {
			score += sameAttachment
		}
	case !widened || !m.isErased[n]:
		score += otherPosition
	}
	switch {
	case extendsName(f.name, n.Name()):
		score += extendedName + float64(len(n.Name()))/float64(len(f.name))
	case f.name != "" && n.Name() != "" && !widened && m.copying:
		score += otherName
	}
	return score
}

func (m *matcher) operandClues(f *newInst, operands []*ir.Node) float64 {
	count := min(len(f.operands), len(operands), maxBucket)
	score := otherOperand * min(math.Abs(float64(len(f.operands)-len(operands))), 2)
	for i := range count {
		score += m.operandScore(f.operands[i], operands[i])
	}
	if count == 2 && len(f.operands) == 2 && m.operationOf(f.shape).lanes > 1 { // packing lanes may commute
		return max(score, m.operandScore(f.operands[0], operands[1])+m.operandScore(f.operands[1], operands[0]))
	}
	return score
}

// operandScore scores how likely a copy is to have the operand own where its source has other.
func (m *matcher) operandScore(own, other *ir.Node) float64 {
	switch {
	case own.ID().Space() != events.Values: // metadata and attribute groups
		return 0
	case sameConstant(own, other) && own.Class() == events.Constant:
		return sameLiteral
	case own == other:
		return sameOperand
	case other.Class() == events.Block || other.Class() == events.Function:
		return 0
	case m.standsFor(own, other):
		return mappedOperand
	case m.passesThrough(own, other):
		return nearOperand
	}
	if f := m.newInstOf(own); other.Class() == events.Argument && m.actuals[other] != nil || other.Class() == events.Instruction &&
		(f == nil && own.Class() == events.Constant || f != nil && len(f.sources) == 0) {
		return 0 // a copy is simplified as it is made, or the operand is not matched yet
	}
	return otherOperand
}

// eachOriginal visits the old values that an operand may stand for.
func (m *matcher) eachOriginal(operand *ir.Node, depth int, visit func(*ir.Node)) {
	f := m.newInstOf(operand)
	if f == nil {
		if operand.Class() != events.Constant && operand.Class() != events.Block {
			visit(operand)
		}
		return
	}
	for _, source := range f.sources {
		visit(source)
	}
	if depth < maxUnpacking && len(f.operands) > 0 && isPacking(f.shape.Opcode()) {
		m.eachOriginal(f.operands[0], depth+1, visit)
		if f.shape.Opcode() == "insertelement" && len(f.operands) > 1 {
			m.eachOriginal(f.operands[1], maxUnpacking, visit)
		}
	}
}

func (m *matcher) standsFor(own, other *ir.Node) (found bool) {
	actuals := m.actuals[other]
	m.eachOriginal(own, 0, func(original *ir.Node) { found = found || original == other || slices.Contains(actuals, original) })
	return found || slices.Contains(actuals, own)
}

// passesThrough reports whether other is a phi of what own stands for, as in an unrolled loop, or an address in the same object.
func (m *matcher) passesThrough(own, other *ir.Node) bool {
	if other.Class() == events.Instruction && other.Shape().Opcode() == "phi" {
		for i := range min(other.NumOperands(), maxBucket) {
			if incoming := other.Operand(i); own == incoming || m.standsFor(own, incoming) {
				return true
			}
		}
	}
	ownBase, otherBase := m.baseOf(own), m.baseOf(other)
	return (ownBase != own || otherBase != other) && (ownBase == otherBase || m.standsFor(ownBase, otherBase))
}

// baseOf returns the pointer that an address is an offset from.
func (m *matcher) baseOf(address *ir.Node) *ir.Node {
	for range maxUnpacking {
		shape, operands := address.Shape(), []*ir.Node(nil)
		if f := m.newInstOf(address); f != nil {
			shape, operands = f.shape, f.operands
		} else if address.Class() == events.Instruction {
			operands = address.AppendOperands(nil)
		}
		at := slices.IndexFunc(operands, func(n *ir.Node) bool { return n.Class() != events.TypeDef })
		if at < 0 || shape.Opcode() != "getelementptr" && shape.Opcode() != "bitcast" {
			break
		}
		address = operands[at]
	}
	return address
}

// contextClues weighs what is known of f's users and neighbours, and how near its block is.
func (m *matcher) contextClues(f *newInst, n *ir.Node) (score float64) {
	for _, user := range f.users[:min(len(f.users), maxBucket)] {
		if slices.ContainsFunc(user.sources, func(source *ir.Node) bool { return uses(source, n) }) {
			score += mappedUser
			break
		}
	}
	if f.previous != nil && slices.Contains(f.previous.sources, neighbour(n, (*ir.Node).Prev)) {
		score += sameNeighbour
	}
	if f.next != nil && slices.Contains(f.next.sources, neighbour(n, (*ir.Node).Next)) {
		score += sameNeighbour
	}
	if m.nearbyIsFrom(f, n.Function()) {
		score += sameBody
	}
	if rank := m.rank[n.Parent().ID()]; rank > 0 {
		score += nearBlock / (1 + math.Abs(float64(rank)-m.rankOf(f.block)))
	}
	return score
}

// nearbyIsFrom reports whether a function is inlined just before or after f, in whatever block.
func (m *matcher) nearbyIsFrom(f *newInst, function *ir.Node) bool {
	const reach = 3
	return len(m.actuals) > 0 && slices.ContainsFunc(m.made[max(0, f.index-reach):min(len(m.made), f.index+reach+1)], func(near *newInst) bool {
		return near != f && len(near.sources) > 0 && near.sources[0].Function() == function
	})
}

// rankOf places a block among the old ones. A new one is just before the old one that follows it.
func (m *matcher) rankOf(block events.ID) float64 {
	if rank := m.rank[block]; rank > 0 {
		return float64(rank)
	}
	for range maxUnpacking {
		block = m.anchor[block]
		if m.rank[block] > 0 {
			return float64(m.rank[block]) - 0.25
		}
	}
	return float64(len(m.rank) + 1)
}

func uses(user, value *ir.Node) bool {
	for i := range min(user.NumOperands(), maxBucket) {
		if user.Operand(i) == value {
			return true
		}
	}
	return false
}

// feeds reports whether a scalar takes or gives one lane of what a vector instruction does.
func (m *matcher) feeds(f *newInst, scalar *ir.Node) bool {
	for _, own := range f.operands {
		for i := 0; m.newInstOf(own) != nil && i < scalar.NumOperands(); i++ {
			if other := scalar.Operand(i); other.Class() != events.Constant && m.standsFor(own, other) {
				return true
			}
		}
	}
	return slices.ContainsFunc(f.users, func(user *newInst) bool {
		return slices.ContainsFunc(user.sources, func(source *ir.Node) bool { return uses(source, scalar) })
	})
}

// addressOf returns the pointer operand of a load or a store, or nil.
func addressOf(shape *ir.Shape, operands []*ir.Node) *ir.Node {
	if opcode := shape.Opcode(); len(operands) == 0 || opcode != "load" && opcode != "store" {
		return nil
	}
	return operands[len(operands)-1]
}

// adjacentAccesses returns first, and the erased loads or stores like it that
// follow it in its block and go to the same object, up to a count.
func (m *matcher) adjacentAccesses(first *ir.Node, count int) (found []*ir.Node) {
	base := func(n *ir.Node) *ir.Node { return m.baseOf(addressOf(n.Shape(), n.AppendOperands(nil))) }
	key := m.operationOf(first.Shape()).key
	for _, step := range [...]func(*ir.Node) *ir.Node{(*ir.Node).Next, (*ir.Node).Prev} {
		for n := first; n != nil && len(found) < count; n = neighbour(n, step) {
			if m.isErased[n] && m.operationOf(n.Shape()).key == key && n.NumOperands() > 0 && base(n) == base(first) && !slices.Contains(found, n) {
				found = append(found, n)
			}
		}
	}
	return found
}
