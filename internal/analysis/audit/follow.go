package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/store"
)

// reach is how far forward the links of a value are followed.
type reach uint8

const (
	noLinks      reach = iota
	replacements       // just to what took its place
	everyLink          // to its copies as well, and on from each
)

// watch is a value that is being followed.
type watch struct {
	value events.ID
	role  Role
	depth int
	// since is the first step to look at.
	since int
	// life asks for its changes, and back for the links that lead to it.
	life, back bool
	forward    reach
	// succeeded is set once a link has led on from it.
	succeeded bool
	// end is the step that erased it along with its function, and last how it then looked.
	end  *store.Step
	last sighting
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

// follower takes the values that wait in one function through its steps.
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
	f.cursor.crowded = f.cursor.crowded || len(f.watched) > 1 // what was loaded for other values
	for i := range touches {
		touch := &touches[i]
		if f.admit(touch.Step); len(f.active) == 0 {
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
	f.admit(f.line.Head() + 1)
	return nil
}

// admit starts to follow the values whose time has come.
func (f *follower) admit(step int) {
	f.waiting[f.function] = slices.DeleteFunc(f.waiting[f.function], func(w *watch) bool {
		if w.since <= step {
			f.active[w.value], f.all = w, append(f.all, w)
		}
		return w.since <= step
	})
}

// concern is what a step does to a watched value.
type concern struct {
	*watch
	kinds  []events.Kind
	before sighting
}

func (f *follower) visit(step *store.Step, touch *store.Touch, mayEnd bool) error {
	if err := f.readEdits(step, touch); err != nil {
		return err
	}
	concerns := f.concerns(step.Crossing || mayEnd || step.Number == 0)
	if step.Reverted && len(concerns) == 0 {
		return nil
	}
	if err := f.cursor.seek(step.Parent, f.function); err != nil {
		return err
	}
	links, err := f.links(step)
	if err != nil {
		return err
	}
	for i := range concerns {
		if c := &concerns[i]; step.Number > 0 {
			c.before = f.cursor.sight(f.cursor.lookup(c.value))
		}
	}
	for _, l := range links {
		if w := f.active[l.to]; w != nil && w.back {
			f.tellAncestor(step, l, f.function, w.depth)
		}
	}
	err = f.cursor.acrossWithin(step, touch, f.edits.events, func() {
		f.tellSuccessors(step, links, f.function, f.active)
		for i := range concerns {
			f.tellChange(step, &concerns[i])
		}
	})
	return err
}

// concerns returns the active values that the edits change; or all, if they may be erased or moved with what holds them.
func (f *follower) concerns(all bool) (list []concern) {
	kinds := map[events.ID][]events.Kind{}
	for i := range f.edits.events {
		e := &f.edits.events[i]
		all = all || e.Kind == events.Erase && e.Class == events.Block && e.Count > 0
		if f.active[e.Node] != nil && !slices.Contains(kinds[e.Node], e.Kind) {
			kinds[e.Node] = append(kinds[e.Node], e.Kind)
		}
	}
	for value, w := range f.active {
		if all || kinds[value] != nil {
			list = append(list, concern{watch: w, kinds: kinds[value]})
		}
	}
	slices.SortFunc(list, func(a, b concern) int { return cmp.Compare(a.value, b.value) })
	return list
}

// links infers the step's links, if any of them can be of an active value.
func (f *follower) links(step *store.Step) ([]link, error) {
	if step.Reverted || step.Number == 0 {
		return nil, nil
	}
	copyable := map[string]bool{} // opcodes
	for value, w := range f.active {
		if n := f.cursor.lookup(value); n != nil && w.forward == everyLink && copiesWithin(step) {
			copyable[n.Shape().Opcode()] = true
		}
	}
	involved := false
	var born []events.ID
	for i := range f.edits.events {
		e := &f.edits.events[i]
		if w := f.active[e.Node]; w != nil && w.back && e.Kind == events.Create {
			born = append(born, e.Node)
		}
		involved = involved || f.involves(e, copyable)
	}
	if !involved && born == nil {
		return nil, nil
	}
	q, err := f.inquire(step, f.function, born != nil)
	if err != nil {
		return nil, err
	}
	if involved && !isInliner(step) {
		return q.links(nil), nil
	}
	return q.links(born), nil
}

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

// tellSuccessors reports the links that lead on from some values. The cursor is after the step.
func (t *tracer) tellSuccessors(step *store.Step, links []link, function events.ID, from map[events.ID]*watch) {
	for _, l := range links {
		w := from[l.from]
		if w == nil || w.since > step.Number || w.forward == noLinks || w.forward == replacements && l.relation != replaced {
			continue
		}
		n, err := t.cursor.state.Module.Resolve(l.to)
		s := t.cursor.sight(n)
		if t.cursor.err = cmp.Or(t.cursor.err, err); s.text == "" {
			continue
		}
		w.succeeded = true
		e := t.tell(step, linkKinds[l.relation].forward, Successor, w.depth+1, s)
		e.Function = cmp.Or(e.Function, t.names[function])
		e.Link = &Link{l.from, e.Function, l.observed, l.basis}
		if w.forward == everyLink && n.Class() == events.Instruction && t.watched[l.to] == nil {
			t.watch(s.function, &watch{value: l.to, role: Successor, depth: w.depth + 1, since: step.Number + 1, forward: everyLink, last: s})
			t.relatives = append(t.relatives, &relative{value: l.to, function: s.function, role: Successor, depth: w.depth + 1})
		}
	}
}
