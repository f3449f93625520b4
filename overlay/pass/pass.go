// Package pass runs passes over the functions or the regions of an overlay
// context, in an order that a pipeline string gives.
package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/overlay"
)

// Unit is what a pass runs on.
type Unit interface {
	*overlay.Function | *overlay.Region
}

// Pass edits a unit, and reports whether it changed anything.
type Pass[U Unit] func(U) (changed bool, err error)

// Manager runs passes in order. Its Run is itself a [Pass]. The zero value has none.
type Manager[U Unit] struct{ passes []entry[U] }

type entry[U Unit] struct {
	name, args string
	run        Pass[U]
}

// Add puts a pass last.
func (m *Manager[U]) Add(name string, pass Pass[U]) {
	m.passes = append(m.passes, entry[U]{name: name, run: pass})
}

// Run runs each pass in a transaction with its name, so in a session each is a step.
// It stops at an error, and that pass is reverted.
func (m *Manager[U]) Run(unit U) (changed bool, err error) {
	for _, p := range m.passes {
		var changedNow bool
		err := functionOf(unit).Context().Update(p.name, func(*overlay.Tx) (err error) {
			changedNow, err = p.run(unit)
			return err
		})
		if err != nil {
			return changed, fmt.Errorf("%s: %w", p.name, err)
		}
		changed = changed || changedNow
	}
	return changed, nil
}

func functionOf[U Unit](unit U) *overlay.Function {
	if region, ok := any(unit).(*overlay.Region); ok {
		return region.Function()
	}
	return any(unit).(*overlay.Function)
}

// String returns the manager's pipeline.
func (m *Manager[U]) String() string {
	texts := make([]string, len(m.passes))
	for i, p := range m.passes {
		texts[i] = p.name
		if p.args != "" {
			texts[i] += "<" + p.args + ">"
		}
	}
	return strings.Join(texts, ",")
}

// RunOnModule runs a pass on each function that is defined when its turn comes, and stops at an error.
func RunOnModule(c *overlay.Context, pass Pass[*overlay.Function]) (changed bool, err error) {
	for f := range c.Functions() {
		if f.IsDeclaration() {
			continue
		}
		changedNow, err := pass(f)
		changed = changed || changedNow
		if err != nil {
			return changed, fmt.Errorf("in %s: %w", f.Ident(), err)
		}
	}
	return changed, nil
}

// ForEachRegion returns a function pass that runs a region pass on each list of
// instructions that seeds gives. A region is made just before its turn, without
// the instructions that are gone by then, and follows only its own pass's edits.
func ForEachRegion(seeds func(*overlay.Function) [][]*overlay.Instruction, cost overlay.CostModel, pass Pass[*overlay.Region]) Pass[*overlay.Function] {
	runOn := func(f *overlay.Function, members []*overlay.Instruction) (bool, error) {
		region := f.NewRegion(cost)
		defer region.Close()
		members = slices.DeleteFunc(slices.Clone(members), func(i *overlay.Instruction) bool { return i != nil && i.IsErased() })
		if err := region.Add(members...); err != nil || len(members) == 0 {
			return false, err
		}
		return pass(region)
	}
	return func(f *overlay.Function) (changed bool, err error) {
		for _, members := range seeds(f) {
			changedNow, err := runOn(f, members)
			changed = changed || changedNow
			if err != nil {
				return changed, err
			}
		}
		return changed, nil
	}
}

// IfCheaper returns a pass that keeps the edits of another only if they leave the region cheaper than it began.
func IfCheaper(pass Pass[*overlay.Region]) Pass[*overlay.Region] {
	return func(region *overlay.Region) (kept bool, err error) {
		err = region.Function().Context().Update("", func(tx *overlay.Tx) error {
			changed, err := pass(region)
			if changed && err == nil {
				kept, err = region.AcceptIfCheaper(tx)
			}
			return err
		})
		return kept, err
	}
}
