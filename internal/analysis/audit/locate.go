package audit

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// locate says when and where a value was made. It tries a binary search in the given
// functions, then all their events, and last the whole module.
func (c *dateIndex) locate(value events.ID, functions ...events.ID) (dates, error) {
	for _, function := range functions {
		if err := c.bisect(value, function); err != nil || c.values[value].function != 0 {
			return c.values[value], err
		}
	}
	if err := scanWithDonors(c.history, functions, c.end, c.done, c.note); err != nil || c.values[value].function != 0 {
		return c.values[value], err
	}
	var found dates
	err := scanModule(c.history, c.history.Line(c.end.Step), func(step *store.Step, e *events.Event) {
		if e.Kind == events.Create && e.Node == value && isLocal(e.Class) {
			found = dates{created: step.Number, function: e.Func}
		}
	})
	if err == nil && found.function == 0 {
		err = fmt.Errorf("no instruction, argument or block has the ID %s up to revision %s; "+
			"blame lists the IDs of a function, and a value of another branch needs --at with that branch", value, c.end)
	}
	return found, err
}

// bisect looks for the step that made an instruction by binary search, since IDs rise from step to step.
func (c *dateIndex) bisect(value, function events.ID) error {
	touches, err := c.history.Touches(events.Unit(function), c.history.Line(c.end.Step), 0)
	touches = slices.DeleteFunc(touches, func(t store.Touch) bool { return t.Reverted || t.Gained == 0 })
	low, high := 0, len(touches)
	for err == nil && low < high && c.values[value].function == 0 {
		middle, highest := (low+high)/2, events.ID(0)
		err = c.history.TouchEvents(&touches[middle], func(e *events.Event) error {
			if e.Kind == events.Create {
				highest = max(highest, e.Node)
				c.note(touches[middle].Step, e)
			}
			return nil
		})
		if highest < value {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if err != nil || low > 0 || c.values[value].function != 0 {
		return err
	}
	return scanFunction(c.history, function, history.Point{}, c.note)
}
