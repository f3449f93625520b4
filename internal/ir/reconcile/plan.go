// Package reconcile turns "these parts of the module now look like so" into the
// fewest edits. The caller supplies identities: a node of the module for each
// thing that was there, and a reserved stub for each that is new.
package reconcile

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Plan collects what is wanted and then applies it. Whatever it is not told
// about stays as it is. It can be used again after Apply.
type Plan struct {
	module   *ir.Module
	wants    []want
	wantAt   map[*ir.Node]int
	layouts  []layout
	drops    []*ir.Node
	replaced map[*ir.Node]*ir.Node
	doomed   map[*ir.Node]bool
	pool     []*ir.Node // backs the operand and child lists above
	keeper   keeper
}

type want struct {
	node    *ir.Node
	class   events.Class
	content ir.Content
	done    bool
}

// layout is the whole list of parent's children; or, if partial, some that go before a sibling.
type layout struct {
	parent   *ir.Node
	children []*ir.Node
	before   *ir.Node
	partial  bool
}

// New returns an empty plan for m.
func New(m *ir.Module) *Plan {
	return &Plan{module: m, wantAt: map[*ir.Node]int{}, replaced: map[*ir.Node]*ir.Node{}, doomed: map[*ir.Node]bool{}}
}

func (p *Plan) copied(nodes ...*ir.Node) []*ir.Node {
	start := len(p.pool)
	p.pool = append(p.pool, nodes...)
	return p.pool[start:len(p.pool):len(p.pool)]
}

// Want says what n should hold. A stub is created: where Order or Place puts
// it, or at once if it is metadata or an attribute group. The operands are
// copied, and the attachments kept. A later call for the same node wins.
func (p *Plan) Want(n *ir.Node, class events.Class, content ir.Content) {
	content.Operands = p.copied(content.Operands...)
	w := want{node: n, class: class, content: content}
	if at, ok := p.wantAt[n]; ok {
		p.wants[at] = w
		return
	}
	p.wantAt[n] = len(p.wants)
	if len(p.wants) == cap(p.wants) { // append grows a long list by less, and so copies it more often
		p.wants = slices.Grow(p.wants, len(p.wants))
	}
	p.wants = append(p.wants, w)
}

// Order gives all the children of parent, which may itself be new. A child that
// parent has now, and that the plan puts nowhere, is erased.
func (p *Plan) Order(parent *ir.Node, children []*ir.Node) {
	p.layouts = append(p.layouts, layout{parent: parent, children: p.copied(children...)})
}

// Place puts one node in parent, before a sibling or last, without listing the
// others. The sibling must be there already, or be placed by an earlier call.
func (p *Plan) Place(n, parent, before *ir.Node) {
	p.layouts = append(p.layouts, layout{parent: parent, children: p.copied(n), before: before, partial: true})
}

// Drop erases n, with what it still holds after all moves. Replacement, which
// may be nil, is the value that was seen to take over its uses.
func (p *Plan) Drop(n, replacement *ir.Node) {
	p.drops = append(p.drops, n)
	if replacement != nil {
		p.replaced[n] = replacement
	}
}

// Apply makes the edits: first metadata, then creations and moves from the top
// down, then changes in place, then erasures. An error means that the plan
// contradicts itself or the module, and leaves the module partly changed.
func (p *Plan) Apply() error {
	defer p.reset()
	for i := range p.wants {
		w := &p.wants[i]
		if err := w.check(); err != nil {
			return err
		}
		if w.node.Class() == 0 && w.node.ID().Space() != events.Values {
			p.create(w, nil, nil)
		}
	}
	for _, class := range [...]events.Class{events.Module, events.Function, events.Block} {
		for i := range p.layouts {
			if l := &p.layouts[i]; l.parent.Class() == class && l.parent.Live() {
				if err := p.arrange(l); err != nil {
					return err
				}
				l.children = nil
			}
		}
	}
	for _, l := range p.layouts {
		if len(l.children) > 0 {
			return fmt.Errorf("%s is given children but has no place", l.parent.ID())
		}
	}
	for i := range p.wants {
		if w := &p.wants[i]; !w.node.Live() {
			return fmt.Errorf("new %s %s has no place", w.class, w.node.ID())
		} else if !w.done {
			Update(w.node, w.content)
		}
	}
	p.eraseDoomed()
	return nil
}

