package lineage

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// newInst is an instruction that a step makes. Its operands are nodes of the state before, or stubs.
type newInst struct {
	id, block, location events.ID
	name                string
	shape               *ir.Shape
	operands            []*ir.Node
	// index is its place among all that the step makes.
	index int
	// previous and next are the new instructions beside it in its block.
	previous, next *newInst
	users          []*newInst
	// sources are the instructions that it is thought to be made from.
	sources []*ir.Node
}

// delta is the net effect of a step on a function, laid over the state before the step.
type delta struct {
	module *ir.Module
	made   []*newInst
	byID   map[events.ID]*newInst
	// erased holds the values of the state before that the step erases, in order.
	erased   []*ir.Node
	isErased map[*ir.Node]bool
	// replacement is the value that took over the uses of each erased one, where its event names one.
	replacement map[events.ID]events.ID
	// rewired holds the instructions that stay and get other operands, in order.
	rewired  []*ir.Node
	operands map[*ir.Node][]*ir.Node
	// anchor is the block that each new block is put before. It is zero for the end.
	anchor map[events.ID]events.ID
	// terms holds the ID of each constant that the step uses.
	terms map[*ir.Node]events.ID
}

func newDelta(m *ir.Module, edits []events.Event) (*delta, error) {
	creations := 0
	for i := range edits {
		if edits[i].Kind == events.Create {
			creations++
		}
	}
	d := &delta{
		module: m, byID: make(map[events.ID]*newInst, creations), isErased: map[*ir.Node]bool{}, replacement: map[events.ID]events.ID{},
		operands: map[*ir.Node][]*ir.Node{}, anchor: map[events.ID]events.ID{}, terms: map[*ir.Node]events.ID{},
	}
	for i := range edits {
		if err := d.take(&edits[i]); err != nil {
			return nil, err
		}
	}
	d.made = slices.DeleteFunc(d.made, func(f *newInst) bool { return d.byID[f.id] == nil })
	d.rewired = slices.DeleteFunc(d.rewired, func(n *ir.Node) bool { return d.isErased[n] })
	last := map[events.ID]*newInst{}
	for i, f := range d.made {
		f.index = i
		f.previous, last[f.block] = last[f.block], f
		if f.previous != nil {
			f.previous.next = f
		}
		for _, operand := range f.operands {
			if used := d.newInstOf(operand); used != nil {
				used.users = append(used.users, f)
			}
		}
	}
	return d, nil
}

// newInstOf returns the new instruction that an operand stands for, or nil.
func (d *delta) newInstOf(operand *ir.Node) *newInst {
	if operand.Class() != 0 {
		return nil
	}
	return d.byID[operand.ID()]
}

func (d *delta) take(e *events.Event) error {
	switch {
	case e.Kind == events.Erase && (e.Class == events.Instruction || e.Class == events.Block || e.Class == events.Argument):
		d.erase(e)
	case e.Kind == events.Create && e.Class == events.Block:
		d.anchor[e.Node] = e.Before
	case e.Class != events.Instruction:
	case e.Kind == events.Create:
		f := &newInst{id: e.Node}
		d.made, d.byID[e.Node] = append(d.made, f), f
		return d.change(e)
	default:
		return d.change(e)
	}
	return nil
}

func (d *delta) erase(e *events.Event) {
	delete(d.byID, e.Node)
	if e.Value != 0 {
		d.replacement[e.Node] = e.Value
	}
	if n := d.module.Lookup(e.Node); n != nil {
		d.erased, d.isErased[n] = append(d.erased, n), true
	}
}

func (d *delta) change(e *events.Event) (err error) {
	f := d.byID[e.Node]
	if f == nil {
		return d.rewire(e)
	}
	switch e.Kind {
	case events.Create:
		f.block, f.name, f.location = e.Parent, e.Name, debuginfo.LocationIn(e.Attachments)
	case events.Move:
		f.block = e.Parent
	case events.Rename:
		f.name = e.Name
	case events.Attach:
		f.location = debuginfo.LocationIn(e.Attachments)
	}
	if e.Kind == events.Create || e.Kind == events.Reshape {
		if f.shape, err = d.module.ResolveShape(e.Shape); err != nil {
			return err
		}
	}
	f.operands, err = d.splice(f.operands, e)
	return err
}

func (d *delta) rewire(e *events.Event) (err error) {
	n := d.module.Lookup(e.Node)
	if n == nil || e.Kind != events.UseSet && e.Kind != events.Reshape {
		return nil
	}
	operands, seen := d.operands[n]
	if !seen {
		operands, d.rewired = n.AppendOperands(nil), append(d.rewired, n)
	}
	d.operands[n], err = d.splice(operands, e)
	return err
}

// splice returns operands as an event leaves them. One that does not fit is left for replay to refuse.
func (d *delta) splice(operands []*ir.Node, e *events.Event) ([]*ir.Node, error) {
	at, drop, ids := int(e.Index), int(e.Count), e.Operands
	if e.Kind == events.UseSet {
		drop, ids = 1, []events.ID{e.Value}
	}
	if at+drop > len(operands) {
		return operands, nil
	}
	insert := make([]*ir.Node, 0, 8)
	for _, id := range ids {
		n, err := d.module.Resolve(id)
		if err != nil {
			return nil, err
		}
		if insert = append(insert, n); id.Space() == events.Terms {
			d.terms[n] = id
		}
	}
	return slices.Replace(operands, at, at+drop, insert...), nil
}
