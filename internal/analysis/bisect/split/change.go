package split

import (
	"iter"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// version is a node on one side of the step, in terms of [Step.module].
type version struct {
	ir.Content
	parent, function *ir.Node
}

// change is what the step does to one node.
type change struct {
	node     *ir.Node
	class    events.Class
	old, new *version // nil where the node does not exist
	// successor is the value that was seen to take over from an erased node.
	successor *ir.Node
	events    []event

	atoms []*atom
	// Each of these is among the atoms, or nil. Rest is all of the content that has no slot.
	create, erase, move, rest *atom
	slots                     map[int]*atom // by operand
}

type event struct {
	number  int
	kind    events.Kind
	operand int
}

// atom is the least that can be applied alone.
type atom struct {
	index  int
	kind   events.Kind // UseSet for a slot, and Reshape for the rest
	of     *change
	events []int
	// Without its needs the IR is invalid. Without its wants it is likely to
	// mean something that the pass never meant.
	needs, wants []*atom
}

func (s *Step) changeOf(n *ir.Node) *change {
	c := s.byNode[n]
	if c == nil {
		c = &change{node: n, class: n.Class()}
		if n.Live() {
			c.old = &version{n.Content(), n.Parent(), n.Function()}
		}
		s.changes, s.byNode[n] = append(s.changes, c), c
	}
	return c
}

// unchanged stands for the change of a node that has none. Its atoms are nil.
var unchanged change

func (s *Step) at(n *ir.Node) *change {
	if c := s.byNode[n]; c != nil {
		return c
	}
	return &unchanged
}

func (s *Step) readChanges(h *history.History, step *store.Step, after *ir.Module) error {
	number := 0
	err := h.Events(step, func(e *events.Event) (err error) {
		number++
		c := s.changeOf(s.module.Ref(e.Node))
		c.class, c.events = e.Class, append(c.events, event{number, e.Kind, int(e.Index)})
		if e.Kind != events.Erase {
			return nil
		}
		for inner := range c.node.Descendants() {
			if after.Lookup(inner.ID()) == nil {
				s.changeOf(inner)
			}
		}
		if e.Value != 0 {
			c.successor, err = s.module.Resolve(e.Value)
		}
		return err
	})
	for _, c := range s.changes {
		if n := after.Lookup(c.node.ID()); n != nil {
			c.new = &version{s.adoptContent(n), s.adopt(n.Parent()), s.adopt(n.Function())}
		}
	}
	s.changes = slices.DeleteFunc(s.changes, func(c *change) bool { return c.old == nil && c.new == nil })
	return err
}

// adopt returns the counterpart of a node of the state after the step.
func (s *Step) adopt(n *ir.Node) *ir.Node {
	switch {
	case n == nil:
		return nil
	case n.Class() == events.Constant:
		return s.module.Constant(n.Shape().Type(), n.Shape().Text(), s.adoptAll(n.AppendOperands(nil))...)
	}
	return s.module.Ref(n.ID())
}

func (s *Step) adoptAll(nodes []*ir.Node) []*ir.Node {
	for i, n := range nodes {
		nodes[i] = s.adopt(n)
	}
	return nodes
}

func (s *Step) adoptContent(n *ir.Node) ir.Content {
	content := ir.Content{Name: n.Name(), Shape: s.module.Shape(n.Shape().Text()), Operands: s.adoptAll(n.AppendOperands(nil))}
	for _, a := range n.Attachments() {
		content.Attachments = append(content.Attachments, ir.Attachment{Kind: a.Kind, Node: s.adopt(a.Node)})
	}
	return content
}

// createAll makes each new node, after its parent.
func (s *Step) createAll() {
	var create func(c *change)
	create = func(c *change) {
		if c.new != nil && !c.node.Live() {
			create(s.at(c.new.parent))
			s.module.Create(c.node, c.class, c.new.parent, nil, c.new.Content)
		}
	}
	for _, c := range s.changes {
		create(c)
	}
}

func (c *change) numbers(match func(event) bool) (numbers []int) {
	for _, e := range c.events {
		if match(e) {
			numbers = append(numbers, e.number)
		}
	}
	return numbers
}

// divide makes the atoms of a change.
func (s *Step) divide(c *change) {
	switch {
	case c.old == nil:
		c.create = s.newAtom(events.Create, c, c.numbers(func(event) bool { return true }))
		return
	case c.new == nil:
		c.erase = s.newAtom(events.Erase, c, c.numbers(func(e event) bool { return e.kind == events.Erase }))
		return
	}
	if moves := c.numbers(func(e event) bool { return e.kind == events.Move }); len(moves) > 0 {
		c.move = s.newAtom(events.Move, c, moves)
	}
	c.slots = map[int]*atom{}
	others := slices.Clone(c.old.Operands)
	for _, i := range s.separableOperands(c) {
		if numbers := c.numbers(func(e event) bool { return e.kind == events.UseSet && e.operand == i }); len(numbers) > 0 {
			c.slots[i], others[i] = s.newAtom(events.UseSet, c, numbers), c.new.Operands[i]
		}
	}
	if c.reshaped() || c.old.Name != c.new.Name || !slices.Equal(others, c.new.Operands) || !slices.Equal(c.old.Attachments, c.new.Attachments) {
		c.rest = s.newAtom(events.Reshape, c, c.numbers(func(e event) bool {
			return e.kind != events.Move && (e.kind != events.UseSet || c.slots[e.operand] == nil)
		}))
	}
}

// separableOperands lists the changed operands that make sense without the node's other changes.
func (s *Step) separableOperands(c *change) (indexes []int) {
	old, new := c.old.Operands, c.new.Operands
	isPhi := c.opcode() == "phi"
	if c.class != events.Instruction && c.class != events.DebugRecord || len(old) != len(new) || !slices.Equal(blocksAmong(old), blocksAmong(new)) {
		return nil
	}
	if !isPhi && s.permutes(c) {
		return nil
	}
	for i := range old {
		isLocal := old[i].Class() == events.Instruction || old[i].Class() == events.Argument
		if old[i] != new[i] && (s.replaces(old[i], new[i]) || !c.reshaped() && (isLocal || isPhi)) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// permutes reports whether an operand of a node, or its successor, takes another's place.
func (s *Step) permutes(c *change) bool {
	old, new := c.old.Operands, c.new.Operands
	var changed []int
	for i := range min(len(old), len(new)) {
		if old[i] != new[i] && !s.replaces(old[i], new[i]) {
			changed = append(changed, i)
		}
	}
	for _, i := range changed {
		if slices.ContainsFunc(changed, func(j int) bool { return old[j] == new[i] || s.replaces(old[j], new[i]) }) {
			return true
		}
	}
	return false
}

// replaces reports whether one value took over from an erased one: as was seen, or going by its name.
func (s *Step) replaces(old, new *ir.Node) bool {
	if was, is := s.at(old), s.at(new); was.old != nil && was.new == nil && is.new != nil && was.old.Name != "" && was.old.Name == is.new.Name {
		return true
	}
	for range len(s.byNode) { // a damaged store could make a cycle
		old = s.at(old).successor
		if old == nil || old == new {
			break
		}
	}
	return old == new
}

func blocksAmong(operands []*ir.Node) (blocks []*ir.Node) {
	for _, n := range operands {
		if n.Class() == events.Block {
			blocks = append(blocks, n)
		}
	}
	return blocks
}

func (c *change) reshaped() bool { return c.old != nil && c.new != nil && c.old.Shape != c.new.Shape }

// latest returns the node as it is after the step, or as it was if the step erases it.
func (c *change) latest() *version {
	if c.new != nil {
		return c.new
	}
	return c.old
}

func (c *change) opcode() string {
	if c.class != events.Instruction || c.latest() == nil {
		return ""
	}
	return c.latest().Shape.Opcode()
}

func (c *change) sortedSlots() iter.Seq2[int, *atom] {
	return func(yield func(int, *atom) bool) {
		for _, i := range slices.Sorted(maps.Keys(c.slots)) {
			if !yield(i, c.slots[i]) {
				return
			}
		}
	}
}

// atomFor returns the atom that changes an operand of a node that the step keeps, or nil.
func (c *change) atomFor(operand int) *atom {
	if slot := c.slots[operand]; slot != nil {
		return slot
	}
	if len(c.old.Operands) == len(c.new.Operands) && c.old.Operands[operand] == c.new.Operands[operand] {
		return nil
	}
	return c.rest
}
