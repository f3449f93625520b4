package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// valueSteps are the steps of a [BlameLine].
type valueSteps struct{ created, changed, touched int }

// blameIndex finds the steps of a function's values. It reads events and builds no IR.
type blameIndex struct {
	// machine leaves new operands and flags to a machineTracer, since most of them only rename a register.
	machine bool
	values  map[events.ID]indexedValue
	// edits holds the events that can be judged only beside the rest of their step.
	edits []blockEdit
	// shapes is an empty module that resolves shapes, and err its first failure.
	shapes *ir.Module
	err    error
}

type indexedValue struct {
	valueSteps
	// block is the one that an instruction is in, and shape its first.
	block, shape events.ID
	isBlock      bool
}

type blockEdit struct {
	step int
	kind events.Kind
	// other is a move's new block, a use-set's operand, or an erasure's replacement.
	node, other events.ID
}

func newBlameIndex(machine bool) *blameIndex {
	return &blameIndex{machine: machine, values: map[events.ID]indexedValue{}, shapes: ir.NewModule()}
}

func (x *blameIndex) read(h *history.History, function events.ID, end history.Point) error {
	if err := scanWithDonors(h, []events.ID{function}, end, map[events.ID]bool{}, x.note); err != nil {
		return err
	}
	slices.SortStableFunc(x.edits, func(a, b blockEdit) int { return cmp.Compare(a.step, b.step) })
	x.shapes.Dictionary = h.Term
	for start, end := 0, 0; start < len(x.edits); start = end {
		for end < len(x.edits) && x.edits[end].step == x.edits[start].step {
			end++
		}
		x.applyUses(x.edits[start:end])
		x.applyMoves(x.edits[start:end])
	}
	return x.err
}

func (x *blameIndex) note(step int, e *events.Event) {
	if !isLocal(e.Class) {
		return
	}
	if e.Kind == events.Erase {
		x.edits = append(x.edits, blockEdit{step, e.Kind, e.Node, e.Value})
		return
	}
	v := x.values[e.Node]
	v.touched = max(v.touched, step)
	switch {
	case e.Kind == events.Create:
		v.created, v.changed, v.block, v.shape, v.isBlock = step, max(v.changed, step), e.Parent, e.Shape, e.Class == events.Block
	case x.machine && e.Kind != events.Move:
	case e.Kind == events.UseSet:
		x.edits = append(x.edits, blockEdit{step, e.Kind, e.Node, e.Value})
	case e.Kind == events.Move && e.Class == events.Instruction:
		x.edits = append(x.edits, blockEdit{step, e.Kind, e.Node, e.Parent})
	case e.Kind == events.Move || e.Kind == events.Reshape:
		v.changed = max(v.changed, step)
	}
	x.values[e.Node] = v
}

func (x *blameIndex) opcodeOf(instruction events.ID) string {
	v := x.values[instruction]
	if v.isBlock || v.shape == 0 {
		return ""
	}
	shape, err := x.shapes.ResolveShape(v.shape)
	if err != nil {
		x.err = cmp.Or(x.err, err)
		return ""
	}
	return shape.Opcode()
}

// applyUses counts one step's new operands as changes, except the block of a phi, which only follows a split or a merge.
func (x *blameIndex) applyUses(edits []blockEdit) {
	for _, e := range edits {
		if e.kind == events.UseSet && (!x.values[e.other].isBlock || !strings.EqualFold(x.opcodeOf(e.node), "phi")) {
			x.markChanged(e)
		}
	}
}

// applyMoves counts one step's moves as changes, except where an instruction only went with its block. That is so if
// the block's terminator went the same way, or if the block was replaced by the other and that kept its own terminator.
func (x *blameIndex) applyMoves(edits []blockEdit) {
	if !slices.ContainsFunc(edits, func(e blockEdit) bool { return e.kind == events.Move }) {
		return
	}
	type route struct{ from, to events.ID }
	withTerminator, replaced := map[route]bool{}, map[route]bool{}
	// standsIn tells an instruction that is sunk, in place of others like it, from one that its block took along.
	lostTerminator, standsIn := map[events.ID]bool{}, map[events.ID]bool{}
	for _, e := range edits {
		if e.kind == events.Erase {
			replaced[route{e.node, e.other}], standsIn[e.other] = true, true
		}
		switch block := x.values[e.node].block; {
		case e.kind == events.UseSet || !asm.IsTerminator(x.opcodeOf(e.node)):
		case e.kind == events.Move:
			withTerminator[route{block, e.other}] = true
		default:
			lostTerminator[block] = true
		}
	}
	for _, e := range edits {
		if e.kind != events.Move {
			continue
		}
		v := x.values[e.node]
		way := route{v.block, e.other}
		absorbed := replaced[way] && !lostTerminator[way.to] && !standsIn[e.node]
		if way.from == way.to || !withTerminator[way] && !absorbed {
			v.changed = max(v.changed, e.step)
		}
		v.block = way.to
		x.values[e.node] = v
	}
}

func (x *blameIndex) markChanged(e blockEdit) {
	v := x.values[e.node]
	v.changed = max(v.changed, e.step)
	x.values[e.node] = v
}

// stepsOf returns the steps of a live value.
func (x *blameIndex) stepsOf(n *ir.Node) valueSteps {
	steps := x.values[n.ID()].valueSteps
	if block := x.values[n.Parent().ID()]; block.changed > block.created {
		steps.touched = max(steps.touched, block.changed)
	}
	return steps
}
