package audit

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// session writes three steps as a Go pass would. The first tries a fence in place
// of %a and is reverted, the second gives its use to %b, and the third erases it. A fourth run hangs.
func session(t *testing.T) (h *history.History, f *history.Function, a events.ID) {
	m, path := ir.NewModule(), filepath.Join(t.TempDir(), "s.db")
	const text = "define i32 @f(i32 %x) {\n  %a = mul i32 %x, 2\n  %b = shl i32 %x, 1\n  ret i32 %a\n}\n"
	must(0, asm.Read(m, "f.ll", text, asm.Options{}))
	w := must(history.Create(path, m, store.Info{}, false))
	body := slices.Collect(m.Global("f").Last().Children())
	step := store.Step{Pass: "peephole", Function: "f", Func: m.Global("f").ID()}

	mark := m.Save()
	m.SetOperand(body[2], 0, m.Constant("i32", "poison"))
	m.Erase(body[0], nil)
	m.Create(m.Reserve(events.Values), events.Instruction, body[2].Parent(), body[2], ir.Content{Shape: m.Shape("fence seq_cst")})
	tried := step
	tried.Reason, tried.Notes = "too costly", []store.Note{{Key: "cost", Value: "3"}}
	must(w.CommitReverted(tried, m.LoggedSince(mark)))
	m.Revert(mark)

	m.SetOperand(body[2], 0, body[1])
	step.Reason = "cheaper"
	must(w.Commit(step))
	m.Erase(body[0], nil)
	must(w.Commit(store.Step{Pass: "dce", PreservedAll: true}))
	must(0, w.Close(store.Outcome{TimedOut: true, FailedIn: store.PassRun{Pass: "unroll", Function: "f", Duration: time.Minute}}))

	h = must(history.Open(path))
	t.Cleanup(func() { h.Close() })
	return h, must(h.FindFunction("f")), body[0].ID()
}

func expect[T any](t *testing.T, rows []T, spell func(T) string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, spell(row))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestHistoryHasAttemptsAndALateErasure(t *testing.T) {
	h, f, a := session(t)
	expect(t, must(History(h, f, a, HistoryOptions{End: 3})), func(e Entry) string {
		return fmt.Sprintf("%d %s%s %s [%s]", e.Step, e.Kind, e.Tried, e.Text, e.Reason)
	}, "0 create %a = mul i32 %x, 2 []", "1 revertederase %a = mul i32 %x, 2 [too costly]",
		"2 replaced-by %b = shl i32 %x, 1 [cheaper]", "3 erase %a = mul i32 %x, 2 []")
}

func TestHistoryOfWhatOnlyAnAttemptMade(t *testing.T) {
	h, f, _ := session(t)
	lines := must(Blame(h, f, history.Point{Step: 1, Event: 3})).Lines
	entries := must(History(h, f, lines[len(lines)-2].Value, HistoryOptions{End: 3}))
	expect(t, entries, func(e Entry) string { return fmt.Sprintf("%d %s %s %s", e.Step, e.Kind, e.Tried, e.Text) }, "1 reverted create fence seq_cst")
}

func TestBlameSeesAnAttemptOnlyFromWithin(t *testing.T) {
	h, f, _ := session(t)
	last := func(at history.Point) []BlameLine {
		lines := must(Blame(h, f, at)).Lines
		return lines[len(lines)-1:]
	}
	spell := func(l BlameLine) string { return fmt.Sprintf("%s{%d %s}", l.Text, l.Changed.Step, l.Changed.Pass) }
	expect(t, last(history.Point{Step: 1}), spell, "ret i32 %a{0 base}")
	expect(t, last(history.Point{Step: 1, Event: 1}), spell, "ret i32 poison{1 peephole}")
	expect(t, last(h.Head()), spell, "ret i32 %b{2 peephole}")
}

func TestSearchSkipsAttemptsUnlessAsked(t *testing.T) {
	h, _, _ := session(t)
	search := func(reverted bool) (hits []Hit) {
		options := SearchOptions{Filter: Filter{Span: history.Span{To: h.Head()}}, Pattern: regexp.MustCompile("poison|mul"), Reverted: reverted}
		must(0, Search(h, options, func(hit Hit) error {
			hits = append(hits, hit)
			return nil
		}))
		return hits
	}
	spell := func(hit Hit) string { return fmt.Sprintf("%d %t %s", hit.Step, hit.Added, hit.Text) }
	expect(t, search(false), spell, "3 false %a = mul i32 %x, 2")
	expect(t, search(true), spell, "1 true ret i32 poison", "1 false %a = mul i32 %x, 2", "3 false %a = mul i32 %x, 2")
}

func TestReasonsAreRemarks(t *testing.T) {
	h, f, _ := session(t)
	remarks := must(Remarks(h, RemarkFilter{Filter: Filter{Span: history.Span{To: h.Head()}, Function: f}}))
	expect(t, remarks, func(r Remark) string { return fmt.Sprintf("%d %s %s", r.Step, r.Kind, r.Readable()) },
		"1 missed too costly (cost=3)", "2 passed cheaper")
}

func TestStatsLeaveOutWhatWasUndone(t *testing.T) {
	h, _, _ := session(t)
	stats := must(Count(h, Filter{Span: history.Span{To: h.Head()}}))
	spell := func(t Tally) string {
		return fmt.Sprintln(t.Name, t.Runs, t.Changed, t.Reverted, t.NumEvents(), t.Lost)
	}
	expect(t, stats.Passes, spell, "dce 1 1 0 1 1\n", "peephole 2 1 1 1 0\n", "unroll 1 0 0 0 0\n")
	expect(t, stats.Misreports, func(m Misreport) string { return m.Pass }, "dce")
}

func TestStatsCountTheRunThatHung(t *testing.T) {
	h, f, _ := session(t)
	spell := func(t Tally) string { return fmt.Sprint(t.Name, " ", t.Duration) }
	expect(t, must(Count(h, Filter{Span: history.Span{To: h.Head()}, Function: f})).Functions, spell, "f 1m0s")
	expect(t, must(Count(h, Filter{Span: history.Span{To: h.Head()}, Pass: "unroll"})).Passes, spell, "unroll 1m0s")
	expect(t, must(Count(h, Filter{Span: history.Span{To: history.Point{Step: 2}}, Function: f})).Functions, spell, "f 0s")
}
