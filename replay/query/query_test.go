package query_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/replay/query"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// sample writes a history in which step 2 is reverted and step 3 brings in a division.
func sample() (h *query.History, cleanup func()) {
	dir := must(os.MkdirTemp("", "query"))
	path := filepath.Join(dir, "s.db")
	c := must(overlay.Parse("define i32 @f(i32 %x) {\n  %a = add i32 %x, 1\n  %b = lshr i32 %a, 1\n  ret i32 %b\n}"))
	session, i32 := must(replay.Create(path, c)), c.IntType(32)
	a, b := c.Function("f").Lookup("a").(*overlay.Instruction), c.Function("f").Lookup("b").(*overlay.Instruction)
	check(c.Update("flag", func(*overlay.Tx) error { return a.AddFlags(overlay.NoSignedWrap) }))
	check(c.Update("guess", func(tx *overlay.Tx) error { return errors.Join(a.SetOperand(1, c.ConstInt(i32, 9)), tx.Revert()) }))
	check(c.Update("widen", func(*overlay.Tx) error {
		half := must(overlay.Before(b).Named("half").CreateBinary(overlay.OpUDiv, a, c.ConstInt(i32, 2)))
		return errors.Join(b.ReplaceAllUsesWith(half), b.EraseFromParent())
	}))
	check(c.Update("name", func(*overlay.Tx) error { return c.Function("f").EntryBlock().SetName("entry") }))
	check(session.Close())
	h = must(query.Open(path))
	return h, func() { check(errors.Join(h.Close(), os.RemoveAll(dir))) }
}

func ExampleCursor() {
	h, cleanup := sample()
	defer cleanup()
	cursor := must(h.Cursor("head"))
	for cursor.Prev() {
		fmt.Println(cursor.Step().Number, cursor.Step().Reverted, must(cursor.Events()))
	}
	for cursor.Next() {
		fmt.Print(cursor.Step().Pass, ":", len(must(cursor.Events())), " ")
	}
	fmt.Println(cursor.Err(), must(cursor.Context()).Function("f").EntryBlock().Name())
	// Output:
	// 3 false [create %half = udiv i32 %a, 2 use-set ret i32 %half erase %b = lshr i32 %a, 1]
	// 2 true [use-set %a = add nsw i32 %x, 9]
	// 1 false [reshape %a = add nsw i32 %x, 1]
	// 0 false []
	// flag:1 guess:1 widen:3 name:1 <nil> entry
}

func ExampleHistory_Diff() {
	h, cleanup := sample()
	defer cleanup()
	for _, change := range must(h.Diff("base", "3", "")) {
		fmt.Printf("%s in %s: %q to %q\n", change.Kind, change.Function, change.Before, change.After)
	}
	// Unordered output:
	// changed in f: "%a = add i32 %x, 1" to "%a = add nsw i32 %x, 1"
	// removed in f: "%b = lshr i32 %a, 1" to ""
	// added in f: "" to "%half = udiv i32 %a, 2"
	// changed in f: "ret i32 %b" to "ret i32 %half"
}

func ExampleHistory_Blame() {
	h, cleanup := sample()
	defer cleanup()
	for _, line := range must(h.Blame("head", "f")) {
		fmt.Println(line.Text, "|", line.Created.Step, line.Changed)
	}
	// Output:
	// %a = add nsw i32 %x, 1 | 0 {1 flag}
	// %half = udiv i32 %a, 2 | 3 {3 widen}
	// ret i32 %half | 0 {3 widen}
}

func noDivision(c *overlay.Context) (query.Verdict, error) {
	for i := range c.Function("f").Instructions() {
		if i.IsIntDivRem() {
			return query.Bad, nil
		}
	}
	return query.Good, nil
}

func ExampleHistory_Bisect() {
	h, cleanup := sample()
	defer cleanup()
	found := must(h.Bisect(context.Background(), "base", "head", noDivision))
	fmt.Println(found.Step.Number, found.Step.Pass, found.Skipped)
	// Output: 3 widen []
}

func TestBisectGivesNoAnswerItCannotStandBy(t *testing.T) {
	h, cleanup := sample()
	defer cleanup()
	for _, ends := range [][2]string{{"base", "1"}, {"3", "head"}, {"head", "base"}, {"1", "2"}, {"base", "3.1"}} {
		if found, err := h.Bisect(t.Context(), ends[0], ends[1], noDivision); err == nil {
			t.Errorf("%v gave step %d", ends, found.Step.Number)
		}
	}
	found := must(h.Bisect(t.Context(), "base", "head", func(c *overlay.Context) (query.Verdict, error) {
		if f := c.Function("f"); f.Lookup("half") != nil && f.Lookup("entry") == nil {
			return query.Skip, nil
		}
		return noDivision(c)
	}))
	if found.Step.Number != 4 || !slices.Equal(found.Skipped, []int{3}) {
		t.Errorf("with step 3 skipped, got step %d and %v", found.Step.Number, found.Skipped)
	}
}
