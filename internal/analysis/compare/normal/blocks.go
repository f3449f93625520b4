package normal

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// rawBlock is a block of the text.
type rawBlock struct {
	node       *ir.Node
	first, end int32 // its nodes
	effects    int32
	items      int32 // how many count, without its terminator
	reached    bool
	lastPhi    *rawNode // the last that took an entry from it

	edges []edge
	// isJump is set if it ends in an unconditional branch, and isEmpty if that is all and it is passed over.
	isJump, isEmpty bool
	// entries are the blocks that lead to it, through empty ones.
	entries []int32

	// number is that of the chain of blocks that it is in, from 1. A jump to a block with no other entry continues a chain.
	number        int32
	effectsBefore int32 // in its chain
	walking       bool  // whether the depth-first walk is within it
	loopDepth     int32
	inLoop        int32 // the last header whose loop it was found in, plus 1
	// inflow sums the weights of the edges into an empty block, which its phis' operands take over.
	inflow match.Hash
	// closesLoop is set if one of its edges, or of those into it if it is empty, leads back to a block being walked.
	closesLoop bool
}

// edge leads to a raw block. Its key tells it from the others of its terminator.
type edge struct {
	to  int32
	key match.Hash
}

// addSideEffects makes the items of all that must happen in the blocks that can be reached, and so of all that those use.
func (r *Reader) addSideEffects() {
	r.edges, r.order = r.edges[:0], append(r.order[:0], 0)
	r.blocks[0].reached = true
	for at := 0; at < len(r.order); at++ {
		block := &r.blocks[r.order[at]]
		r.readEdges(block)
		for _, e := range block.edges {
			if !r.blocks[e.to].reached {
				r.blocks[e.to].reached, r.order = true, append(r.order, e.to)
			}
		}
	}
	for _, index := range r.order {
		block := &r.blocks[index]
		for i := block.first; i < block.end; i++ {
			raw := &r.nodes[i]
			if raw.kind == effect || raw.kind == terminator && !block.isJump {
				r.valueOf(raw.node)
			}
			if raw.kind == terminator && raw.shape.Op.Form == opcodes.Br && len(block.edges) == 2 && r.valueOf(raw.node.Operand(0)).inverted {
				block.edges[0].to, block.edges[1].to = block.edges[1].to, block.edges[0].to
			}
		}
	}
	for len(r.phis) > 0 {
		last := len(r.phis) - 1
		raw := r.phis[last]
		r.phis = r.phis[:last]
		r.finishPhi(raw)
	}
}

func (r *Reader) readEdges(block *rawBlock) {
	if block.end == block.first || r.nodes[block.end-1].kind != terminator {
		return
	}
	last, start := &r.nodes[block.end-1], len(r.edges)
	isSwitch := last.shape.Op.Form == opcodes.Switch
	for i := range last.node.NumOperands() {
		operand := last.node.Operand(i)
		if operand.Class() != events.Block || r.blockIndex(operand) < 0 {
			continue
		}
		key := match.Hash(len(r.edges) - start)
		if isSwitch && i > 1 {
			key = r.known(last.node.Operand(i - 1)).hash()
		}
		r.edges = append(r.edges, edge{operand.Slot, key})
	}
	block.edges = r.edges[start:len(r.edges):len(r.edges)]
	block.isJump = last.shape.Op.Form == opcodes.Br && last.node.NumOperands() == 1 && len(block.edges) == 1
	if isSwitch {
		slices.SortFunc(block.edges, func(a, b edge) int { return cmp.Compare(a.key, b.key) })
	}
}

// target follows an edge through empty blocks.
func (r *Reader) target(index int32) int32 {
	for r.blocks[index].isEmpty {
		index = r.blocks[index].edges[0].to
	}
	return index
}

// simplifyBlocks passes over empty blocks, joins chains, and numbers those in an order that the text's has no part in.
func (r *Reader) simplifyBlocks() {
	for _, index := range r.order[1:] {
		block := &r.blocks[index]
		block.isEmpty = block.isJump && block.items == 0 && r.target(block.edges[0].to) != index
	}
	for _, index := range r.order {
		if r.blocks[index].isEmpty {
			continue
		}
		for _, e := range r.blocks[index].edges {
			to := &r.blocks[r.target(e.to)]
			to.entries = append(to.entries, index)
		}
	}
	r.order, r.chains, r.backEdges = r.order[:0], 1, r.backEdges[:0]
	r.walk(0, 1, 0)
}

func (r *Reader) walk(index, number, effectsBefore int32) {
	block := &r.blocks[index]
	block.number, block.effectsBefore, block.walking = number, effectsBefore, true
	r.order = append(r.order, index)
	for _, e := range block.edges {
		target := r.target(e.to)
		to, closesLoop := &r.blocks[target], r.blocks[target].walking
		for via := e.to; via != target; via = r.blocks[via].edges[0].to {
			r.blocks[via].inflow += edgeWeight(block, e)
			r.blocks[via].closesLoop = r.blocks[via].closesLoop || closesLoop
		}
		if closesLoop {
			block.closesLoop, r.backEdges = true, append(r.backEdges, [2]int32{target, index})
		}
		switch {
		case to.number != 0:
		case block.isJump && len(to.entries) == 1:
			r.walk(target, number, effectsBefore+block.effects)
			continue
		default:
			r.chains++
			r.walk(target, r.chains, 0)
		}
		r.form.Code += edgeWeight(block, e).With(match.Hash(to.number))
	}
	block.walking = false
}

func edgeWeight(from *rawBlock, e edge) match.Hash { return match.Hash(from.number).With(e.key) }

// weightInto sums the weights of the edges that a phi's entry stands for.
func (r *Reader) weightInto(index, from int32) (weight match.Hash) {
	block := &r.blocks[from]
	if block.isEmpty {
		return block.inflow
	}
	for _, e := range block.edges {
		if e.to == index {
			weight += edgeWeight(block, e)
		}
	}
	return weight
}

// findLoops counts for each block the loops that it is in.
func (r *Reader) findLoops() {
	slices.SortFunc(r.backEdges, func(a, b [2]int32) int { return cmp.Compare(a[0], b[0]) })
	var pending []int32
	for _, back := range r.backEdges {
		header := &r.blocks[back[0]]
		pending = append(pending, back[0], back[1])
		for len(pending) > 0 {
			block := &r.blocks[pending[len(pending)-1]]
			pending = pending[:len(pending)-1]
			if block.inLoop == back[0]+1 || block.number < header.number {
				continue
			}
			block.inLoop = back[0] + 1
			block.loopDepth++
			if block != header {
				pending = append(pending, block.entries...)
			}
		}
	}
}
