package history

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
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
		err = r.playEvents(change.Events, step.Reverted)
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
		for e := range snapshot.Events {
			if e.Kind != events.Create || e.Unit() != snapshot.Unit {
				return fmt.Errorf("%s is not a part of %s", e.Node, events.ID(snapshot.Unit))
			}
			if err := r.apply(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Replayer) playEvents(list []events.Event, reverted bool) error {
	if reverted {
		defer r.module.Revert(r.module.Save())
	}
	for i := range list {
		if err := r.apply(&list[i]); err != nil {
			return fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return nil
}

// apply also checks what an event says beyond its edit, since the index rests on that.
func (r *Replayer) apply(e *events.Event) error {
	m := r.module
	m.ClearLog()
	if err := m.Apply(e); err != nil {
		return err
	}
	truth := events.Event{Func: m.Lookup(e.Node).Function().ID()}
	if logged := m.Logged(); len(logged) > 0 {
		truth = logged[0]
	}
	if e.Func != truth.Func || e.From != truth.From || e.Count != truth.Count {
		return fmt.Errorf("%s of %s has the wrong function or count", e.Kind, e.Node)
	}
	if e.Kind == events.Erase && e.Value != 0 {
		_, err := m.Resolve(e.Value)
		return err
	}
	return nil
}

// Matches reports whether a snapshot rebuilds its unit as the replayer has it.
func (r *Replayer) Matches(snapshot store.Snapshot) bool {
	members := slices.Collect(r.module.Members(snapshot.Unit))
	for e := range snapshot.Events {
		if len(members) == 0 || !r.describes(e, members[0]) {
			return false
		}
		members = members[1:]
	}
	return len(members) == 0
}

// describes compares by content, since a resumed writer may spell a term a second time.
func (r *Replayer) describes(e *events.Event, n *ir.Node) bool {
	shape, err := r.module.ResolveShape(e.Shape)
	if err != nil || shape != n.Shape() || e.Node != n.ID() || e.Class != n.Class() || e.Name != n.Name() ||
		e.Parent != n.Parent().ID() || e.Before != 0 || e.Func != n.Function().ID() || len(e.Operands) != n.NumOperands() {
		return false
	}
	for i, operand := range e.Operands {
		if !r.names(operand, n.Operand(i)) {
			return false
		}
	}
	return slices.EqualFunc(e.Attachments, n.Attachments(), func(a events.Attachment, b ir.Attachment) bool {
		return a.Kind == b.Kind && r.names(a.Node, b.Node)
	})
}

func (r *Replayer) names(id events.ID, n *ir.Node) bool {
	if id.Space() != events.Terms {
		return id != 0 && id == n.ID()
	}
	constant, err := r.module.Resolve(id)
	return err == nil && constant == n
}

// Units returns those that have members.
func (r *Replayer) Units() []events.Unit { return r.module.Units() }
