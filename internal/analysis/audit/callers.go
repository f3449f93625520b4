package audit

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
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
	calls := callGraph{names: t.names, callees: map[events.ID][]events.ID{}, counts: map[events.ID]map[events.ID]int{}, found: inlinings{}}
	err := scanModule(t.history, t.line, calls.take)
	return calls.found, err
}

// callGraph keeps track of which functions use which, from events alone.
type callGraph struct {
	names   map[events.ID]string
	callees map[events.ID][]events.ID       // by instruction
	counts  map[events.ID]map[events.ID]int // by caller, then by callee
	// erased holds the calls that this step has erased. They stay in counts until the step ends.
	step   int
	erased []erasedCall
	found  inlinings
}

type erasedCall struct{ caller, callee events.ID }

func (g *callGraph) take(step *store.Step, e *events.Event) {
	if step.Number != g.step {
		for _, call := range g.erased {
			if counts := g.counts[call.caller]; counts[call.callee] > 0 {
				counts[call.callee]--
			}
		}
		g.step, g.erased = step.Number, g.erased[:0]
	}
	switch {
	case step.Reverted:
	case e.From != 0 && e.Class == events.Block && g.counts[e.Func] == nil:
		g.counts[e.Func] = g.counts[e.From]
	case e.Class != events.Instruction:
	case e.Kind == events.UseSet:
		g.use(e, e.Value)
	case e.Kind == events.Erase:
		g.erase(step, e)
	default:
		for _, operand := range e.Operands {
			g.use(e, operand)
		}
	}
}

func (g *callGraph) use(e *events.Event, operand events.ID) {
	if _, isFunction := g.names[operand]; !isFunction {
		return
	}
	if g.counts[e.Func] == nil {
		g.counts[e.Func] = map[events.ID]int{}
	}
	g.callees[e.Node] = append(g.callees[e.Node], operand)
	g.counts[e.Func][operand]++
}

func (g *callGraph) erase(step *store.Step, e *events.Event) {
	for _, callee := range g.callees[e.Node] {
		g.erased = append(g.erased, erasedCall{e.Func, callee})
		if step.Gained == 0 || !lineage.CopiesAcross(step) {
			continue
		}
		g.found.add(callee, inlining{step.Number, e.Func})
		for nested, count := range g.counts[callee] { // one run can inline a call that it has just copied
			if count > 0 {
				g.found.add(nested, inlining{step.Number, e.Func})
			}
		}
	}
}

func (all inlinings) add(callee events.ID, i inlining) {
	if list := all[callee]; len(list) == 0 || list[len(list)-1] != i {
		all[callee] = append(list, i)
	}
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
		change, err := f.changeAt(i.step, i.caller)
		if err != nil {
			return err
		}
		links := slices.DeleteFunc(change.Links(nil), func(l lineage.Link) bool { return l.Relation != lineage.Inlined })
		if !slices.ContainsFunc(links, func(l lineage.Link) bool { return from[l.From] != nil }) {
			continue
		}
		if err := f.cursor.seek(i.step, i.caller); err != nil {
			return err
		}
		f.addSuccessors(&change.step, links, i.caller, from)
	}
	for _, w := range f.all {
		if w.end != nil && !w.ownChanges && !w.hasSuccessor {
			f.addEntry(w.end, Dropped, w.role, w.depth, w.last)
		}
	}
	return nil
}
