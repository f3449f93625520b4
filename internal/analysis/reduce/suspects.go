package reduce

import (
	"errors"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/store"
)

// suspect is what one step touched, by ID.
type suspect struct{ functions, values map[events.ID]bool }

// readSuspects reads the steps' events. Died, which may be nil, is a function that is suspect as a whole.
func readSuspects(s *store.Store, steps []int, died *overlay.Function) (list []suspect, err error) {
	if died != nil {
		list = append(list, suspect{functions: map[events.ID]bool{died.ID(): true}})
	}
	for _, number := range steps {
		step, err := s.Step(number)
		if err != nil {
			return nil, err
		}
		touched := suspect{map[events.ID]bool{step.Func: true}, map[events.ID]bool{}}
		err = s.Events(&step, func(e *events.Event) error {
			touched.functions[e.Func] = true
			for _, id := range append([]events.ID{e.Node, e.Value}, e.Operands...) {
				touched.values[id] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		list = append(list, touched)
	}
	return list, nil
}

// focusTargets offers, for each suspect, to keep only its functions; those with what they call;
// and those with all that leads to them, for a test that runs the program. Then it
// offers to keep only the instructions that it touched, with what they need.
func (m *module) focusTargets() (list []target) {
	if m.round > 0 {
		return nil
	}
	for _, s := range m.suspects {
		var touched []*overlay.Function
		for f := range m.Functions() {
			if s.functions[f.ID()] && !f.IsDeclaration() {
				touched = append(touched, f)
			}
		}
		if len(touched) == 0 {
			continue
		}
		callers := closure(touched, callersOf)
		list = append(list, m.keepOnly(touched), m.keepOnly(slices.Concat(callers, closure(touched, calleesOf))), m.keepOnly(closure(callers, calleesOf)),
			func() error { return m.keepTouched(touched, s) })
	}
	slices.Reverse(list) // the last is tried first
	return list
}

// keepOnly erases the bodies of all other functions, and the globals that are then unused.
func (m *module) keepOnly(kept []*overlay.Function) target {
	return func() error {
		keep := map[overlay.Value]bool{}
		for _, f := range kept {
			keep[f] = true
		}
		var errs []error
		for f := range m.Functions() {
			if !keep[f] && !isPinned(f) {
				errs = append(errs, f.DeleteBody())
			}
		}
		for erased := true; erased; {
			erased = false
			for _, g := range m.globals() {
				if !keep[g] && g.HasNUses(0) && g.EraseFromParent() == nil {
					erased = true
				}
			}
		}
		return errors.Join(errs...)
	}
}

// keepTouched erases the instructions that neither a touched one nor a terminator depends on.
func (m *module) keepTouched(functions []*overlay.Function, s suspect) error {
	var all, roots []*overlay.Instruction
	for _, f := range functions {
		all = slices.AppendSeq(all, f.Instructions())
	}
	for _, i := range all {
		if s.values[i.ID()] || i.IsTerminator() {
			roots = append(roots, i)
		}
	}
	needed := map[*overlay.Instruction]bool{}
	for _, i := range closure(roots, operandInstructions) {
		needed[i] = true
	}
	var errs []error
	for _, i := range slices.Backward(all) {
		if !needed[i] && !i.IsErased() && isErasable(i) {
			errs = append(errs, replace(i, m.ConstZero(i.Type())))
		}
	}
	return errors.Join(errs...)
}

// isTouched reports whether the likeliest suspect touched an instruction.
func (m *module) isTouched(i *overlay.Instruction) bool {
	return len(m.suspects) > 0 && m.suspects[0].values[i.ID()]
}

// closure returns start and all that next leads to from it.
func closure[T comparable](start []T, next func(T) []T) (all []T) {
	seen := map[T]bool{}
	for pending := slices.Clone(start); len(pending) > 0; pending = pending[1:] {
		if x := pending[0]; !seen[x] {
			seen[x], all, pending = true, append(all, x), append(pending, next(x)...)
		}
	}
	return all
}

func callersOf(f *overlay.Function) (callers []*overlay.Function) {
	for user := range f.Users() {
		if i, ok := user.(*overlay.Instruction); ok {
			callers = append(callers, i.Function())
		}
	}
	return callers
}

func calleesOf(f *overlay.Function) (callees []*overlay.Function) {
	for i := range f.Instructions() {
		for _, operand := range i.Operands() {
			if callee, ok := operand.(*overlay.Function); ok {
				callees = append(callees, callee)
			}
		}
	}
	return callees
}

func operandInstructions(i *overlay.Instruction) (list []*overlay.Instruction) {
	for _, operand := range i.Operands() {
		if def, ok := operand.(*overlay.Instruction); ok {
			list = append(list, def)
		}
	}
	return list
}
