package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/trust"
)

// The store knows no IR, so these tests use events that need not replay.

var testFunctions = []events.ID{8, 12, 16, 20, 24}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func snapshotOf(unit events.Unit, list ...events.Event) Snapshot {
	return Snapshot{unit, func(yield func(*events.Event) bool) {
		for i := 0; i < len(list) && yield(&list[i]); i++ {
		}
	}}
}

func termsOf(terms ...events.Term) func() ([]events.Term, events.Counters) {
	return func() ([]events.Term, events.Counters) { return terms, events.Counters{4000, 4000, 1} }
}

func testBase() Change {
	var headers []events.Event
	change := Change{Terms: termsOf(events.Term{Text: "define"}, events.Term{Text: "0", Type: "i32"})}
	for _, f := range testFunctions {
		headers = append(headers, events.Event{Kind: events.Create, Class: events.Function, Node: f, Func: f, Parent: events.ModuleID, Name: "f" + f.String(), Shape: 3})
		change.Snapshots = append(change.Snapshots, snapshotOf(events.Unit(f), events.Event{Kind: events.Create, Class: events.Instruction, Node: 100 * f, Func: f, Parent: f}))
	}
	change.Snapshots = append(change.Snapshots, snapshotOf(events.TopLevel, headers...))
	trust.Grant(&change) // the events test the file, and need not replay
	return change
}

// testStep is the same for the same seed.
func testStep(seed int) (Step, Change) {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	pick := func() events.ID { return testFunctions[random.IntN(len(testFunctions))] }
	f := pick()
	step := Step{
		Pass: fmt.Sprint("Pass", random.IntN(9)), Function: "f" + f.String(), Func: f, Duration: time.Duration(seed), BisectLimit: seed,
		Reverted: random.IntN(8) == 0, Reason: "why", Notes: []Note{{"seed", fmt.Sprint(seed)}}, Cursor: fmt.Append(nil, seed),
	}
	var change Change
	for range 1 + random.IntN(40) {
		e := events.Event{Kind: events.UseSet, Class: events.Instruction, Node: events.Values.ID(random.Uint64N(4000)), Func: f, Value: 7}
		switch random.IntN(40) {
		case 0, 1, 2:
			e.Func = pick()
		case 3:
			e = events.Event{Kind: events.Create, Class: events.Metadata, Node: events.MetadataNodes.ID(random.Uint64N(4000)), Operands: []events.ID{7, 7}}
		case 4:
			e = events.Event{Kind: events.Rename, Class: events.Function, Node: f, Func: f, Name: fmt.Sprint("g", seed)}
		case 5:
			e.Kind, e.Value, e.Name = events.Rename, 0, strings.Repeat("long", random.IntN(1500))
		}
		change.Events = append(change.Events, e)
	}
	if random.IntN(6) == 0 {
		other := pick()
		change.Snapshots = []Snapshot{snapshotOf(events.Unit(other), events.Event{Kind: events.Create, Class: events.Block, Node: 400, Func: other, Name: fmt.Sprint(seed)})}
	}
	change.Terms = termsOf(slices.Repeat([]events.Term{{Text: strings.Repeat(fmt.Sprint(seed), 30)}}, random.IntN(4))...)
	trust.Grant(&change)
	return step, change
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "é test.db") }

func create(path string) *Writer {
	return must(Create(path, Info{Tool: "test", Command: []string{"a", "b"}}, testBase(), false))
}

func open(t testing.TB, path string) *Store {
	s := must(Open(path))
	t.Cleanup(func() { s.Close() })
	return s
}

// grow appends the steps whose seeds are their numbers, in several commits.
func grow(w *Writer, count int) (steps []Step) {
	for range count {
		step := must(w.Append(testStep(w.steps + 1)))
		steps = append(steps, step)
		check(w.AddRemarks(Remark{Step: step.Number, Message: fmt.Sprint("remark ", step.Number)}))
		check(w.AddRuns(Run{Pass: "Idle", Function: step.Function, Runs: step.Number}))
		if step.Number%17 == 0 {
			check(w.Flush())
		}
	}
	return steps
}

func from(step int) func() (int, error) { return func() (int, error) { return step, nil } }

// buildForked writes 120 steps on three branches, with a tag and a verdict, and returns the steps.
func buildForked(t testing.TB, path string) []Step {
	w := create(path)
	steps := grow(w, 60)
	check(w.Close(Outcome{ExitCode: 3}))
	s := open(t, path)
	for _, c := range []Continuation{{Branch: "side", From: from(20)}, {From: from(70)}, {Branch: MainBranch}} {
		w = must(s.Continue(c))
		steps = append(steps, grow(w, 20)...)
		check(w.Close(Outcome{}))
	}
	check(s.SaveVerdicts(Verdict{Test: "t", Step: 4, Result: "bad"}))
	check(s.SetTag(Tag{Name: "v1", Step: 65, Event: 1}, false))
	return steps
}

func spell(dst *[]string) func(*events.Event) error {
	return func(e *events.Event) error {
		*dst = append(*dst, fmt.Sprint(*e))
		return nil
	}
}

// questions returns every question that the store can be asked, by name.
func questions(s *Store) map[string]func() (any, error) {
	all := map[string]func() (any, error){
		"root":      func() (any, error) { return []any{s.Info(), s.Refs(), s.NumSteps(), s.NumEvents(), s.Pages()}, nil },
		"functions": func() (any, error) { return s.Functions() },
		"remarks":   func() (any, error) { return s.Remarks(0, math.MaxInt) },
		"runs":      func() (any, error) { return s.Runs() },
		"verdicts":  func() (any, error) { return s.Verdicts() },
	}
	for number := range s.NumSteps() + 1 {
		all[fmt.Sprint("step ", number)] = func() (any, error) {
			step, err := s.Step(number)
			var list []string
			if err == nil {
				err = s.Events(&step, spell(&list))
			}
			return []any{step, list}, err
		}
	}
	for index := range s.Counters()[events.Terms] {
		all[fmt.Sprint("term ", index)] = func() (any, error) { return s.Term(events.Terms.ID(index)) }
	}
	for _, branch := range s.Branches() {
		for _, unit := range testUnits(s) {
			line := s.Line(branch.Head)
			all[fmt.Sprint("touches ", unit, " ", branch.Head)] = func() (any, error) { return s.Touches(unit, line, -1) }
			all[fmt.Sprint("recipe ", unit, " ", branch.Head)] = func() (any, error) { return cook(s, unit, line) }
		}
	}
	return all
}

func testUnits(s *Store) []events.Unit {
	units := append(s.Pages(), events.TopLevel)
	for _, f := range testFunctions {
		units = append(units, events.Unit(f))
	}
	return units
}

// cook returns the events that rebuild a unit.
func cook(s *Store, unit events.Unit, line Line) (list []string, err error) {
	recipe, err := s.Recipe(unit, line)
	for i := 0; i < len(recipe) && err == nil; i++ {
		if recipe[i].Snapshot {
			err = s.Snapshot(&recipe[i], spell(&list))
		} else {
			err = s.TouchEvents(&recipe[i], spell(&list))
		}
	}
	return list, err
}

func answers(s *Store) map[string]any {
	all := map[string]any{}
	for name, ask := range questions(s) {
		all[name] = must(ask())
	}
	return all
}

func checkAll(s *Store) error { return s.Check(func(*Step, Change) error { return nil }) }

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.600s\nwant %.600s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}
