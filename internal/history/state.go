package history

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/ahead"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// State is the module at one point. It holds the top level and the units that
// have been asked for; all else is a stub. After an error it is of no use.
type State struct {
	// Module may be replaced by [State.Seek] and [State.Play], so keep IDs across those, not nodes.
	Module *ir.Module

	history *History
	line    store.Line  // the steps that are applied whole
	partial *store.Step // the step after those, if some of it is applied
	applied int         // how many of its events

	loaded    map[events.Unit]int // to the cost of replaying it since its last snapshot
	allBodies bool
}

// At returns the state at a point.
func (h *History) At(p Point) (*State, error) {
	step, err := h.Step(p.Step)
	if err != nil {
		return nil, err
	}
	if p.Event < 0 || p.Event > step.Events {
		return nil, noSuchEvent(&step, p.Event)
	}
	s := &State{history: h}
	if p.Event == 0 || p.Event == step.Events && !step.Reverted {
		return s, s.reset(p.Step)
	}
	if err := s.reset(step.Parent); err != nil {
		return nil, err
	}
	return s, s.play(&step, p.Event, Hook{})
}

func noSuchEvent(step *store.Step, event int) error {
	return fmt.Errorf("step %d has no event %d; it has %d, counted from 1", step.Number, event, step.Events)
}

func (s *State) reset(step int) error {
	s.Module, s.line, s.partial, s.applied = ir.NewModule(), s.history.Line(step), nil, 0
	s.Module.Dictionary = s.history.Term
	s.loaded, s.allBodies = map[events.Unit]int{}, false
	return s.Load(events.TopLevel)
}

// Point returns where the state is.
func (s *State) Point() Point {
	if s.partial != nil && s.applied > 0 {
		return Point{s.partial.Number, s.applied}
	}
	return Point{Step: s.line.Head()}
}

func isBody(unit events.Unit) bool {
	return unit != events.TopLevel && events.ID(unit).Space() == events.Values
}

func (s *State) has(unit events.Unit) bool {
	_, ok := s.loaded[unit]
	return ok || s.allBodies && isBody(unit)
}

// Load brings in units, which then follow the state as it moves. A function
// need not exist yet, or any more.
func (s *State) Load(units ...events.Unit) error {
	for _, unit := range units {
		if s.has(unit) {
			continue
		}
		s.loaded[unit] = 0
		if isBody(unit) && s.Module.Lookup(events.ID(unit)) == nil {
			continue
		}
		var err error
		if s.Module.InBulk(func() { err = s.load(unit) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) load(unit events.Unit) error {
	recipe, err := s.history.Recipe(unit, s.line)
	if err == nil {
		err = s.follow(unit, recipe)
	}
	if err != nil || s.partial == nil || !slices.Contains(s.partial.Units, unit) {
		return err
	}
	return s.firstEvents(s.partial, s.applied, func(_ int, e *events.Event) error {
		if e.Unit() != unit {
			return nil
		}
		return s.apply(e)
	})
}

// manyEvents is how many events after a snapshot are worth reading on another core, while this one applies the snapshot.
const manyEvents = 2048

func (s *State) follow(unit events.Unit, recipe []store.Touch) error {
	later, count := recipe, 0
	if len(recipe) > 0 && recipe[0].Snapshot {
		later = recipe[1:]
	}
	for i := range later {
		count += later[i].Events
	}
	s.loaded[unit] += count + touchCost*len(later)
	if count < manyEvents || len(later) == len(recipe) {
		return s.history.readRecipe(recipe, s.apply)
	}
	var list EventList
	wait := ahead.Start(func() error {
		list.Grow(count)
		return s.history.readRecipe(later, list.Add)
	})
	err := cmp.Or(s.history.Snapshot(&recipe[0], s.apply), wait())
	for i := 0; i < len(list.Events) && err == nil; i++ {
		err = s.apply(&list.Events[i])
	}
	return err
}

// readRecipe visits the events that some entries of a recipe stand for.
func (h *History) readRecipe(recipe []store.Touch, visit func(*events.Event) error) (err error) {
	for i := 0; i < len(recipe) && err == nil; i++ {
		if touch := &recipe[i]; touch.Snapshot {
			err = h.Snapshot(touch, visit)
		} else {
			err = h.TouchEvents(touch, visit)
		}
	}
	return err
}

func (s *State) apply(e *events.Event) error {
	err := s.Module.Apply(e)
	if errors.Is(err, ir.ErrMisfit) {
		return fmt.Errorf("%s: %w: %w", s.history.Path(), store.ErrDamaged, err)
	}
	return err
}

// LoadBodies brings in every function, and those that are yet to be made.
func (s *State) LoadBodies() error {
	for function := range s.Module.TopLevel(events.Function) {
		if err := s.Load(events.Unit(function.ID())); err != nil {
			return err
		}
	}
	s.allBodies = true
	return nil
}

// LoadAll brings in the whole module, metadata and attribute groups included.
func (s *State) LoadAll() error {
	if err := s.LoadBodies(); err != nil {
		return err
	}
	return s.Load(s.history.Pages()...)
}

// LoadNode fills in a stub of metadata or of an attribute group, if the history defines it.
func (s *State) LoadNode(n *ir.Node) error {
	if n.Class() != 0 || n.ID().Space() == events.Values {
		return nil
	}
	return s.Load(events.PageOf(n.ID()))
}

// Reachable loads and returns the attribute groups and metadata that users refer to, directly or not.
func (s *State) Reachable(users iter.Seq[*ir.Node]) ([]*ir.Node, error) {
	return asm.Reachable(users, s.LoadNode)
}

// History returns the history that the state is of.
func (s *State) History() *History { return s.history }
