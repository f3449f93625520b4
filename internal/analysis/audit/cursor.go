package audit

import (
	"cmp"
	"slices"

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
	// crowded says that the state holds functions that are not worth keeping up to date.
	crowded bool

	printer  *asm.Printer
	numbered *ir.Node
	// err is the first failure of a method that returns none.
	err error
}

// seek goes to after a step, with some functions loaded.
func (c *cursor) seek(step int, functions ...events.ID) (err error) {
	c.printer = nil
	if c.state == nil || c.state.Point().Step > step || c.crowded {
		c.crowded = false
		c.state, err = c.history.At(history.Point{Step: step})
	} else {
		err = c.state.Seek(step)
	}
	for i := 0; i < len(functions) && err == nil; i++ {
		err = c.state.Load(events.Unit(functions[i]))
	}
	return cmp.Or(err, c.err)
}

// across goes from a step's parent over the step, and calls look there. For a
// reverted step look sees what was tried, and the cursor then comes back.
func (c *cursor) across(step *store.Step, look func()) error {
	c.printer = nil
	if step.Reverted {
		return c.attempt(step, look)
	}
	if err := c.state.Seek(step.Number); err != nil {
		return err
	}
	look()
	return c.err
}

// acrossWithin is across for a caller that follows one function, and has read its events.
func (c *cursor) acrossWithin(step *store.Step, touch *store.Touch, edits []events.Event, look func()) (err error) {
	switch {
	case step.Reverted || step.Number == 0:
		return c.across(step, look)
	case step.Crossing && touch.Snapshot: // its values may be in another function now
		defer func() { c.crowded = true }()
		return c.across(step, look)
	case step.Crossing || c.crowded:
		c.crowded = true
		err = c.seek(step.Number, events.ID(touch.Unit))
	default:
		c.printer, err = nil, c.state.Advance(step, touch.Unit, edits)
	}
	if err == nil {
		look()
	}
	return cmp.Or(err, c.err)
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
	c.printer = nil
	return cmp.Or(err, c.err)
}

// lookup returns a value that is live and loaded, or nil.
func (c *cursor) lookup(id events.ID) *ir.Node { return c.state.Module.Lookup(id) }

// printerFor returns a printer that is ready for n.
func (c *cursor) printerFor(n *ir.Node) *asm.Printer {
	if c.state.Module.Depth() == 0 { // the end of an attempt would undo the loading
		c.err = cmp.Or(c.err, c.state.LoadAddressed(n))
	}
	if c.printer == nil {
		c.printer, c.numbered = c.state.Printer(), nil
	}
	if function := n.Function(); function != c.numbered {
		c.printer.Number(function)
		c.numbered = function
	}
	return c.printer
}

// sighting is a value as it is in one state. It is zero if the value is not there.
type sighting struct {
	value, function events.ID
	text, block     string
	location        events.ID
}

func (c *cursor) sight(n *ir.Node) sighting {
	if n == nil || !n.Live() {
		return sighting{}
	}
	printer := c.printerFor(n)
	if n.IsGlobal() {
		return sighting{text: string(printer.AppendOperand(nil, n))}
	}
	if n.Class() == events.Constant {
		return sighting{text: printer.Text(n)}
	}
	s := sighting{value: n.ID(), function: n.Function().ID(), text: printer.Text(n), location: n.Attachment("dbg").ID()}
	if parent := n.Parent(); parent != nil && parent.Class() == events.Block {
		s.block = string(printer.AppendOperand(nil, parent))
	}
	return s
}

// editList holds copies of events, and reuses its memory.
type editList struct {
	events   []events.Event
	operands []events.ID
}

func (l *editList) reset(room int) {
	l.events, l.operands = slices.Grow(l.events[:0], room), slices.Grow(l.operands[:0], room)
}

func (l *editList) add(e *events.Event) error {
	kept, start := *e, len(l.operands)
	l.operands = append(l.operands, e.Operands...)
	kept.Operands, kept.Attachments = slices.Clip(l.operands[start:]), slices.Clone(e.Attachments)
	l.events = append(l.events, kept)
	return nil
}
