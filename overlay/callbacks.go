package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// CallbackID names a registered callback. It is never zero.
type CallbackID uint64

// callback has one of its functions set.
type callback struct {
	id            CallbackID
	create, erase func(*Instruction)
	move          func(*Instruction, Position)
	setUse        func(Use, Value)
}

type callbacks struct {
	list    []callback // replaced on removal, so a callback can remove itself
	count   int
	last    CallbackID
	running bool
	// panicked is what a callback threw during a revert, which has to finish first.
	panicked any
}

// OnCreate registers a callback that runs after an instruction has been created
// and inserted, or brought back by a revert.
//
// Callbacks run in the order of registration, in a transaction or not. They may
// read the IR, but an edit fails with [ErrInCallback].
func (c *Context) OnCreate(f func(*Instruction)) CallbackID { return c.register(callback{create: f}) }

// OnErase registers a callback that runs before an instruction is erased, or a
// revert undoes its creation. RemoveFromParent does not run it.
func (c *Context) OnErase(f func(*Instruction)) CallbackID { return c.register(callback{erase: f}) }

// OnMove registers a callback that runs before an instruction moves, also when
// a revert moves it back. Removing and inserting do not run it.
func (c *Context) OnMove(f func(moved *Instruction, to Position)) CallbackID {
	return c.register(callback{move: f})
}

// OnSetUse registers a callback that runs before an operand is set or replaced,
// even by itself, once for each use. As in Sandbox IR it does not run for
// [Use.Set], a swap, [Instruction.SetIncomingValue] or a revert.
func (c *Context) OnSetUse(f func(use Use, replacement Value)) CallbackID {
	return c.register(callback{setUse: f})
}

func (c *Context) register(added callback) CallbackID {
	c.callbacks.last++
	added.id = c.callbacks.last
	c.setCallbacks(append(c.callbacks.list, added))
	return added.id
}

// RemoveCallback unregisters a callback of any kind.
func (c *Context) RemoveCallback(id CallbackID) error {
	list := c.callbacks.list
	i := slices.IndexFunc(list, func(each callback) bool { return each.id == id })
	if i < 0 {
		return misuse(ErrArgument, "no callback %d is registered", id)
	}
	c.setCallbacks(slices.Concat(list[:i], list[i+1:]))
	return nil
}

func (c *Context) setCallbacks(list []callback) {
	c.callbacks.list, c.callbacks.count = list, len(list)
	c.updateObserver()
}

func (c *callbacks) run(call func(*callback)) {
	c.running = true
	defer func() { c.running = false }()
	list := c.list
	for i := range list {
		call(&list[i])
	}
}

// ask calls a user's predicate, which may not edit either.
func (c *callbacks) ask(predicate func() bool) bool {
	defer func(was bool) { c.running = was }(c.running)
	c.running = true
	return predicate()
}

func (c *callbacks) created(n *ir.Node) {
	if c.count > 0 {
		c.run(func(each *callback) {
			if each.create != nil {
				each.create(asInstruction(n))
			}
		})
	}
}

func (c *callbacks) erasing(n *ir.Node) {
	if c.count > 0 {
		c.run(func(each *callback) {
			if each.erase != nil {
				each.erase(asInstruction(n))
			}
		})
	}
}

func (c *callbacks) moving(n *ir.Node, to Position) {
	if c.count > 0 {
		c.run(func(each *callback) {
			if each.move != nil {
				each.move(asInstruction(n), to)
			}
		})
	}
}

func (c *callbacks) settingUse(use Use, replacement *ir.Node) {
	if c.count > 0 {
		c.run(func(each *callback) {
			if each.setUse != nil {
				each.setUse(use, wrap(replacement))
			}
		})
	}
}

// eachInstruction runs a callback for n, or for the instructions of a block or a function that goes or comes back whole.
func (c *callbacks) eachInstruction(n *ir.Node, run func(*ir.Node)) {
	if c.count == 0 {
		return
	}
	if n.Class() == events.Instruction {
		run(n)
	}
	for held := range n.Descendants() {
		if held.Class() == events.Instruction {
			run(held)
		}
	}
}

func (c *callbacks) beforeUndo(change ir.Change) {
	n := change.Node
	if !change.Undoing || n.Class() != events.Instruction {
		return
	}
	defer c.holdPanic()
	switch {
	case change.Kind == events.Erase:
		c.erasing(n)
	case change.Kind == events.Move && isBlock(n.Parent()) && isBlock(change.Parent):
		c.moving(n, Position{block: change.Parent, before: change.Before})
	}
}

func (c *callbacks) afterUndo(change ir.Change) {
	if change.Undoing && change.Kind == events.Create {
		defer c.holdPanic()
		c.eachInstruction(change.Node, c.created)
	}
}

func (c *callbacks) holdPanic() {
	if thrown := recover(); thrown != nil && c.panicked == nil {
		c.panicked = thrown
	}
}

func (c *callbacks) resumePanic() {
	if thrown := c.panicked; thrown != nil {
		c.panicked = nil
		panic(thrown)
	}
}
