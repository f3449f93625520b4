// Package normal reduces a function to a normal form, in which what LLVM's releases
// and options merely spell differently is the same. It leaves out:
//
//   - names, flags, attributes, alignments, metadata and debug records;
//   - the types of pointers, and casts between them;
//   - the form and the place of a getelementptr: an address is a base, scaled indexes and an offset;
//   - the order of what has no side effect within a block, and of commutative operands;
//   - which way round a comparison is put, and whether a minimum is a select or an intrinsic;
//   - freeze, lifetime markers, assumptions, and code that nothing uses;
//   - empty blocks, jumps to a block that has no other way in, and phis of one value.
package normal

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Form is one state of a function.
type Form struct {
	// Code is equal for two functions that are the same code.
	Code match.Hash
	// Size counts the instructions of the text, without debug intrinsics.
	Size int
	// Items are the arguments, addresses and instructions that count, in no order.
	Items []Item

	operands []Operand
}

// Item is an argument, an address or an instruction.
type Item struct {
	Node *ir.Node
	// Label hashes its operation, type and constant operands.
	Label match.Hash
	// Feature hashes its label, those of its operands, and how deep in loops it is. It is zero
	// for an argument or an address, which count as part of their users. Two functions differ
	// by the features that one has more of.
	Feature match.Hash
	// Cost is equal for instructions that do about the same work, such as sext and zext.
	Cost match.Hash
	// Callee is the name of the function that it calls directly, if that is no intrinsic.
	Callee string

	kind        kind
	block       int32
	order       int32 // how many side effects of its block come before it; for an alloca or an argument, its position
	first, last int32 // its operands
}

// Operand is an edge to another item.
type Operand struct {
	Item int32
	// role tells operands apart: by position, by scale in an address, or by edge in a phi.
	role match.Hash
	from int32 // the raw block that a phi's operand comes from
}

// Operands returns those of an item that are not constants.
func (f *Form) Operands(item *Item) []Operand { return f.operands[item.first:item.last] }

// Graph returns the items for [match.Graphs], in their order.
func (f *Form) Graph() match.Graph {
	graph := make(match.Graph, len(f.Items))
	for i := range f.Items {
		item := &f.Items[i]
		graph[i] = match.Item{Node: item.Node, Label: item.Label, Kind: item.Cost, Block: match.NoBlock}
		for _, operand := range f.Operands(item) {
			graph[i].Operands = append(graph[i].Operands, operand.Item)
		}
	}
	return graph
}

// kind says how an item is tied to its place.
type kind uint8

const (
	pure     kind = iota // to its block
	floating             // to none: an address or an argument
	phi
	alloca // to its place among the allocas
	reads  // to the side effects around it
	effect
	terminator
	ignored // no item at all
)

// Reader makes the forms of one module's functions. It writes to the Slot of their nodes.
type Reader struct {
	// Rename, if set, gives the name under which a function is known on both sides.
	Rename func(name string) string
	// AcrossReleases also reads the index sext(i + 1) as sext(i) + 1, where nsw allows that, as later releases spell it.
	// Within one release that would hide the pass that acts on the flag.
	AcrossReleases bool

	layouts   *opinfo.Table
	constants *constant.Table
	shapes    []*shape // by serial
	types     map[*types.Type]match.Hash
	values    map[*ir.Node]*knownValue

	form      *Form
	nodes     []rawNode
	blocks    []rawBlock
	order     []int32 // the blocks that count, in the order of a depth-first walk
	chains    int32   // the highest number of a block
	edges     []edge
	backEdges [][2]int32 // the header and the latch of each
	phis      []*rawNode // those whose operands are yet to be read
	stack     []Operand
	hashes    [2][]match.Hash
}

// NewReader returns a reader for m, which may change between calls.
func NewReader(m *ir.Module) *Reader {
	layouts := opinfo.NewTable(m)
	return &Reader{layouts: layouts, constants: constant.NewTable(layouts.Table), types: map[*types.Type]match.Hash{}, values: map[*ir.Node]*knownValue{}}
}

// Read fills in the form of a function whose body is loaded, and reuses that form's memory.
func (r *Reader) Read(function *ir.Node, form *Form) {
	*form = Form{Items: form.Items[:0], operands: form.operands[:0]}
	r.form = form
	if function.IsMachine() {
		r.readMachine(function)
		return
	}
	r.scan(function)
	if len(r.blocks) == 0 {
		return
	}
	r.addSideEffects()
	r.simplifyBlocks()
	r.findLoops()
	r.hashCode()
	r.hashFeatures()
}

// rawNode is an argument or an instruction of the text. A node's Slot is its index, as a block's is among blocks.
type rawNode struct {
	node  *ir.Node
	shape *shape
	block int32
	kind  kind
	order int32
	seen  bool
	value value
}

func (r *Reader) scan(function *ir.Node) {
	r.nodes, r.blocks = r.nodes[:0], r.blocks[:0]
	var allocas int32
	for child := function.First(); child != nil; child = child.Next() {
		if child.Class() == events.Argument {
			child.Slot = int32(len(r.nodes))
			r.nodes = append(r.nodes, rawNode{node: child, kind: floating, order: child.Slot})
		}
		if child.Class() != events.Block {
			continue
		}
		child.Slot = int32(len(r.blocks))
		block := rawBlock{node: child, first: int32(len(r.nodes))}
		for n := child.First(); n != nil; n = n.Next() {
			if n.Class() != events.Instruction {
				continue
			}
			raw := rawNode{node: n, shape: r.shapeOf(n), block: child.Slot, order: block.effects}
			raw.kind = raw.shape.kind
			if callee := r.calleeOf(&raw); callee != nil {
				if callee.isDebug {
					continue
				}
				raw.kind = callee.kindOfCall(raw.shape)
			}
			switch raw.kind {
			case effect:
				block.effects++
			case alloca:
				raw.order = allocas
				allocas++
			}
			n.Slot = int32(len(r.nodes))
			r.nodes = append(r.nodes, raw)
			r.form.Size++
		}
		block.end = int32(len(r.nodes))
		r.blocks = append(r.blocks, block)
	}
}

// raw returns what is known of an argument or an instruction of the function, or nil for any other node.
func (r *Reader) raw(n *ir.Node) *rawNode {
	if at := int(n.Slot); at >= 0 && at < len(r.nodes) && r.nodes[at].node == n {
		return &r.nodes[at]
	}
	return nil
}

// blockIndex returns that of one of the function's blocks, or -1.
func (r *Reader) blockIndex(n *ir.Node) int32 {
	if at := int(n.Slot); at >= 0 && at < len(r.blocks) && r.blocks[at].node == n {
		return n.Slot
	}
	return -1
}

// Flags returns those of an instruction, such as nsw. They are no part of its form.
func (r *Reader) Flags(n *ir.Node) opcodes.Flags { return r.layouts.Of(n).Flags }
