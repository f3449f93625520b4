// Package lineage works out which value a step copied from, or put in the place of, which other.
// LLVM reports only some replacements, so most links are inferred, and each says so.
package lineage

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// Relation is how a step made one value out of another.
type Relation uint8

// The relations.
const (
	Replaced   Relation = iota // the new value took the old one's place
	Folded                     // the old value went when its only user was replaced
	Copied                     // within a function, as by unrolling
	Inlined                    // from a callee
	Vectorized                 // from a scalar
	Selected                   // machine code, from the IR; see [Selection]
)

// Link says that a step made one value out of another.
type Link struct {
	// From is a value of the state before the step. To is one of the state after, or the term of a constant.
	From, To events.ID
	Relation Relation
	// Observed is set if LLVM or the overlay reported the link. Otherwise Basis says what it was inferred from.
	Observed bool
	Basis    string
}

// Options say how [Prepare] looks for sources.
type Options struct {
	// Debug reads the locations of the states on both sides of the step.
	Debug *debuginfo.Reader
	// Callees looks for copies from other functions too, which loads them into the state.
	Callees bool
}

// Change is a step's effect on one function, ready for its links to be inferred. The zero value has none.
type Change struct {
	// LoadedCallees is set if [Prepare] loaded callees into the state.
	LoadedCallees bool

	function *ir.Node
	linker   *linker
	matcher  *matcher // nil if the step made no instruction
}

// Prepare takes a step's edits to a function. The state is that before the step,
// with the function loaded, and must not move until [Change.Links] has returned.
func Prepare(state *history.State, step *store.Step, function events.ID, edits *Edits, options Options) (*Change, error) {
	for i := 0; step.Crossing && i < len(edits.Events); i++ {
		if e := &edits.Events[i]; e.From != 0 {
			if err := state.Load(events.Unit(e.From)); err != nil {
				return nil, err
			}
		}
	}
	d, err := newDelta(state.Module, edits.Events)
	if err != nil {
		return nil, err
	}
	c := &Change{function: state.Module.Lookup(function), linker: &linker{delta: d, successors: map[*ir.Node][]events.ID{}, copied: map[*ir.Node]bool{}}}
	if c.function == nil && len(d.made) > 0 && d.made[0].shape.IsMachine() || c.function.IsMachine() {
		return c, nil
	}
	c.linker.addReported(state.History().Info().Identity == store.Exact)
	c.linker.inferFromUses()
	return c, c.addCandidates(state, step, options)
}

// Links returns the links, the surest first. To save time, only may name
// the new instructions whose sources are wanted; copies far from those are then left out.
func (c *Change) Links(only []events.ID) []Link {
	if c.linker == nil {
		return nil
	}
	prepared := c.linker
	c.linker = prepared.clone()
	defer func() { c.linker = prepared }()
	if c.function.IsMachine() {
		c.linker.addMachineLinks(c.function)
		return c.linker.links
	}
	if c.matcher != nil {
		c.findCopies(only)
		c.addIdioms()
	}
	c.linker.addFolds()
	return c.linker.links
}
