package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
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
	birth, err := t.past.locate(value, functions...)
	if err != nil {
		return nil, err
	}
	t.callers = options.Callers
	// In a large function, what the value was made from takes as long to find as the rest of its life.
	t.past.values[value], t.birth, t.birthInquiry = birth, birth, t.inquireAside(birth.created, birth.home)
	defer func() { _, _ = t.birthInquiry() }()
	if err := t.start(value); err != nil {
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
	return t.result()
}

// tracer follows values through a history.
type tracer struct {
	history *history.History
	line    store.Line
	names   map[events.ID]string
	past    *chronicle
	sources *sourceMap
	cursor  cursor
	edits   editList

	// waiting holds the values that are yet to be followed, by function.
	waiting map[events.ID][]*watch
	watched map[events.ID]*watch
	// ancestors holds all that were found, and untraced those whose own ancestors are yet to be.
	ancestors map[events.ID]*relative
	untraced  []*relative
	relatives []*relative
	callers   bool
	inlinings inlinings
	// birth is that of the value that was asked about.
	birth        dates
	birthInquiry func() (*inquiry, error)

	entries []Entry
}

// relative is an ancestor or a successor, with a function that it has been in.
type relative struct {
	value, function events.ID
	role            Role
	depth           int
	birth           dates
}

func newTracer(h *history.History, end int) (*tracer, error) {
	names, err := functionNames(h)
	return &tracer{
		history: h, line: h.Line(end), names: names, past: newChronicle(h, -1, history.Point{Step: end}), sources: newSourceMap(h, end),
		cursor: cursor{history: h}, waiting: map[events.ID][]*watch{}, watched: map[events.ID]*watch{}, ancestors: map[events.ID]*relative{},
	}, err
}

// start watches the value that was asked about. If it outlives the step that made it,
// it is followed from the state after that, and its sources are left to traceAncestors.
func (t *tracer) start(value events.ID) error {
	step, err := t.history.Step(t.birth.created)
	if err == nil {
		err = t.cursor.seek(step.Number, t.birth.home)
	}
	if err != nil {
		return err
	}
	w := &watch{value: value, role: Self, since: step.Number, life: true, forward: everyLink, back: true}
	if w.last = t.cursor.sight(t.cursor.lookup(value)); w.last.function == t.birth.home {
		t.tell(&step, Kind(events.Create.String()), Self, 0, w.last)
		t.untraced = append(t.untraced, &relative{value: value, function: t.birth.home, role: Self})
		w.since++
	}
	t.watch(t.birth.home, w)
	return nil
}

// tell adds an entry, which is good until the next.
func (t *tracer) tell(step *store.Step, kind Kind, role Role, depth int, s sighting) *Entry {
	t.entries = append(t.entries, Entry{
		Stamp: stampOf(step), Kind: kind, Role: role, Depth: depth, Value: s.value, Function: t.names[s.function],
		Text: s.text, Block: s.block, Source: t.sources.positions(s.location), Reason: step.Reason,
	})
	return &t.entries[len(t.entries)-1]
}

func (t *tracer) result() ([]Entry, error) {
	order := map[Role]int{Ancestor: -1, Successor: 1}
	slices.SortStableFunc(t.entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(order[a.Role]*a.Depth, order[b.Role]*b.Depth))
	})
	return t.entries, cmp.Or(t.sources.err, t.cursor.err)
}

// tellAncestor reports a link that leads to a value at some depth. The cursor is before the step.
func (t *tracer) tellAncestor(step *store.Step, l link, function events.ID, depth int) {
	s := t.cursor.sight(t.cursor.lookup(l.from))
	t.tell(step, linkKinds[l.relation].back, Ancestor, depth+1, s).Link = &Link{l.to, t.names[function], l.observed, l.basis}
	if t.ancestors[l.from] == nil && (t.watched[l.from] == nil || t.watched[l.from].role != Self) {
		r := &relative{value: l.from, function: s.function, role: Ancestor, depth: depth + 1}
		t.ancestors[l.from], t.untraced, t.relatives = r, append(t.untraced, r), append(t.relatives, r)
	}
}

// date finds when and where a relative was made.
func (t *tracer) date(r *relative) (err error) {
	if r.birth = t.past.values[r.value]; r.birth.home == 0 {
		r.birth, err = t.past.locate(r.value, r.function)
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
		latest := slices.MaxFunc(t.untraced, func(a, b *relative) int { return cmp.Compare(a.birth.created, b.birth.created) }).birth
		var batch []*relative
		t.untraced = slices.DeleteFunc(t.untraced, func(r *relative) bool {
			together := r.birth.bornWith(latest)
			if together {
				batch = append(batch, r)
			}
			return together
		})
		if err := t.traceBirths(latest, batch); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracer) traceBirths(birth dates, batch []*relative) error {
	var newborn []events.ID
	for _, r := range batch {
		newborn = append(newborn, r.value)
	}
	q, err := t.inquireAtBirth(birth)
	if err != nil {
		return err
	}
	step, links := q.step, q.links(newborn)
	var origins []*relative
	for _, r := range batch {
		before := len(t.entries)
		for _, l := range links {
			if l.to == r.value {
				t.tellAncestor(&step, l, birth.home, r.depth)
			}
		}
		if len(t.entries) == before && r.role == Ancestor {
			origins = append(origins, r)
		}
	}
	if len(origins) == 0 {
		return nil
	}
	if err := t.cursor.seek(step.Number, birth.home); err != nil {
		return err
	}
	for _, r := range origins {
		if s := t.cursor.sight(t.cursor.lookup(r.value)); s.value != 0 {
			t.tell(&step, Origin, Ancestor, r.depth, s)
		}
	}
	return nil
}

// readEdits reads a step's events in a function, and in those that it trades blocks or instructions with.
func (t *tracer) readEdits(step *store.Step, touch *store.Touch) error {
	t.edits.reset(min(touch.Events, step.Events))
	if !step.Crossing || !touch.Snapshot {
		if touch.Events == 0 {
			return nil
		}
		return t.history.TouchEvents(touch, t.edits.add)
	}
	err := t.history.Events(step, t.edits.add)
	function := events.ID(touch.Unit)
	partners := map[events.ID]bool{function: true}
	for _, e := range t.edits.events {
		if e.From != 0 && isLocal(e.Class) && (e.From == function || e.Func == function) {
			partners[e.From], partners[e.Func] = true, true
		}
	}
	t.edits.events = slices.DeleteFunc(t.edits.events, func(e events.Event) bool { return !partners[e.Func] })
	return err
}

// followRelatives tells the changes of each relative, which make its first and last entries needless.
func (t *tracer) followRelatives() error {
	t.entries = slices.DeleteFunc(t.entries, func(e Entry) bool { return e.Kind == Origin || e.Kind == Dropped })
	t.watched, t.callers = map[events.ID]*watch{}, false
	for _, r := range t.relatives {
		if err := t.date(r); err != nil {
			return err
		}
		if t.watched[r.value] == nil {
			t.watch(r.birth.home, &watch{value: r.value, role: r.role, depth: r.depth, since: r.birth.created, life: true})
		}
	}
	return t.followAll()
}
