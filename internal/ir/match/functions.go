// Package match pairs the values of two states that share no identity, and says
// how sure it is of each pair.
//
//   - [Identical] pairs two whole modules that must be the same.
//   - [Functions] pairs two versions of a function that may differ.
//   - [Graphs] is the same for a caller that has its own idea of what is equal.
//   - [Hasher] and [Globals] only say whether two things are the same.
package match

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Options tune [Functions]. With the zero value, names, metadata and attribute groups play no part.
type Options struct {
	// A and B hash the nodes of each side.
	A, B *Hasher
	// Known, if set, returns the node of b that a node of a is known to be, or nil.
	Known func(*ir.Node) *ir.Node
}

// Pair is one value in two states.
type Pair struct {
	A, B       *ir.Node
	Confidence Confidence
}

// Functions pairs the arguments, blocks, instructions and debug records of two functions,
// whose bodies must be loaded. The pairs are in a's order, and no node is in two.
func Functions(a, b *ir.Node, options Options) []Pair {
	graphA, _ := graphOf(a, options.A)
	graphB, indexB := graphOf(b, options.B)
	var known []Partner
	if options.Known != nil {
		known = make([]Partner, len(graphA))
		for i := range graphA {
			if j, ok := indexB[options.Known(graphA[i].Node)]; ok {
				known[i] = Partner{j, Certain}
			}
		}
	}
	var pairs []Pair
	for i, partner := range Graphs(graphA, graphB, known) {
		if partner.Confidence != Unpaired {
			pairs = append(pairs, Pair{graphA[i].Node, graphB[partner.Index].Node, partner.Confidence})
		}
	}
	return pairs
}

func graphOf(function *ir.Node, h *Hasher) (Graph, map[*ir.Node]int32) {
	if h == nil {
		h = &Hasher{}
	}
	var graph Graph
	index := map[*ir.Node]int32{}
	for n := range function.Descendants() {
		index[n] = int32(len(graph))
		graph = append(graph, Item{Node: n, Label: h.Content(n), Kind: Hash(n.Class()), Block: NoBlock})
	}
	var appendLocals func(dst []int32, user *ir.Node) []int32
	appendLocals = func(dst []int32, user *ir.Node) []int32 {
		for i := range user.NumOperands() {
			operand := user.Operand(i)
			if at, ok := index[operand]; ok {
				dst = append(dst, at)
			} else if operand.Class() == events.Constant { // metadata may wrap a local value
				dst = appendLocals(dst, operand)
			}
		}
		return dst
	}
	for i := range graph {
		item := &graph[i]
		item.Operands = appendLocals(nil, item.Node)
		if block, ok := index[item.Node.Parent()]; ok {
			item.Block, item.Kind = block, HashOf(item.Node.Shape().Opcode())
		}
	}
	return graph, index
}
