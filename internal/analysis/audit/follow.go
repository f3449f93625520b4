package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/store"
)

// followMode says how far forward the links of a value are followed.
type followMode uint8

const (
	noLinks      followMode = iota
	replacements            // just to what took its place
	everyLink               // to its copies as well, and on from each
)

// watch is a value that is being followed.
type watch struct {
	value events.ID
	role  Role
	depth int
	// since is the first step to look at.
	since int
	// ownChanges asks for an entry for each of its changes, and back for the links that lead to it.
	ownChanges, back bool
	forward          followMode
	// hasSuccessor is set once a successor of it has been found.
	hasSuccessor bool
	// end is the step that erased it along with its function, if one did. last is its latest state.
	end  *store.Step
	last valueState
}

func (t *tracer) watch(function events.ID, w *watch) {
	t.watched[w.value] = w
	t.waiting[function] = append(t.waiting[function], w)
}

func (t *tracer) followAll() error {
	for len(t.waiting) > 0 {
		function := slices.Min(slices.Collect(maps.Keys(t.waiting)))
		f := follower{tracer: t, function: function, active: map[events.ID]*watch{}}
		if err := f.run(); err != nil {
			return err
		}
		if err := f.intoCallers(); err != nil {
			return err
		}
	}
	return nil
}

// follower replays one function's steps for the watches that wait there.
type follower struct {
	*tracer
	function events.ID
	active   map[events.ID]*watch
	all      []*watch
}

func (f *follower) run() error {
	defer delete(f.waiting, f.function)
	touches, err := f.history.Touches(events.Unit(f.function), f.line, -1)
	if err != nil {
		return err
	}
	f.cursor.reload = f.cursor.reload || len(f.watched) > 1 // drop the functions that earlier followers loaded
	for i := range touches {
		touch := &touches[i]
		f.activate(touch.Step)
		if len(f.active) == 0 {
			continue
		}
		step, err := f.history.Step(touch.Step)
		if err == nil {
			// Only a step with no events here, or the last one, can erase the function.
			err = f.visit(&step, touch, touch.Events == 0 || i == len(touches)-1)
		}
		if err != nil {
			return err
		}
	}
	f.activate(f.line.Head() + 1)
	return nil
}

// activate starts the watches that begin at or before step.
func (f *follower) activate(step int) {
	f.waiting[f.function] = slices.DeleteFunc(f.waiting[f.function], func(w *watch) bool {
		if w.since <= step {
			f.active[w.value], f.all = w, append(f.all, w)
		}
		return w.since <= step
	})
}

// valueChange is what a step does to a watched value.
type valueChange struct {
	*watch
	kinds  []events.Kind
	before valueState
}

func (f *follower) visit(step *store.Step, touch *store.Touch, mayEnd bool) error {
	if err := f.edits.Read(f.history, step, touch); err != nil {
		return err
	}
	changes := f.changes(step.Crossing || mayEnd || step.Number == 0)
	if step.Reverted && len(changes) == 0 {
		return nil
	}
	if err := f.cursor.seek(step.Parent, f.function); err != nil {
		return err
	}
	links, err := f.links(step)
	if err != nil {
		return err
	}
	for i := range changes {
		if c := &changes[i]; step.Number > 0 {
			c.before = f.cursor.stateOf(f.cursor.lookup(c.value))
		}
	}
	for _, l := range links {
		if w := f.active[l.To]; w != nil && w.back {
			f.addAncestor(step, l, f.function, w.depth)
		}
	}
	return f.cursor.acrossWithin(step, touch, f.edits.Events, func() {
		f.addSuccessors(step, links, f.function, f.active)
		for i := range changes {
			f.addChange(step, &changes[i])
		}
	})
}

