package audit

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/store"
)

// inlining is a step that may have copied a function's body into a caller.
type inlining struct {
	step   int
	caller events.ID
}

// inlinings are listed by callee, oldest first.
type inlinings map[events.ID][]inlining

// findInlinings lists the steps that erased a use of a function and made instructions.
func (t *tracer) findInlinings() (inlinings, error) {
	found := inlinings{}
	callees := map[events.ID][]events.ID{} // of each instruction, and of each function in all its life
	note := func(e *events.Event, operand events.ID) {
		if _, isFunction := t.names[operand]; isFunction {
			callees[e.Node] = append(callees[e.Node], operand)
			if !slices.Contains(callees[e.Func], operand) {
				callees[e.Func] = append(callees[e.Func], operand)
			}
		}
	}
	add := func(callee events.ID, i inlining) {
		if list := found[callee]; len(list) == 0 || list[len(list)-1] != i {
			found[callee] = append(list, i)
		}
	}
	err := scanModule(t.history, t.line, func(step *store.Step, e *events.Event) {
		switch {
		case e.Class != events.Instruction || step.Reverted:
		case e.Kind == events.UseSet:
			note(e, e.Value)
		case e.Kind != events.Erase:
			for _, operand := range e.Operands {
				note(e, operand)
			}
		case step.Gained > 0 && copiesAcross(step):
			for _, callee := range callees[e.Node] {
				add(callee, inlining{step.Number, e.Func})
				for _, nested := range callees[callee] { // one run can inline a call that it has just copied
					add(nested, inlining{step.Number, e.Func})
				}
			}
		}
	})
	return found, err
}

// intoCallers follows values into the functions that theirs was inlined into.
// Unless asked, it does so only for those that were erased with their function.
func (f *follower) intoCallers() (err error) {
	from := map[events.ID]*watch{}
	for _, w := range f.all {
		if w.forward == everyLink && (f.callers || w.end != nil) {
			from[w.value] = w
		}
	}
	if len(from) == 0 {
		return nil
	}
	if slices.ContainsFunc(f.all, func(w *watch) bool { return w.end != nil }) {
		for _, w := range f.all { // what it replaced may have been inlined before that
			from[w.value] = w
		}
	}
	if f.inlinings == nil {
		if f.inlinings, err = f.findInlinings(); err != nil {
			return err
		}
	}
	for _, i := range f.inlinings[f.function] {
		step, links, err := f.linksAt(i.step, i.caller, interest{callees: true})
		if err != nil {
			return err
		}
		links = slices.DeleteFunc(links, func(l link) bool { return l.relation != inlined })
		if err := f.cursor.across(&step, func() { f.tellSuccessors(&step, links, i.caller, from) }); err != nil {
			return err
		}
	}
	for _, w := range f.all {
		if w.end != nil && !w.life && !w.succeeded {
			f.tell(w.end, Dropped, w.role, w.depth, w.last)
		}
	}
	return nil
}
