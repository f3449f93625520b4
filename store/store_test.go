package store

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"
	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/trust"
	"github.com/sbstore/sbstore/migrations"
)

func TestStepsReadBackAsWritten(t *testing.T) {
	path := tempPath(t)
	written := buildForked(t, path)
	s := open(t, path)
	terms, total := must(s.Step(0)).Terms, 0
	for _, want := range written {
		step := must(s.Step(want.Number))
		equal(t, "step", step, want)
		_, change := testStep(step.Number)
		var got, wantEvents []string
		check(s.Events(&step, spell(&got)))
		for i := range change.Events {
			check(spell(&wantEvents)(&change.Events[i]))
		}
		equal(t, "events", got, wantEvents)
		added, _ := change.Terms()
		for _, term := range added {
			equal(t, "term", must(s.Term(events.Terms.ID(terms))), term)
			terms++
		}
		equal(t, "terms", step.Terms, terms)
		total += step.Events
	}
	equal(t, "counts", []int{s.NumSteps(), s.NumEvents()}, []int{len(written), total})
	check(checkAll(s))
	equal(t, "files", len(must(os.ReadDir(filepath.Dir(path)))), 1)
}

func TestIndexAgreesWithEventsOnEveryLine(t *testing.T) {
	path := tempPath(t)
	written := buildForked(t, path)
	s := open(t, path)
	for head := 0; head <= len(written); head += 7 {
		var ancestors []int
		for n := head; n > 0; n = written[n-1].Parent {
			ancestors = slices.Insert(ancestors, 0, n)
		}
		line := s.Line(head)
		equal(t, "line", slices.Collect(line.After(0)), ancestors)
		equal(t, "length", line.Len(), len(ancestors))
		for i, n := range ancestors {
			equal(t, "place", []int{line.At(i + 1), line.Index(n)}, []int{n, i + 1})
		}
		for _, unit := range testUnits(s) {
			var got, want []int
			for _, touch := range must(s.Touches(unit, line, 0)) {
				got = append(got, touch.Step)
			}
			recipe := must(cook(s, unit, s.Line(0)))
			for _, n := range ancestors {
				if slices.Contains(written[n-1].Units, unit) {
					want = append(want, n)
				}
				recipe = extendRecipe(recipe, unit, n)
			}
			equal(t, "touches", got, want)
			equal(t, "recipe", must(cook(s, unit, line)), recipe)
		}
	}
}

func extendRecipe(recipe []string, unit events.Unit, number int) []string {
	step, change := testStep(number)
	for i := range change.Events {
		if e := &change.Events[i]; e.Unit() == unit && !step.Reverted {
			check(spell(&recipe)(e))
		}
	}
	for _, snapshot := range change.Snapshots {
		if snapshot.Unit == unit {
			recipe = nil
			for e := range snapshot.Events {
				check(spell(&recipe)(e))
			}
		}
	}
	return recipe
}

func TestLongIndexIsReadInStrides(t *testing.T) {
	path := tempPath(t)
	w := create(path)
	const count = 2*indexStride + 5
	for range count {
		var change Change
		trust.Grant(&change)
		must(w.Append(Step{Func: 8}, change))
	}
	check(w.Close(Outcome{}))
	s := open(t, path)
	equal(t, "touches", len(must(s.Touches(8, s.Line(count), -1))), count+1)
	equal(t, "an unknown unit", len(must(s.Touches(4000, s.Line(count), -1))), 0)
}

func TestSnapshotsAreNoPartOfADigest(t *testing.T) {
	var steps [2]Step
	for i := range steps {
		step, change := testStep(1)
		change.Snapshots = []Snapshot{snapshotOf(4000)}[:i]
		newStepEncoder(step.ID, nil, events.Counters{}).encode(&step, Digest{}, change)
		steps[i] = step
	}
	equal(t, "step", steps[1], steps[0])
}

func TestKeysRiseWhateverTheClockDoes(t *testing.T) {
	path := tempPath(t)
	random := rand.New(rand.NewPCG(1, 1))
	w := create(path)
	s := open(t, path)
	var want []ulid.ULID
	for range 6 {
		w.now = func() time.Time { return time.Now().Add(time.Duration(random.IntN(5)-2) * time.Hour) }
		for _, step := range grow(w, 10) {
			for n := range step.Events {
				want = append(want, step.EventID(n+1))
			}
		}
		check(w.Close(Outcome{}))
		w = must(s.Continue(Continuation{From: from(random.IntN(10))}))
	}
	w.Abandon()
	var keys []ulid.ULID
	edit(path, func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("events")).ForEach(func(key, _ []byte) error {
			keys = append(keys, ulid.ULID(key))
			return nil
		})
	})
	equal(t, "keys in the order of writing", keys, want)
}

func TestNextIDRisesAtTheEdges(t *testing.T) {
	for _, text := range []string{"01ARZ3NDEKZZZZZZZZZZZZZZZZ", "01ARZ3NDEK000FZZZZZZZZZZZZ", "7ZZZZZZZZZ0000000000000000"} {
		for _, now := range []time.Time{{}, time.Unix(0, 0), time.Now(), time.Unix(1<<45, 0)} {
			if last := ulid.MustParse(text); nextID(last, now).Compare(last) <= 0 {
				t.Errorf("%s follows %s at %s", nextID(last, now), last, now)
			}
		}
	}
}