func (w *want) check() error {
	n := w.node
	switch {
	case n.Erased() || n.Class() != 0 && n.Class() != w.class || n.ID().Space() != ir.SpaceOf(w.class):
		return fmt.Errorf("%s cannot become a %s", n.ID(), w.class)
	case w.content.Shape == nil || !w.content.Shape.Fits(len(w.content.Operands)) || slices.Contains(w.content.Operands, nil):
		return fmt.Errorf("the operands of %s %s do not fit its shape", w.class, n.ID())
	}
	return nil
}

func (p *Plan) create(w *want, parent, before *ir.Node) {
	p.module.Create(w.node, w.class, parent, before, w.content)
	w.done = true
}

func (p *Plan) arrange(l *layout) error {
	if l.partial {
		if l.before != nil && l.before.Parent() != l.parent {
			return fmt.Errorf("%s is not in %s", l.before.ID(), l.parent.ID())
		}
		return p.put(l.children[0], l.parent, l.before)
	}
	stays, leaving := p.keeper.choose(l.parent, l.children)
	for _, n := range leaving {
		if _, placed := p.doomed[n]; !placed {
			p.doomed[n] = true
			p.drops = append(p.drops, n)
		}
	}
	// Each goes just before the next child that stays, as an instruction that a
	// pass inserts does; so no anchor is a node that is about to leave.
	anchor := 0
	for i, n := range l.children {
		if stays[i] {
			continue
		}
		for anchor < len(stays) && (anchor < i || !stays[anchor]) {
			anchor++
		}
		var before *ir.Node
		if anchor < len(stays) {
			before = l.children[anchor]
		}
		if err := p.put(n, l.parent, before); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) put(n, parent, before *ir.Node) error {
	if n.Live() {
		if !ir.CanHold(parent.Class(), n.Class()) {
			return fmt.Errorf("a %s cannot hold a %s", parent.Class(), n.Class())
		}
		p.doomed[n] = false
		p.module.Move(n, parent, before)
		return nil
	}
	at, ok := p.wantAt[n]
	if !ok || !ir.CanHold(parent.Class(), p.wants[at].class) {
		return fmt.Errorf("%s is placed in a %s but not described as part of one", n.ID(), parent.Class())
	}
	p.create(&p.wants[at], parent, before)
	return nil
}

// eraseDoomed erases instructions, then what held them. Within each class it
// goes backwards, so that users tend to go before what they use.
func (p *Plan) eraseDoomed() {
	p.drops = slices.DeleteFunc(p.drops, func(n *ir.Node) bool {
		doomed, seen := p.doomed[n]
		return seen && !doomed || !n.Live() || n.Class() == events.Module
	})
	// A dead function goes as one event, whatever was said of its parts.
	dying := map[*ir.Node]bool{}
	for _, n := range p.drops {
		if n.Class() == events.Function {
			dying[n] = true
		}
	}
	var inner, outer []*ir.Node
	for _, n := range p.drops {
		switch {
		case n.Class() != events.Function && dying[n.Function()]:
		case n.Class() == events.Instruction || n.Class() == events.DebugRecord:
			inner = append(inner, n)
		case n.Class() == events.Block:
			inner = slices.AppendSeq(inner, n.Children())
			fallthrough
		default:
			outer = append(outer, n)
		}
	}
	for _, list := range [...][]*ir.Node{inner, outer} {
		for _, n := range slices.Backward(list) {
			if n.Live() {
				p.module.Erase(n, p.replaced[n])
			}
		}
	}
}

func (p *Plan) reset() {
	clear(p.wants)
	clear(p.layouts)
	clear(p.drops)
	clear(p.pool)
	p.wants, p.layouts, p.drops, p.pool = p.wants[:0], p.layouts[:0], p.drops[:0], p.pool[:0]
	p.wantAt, p.replaced, p.doomed = emptied(p.wantAt), emptied(p.replaced), emptied(p.doomed)
}

// emptied drops a large map, since clearing costs as much as the most it ever held.
func emptied[V any](m map[*ir.Node]V) map[*ir.Node]V {
	if len(m) > 256 {
		return map[*ir.Node]V{}
	}
	clear(m)
	return m
}
