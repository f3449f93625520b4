package replay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// A step's events apply to the step before it, but those of a reverted inner
// transaction were made on top of outer edits that are not in the store yet.
// Repeating all of those for each attempt would be quadratic. So an attempt's
// step starts with events for just the nodes that it changes or names, which
// take each straight from its state at the head to the one that the attempt met.

// outerEdits knows how the module differs from the branch's head while a transaction is open.
type outerEdits struct {
	recent []edit // not yet in changed: most transactions have no inner attempt, and never need it
	// changed may list more than has changed, since a revert takes nothing out.
	changed map[*ir.Node]*difference
	// left lists, for each parent, its children at the head that have been moved or erased.
	left map[*ir.Node][]*ir.Node
}

// edit is a change to a node, with the parent and the count of operands that it had before.
type edit struct {
	node, parent *ir.Node
	operands     int32
	kind         events.Kind
}

// difference says which kinds of event a node has had, and how many operands it has at the head.
type difference struct {
	had      [events.Attach + 1]bool
	operands int32
}

// isPlaced reports whether the node is new, or may be elsewhere at the head.
func (d *difference) isPlaced() bool { return d != nil && (d.had[events.Create] || d.had[events.Move]) }

// Before implements ir.Observer.
func (o *outerEdits) Before(c ir.Change) {
	if c.Undoing {
		o.recent = o.recent[:max(len(o.recent)-1, 0)]
	} else {
		o.recent = append(o.recent, edit{c.Node, c.Node.Parent(), int32(c.Node.NumOperands()), c.Kind})
	}
}

// After implements ir.Observer.
func (o *outerEdits) After(ir.Change) {}

func (o *outerEdits) reset() {
	clear(o.recent)
	o.recent, o.changed, o.left = o.recent[:0], nil, nil
}

func (o *outerEdits) index() {
	if o.changed == nil {
		o.changed, o.left = map[*ir.Node]*difference{}, map[*ir.Node][]*ir.Node{}
	}
	for _, e := range o.recent {
		d := o.changed[e.node]
		if d == nil {
			d = &difference{operands: e.operands}
			o.changed[e.node] = d
		}
		if (e.kind == events.Move || e.kind == events.Erase) && !d.isPlaced() && !d.had[events.Erase] {
			o.left[e.parent] = append(o.left[e.parent], e.node)
		}
		d.had[e.kind] = true
	}
	o.recent = o.recent[:0]
}

// neededBy returns the events that must come before those of an attempt, which has been undone.
func (o *outerEdits) neededBy(m *ir.Module, tried []events.Event) []events.Event {
	o.index()
	if len(o.changed) == 0 {
		return nil
	}
	p := prefix{outerEdits: o, module: m, done: map[*ir.Node]bool{}, placed: map[*ir.Node]bool{}, emptied: map[*ir.Node]bool{}}
	for i := range tried {
		e := &tried[i]
		for _, id := range [...]events.ID{e.Node, e.Parent, e.Before} {
			p.add(m.Lookup(id))
		}
		if n := m.Lookup(e.Node); n != nil && e.Kind == events.Erase {
			p.addContents(n, e.Func)
		}
		for _, id := range append([]events.ID{e.Value}, e.Operands...) {
			p.addID(id)
		}
		for _, a := range e.Attachments {
			p.addID(a.Node)
		}
	}
	// Operands of operands only make the text around the attempt whole, and a chain of them can be long.
	for limit := len(p.events) + 2*len(tried) + 4; len(p.operands) > 0 && len(p.events) < limit; {
		next := p.operands[0]
		p.operands = p.operands[1:]
		p.add(next)
	}
	return p.events
}

// prefix collects the events that come before one attempt.
type prefix struct {
	*outerEdits
	module *ir.Module
	events []events.Event
	// A node is done once add has met it, placed once its Create or Move is among
	// the events, and emptied once the children that left it are dealt with.
	done, placed, emptied map[*ir.Node]bool
	operands              []*ir.Node // of the nodes that are done
}

func (p *prefix) addID(id events.ID) {
	if id.Space() != events.Terms {
		p.add(p.module.Lookup(id))
	} else if constant, err := p.module.Resolve(id); err == nil {
		p.add(constant)
	}
}

// add brings a live node, which may be nil, to the state that the attempt met.
func (p *prefix) add(n *ir.Node) {
	if n == nil || p.done[n] {
		return
	}
	p.done[n] = true
	if n.Class() == events.Constant {
		for _, operand := range n.AppendOperands(nil) {
			p.add(operand)
		}
		return
	}
	if d := p.changed[n]; d != nil && n.Live() {
		p.addDifference(n, d)
	}
	for _, a := range n.Attachments() {
		p.addOperand(a.Node)
	}
	for i := range n.NumOperands() {
		p.addOperand(n.Operand(i))
	}
}

// addOperand does not put off metadata or attribute groups, since a module that lacks one cannot be printed.
func (p *prefix) addOperand(n *ir.Node) {
	switch {
	case p.changed[n] == nil && n.Class() != events.Constant:
	case n.ID().Space() != events.Values:
		p.add(n)
	default:
		p.operands = append(p.operands, n)
	}
}

func (p *prefix) addDifference(n *ir.Node, d *difference) {
	now := p.module.Describe(n)
	emit := func(e events.Event) {
		e.Class, e.Node, e.Func = now.Class, now.Node, now.Func
		p.events = append(p.events, e)
	}
	if d.isPlaced() {
		p.add(n.Parent())
		p.placed[n], now.Before = true, p.anchorAfter(n).ID()
	}
	if d.had[events.Create] {
		emit(now)
		for argument := n.First(); argument != nil && argument.Class() == events.Argument; argument = argument.Next() {
			p.add(argument)
		}
		return
	}
	if d.had[events.Move] {
		emit(events.Event{Kind: events.Move, Parent: now.Parent, Before: now.Before})
	}
	if d.had[events.UseSet] || d.had[events.Reshape] {
		emit(events.Event{Kind: events.Reshape, Shape: now.Shape, Count: uint32(d.operands), Operands: now.Operands})
	}
	if d.had[events.Rename] {
		emit(events.Event{Kind: events.Rename, Name: now.Name})
	}
	if d.had[events.Attach] {
		emit(events.Event{Kind: events.Attach, Attachments: now.Attachments})
	}
}

// anchorAfter returns the first sibling after n that the events so far leave in n's parent, or nil.
func (p *prefix) anchorAfter(n *ir.Node) *ir.Node {
	next := n.Next()
	for next != nil && p.changed[next].isPlaced() && !p.placed[next] {
		next = next.Next()
	}
	return next
}

// addContents gives a block or a function that is about to be erased the
// children that it had when it was, and returns how many instructions it then holds.
func (p *prefix) addContents(n *ir.Node, function events.ID) (instructions uint32) {
	if n.Class() == events.Instruction {
		return 1
	}
	left := p.left[n]
	if p.emptied[n] {
		left = nil
	}
	p.emptied[n] = true
	for _, child := range left {
		if child.Live() {
			p.add(child)
		} else {
			count := p.addContents(child, function)
			p.events = append(p.events, events.Event{Kind: events.Erase, Class: child.Class(), Node: child.ID(), Func: function, Count: count})
		}
	}
	for child := range n.Children() {
		if n.Live() {
			p.add(child)
		} else if p.changed[child].isPlaced() || slices.Contains(p.left[n], child) {
			continue
		}
		instructions += p.addContents(child, function)
	}
	return instructions
}