// edit changes a file as another program would.
func edit(path string, change func(*bbolt.Tx) error) {
	db := must(bbolt.Open(path, 0o666, &bbolt.Options{PageSize: boltread.Size, NoSync: true}))
	defer db.Close()
	check(db.Update(change))
}

func TestBranchesAndTags(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	s := open(t, path)
	heads := map[string]int{}
	for _, branch := range s.Branches() {
		heads[branch.Name] = branch.Head
	}
	equal(t, "heads", heads, map[string]int{"main": 120, "side": 80, "from-70": 100})
	equal(t, "cursor", string(s.Current().Cursor), "120")
	for _, name := range []string{"", "head", "base", "12", "3.4", "a b", "a~1", "a#1", "a..b", "\x1b[0m", ulid.Make().String(), "side", "v1"} {
		if s.SetTag(Tag{Name: name}, false) == nil || s.AddBranch(name, 1) == nil {
			t.Errorf("%q was taken as a name", name)
		}
	}
	if s.SetTag(Tag{Name: "x", Step: 121}, false) == nil || s.SetTag(Tag{Name: "x", Step: 1, Event: 99}, false) == nil || s.SwitchBranch("x") == nil {
		t.Error("something that is not there was named")
	}
	check(s.SetTag(Tag{Name: "v1", Step: 2}, true))
	check(s.SetTag(Tag{Name: "gone"}, false))
	check(s.DeleteTag("gone"))
	check(s.AddBranch("été", 9))
	check(s.SwitchBranch("été"))
	s = open(t, path)
	equal(t, "tags", s.Tags(), []Tag{{Name: "v1", Step: 2}})
	equal(t, "current", s.Current(), Branch{Name: "été", Head: 9, Cursor: []byte("9")})
	if _, err := s.Continue(Continuation{Branch: "side", From: from(3)}); !errors.Is(err, ErrExists) {
		t.Errorf("rewriting a branch: %v", err)
	}
}

func TestContinueMarksItsBranchAtOnce(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	must(open(t, path).Continue(Continuation{Branch: "new", From: from(5), Command: []string{"c"}})).Abandon()
	equal(t, "current", open(t, path).Current(), Branch{Name: "new", Head: 5, Command: []string{"c"}, Cursor: []byte("5"), Unfinished: true})
}

func TestLedgersKeepTheirOrderAcrossChunks(t *testing.T) {
	path := tempPath(t)
	w := create(path)
	var want []Remark
	for i := range 3 * ledgerChunkLength[remarksLedger] {
		want = append(want, Remark{Step: i / 100, Line: i, Kind: Missed, Message: "\xff", Args: []Note{{"a", "b"}}})
	}
	check(w.AddRemarks(want...))
	grow(w, 1)
	check(w.Close(Outcome{}))
	s := open(t, path)
	equal(t, "remarks", must(s.Remarks(10, 20)), want[1000:2100])
	equal(t, "runs", must(s.Runs()), []Run{{Step: 1, Pass: "Idle", Function: must(s.Step(1)).Function, Runs: 1}})
	equal(t, "functions", must(s.Functions())[0], Function{"fv2", 8})
	if _, err := w.Append(testStep(2)); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAWriterOutlivesAChangeOfDirectory(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	w := create("relative.db")
	t.Chdir(t.TempDir())
	grow(w, 2)
	check(w.Close(Outcome{}))
	equal(t, "steps", open(t, filepath.Join(dir, "relative.db")).NumSteps(), 2)
	equal(t, "files", len(must(os.ReadDir(dir))), 1)
}

func TestReplacing(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	s := open(t, path)
	want := answers(open(t, path))
	if _, err := Create(path, Info{}, testBase(), false); !errors.Is(err, ErrExists) {
		t.Fatalf("without replace: %v", err)
	}
	check(must(Create(path, Info{}, testBase(), true)).Close(Outcome{}))
	equal(t, "an earlier reader", answers(s), want)
	for _, err := range []error{s.Refresh(), s.SetTag(Tag{Name: "x"}, false)} {
		if !errors.Is(err, ErrReplaced) {
			t.Errorf("got %v", err)
		}
	}
	equal(t, "steps", open(t, path).NumSteps(), 0)
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	write := func(text string) func(string) {
		return func(path string) { check(os.WriteFile(path, []byte(text), 0o666)) }
	}
	stamp := func(format int) func(string) {
		return func(path string) { edit(path, func(tx *bbolt.Tx) error { return boltread.WriteStamp(tx, format) }) }
	}
	for name, c := range map[string]struct {
		make func(path string)
		want error
	}{
		"absent": {func(string) {}, fs.ErrNotExist},
		"empty":  {write(""), ErrNotStore},
		"prose":  {write(strings.Repeat("define void @f()\n", 999)), ErrNotStore},
		"folder": {func(path string) { check(os.Mkdir(path, 0o777)) }, ErrNotStore},
		"bbolt":  {func(path string) { edit(path, func(*bbolt.Tx) error { return nil }) }, ErrNotStore},
		"newer":  {stamp(migrations.Current + 1), migrations.ErrNewer},
		"older":  {stamp(0), migrations.ErrOlder},
	} {
		path := tempPath(t)
		c.make(path)
		if _, err := Open(path); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
