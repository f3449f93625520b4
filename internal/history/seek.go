package history

import (
	"errors"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/store"
)

// Hook hears of each event that [State.Play] applies, by its number in the step.
// Either function may be nil. They may load units, and must not keep the event.
type Hook struct {
	Before, After func(number int, e *events.Event) error
}

// Seek moves the state to after a step. Going forward costs only the events of
// the loaded units; going anywhere else loads those units anew.
func (s *State) Seek(step int) error {
	if s.partial == nil && step == s.line.Head() {
		return nil
	}
	if _, err := s.history.Step(step); err != nil {
		return err
	}
	target := s.history.Line(step)
	if s.partial != nil || !target.Contains(s.line.Head()) {
		return s.reload(step)
	}
	for s.line.Head() != step {
		if err := s.advance(target); err != nil {
			return err
		}
	}
	return nil
}

// Advance is [State.Seek] from a step's parent to the step, for a caller that has read the step's events in some units, which ascend.
func (s *State) Advance(step *store.Step, units []events.Unit, edits []events.Event) error {
	unread := func(u events.Unit) bool {
		_, found := slices.BinarySearch(units, u)
		return !found && s.has(u)
	}
	if s.partial != nil || s.line.Head() != step.Parent || step.Reverted || step.Crossing || slices.ContainsFunc(step.Units, unread) {
		return s.Seek(step.Number)
	}
	unit, loaded := events.TopLevel, true
	for i := range edits {
		e := &edits[i]
		if e.Unit() != unit {
			unit, loaded = e.Unit(), s.has(e.Unit())
		}
		if !loaded {
			continue
		}
		if err := s.apply(e); err != nil {
			return err
		}
	}
	s.line = s.history.Line(step.Number)
	return nil
}

func (s *State) reload(step int) error {
	units, allBodies := slices.Sorted(maps.Keys(s.loaded)), s.allBodies
	err := s.reset(step)
	if err == nil {
		err = s.Load(units...)
	}
	if err == nil && allBodies {
		err = s.LoadBodies()
	}
	return err
}

// advance goes toward the end of target. It stops early if a step brought in
// more units, since it has not looked up their steps.
func (s *State) advance(target store.Line) error {
	if s.allBodies || target.Len()-s.line.Len() <= len(s.loaded) {
		for number := range target.After(s.line.Head()) {
			if err := s.playWhole(number); err != nil {
				return err
			}
		}
		return nil
	}
	touches, err := s.touchesAhead(target)
	if err != nil {
		return err
	}
	known := len(s.loaded)
	for _, number := range slices.Sorted(maps.Keys(touches)) {
		// Without a snapshot nothing crosses between functions, so a lone unit replays alone.
		if list := touches[number]; len(list) == 1 && !list[0].Snapshot {
			err = s.history.TouchEvents(&list[0], s.apply)
		} else {
			err = s.playWhole(number)
		}
		if err != nil || len(s.loaded) != known {
			return err
		}
	}
	s.line = target
	return nil
}

func (s *State) touchesAhead(target store.Line) (map[int][]store.Touch, error) {
	byStep := map[int][]store.Touch{}
	for unit := range s.loaded {
		touches, err := s.history.Touches(unit, target, s.line.Head())
		if err != nil {
			return nil, err
		}
		for _, touch := range touches {
			if !touch.Reverted && (touch.Events > 0 || touch.Snapshot) {
				byStep[touch.Step] = append(byStep[touch.Step], touch)
			}
		}
	}
	return byStep, nil
}

// playWhole applies a step, once all before it that touches a loaded unit is applied.
func (s *State) playWhole(number int) error {
	step, err := s.history.Step(number)
	if err != nil {
		return err
	}
	if step.Reverted || !slices.ContainsFunc(step.Units, s.has) {
		s.line = s.history.Line(number)
		return nil
	}
	s.line = s.history.Line(step.Parent)
	if step.Crossing && !s.allBodies { // what moves between functions that are not loaded needs no loading
		step.Crossing = false
		err := s.history.Events(&step, func(e *events.Event) error {
			step.Crossing = step.Crossing || e.From != 0 && (s.has(events.Unit(e.From)) || s.has(e.Unit()))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.play(&step, step.Events, Hook{})
}

// Play seeks to a step's parent, and then applies those of its events that are
// in loaded units. If something moves between functions, it first loads all that
// the step changes. After a reverted step the state is what that step tried, so
// the next move loads it anew.
func (s *State) Play(step *store.Step, hook Hook) error {
	if err := s.Seek(step.Parent); err != nil || step.Number == 0 {
		return err
	}
	return s.play(step, step.Events, hook)
}

func (s *State) play(step *store.Step, count int, hook Hook) error {
	for _, unit := range step.Units {
		if step.Crossing && isBody(unit) {
			if err := s.Load(unit); err != nil {
				return err
			}
		}
	}
	s.partial, s.applied = step, 0
	err := s.firstEvents(step, count, func(number int, e *events.Event) error {
		if !s.has(e.Unit()) {
			s.applied = number
			return nil
		}
		if hook.Before != nil {
			if err := hook.Before(number, e); err != nil {
				return err
			}
		}
		err := s.apply(e)
		if s.applied = number; err != nil || hook.After == nil {
			return err
		}
		return hook.After(number, e)
	})
	if err == nil && count == step.Events && !step.Reverted {
		s.line, s.partial, s.applied = s.history.Line(step.Number), nil, 0
	}
	return err
}

var errEnough = errors.New("no more events are needed")

func (s *State) firstEvents(step *store.Step, count int, visit func(number int, e *events.Event) error) error {
	number := 0
	err := s.history.Events(step, func(e *events.Event) error {
		if number++; number > count {
			return errEnough
		}
		return visit(number, e)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
