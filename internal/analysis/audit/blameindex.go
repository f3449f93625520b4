package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// valueSteps are the steps that made a value, that last changed it, and that last had any event for it.
type valueSteps struct{ created, changed, touched int32 }

// blameIndex finds the steps of a function's values. It reads events and builds no IR.
type blameIndex struct {
	history *history.History
	// machine leaves new operands and flags to a machineTracer, since most of them only rename a register.
	machine bool
	// pages holds the values by the index of their ID. A function's IDs come in runs, so this is far quicker than a map of them.
	pages    map[uint64]*valuePage
	last     *valuePage
	lastPage uint64
	// edits holds the events that can be judged only beside the rest of their step.
	edits []blockEdit
	// shapes is an empty module that resolves shapes, and err its first failure.
	shapes *ir.Module
	err    error
}

const valuePageSize = 256

type valuePage [valuePageSize]indexedValue

type indexedValue struct {
	valueSteps
	class events.Class
	// block is the one that an instruction is in, and shape its first.
	block, shape events.ID
}

type blockEdit struct {
	step int32
	kind events.Kind
	// other is a move's new block, a use-set's operand, or an erasure's replacement.
	node, other events.ID
}

func newBlameIndex(h *history.History, machine bool) *blameIndex {
	x := &blameIndex{history: h, machine: machine, pages: map[uint64]*valuePage{}, shapes: ir.NewModule()}
	x.shapes.Dictionary = h.Term
	return x
}

func (x *blameIndex) value(id events.ID) *indexedValue {
	if page := id.Index() / valuePageSize; x.last == nil || page != x.lastPage {
		if x.pages[page] == nil {
			x.pages[page] = new(valuePage)
		}
		x.last, x.lastPage = x.pages[page], page
	}
	return &x.last[id.Index()%valuePageSize]
}

func (x *blameIndex) read(function events.ID, end history.Point) error {
	if err := scanWithDonors(x.history, []events.ID{function}, end, map[events.ID]bool{}, x.note); err != nil {
		return err
	}
	if byStep := func(a, b blockEdit) int { return cmp.Compare(a.step, b.step) }; !slices.IsSortedFunc(x.edits, byStep) {
		slices.SortStableFunc(x.edits, byStep) // a donor's come after the function's own
	}
	for start, end := 0, 0; start < len(x.edits); start = end {
		for end < len(x.edits) && x.edits[end].step == x.edits[start].step {
			end++
		}
		x.applyUses(x.edits[start:end])
		x.applyMoves(x.edits[start:end])
	}
	return x.err
}

func (x *blameIndex) note(number int, e *events.Event) {
	step := int32(number)
	if !isLocal(e.Class) {
		return
	}
	if e.Kind == events.Erase {
		x.edits = append(x.edits, blockEdit{step, e.Kind, e.Node, e.Value})
		return
	}
	v := x.value(e.Node)
	v.touched = max(v.touched, step)
	switch {
	case e.Kind == events.Create:
		v.created, v.changed, v.class, v.block, v.shape = step, max(v.changed, step), e.Class, e.Parent, e.Shape
	case e.Kind == events.Move && e.Class == events.Instruction:
		x.edits = append(x.edits, blockEdit{step, e.Kind, e.Node, e.Parent})
	case e.Kind == events.Rename || e.Kind == events.Attach || x.machine && e.Kind != events.Move:
	case e.Kind == events.UseSet && e.Value.Space() == events.Values && x.value(e.Value).class != events.Instruction:
		x.edits = append(x.edits, blockEdit{step, e.Kind, e.Node, e.Value})
	default:
		v.changed = max(v.changed, step)
	}
}

func (x *blameIndex) opcodeOf(v *indexedValue) string {
	if v.class != events.Instruction {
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
		if e.kind != events.UseSet {
			continue
		}
		if v := x.value(e.node); x.value(e.other).class != events.Block || !strings.EqualFold(x.opcodeOf(v), "phi") {
			v.changed = max(v.changed, e.step)
		}
	}
}

// route is from one block to another.
type route struct{ from, to events.ID }

// applyMoves counts one step's moves as changes, except where an instruction only went with its block. That is so if
// the block's terminator went the same way, or if the block was replaced by the other and that kept its own terminator.
func (x *blameIndex) applyMoves(edits []blockEdit) {
	withTerminator := map[route]bool{} // has every route that is taken
	for _, e := range slices.Backward(edits) {
		if e.kind != events.Move {
			continue
		}
		v := x.value(e.node)
		if way := (route{v.block, e.other}); !withTerminator[way] {
			withTerminator[way] = asm.IsTerminator(x.opcodeOf(v))
		}
	}
	if len(withTerminator) == 0 {
		return
	}
	absorbed, standsIn := x.absorptions(edits, withTerminator)
	for _, e := range edits {
		if e.kind != events.Move {
			continue
		}
		v := x.value(e.node)
		way := route{v.block, e.other}
		if way.from == way.to || !withTerminator[way] && (!absorbed[way] || standsIn[e.node]) {
			v.changed = max(v.changed, e.step)
		}
		v.block = way.to
	}
}

// absorptions returns the routes from a block to one that replaced it and kept its own terminator. It also returns the
// instructions that replaced others: one that is sunk in place of its like was not just taken along by its block.
func (x *blameIndex) absorptions(edits []blockEdit, withTerminator map[route]bool) (absorbed map[route]bool, standsIn map[events.ID]bool) {
	absorbed, standsIn = map[route]bool{}, map[events.ID]bool{}
	keptTerminator := map[events.ID]bool{}
	for _, e := range edits {
		if explained, taken := withTerminator[route{e.node, e.other}]; e.kind == events.Erase && taken && !explained {
			absorbed[route{e.node, e.other}], keptTerminator[e.other] = true, true
		}
	}
	for i := 0; i < len(edits) && len(absorbed) > 0; i++ {
		if e := edits[i]; e.kind == events.Erase {
			standsIn[e.other] = true
			if v := x.value(e.node); keptTerminator[v.block] && asm.IsTerminator(x.opcodeOf(v)) {
				keptTerminator[v.block] = false
			}
		}
	}
	maps.DeleteFunc(absorbed, func(way route, _ bool) bool { return !keptTerminator[way.to] })
	return absorbed, standsIn
}

// stepsOf returns the steps of a live value.
func (x *blameIndex) stepsOf(n *ir.Node) valueSteps {
	steps := x.value(n.ID()).valueSteps
	if block := x.value(n.Parent().ID()); block.changed > block.created {
		steps.touched = max(steps.touched, block.changed)
	}
	return steps
}
