package audit

import (
	"cmp"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// cursor is a state that moves along a history, and spells values as show does there.
type cursor struct {
	history *history.History
	state   *history.State
	// reload makes the next seek start a new state, because this one has functions loaded that would be replayed for nothing.
	reload bool

	// printer has numbered a function, and is good while module stays at version.
	printer  *asm.Printer
	numbered *ir.Node
	module   *ir.Module
	version  uint64
	// err is the first failure of a method that returns none.
	err error
}

// seek goes to after a step, with some functions loaded.
func (c *cursor) seek(step int, functions ...events.ID) (err error) {
	if c.state == nil || c.state.Point().Step > step || c.reload {
		c.reload = false
		c.state, err = c.history.At(history.Point{Step: step})
	} else {
		err = c.state.Seek(step)
	}
	for i := 0; i < len(functions) && err == nil; i++ {
		err = c.state.Load(events.Unit(functions[i]))
	}
	return cmp.Or(err, c.err)
}

// across moves from a step's parent to after the step, and calls look there. For a
// reverted step look sees what was tried, and the cursor then returns to the parent.
// The caller has read the step's events in some units.
func (c *cursor) across(step *store.Step, units []events.Unit, edits []events.Event, look func()) error {
	if step.Reverted {
		return c.attempt(step, look)
	}
	if err := c.state.Advance(step, units, edits); err != nil {
		return err
	}
	look()
	return c.err
}

// acrossWithin is across for a caller that follows one function, and has read its events.
func (c *cursor) acrossWithin(step *store.Step, touch *store.Touch, edits []events.Event, look func()) error {
	switch {
	case step.Reverted || step.Number == 0:
		return c.across(step, nil, nil, look)
	case step.Crossing && touch.Snapshot: // its values may be in another function now
		defer func() { c.reload = true }()
		return c.across(step, nil, nil, look)
	case !c.reload:
		return c.across(step, []events.Unit{touch.Unit}, edits, look)
	}
	if err := c.seek(step.Number, events.ID(touch.Unit)); err != nil {
		return err
	}
	look()
	return c.err
}

func (c *cursor) attempt(step *store.Step, look func()) error {
	if err := c.state.Load(step.Units...); err != nil {
		return err
	}
	module := c.state.Module
	mark := module.Save()
	err := c.history.Events(step, module.Apply)
	if err == nil {
		look()
	}
	module.Revert(mark)
	return cmp.Or(err, c.err)
}

// lookup returns a value that is live and loaded, or nil.
func (c *cursor) lookup(id events.ID) *ir.Node { return c.state.Module.Lookup(id) }

// printerFor returns a printer that is ready for n.
func (c *cursor) printerFor(n *ir.Node) *asm.Printer {
	if c.state.Module.Depth() == 0 { // the end of an attempt would undo the loading
		c.err = cmp.Or(c.err, c.state.LoadAddressed(n))
	}
	if m := c.state.Module; m != c.module || m.Version() != c.version {
		c.printer, c.numbered, c.module, c.version = c.state.Printer(), nil, m, m.Version()
	}
	if function := n.Function(); function != c.numbered {
		c.printer.Number(function)
		c.numbered = function
	}
	return c.printer
}

// valueState is how a value reads in one state. It is zero if the value is not there.
type valueState struct {
	value, function events.ID
	text, block     string
	location        events.ID
}

func (c *cursor) stateOf(n *ir.Node) valueState {
	if n == nil || !n.Live() {
		return valueState{}
	}
	printer := c.printerFor(n)
	if n.IsGlobal() {
		return valueState{text: string(printer.AppendOperand(nil, n))}
	}
	if n.Class() == events.Constant {
		return valueState{text: printer.Text(n)}
	}
	s := valueState{value: n.ID(), function: n.Function().ID(), text: lineOf(n, string(printer.AppendNode(nil, n))), location: n.Attachment("dbg").ID()}
	if parent := n.Parent(); parent != nil && parent.Class() == events.Block {
		s.block = string(printer.AppendOperand(nil, parent))
	}
	return s
}
