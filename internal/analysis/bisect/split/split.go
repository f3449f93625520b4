// Package split divides one step into groups of edits that each leave valid IR,
// and builds the module that any choice of those groups gives.
//
// It works from the step's net effect, as atoms: a node made, erased or moved,
// or one part of a node changed. So the order of the events and the siblings at
// which they are anchored do not matter. Atoms need one another by the rules of
// needs.go, and the verifier finds what those rules cannot see.
package split

import (
	"io"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// Step is a step, taken apart. It is not safe for concurrent use.
type Step struct {
	// module has all that is there before the step and all that the step makes.
	// A candidate erases from it and is reverted, so no node is ever made twice.
	module  *ir.Module
	changes []*change
	byNode  map[*ir.Node]*change
	lists   []childList
	atoms   []*atom
}

// Set is a choice of a step's atoms.
type Set []bool

// Key returns a string that equal sets share.
func (s Set) Key() string {
	key := make([]byte, (len(s)+7)/8)
	for i, in := range s {
		if in {
			key[i/8] |= 1 << (i % 8)
		}
	}
	return string(key)
}

func (s Set) has(a *atom) bool { return a != nil && s[a.index] }

// New takes an accepted step apart.
func New(h *history.History, step *store.Step) (*Step, error) {
	before, err := h.At(history.Point{Step: step.Parent})
	if err != nil {
		return nil, err
	}
	after, err := h.At(history.Point{Step: step.Number})
	if err != nil {
		return nil, err
	}
	if err := before.LoadAll(); err != nil {
		return nil, err
	}
	if err := after.Load(step.Units...); err != nil {
		return nil, err
	}
	s := &Step{module: before.Module, byNode: map[*ir.Node]*change{}}
	if err := s.readChanges(h, step, after.Module); err != nil {
		return nil, err
	}
	s.readLists(after.Module)
	s.createAll()
	for _, c := range s.changes {
		s.divide(c)
	}
	s.linkValues()
	s.linkGlobals()
	s.linkMeaning(s.linkControl())
	return s, nil
}

// None is the choice that gives the state before the step.
func (s *Step) None() Set { return make(Set, len(s.atoms)) }

// All is the choice that gives the state after the step.
func (s *Step) All() Set { return slices.Repeat(Set{true}, len(s.atoms)) }

// Events returns the numbers of the events behind a choice, in order. An event
// whose effect the step itself undoes is behind none.
func (s *Step) Events(set Set) (numbers []int) {
	for _, a := range s.atoms {
		if set.has(a) {
			numbers = append(numbers, a.events...)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// View calls look with the module that a choice gives, which it must not change or keep.
// A new value in it may have the name of one that is not yet erased.
func (s *Step) View(set Set, look func(*ir.Module) error) error {
	defer s.module.Revert(s.apply(set, false))
	return look(s.module)
}

// Write prints the module that a choice gives.
func (s *Step) Write(w io.Writer, set Set) error {
	return s.View(set, func(m *ir.Module) error {
		printer := asm.NewPrinter(m)
		printer.UniqueNames = true
		return printer.Module(w)
	})
}

func (s *Step) newAtom(kind events.Kind, c *change, numbers []int) *atom {
	a := &atom{index: len(s.atoms), kind: kind, of: c, events: numbers}
	s.atoms, c.atoms = append(s.atoms, a), append(c.atoms, a)
	return a
}