// changes returns the watched values that the edits change. When a whole block or function may go or move,
// its values get no events of their own, so then it returns them all.
func (f *follower) changes(all bool) (list []valueChange) {
	kinds := map[events.ID][]events.Kind{}
	for i := range f.edits.Events {
		e := &f.edits.Events[i]
		all = all || e.Kind == events.Erase && e.Class == events.Block && e.Count > 0
		if f.active[e.Node] != nil && !slices.Contains(kinds[e.Node], e.Kind) {
			kinds[e.Node] = append(kinds[e.Node], e.Kind)
		}
	}
	for value, w := range f.active {
		if all || kinds[value] != nil {
			list = append(list, valueChange{watch: w, kinds: kinds[value]})
		}
	}
	slices.SortFunc(list, func(a, b valueChange) int { return cmp.Compare(a.value, b.value) })
	return list
}

// links infers the step's links, if any of them can be of an active value.
func (f *follower) links(step *store.Step) ([]lineage.Link, error) {
	if step.Reverted || step.Number == 0 {
		return nil, nil
	}
	copyable := map[string]bool{} // opcodes
	for value, w := range f.active {
		if n := f.cursor.lookup(value); n != nil && w.forward == everyLink && lineage.CopiesWithin(step) {
			copyable[n.Shape().Opcode()] = true
		}
	}
	involved := false
	var created []events.ID
	for i := range f.edits.Events {
		e := &f.edits.Events[i]
		if w := f.active[e.Node]; w != nil && w.back && e.Kind == events.Create {
			created = append(created, e.Node)
		}
		involved = involved || f.involves(e, copyable)
	}
	if !involved && created == nil {
		return nil, nil
	}
	change, err := f.prepareLinks(step, f.function, created != nil)
	if err != nil {
		return nil, err
	}
	if involved && !lineage.IsInliner(step) {
		return change.Links(nil), nil
	}
	return change.Links(created), nil
}

// involves reports whether an event may link a watched value to another. Copyable holds the opcodes of the watched values.
func (f *follower) involves(e *events.Event, copyable map[string]bool) bool {
	leadsOn := func(id events.ID) bool { return f.active[id] != nil && f.active[id].forward != noLinks }
	leadsBack := func(id events.ID) bool { return f.active[id] != nil && f.active[id].back }
	switch e.Kind {
	case events.Create:
		if len(copyable) > 0 && e.Class == events.Instruction {
			shape, err := f.cursor.state.Module.ResolveShape(e.Shape)
			return err != nil || copyable[shape.Opcode()]
		}
	case events.Erase:
		return leadsOn(e.Node) || leadsBack(e.Value)
	case events.UseSet:
		user := f.cursor.lookup(e.Node)
		return leadsBack(e.Value) || user != nil && int(e.Index) < user.NumOperands() && leadsOn(user.Operand(int(e.Index)).ID())
	}
	return false
}

// addSuccessors reports the links that lead on from some values. The cursor is after the step.
func (t *tracer) addSuccessors(step *store.Step, links []lineage.Link, function events.ID, from map[events.ID]*watch) {
	for _, l := range links {
		w := from[l.From]
		if w == nil || w.since > step.Number || w.forward == noLinks || w.forward == replacements && l.Relation != lineage.Replaced {
			continue
		}
		n, err := t.cursor.state.Module.Resolve(l.To)
		s := t.cursor.stateOf(n)
		t.cursor.err = cmp.Or(t.cursor.err, err)
		if s.text == "" {
			continue
		}
		w.hasSuccessor = true
		e := t.addEntry(step, linkKinds[l.Relation].forward, Successor, w.depth+1, s)
		e.Function = cmp.Or(e.Function, t.names[function])
		e.Link = &Link{Of: l.From, In: e.Function, Observed: l.Observed, Basis: l.Basis}
		if w.forward == everyLink && n.Class() == events.Instruction && t.watched[l.To] == nil {
			t.watch(s.function, &watch{value: l.To, role: Successor, depth: w.depth + 1, since: step.Number + 1, forward: everyLink, last: s})
			t.relatives = append(t.relatives, &relative{value: l.To, function: s.function, role: Successor, depth: w.depth + 1})
		}
	}
}
