package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// HistoryOptions say how far [History] looks.
type HistoryOptions struct {
	// End is the last step to look at, which also picks the branch. See [EndFor].
	End int
	// Full adds the changes of each ancestor and successor to their links.
	Full bool
	// Callers looks for copies that inlining made, even if the value's function
	// lives on. That means reading the whole history.
	Callers bool
	// Earlier goes on from a link-time store into those that it follows.
	Earlier bool

	noSuccessors bool
}

// History returns the life of a value, with the links to its ancestors and its
// successors, oldest first. F, which may be nil, is where to look for it first.
func History(h *history.History, f *history.Function, value events.ID, options HistoryOptions) ([]Entry, error) {
	t, err := newTracer(h, options.End)
	if err != nil {
		return nil, err
	}
	var functions []events.ID
	if f != nil {
		functions = f.IDs
	}
	made, err := t.index.locate(value, functions...)
	if err != nil {
		return nil, err
	}
	t.callers = options.Callers
	// In a large function, what the value was made from takes as long to find as the rest of its life.
	t.index.values[value], t.subject, t.origin = made, made, t.searchOrigin(value, made)
	defer func() { _ = t.origin.wait() }()
	if err := t.start(value, options.noSuccessors); err != nil {
		return nil, err
	}
	if err := t.followAll(); err != nil {
		return nil, err
	}
	if err := t.traceAncestors(); err != nil {
		return nil, err
	}
	if options.Full {
		if err := t.followRelatives(); err != nil {
			return nil, err
		}
	}
	entries, err := t.result()
	if err != nil || !options.Earlier {
		return entries, err
	}
	s := newStage(h, options.End)
	defer s.close()
	return s.historyEarlier(entries, options.Full)
}

// tracer follows values through a history.
type tracer struct {
	history *history.History
	line    store.Line
	names   map[events.ID]string
	index   *dateIndex
	debug   *debuginfo.Reader
	cursor  cursor
	edits   lineage.Edits

	// waiting holds the values that are yet to be followed, by function.
	waiting map[events.ID][]*watch
	watched map[events.ID]*watch
	// ancestors holds all that were found, and untraced those whose own ancestors are yet to be.
	ancestors map[events.ID]*relative
	untraced  []*relative
	relatives []*relative
	callers   bool
	inlinings inlinings
	// subject dates the value that was asked about, and origin looks for what that was made from.
	subject dates
	origin  *originSearch

	entries []Entry
}

// relative is an ancestor or a successor, with a function that it has been in.
type relative struct {
	value, function events.ID
	role            Role
	depth           int
	dates           dates
}

func newTracer(h *history.History, end int) (*tracer, error) {
	names, err := functionNames(h)
	return &tracer{
		history: h, line: h.Line(end), names: names, index: newDateIndex(h, history.Point{Step: end}), debug: h.DebugInfo(end),
		cursor: cursor{history: h}, waiting: map[events.ID][]*watch{}, watched: map[events.ID]*watch{}, ancestors: map[events.ID]*relative{},
	}, err
}

// start watches the value that was asked about. If it is there after the step that made it,
// the watch begins at the next step, and traceAncestors finds what it was made from.
func (t *tracer) start(value events.ID, noSuccessors bool) error {
	step, err := t.history.Step(t.subject.created)
	if err == nil {
		err = t.cursor.seek(step.Number, t.subject.function)
	}
	if err != nil {
		return err
	}
	w := &watch{value: value, role: Self, since: step.Number, ownChanges: true, forward: everyLink, back: true}
	if noSuccessors {
		w.forward = noLinks
	}
	w.last = t.cursor.stateOf(t.cursor.lookup(value))
	if w.last.function == t.subject.function {
		t.addEntry(&step, Kind(events.Create.String()), Self, 0, w.last)
		t.untraced = append(t.untraced, &relative{value: value, function: t.subject.function, role: Self})
		w.since++
	}
	t.watch(t.subject.function, w)
	return nil
}

// addEntry adds an entry. The pointer is good until the next call.
func (t *tracer) addEntry(step *store.Step, kind Kind, role Role, depth int, s valueState) *Entry {
	t.entries = append(t.entries, Entry{
		Stamp: stampOf(step), Kind: kind, Role: role, Depth: depth, Value: s.value, Function: t.names[s.function],
		Text: s.text, Block: s.block, Source: t.debug.Location(s.location), Reason: step.Reason, function: s.function,
	})
	return &t.entries[len(t.entries)-1]
}

func (t *tracer) result() ([]Entry, error) {
	order := map[Role]int{Ancestor: -1, Successor: 1}
	slices.SortStableFunc(t.entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(order[a.Role]*a.Depth, order[b.Role]*b.Depth))
	})
	return t.entries, cmp.Or(t.debug.Err(), t.cursor.err)
}

