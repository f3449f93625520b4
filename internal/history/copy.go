package history

import (
	"fmt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/store"
)

// Copy writes a store from a base and steps that are not trusted. It replays
// each one, to check it and to make the snapshots anew.
type Copy struct {
	path    string
	info    store.Info
	replace bool

	copy     *store.Copy // nil until the base has come
	replayer Replayer
	next     int
}

// NewCopy returns a copy that will appear at path. With replace it takes the place of a file there.
func NewCopy(path string, info store.Info, replace bool) *Copy {
	c := &Copy{path: path, info: info, replace: replace}
	c.replayer.open = func() (*History, error) {
		path, err := c.copy.Draft()
		if err != nil {
			return nil, err
		}
		return Open(path)
	}
	return c
}

// Append adds the base and then each step, with its own ID and parent, and
// returns it as written. Only the base's snapshots are used. After an error that
// wraps [store.ErrDamaged] the copy takes no more steps, but can be finished.
func (c *Copy) Append(step store.Step, change store.Change) (_ store.Step, err error) {
	if step.Number = c.next; step.Parent < 0 || step.Parent >= max(step.Number, 1) {
		return step, fmt.Errorf("%w: step %d comes before its parent", store.ErrDamaged, step.Number)
	}
	r := &c.replayer
	known := len(r.terms)
	if err := r.Play(&step, change); err != nil {
		return step, err
	}
	change.Terms = func() ([]events.Term, events.Counters) { return r.terms[known:], r.counters }
	if c.next++; step.Number == 0 {
		c.copy, step, err = store.CreateCopy(c.path, c.info, step, change, c.replace)
		return step, err
	}
	var due []events.Unit
	if step.Reverted {
		due = r.debts.chargeReverted(r.module, change.Events, true)
	} else {
		due = r.debts.charge(r.module, change.Events)
	}
	change.Snapshots = nil
	for _, unit := range due {
		change.Snapshots = append(change.Snapshots, store.Snapshot{Unit: unit, Events: r.module.Snapshot(unit)})
	}
	return c.copy.Append(step, change)
}

// Store returns what takes the ledgers and finishes the copy. It is nil until the base is in.
func (c *Copy) Store() *store.Copy { return c.copy }

// Abandon throws away a copy that was not finished.
func (c *Copy) Abandon() {
	if c.copy != nil {
		c.copy.Abandon()
	}
}
