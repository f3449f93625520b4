package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/store"
)

// Cursor is at one step of a branch, and moves along it in either direction. It
// stops at reverted steps too. Moving costs little: IR is replayed only when it is asked for.
type Cursor struct {
	history *History
	line    store.Line
	step    store.Step
	state   *history.State // kept from one call of Edits to the next
	err     error
}

// Cursor returns a cursor at the step of a revision. It moves along the branch
// that the revision names, or else the current one or the first that has the step.
func (h *History) Cursor(revision string) (*Cursor, error) {
	point, err := h.inner.Resolve(revision, nil)
	if err != nil {
		return nil, err
	}
	c := &Cursor{history: h, line: h.inner.Line(point.Step)}
	branches := slices.Concat([]store.Branch{h.inner.Current()}, h.inner.Branches())
	name, _, _ := strings.Cut(revision, "~")
	at := slices.IndexFunc(branches, func(b store.Branch) bool { return b.Name == name })
	if at < 0 {
		at = slices.IndexFunc(branches, func(b store.Branch) bool { return h.inner.Line(b.Head).Contains(point.Step) })
	}
	if at >= 0 {
		c.line = h.inner.Line(branches[at].Head)
	}
	if c.step, err = h.inner.Step(point.Step); err != nil {
		return nil, err
	}
	return c, nil
}

// Step returns the step that the cursor is at. That of the base has the number zero.
func (c *Cursor) Step() store.Step { return c.step }

// Next moves to the next step. It reports false at the branch's head, and after an error.
func (c *Cursor) Next() bool {
	return c.step.Number != c.line.Head() && c.moveTo(c.line.At(c.line.Index(c.step.Number)+1))
}

// Prev moves to the step before. It reports false at the base, and after an error.
func (c *Cursor) Prev() bool { return c.step.Number != 0 && c.moveTo(c.step.Parent) }

func (c *Cursor) moveTo(number int) bool {
	step, err := c.history.inner.Step(number)
	c.err = cmp.Or(c.err, err)
	if c.err == nil {
		c.step = step
	}
	return c.err == nil
}

// Err returns what stopped Next or Prev, if that was not an end of the branch.
func (c *Cursor) Err() error { return c.err }

// Context returns the module after the step, as [replay.At] does.
func (c *Cursor) Context() (*overlay.Context, error) { return c.history.module(c.step.Number) }

// Event is one event of a step, in words.
type Event struct {
	// Number is its place in the step, as in the revision "37.5".
	Number int
	Kind   events.Kind
	Class  events.Class
	Value  events.ID
	// Function is the name of the function that the value is or is in, or "".
	Function string
	// Before and After are the value's text, or "" where it does not exist. Unnamed values are spelled by their IDs, as %v12.
	Before, After string
}

// String returns the kind and the text, as in "erase %x = add i32 %a, 0".
func (e Event) String() string { return e.Kind.String() + " " + cmp.Or(e.After, e.Before) }

// Events returns what the step did or, if it was reverted, what it tried. The base has none.
func (c *Cursor) Events() (list []Event, err error) {
	if c.step.Events == 0 {
		return nil, nil
	}
	if c.state == nil {
		if c.state, err = c.history.inner.At(history.Point{Step: c.step.Parent}); err != nil {
			return nil, err
		}
	}
	outer := history.OuterEvents(&c.step)
	err = diff.Edits(c.state, &c.step, func(edit diff.Edit) error {
		e := Event{edit.Number, edit.Kind, edit.Class, edit.Node, edit.Function, edit.Was, edit.Text}
		switch e.Kind {
		case events.Create:
			e.Before = ""
		case events.Erase:
			e.Before, e.After = edit.Text, ""
		default:
			e.Before = cmp.Or(e.Before, e.After)
		}
		if e.Number > outer {
			list = append(list, e)
		}
		return nil
	})
	if err != nil {
		c.state = nil
		return nil, err
	}
	return list, nil
}