// addAncestor reports a link that leads to a value at some depth. The cursor is before the step.
func (t *tracer) addAncestor(step *store.Step, l lineage.Link, function events.ID, depth int) {
	s := t.cursor.stateOf(t.cursor.lookup(l.From))
	t.addEntry(step, linkKinds[l.Relation].back, Ancestor, depth+1, s).Link = &Link{Of: l.To, In: t.names[function], Observed: l.Observed, Basis: l.Basis}
	if t.ancestors[l.From] == nil && (t.watched[l.From] == nil || t.watched[l.From].role != Self) {
		r := &relative{value: l.From, function: s.function, role: Ancestor, depth: depth + 1}
		t.ancestors[l.From], t.untraced, t.relatives = r, append(t.untraced, r), append(t.relatives, r)
	}
}

// date finds when and where a relative was made.
func (t *tracer) date(r *relative) (err error) {
	r.dates = t.index.values[r.value]
	if r.dates.function == 0 {
		r.dates, err = t.index.locate(r.value, r.function)
	}
	return err
}

// traceAncestors asks what each ancestor was made from, the latest first so that each step is visited once.
func (t *tracer) traceAncestors() error {
	for len(t.untraced) > 0 {
		for _, r := range t.untraced {
			if err := t.date(r); err != nil {
				return err
			}
		}
		latest := slices.MaxFunc(t.untraced, func(a, b *relative) int { return cmp.Compare(a.dates.created, b.dates.created) }).dates
		var batch []*relative
		t.untraced = slices.DeleteFunc(t.untraced, func(r *relative) bool {
			together := r.dates == latest
			if together {
				batch = append(batch, r)
			}
			return together
		})
		if err := t.traceSources(latest, batch); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) traceSources(made dates, batch []*relative) error {
	var values []events.ID
	for _, r := range batch {
		values = append(values, r.value)
	}
	step, links, err := t.sourcesOf(made, values)
	if err != nil {
		return err
	}
	var origins []*relative
	for _, r := range batch {
		before := len(t.entries)
		for _, l := range links {
			if l.To == r.value {
				t.addAncestor(&step, l, made.function, r.depth)
			}
		}
		if len(t.entries) == before && (r.role == Ancestor || step.Stage == store.Codegen) {
			origins = append(origins, r)
		}
	}
	if len(origins) == 0 {
		return nil
	}
	if err := t.cursor.seek(step.Number, made.function); err != nil {
		return err
	}
	for _, r := range origins {
		n := t.cursor.lookup(r.value)
		selected, err := t.addSelection(&step, n, r.depth)
		if err != nil {
			return err
		}
		if s := t.cursor.stateOf(n); s.value != 0 && !selected && r.role == Ancestor {
			t.addEntry(&step, Origin, Ancestor, r.depth, s)
		}
	}
	return nil
}

// addSelection links a machine instruction that has no machine source to its IR instruction. The cursor is after the step that made it.
func (t *tracer) addSelection(step *store.Step, n *ir.Node, depth int) (found bool, err error) {
	if !n.IsMachine() || n.Class() != events.Instruction {
		return false, nil
	}
	touches, err := t.history.Touches(events.Unit(n.Function().ID()), t.history.Line(step.Number), 0)
	function := n.Function().Attachment(ir.AttachedIR)
	if err != nil || function == nil || len(touches) > 1 && n.Attachment("dbg") == nil { // as in machineTracer.originOf
		return false, err
	}
	if err := t.cursor.state.Load(events.Unit(function.ID())); err != nil {
		return false, err
	}
	source, basis := lineage.NewSelection(function, t.debug).SourceOf(n)
	if source != nil {
		t.addAncestor(step, lineage.Link{From: source.ID(), To: n.ID(), Relation: lineage.Selected, Basis: basis}, function.ID(), depth)
	}
	return source != nil, nil
}

// followRelatives adds the changes of each relative. They include its creation and erasure, so Origin and Dropped entries go.
func (t *tracer) followRelatives() error {
	t.entries = slices.DeleteFunc(t.entries, func(e Entry) bool { return e.Kind == Origin || e.Kind == Dropped })
	t.watched, t.callers = map[events.ID]*watch{}, false
	for _, r := range t.relatives {
		if err := t.date(r); err != nil {
			return err
		}
		if t.watched[r.value] == nil {
			t.watch(r.dates.function, &watch{value: r.value, role: r.role, depth: r.depth, since: r.dates.created, ownChanges: true})
		}
	}
	return t.followAll()
}
