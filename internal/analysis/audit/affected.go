package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
)

// stepWalker takes a cursor over steps, and shows what each changes before and after it.
type stepWalker struct {
	cursor cursor
	// functions holds those to look at, or is nil for all.
	functions map[events.ID]bool
	// span, if set, leaves out the events beyond its ends.
	span *history.Span
	// text also lists what reads differently without a change of its own: the users of
	// a renamed value. It adds function headers too.
	text bool
	// filter, if set, leaves out the nodes that cannot match.
	filter *wordFilter

	// affected lists what the current step may change, by function.
	affected []affectedNode
	listed   map[events.ID]bool
}

type affectedNode struct{ id, function events.ID }

func newStepWalker(h *history.History, f *history.Function) *stepWalker {
	w := &stepWalker{cursor: cursor{history: h}, listed: map[events.ID]bool{}}
	if f != nil {
		w.functions = map[events.ID]bool{}
		for _, id := range f.IDs {
			w.functions[id] = true
		}
	}
	return w
}

func (w *stepWalker) covers(function events.ID) bool {
	return w.functions == nil || w.functions[function]
}

// transition is what a look at one node gave on the two sides of a step.
type transition[T any] struct {
	id            events.ID
	before, after T
}

// crossStep moves the walker, which is prepared for a step, over it. It looks at each affected
// instruction and debug record on both sides. A side on which the node is absent, or not covered, stays zero.
func crossStep[T any](w *stepWalker, read *history.ReadStep, reuse []transition[T], look func(*ir.Node) T) ([]transition[T], error) {
	see := func(id events.ID) (seen T) {
		if n := w.cursor.lookup(id); n != nil && !isDetached(n) && w.covers(n.Function().ID()) {
			return look(n)
		}
		return seen
	}
	list := reuse[:0]
	for _, n := range w.affected {
		list = append(list, transition[T]{id: n.id, before: see(n.id)})
	}
	err := w.cursor.across(&read.Step, read.Step.Units, read.Events, func() {
		for i := range list {
			list[i].after = see(list[i].id)
		}
	})
	return list, err
}

// prepare puts the cursor before a step, loads the covered functions that it touches, and lists what it may change.
func (w *stepWalker) prepare(read *history.ReadStep) error {
	step := &read.Step
	if err := w.cursor.seek(step.Parent); err != nil {
		return err
	}
	for _, unit := range step.Units {
		if id := events.ID(unit); id.Space() == events.Values && (w.covers(id) || step.Crossing) {
			if err := w.cursor.state.Load(unit); err != nil {
				return err
			}
		}
	}
	for _, n := range w.affected {
		delete(w.listed, n.id)
	}
	w.affected = w.affected[:0]
	if w.filter != nil {
		w.filter.startStep(w.cursor.state.Module, read)
	}
	for i := history.OuterEvents(step); i < len(read.Events); i++ {
		if w.span != nil && !w.span.Holds(step.Number, i+1) {
			continue
		}
		if err := w.addAffected(&read.Events[i]); err != nil {
			return err
		}
	}
	slices.SortStableFunc(w.affected, func(a, b affectedNode) int { return cmp.Compare(a.function, b.function) })
	return nil
}

func (w *stepWalker) wants(class events.Class) bool {
	return class == events.Instruction || class == events.DebugRecord || class == events.Function && w.text
}

func (w *stepWalker) addAffected(e *events.Event) error {
	if w.wants(e.Class) && (e.Kind != events.Move || e.From != 0 || w.detaches(e)) && (w.covers(e.Func) || w.covers(e.From)) {
		w.add(e.Node, e.Func)
	}
	if e.Kind != events.Erase && (e.Kind != events.Rename || !w.text) && e.From == 0 {
		return nil
	}
	n := w.cursor.lookup(e.Node)
	switch {
	case n == nil:
	case e.Kind != events.Rename:
		for held := range n.Descendants() {
			w.addNode(held)
		}
	case !isLocal(e.Class) && w.functions == nil:
		// Its users may be in functions that no step has touched yet.
		if err := w.cursor.state.LoadBodies(); err != nil {
			return err
		}
		fallthrough
	default:
		w.addUsers(n)
	}
	return nil
}

// detaches reports whether a move takes an instruction out of all blocks, or brings it back.
func (w *stepWalker) detaches(e *events.Event) bool {
	n := w.cursor.lookup(e.Node)
	return e.Parent == e.Func || n != nil && isDetached(n)
}

func (w *stepWalker) addUsers(n *ir.Node) {
	var users []*ir.Node
	for use := n.FirstUse(); use != nil; use = use.Next() {
		if user := use.User(); user.Class() == events.Constant {
			w.addUsers(user)
		} else {
			users = append(users, user)
		}
	}
	slices.SortFunc(users, func(a, b *ir.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	for _, user := range users {
		w.addNode(user)
	}
}

func (w *stepWalker) addNode(n *ir.Node) {
	if w.wants(n.Class()) {
		w.add(n.ID(), n.Function().ID())
	}
}

func (w *stepWalker) add(id, function events.ID) {
	if !w.listed[id] && (w.filter == nil || w.filter.mayMatch(id, w.cursor.lookup(id))) {
		w.listed[id], w.affected = true, append(w.affected, affectedNode{id, function})
	}
}
