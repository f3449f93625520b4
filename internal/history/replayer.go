package history

import (
	"fmt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/playback"
	"github.com/sbstore/sbstore/store"
)

// Replayer takes the base and then every step, by number, and applies each to
// the whole module. It trusts none of them: an error wraps [store.ErrDamaged].
type Replayer struct {
	// open returns the steps so far. Only a fork needs them.
	open func() (*History, error)

	module   *ir.Module
	head     int
	terms    []events.Term
	counters events.Counters
	debts    replayDebts
}

// NewReplayer returns a replayer for h's own steps.
func (h *History) NewReplayer() *Replayer {
	return &Replayer{open: func() (*History, error) { return Open(h.Path()) }}
}

// Counters returns the first index of each space that no step so far has named.
func (r *Replayer) Counters() events.Counters { return r.counters }

// Play brings the module to the state after a step.
func (r *Replayer) Play(step *store.Step, change store.Change) (err error) {
	if change.Terms != nil {
		terms, _ := change.Terms()
		r.terms = append(r.terms, terms...)
	}
	switch {
	case step.Number == 0:
		err = r.playBase(change.Snapshots)
	case step.Parent != r.head:
		if err := r.fork(step.Parent); err != nil {
			return err
		}
		fallthrough
	default:
		err = playback.Step(r.module, change.Events, step.Reverted)
	}
	if err != nil {
		return fmt.Errorf("%w: step %d does not replay: %w", store.ErrDamaged, step.Number, err)
	}
	for space, next := range r.module.Counters() {
		r.counters[space] = max(r.counters[space], next)
	}
	r.head = step.Number
	return nil
}

func (r *Replayer) use(m *ir.Module) {
	r.module, r.debts = m, replayDebts{}
	m.Dictionary = func(id events.ID) (events.Term, error) {
		if id.Index() >= uint64(len(r.terms)) {
			return events.Term{}, fmt.Errorf("%s is not in the dictionary", id)
		}
		return r.terms[id.Index()], nil
	}
	m.SetLogging(true)
}

func (r *Replayer) fork(parent int) error {
	h, err := r.open()
	if err != nil {
		return err
	}
	defer h.Close()
	s, err := h.At(Point{Step: parent})
	if err == nil {
		err = s.LoadAll()
	}
	if err != nil {
		return err
	}
	r.use(s.Module)
	for unit, cost := range s.loaded {
		r.debts[unit] = replayDebt{cost: cost}
	}
	return nil
}

func (r *Replayer) playBase(snapshots []store.Snapshot) error {
	r.use(ir.NewModule())
	for i, snapshot := range snapshots {
		if i > 0 && snapshot.Unit <= snapshots[i-1].Unit {
			return fmt.Errorf("%s is out of order", events.ID(snapshot.Unit))
		}
		if err := playback.Unit(r.module, snapshot.Unit, snapshot.Events); err != nil {
			return err
		}
	}
	return nil
}

// Matches reports whether a snapshot rebuilds its unit as the replayer has it.
func (r *Replayer) Matches(snapshot store.Snapshot) bool {
	return playback.Rebuilds(r.module, snapshot.Unit, snapshot.Events)
}

// Units returns those that have members.
func (r *Replayer) Units() []events.Unit { return r.module.Units() }
