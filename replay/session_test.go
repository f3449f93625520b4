package replay_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

const source = `; Function Attrs: nounwind
define i32 @f(i32 %x) #0 {
entry:
  %a = add i32 %x, 1
  %b = mul i32 %a, 2
  ret i32 %b
}

define i32 @g(i32 %x) {
entry:
  %a = call i32 @f(i32 %x)
  %b = sub i32 %a, 3
  ret i32 %b
}

attributes #0 = { nounwind }
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got\n%v\nwant\n%v", what, got, want)
	}
}

func create(t *testing.T) (s *replay.Session, path string) {
	path = filepath.Join(t.TempDir(), "a.db")
	return closing(t, must(replay.Create(path, must(overlay.Parse(source))))), path
}

func closing(t *testing.T, s *replay.Session) *replay.Session {
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// set changes the constant in a function's %b.
func set(c *overlay.Context, function string, value int64) error {
	b := c.Function(function).Lookup("b").(*overlay.Instruction)
	return b.SetOperand(1, c.ConstInt(b.Type(), value))
}

// steps returns those on disk, of all branches.
func steps(t *testing.T, path string) (list []store.Step) {
	t.Helper()
	s := must(store.Open(path))
	defer s.Close()
	for number := 1; number <= s.NumSteps(); number++ {
		list = append(list, must(s.Step(number)))
	}
	return list
}

func summary(t *testing.T, path string) string {
	t.Helper()
	var lines []string
	for _, s := range steps(t, path) {
		lines = append(lines, fmt.Sprintf("%s @%s events=%d reverted=%t %q %v cursor=%s", s.Pass, s.Function, s.Events, s.Reverted, s.Reason, s.Notes, s.Cursor))
	}
	return strings.Join(lines, "\n")
}

func TestEachTransactionIsOnDiskWhenItEnds(t *testing.T) {
	s, path := create(t)
	c := s.Context()

	tx := c.Save("tune")
	check(t, set(c, "f", 4))
	tx.SetReason("cheaper")
	tx.Note("cost", 3)
	s.SetCursor([]byte("one"))
	equal(t, "steps in an open transaction", len(steps(t, path)), 0)
	check(t, tx.Accept())
	accepted := c.String()
	equal(t, "head", must(replay.At(path, "head")).String(), accepted)

	dearer := errors.New("dearer")
	var tried string
	err := c.Update("guess", func(*overlay.Tx) error {
		check(t, errors.Join(set(c, "f", 5), set(c, "g", 5)))
		tried = c.String()
		s.SetCursor([]byte("two"))
		return dearer
	})
	equal(t, "error", err, dearer)
	equal(t, "after the revert", c.String(), accepted)
	equal(t, "after the reverted step", must(replay.At(path, "2")).String(), accepted)
	equal(t, "what it tried", must(replay.At(path, "2.2")).String(), tried)

	check(t, set(c, "g", 6))
	check(t, set(c, "g", 6))
	check(t, c.Save("idle").Accept())
	s.SetCursor([]byte("three"))
	check(t, c.Save("idle").Revert())
	opened := must(store.Open(path))
	defer opened.Close()
	equal(t, "cursor", string(opened.Current().Cursor), "three")
	equal(t, "log", summary(t, path), `tune @f events=1 reverted=false "cheaper" [{cost 3}] cursor=one
