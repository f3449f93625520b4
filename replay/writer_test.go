package replay_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

// byHand returns a store's own writer, and an event that renames the argument of @f.
func byHand(t *testing.T) (w *store.Writer, rename events.Event, path string) {
	s, path := create(t)
	check(t, errors.Join(set(s.Context(), "f", 4), s.Close()))
	opened := must(store.Open(path))
	defer opened.Close()
	w = must(opened.Continue(store.Continuation{}))
	t.Cleanup(w.Abandon)
	f := s.Context().Function("f")
	return w, events.Event{Kind: events.Rename, Class: events.Argument, Node: f.Arg(0).ID(), Func: f.ID(), Name: "input"}, path
}

func TestAppendRefusesWhatDoesNotReplay(t *testing.T) {
	w, rename, path := byHand(t)
	with := func(spoil func(*events.Event)) store.Change {
		e := rename
		spoil(&e)
		return store.Change{Events: []events.Event{rename, e}}
	}
	for name, change := range map[string]store.Change{
		"no such value":     with(func(e *events.Event) { e.Node = events.Values.ID(9999) }),
		"an ID too large":   with(func(e *events.Event) { e.Node = events.Values.ID(1 << 40) }),
		"another function":  with(func(e *events.Event) { e.Func = 0 }),
		"an unknown kind":   with(func(e *events.Event) { e.Kind = 99 }),
		"an unknown shape":  with(func(e *events.Event) { e.Kind, e.Shape = events.Reshape, events.Terms.ID(9999) }),
		"an empty snapshot": {Snapshots: []store.Snapshot{{Unit: events.Unit(rename.Func), Events: slices.Values([]*events.Event{})}}},
	} {
		if _, err := w.Append(store.Step{Pass: name}, change); err == nil {
			t.Errorf("%s was taken", name)
		}
	}
	must(w.Append(store.Step{}, store.Change{Events: []events.Event{rename}}))
	check(t, w.Close(store.Outcome{}))
	equal(t, "steps", len(steps(t, path)), 2)
	equal(t, "name", must(replay.At(path, "head")).Function("f").Arg(0).Name(), "input")
	verify(t, path)

	base := store.Change{Snapshots: []store.Snapshot{{Unit: events.TopLevel, Events: slices.Values([]*events.Event{&rename})}}}
	if _, err := store.Create(path+"2", store.Info{}, base, false); err == nil {
		t.Error("a base that does not replay was taken")
	}
}

func TestAWritersCallbacksMayCallIt(t *testing.T) {
	w, rename, path := byHand(t)
	must(w.Append(store.Step{}, store.Change{Events: []events.Event{rename}, Terms: func() ([]events.Term, events.Counters) {
		check(t, w.SetCursor([]byte(w.Branch().Name)))
		return nil, events.Counters{}
	}}))
	check(t, w.UpdateInfo(func(info *store.Info) { info.Tool = w.Branch().Name }))
	check(t, w.Close(store.Outcome{}))
	equal(t, "cursor", string(current(t, path).Cursor), "main")
	verify(t, path)
}

func TestSwitchBranchOutlastsAWriter(t *testing.T) {
	s, path := create(t)
	opened := must(store.Open(path))
	defer opened.Close()
	check(t, errors.Join(opened.AddBranch("side", 0), opened.SwitchBranch("side"), set(s.Context(), "f", 4), s.Close()))
	equal(t, "current", current(t, path).Name, "side")
	equal(t, "main", must(replay.At(path, "main")).String(), s.Context().String())
}
