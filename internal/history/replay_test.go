package history_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T) (string, *history.Writer) {
	path := filepath.Join(t.TempDir(), "history.db")
	return path, historytest.Create(t, path)
}

func open(t *testing.T, path string) *history.History {
	t.Helper()
	h, err := history.Open(path)
	check(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

func randomHistory(t *testing.T, seed uint64) (*history.History, historytest.Texts) {
	path := filepath.Join(t.TempDir(), "history.db")
	want := historytest.Random(t, path, seed, 90)
	return open(t, path), want
}

func moduleText(t *testing.T, s *history.State) string {
	t.Helper()
	var text strings.Builder
	check(t, s.WriteModule(&text))
	return text.String()
}

// checkFunction fails unless a function, if the state has it, prints as it does in the module's text.
func checkFunction(t *testing.T, s *history.State, id events.ID, module string) {
	t.Helper()
	if function := s.Module.Lookup(id); function != nil {
		var text strings.Builder
		if check(t, s.WriteFunction(&text, function)); !strings.Contains(module, text.String()) {
			t.Fatalf("at %s:\n%s\nis not in:\n%s", s.Point(), text.String(), module)
		}
	}
}

func TestEveryPointReplaysAsItWasLive(t *testing.T) {
	for seed := range uint64(2) {
		h, want := randomHistory(t, seed)
		functions, err := h.Functions()
		check(t, err)
		for point, text := range want {
			s, err := h.At(point)
			check(t, err)
			checkFunction(t, s, functions[(point.Step+point.Event)%len(functions)].ID, text)
			if got := moduleText(t, s); got != text {
				t.Fatalf("seed %d at %s:\n%s\nwant:\n%s", seed, point, got, text)
			}
		}
	}
}

func TestSeekKeepsLoadedUnitsRight(t *testing.T) {
	h, want := randomHistory(t, 7)
	functions, err := h.Functions()
	check(t, err)
	random := rand.New(rand.NewPCG(7, 1))
	for range 60 {
		s, err := h.At(history.Point{})
		check(t, err)
		id, step := functions[random.IntN(len(functions))].ID, 0
		check(t, s.Load(events.Unit(id)))
		for range 8 {
			step = (step + random.IntN(40)) % (h.NumSteps() + 1)
			check(t, s.Seek(step))
			checkFunction(t, s, id, want[history.Point{Step: step}])
		}
		if got := moduleText(t, s); got != want[s.Point()] {
			t.Fatalf("at %s:\n%s\nwant:\n%s", s.Point(), got, want[s.Point()])
		}
	}
}

func TestAHookMayLoadWithinAStep(t *testing.T) {
	h, want := randomHistory(t, 3)
	for step, err := range h.Steps(h.Line(h.Head().Step).After(0)) {
		check(t, err)
		s, err := h.At(history.Point{})
		check(t, err)
		check(t, s.Load(step.Units[len(step.Units)-1]))
		check(t, s.Play(&step, history.Hook{After: func(number int, _ *events.Event) error {
			if text, ok := want[history.Point{Step: step.Number, Event: number}]; ok && moduleText(t, s) != text {
				t.Errorf("after event %d.%d the state is wrong", step.Number, number)
			}
			return nil
		}}))
	}
}

func TestReplayOfAUnitIsBounded(t *testing.T) {
	path, w := create(t)
	m := w.Module
	function := m.Global("f")
	for i := range 3000 {
		m.Rename(function.Last().First(), []string{"y", "x"}[i%2])
		_, err := w.Commit(store.Step{Pass: "rename"})
		check(t, err)
	}
	check(t, w.Close(store.Outcome{}))
	h := open(t, path)
	recipe, err := h.Recipe(events.Unit(function.ID()), h.Line(3000))
	if check(t, err); len(recipe) > 50 || !slices.ContainsFunc(recipe, func(t store.Touch) bool { return t.Snapshot }) {
		t.Errorf("the function takes %d steps to rebuild", len(recipe))
	}
}