guess @ events=2 reverted=true "dearer" [] cursor=one
edit @g events=1 reverted=false "" [] cursor=one`)
	equal(t, "Head", s.Head(), 3)
}

func ids(c *overlay.Context) (list []events.ID) {
	for f := range c.Functions() {
		for i := range f.Instructions() {
			list = append(list, i.ID())
		}
	}
	return list
}

func TestResume(t *testing.T) {
	s, path := create(t)
	c := s.Context()
	f := c.Function("f")
	tx := c.Save("lost")
	lost := must(f.CreateBlock("lost")).ID()
	check(t, tx.Revert())
	must(f.EntryBlock().SplitBefore(f.EntryBlock().Last(), "exit"))
	s.SetCursor([]byte("here"))
	if _, err := replay.Resume(path, ""); !errors.Is(err, store.ErrBusy) {
		t.Errorf("a second session: %v", err)
	}
	check(t, s.Close())

	again := closing(t, must(replay.Resume(path, "")))
	equal(t, "text", again.Context().String(), c.String())
	equal(t, "same IDs", slices.Equal(ids(again.Context()), ids(c)), true)
	equal(t, "cursor", string(again.Cursor()), "here")
	if fresh := must(again.Context().Function("g").CreateBlock("")).ID(); fresh <= lost || fresh <= slices.Max(ids(c)) {
		t.Errorf("%s was given out again", fresh)
	}
	again.SetCursor(nil)
	check(t, again.Close())
	equal(t, "cleared cursor", len(closing(t, must(replay.Resume(path, "main"))).Cursor()), 0)
}

func TestFork(t *testing.T) {
	s, path := create(t)
	var texts []string
	for i := range int64(3) {
		s.SetCursor(fmt.Append(nil, i))
		check(t, set(s.Context(), "f", 10+i))
		texts = append(texts, s.Context().String())
	}
	check(t, s.Close())

	fork := closing(t, must(replay.Fork(path, "head~2", "other")))
	equal(t, "text", fork.Context().String(), texts[0])
	equal(t, "cursor", string(fork.Cursor()), "0")
	check(t, set(fork.Context(), "g", 7))
	check(t, fork.Close())
	equal(t, "main", must(replay.At(path, "main")).String(), texts[2])
	equal(t, "head", must(replay.At(path, "head")).String(), fork.Context().String())

	if _, err := replay.Fork(path, "1", "other"); !errors.Is(err, store.ErrExists) {
		t.Errorf("a fork over a branch: %v", err)
	}
	if _, err := replay.Resume(path, "othre"); err == nil || !strings.Contains(err.Error(), "other") {
		t.Errorf("a misspelt branch: %v", err)
	}
	for _, open := range []struct {
		session      func() (*replay.Session, error)
		branch, text string
	}{
		{func() (*replay.Session, error) { return replay.Resume(path, "") }, "other", fork.Context().String()},
		{func() (*replay.Session, error) { return replay.Resume(path, "main") }, "main", texts[2]},
		{func() (*replay.Session, error) { return replay.Fork(path, "2", "") }, "from-2", texts[1]},
	} {
		s := closing(t, must(open.session()))
		equal(t, "branch", s.Branch(), open.branch)
		equal(t, "text", s.Context().String(), open.text)
		check(t, s.Close())
	}
}

func TestBatching(t *testing.T) {
	s, path := create(t)
	s.SetBatching(true)
	for i := range int64(2000) {
		check(t, set(s.Context(), "f", 10+i))
	}
	check(t, s.Flush())
	equal(t, "steps", len(steps(t, path)), 2000)
	equal(t, "head", must(replay.At(path, "head")).String(), s.Context().String())
}

func TestFailedWrite(t *testing.T) {
	for _, batching := range []bool{false, true} {
		s, path := create(t)
		c := s.Context()
		check(t, set(c, "f", 4))
		kept := c.String()
		s.SetBatching(batching)
		check(t, os.Rename(path, path+".away"))

		failure := c.Update("doomed", func(*overlay.Tx) error { return set(c, "f", 5) })
		if batching {
			failure = s.Flush()
		} else {
			equal(t, "memory", c.String(), kept)
		}
		check(t, os.Rename(path+".away", path))
		before := c.String()
		tx := c.Save("late")
		for what, err := range map[string]error{"edit": set(c, "g", 5), "Revert": tx.Revert(), "Flush": s.Flush()} {
			if failure == nil || !errors.Is(err, failure) {
				t.Errorf("%s after %v: %v", what, failure, err)
			}
		}
		equal(t, "memory after a refused edit", c.String(), before)
		equal(t, "Close", s.Close(), failure)
		equal(t, "store", closing(t, must(replay.Resume(path, ""))).Context().String(), kept)
	}
}

func TestClose(t *testing.T) {
	s, path := create(t)
	c := s.Context()
	tx := c.Save("open")
	check(t, set(c, "f", 4))
	s.SetCursor([]byte("too far"))
	if err := s.Close(); err == nil || !strings.Contains(err.Error(), "transaction open") {
		t.Errorf("Close in a transaction: %v", err)
	}
	check(t, errors.Join(tx.Accept(), set(c, "g", 4)))
	if err := s.Close(); !errors.Is(err, fs.ErrClosed) || !errors.Is(s.Flush(), fs.ErrClosed) {
		t.Errorf("a second Close: %v", err)
	}
	again := closing(t, must(replay.Resume(path, "")))
	equal(t, "store", again.Context().String(), source)
	equal(t, "cursor", len(again.Cursor()), 0)
}

// A context brings the dictionary numbers of its last store, which mean nothing in another.
func TestCreateFromAnotherHistory(t *testing.T) {
	s, path := create(t)
	check(t, errors.Join(set(s.Context(), "f", 4), s.Close()))
	for _, c := range []*overlay.Context{s.Context(), must(replay.At(path, "head"))} {
		other := filepath.Join(t.TempDir(), "b.db")
		s := closing(t, must(replay.Create(other, c)))
		check(t, set(c, "g", 2))
		equal(t, "head", must(replay.At(other, "head")).String(), s.Context().String())
	}
}

func TestRefusals(t *testing.T) {
	s, path := create(t)
	other := filepath.Join(t.TempDir(), "b.db")
	busy := must(overlay.Parse(source))
	busy.Save("open")
	for want, c := range map[string]*overlay.Context{
		"nil": nil, "transaction is open": busy, "another session": s.Context(),
		"one function": must(replay.FunctionAt(path, "base", "f")).Context(),
	} {
		if _, err := replay.Create(other, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Create gave %v, want %q", err, want)
		}
	}
	if _, err := replay.Resume(other, ""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Resume of no file: %v", err)
	}
	check(t, s.Close())
	if _, err := replay.Create(path, s.Context()); !errors.Is(err, store.ErrExists) {
		t.Errorf("Create over a store: %v", err)
	}
	if _, err := replay.At(path, "9"); err == nil {
		t.Error("At found a step that is not there")
	}
}

func TestFunctionAt(t *testing.T) {
	s, path := create(t)
	c := s.Context()
	for i, function := range []string{"g", "f", "g", "f"} {
		check(t, c.Update("tune", func(*overlay.Tx) error { return set(c, function, int64(10+i)) }))
	}
	f := must(replay.FunctionAt(path, "tune#1", "@f"))
	equal(t, "text", f.String(), must(replay.At(path, "2")).Function("f").String())
	equal(t, "ID", f.Lookup("b").ID(), c.Function("f").Lookup("b").ID())
	equal(t, "attribute", f.HasAttribute("nounwind"), true)
	equal(t, "another body", f.Context().Function("g").EntryBlock(), nil)
}

// Replay steps over a reverted attempt, but must not have to step over thousands.
func TestAttemptsLeadToSnapshots(t *testing.T) {
	s, path := create(t)
	c := s.Context()
	s.SetBatching(true)
	for range 600 {
		tx := c.Save("try")
		check(t, errors.Join(set(c, "f", 9), tx.Revert()))
	}
	check(t, s.Close())
	opened := must(store.Open(path))
	defer opened.Close()
	recipe := must(opened.Recipe(events.Unit(c.Function("f").ID()), opened.Line(600)))
	if recipe[0].Step < 300 {
		t.Errorf("the last snapshot is at step %d", recipe[0].Step)
	}
	equal(t, "head", must(replay.At(path, "head")).String(), source)
}
