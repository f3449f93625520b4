// Package historytest writes seeded random histories for tests.
package historytest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// Check fails the test on an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Open opens a store until the test ends.
func Open(tb testing.TB, path string) *history.History {
	tb.Helper()
	h, err := history.Open(path)
	Check(tb, err)
	tb.Cleanup(func() { h.Close() })
	return h
}

// Create makes a store of a small module with functions f and h.
func Create(tb testing.TB, path string) *history.Writer {
	tb.Helper()
	m := ir.NewModule()
	Check(tb, asm.Read(m, "sample.ll", sample, asm.Options{}))
	w, err := history.Create(path, m, store.Info{Tool: "test"}, false)
	Check(tb, err)
	return w
}

// Texts is what the live module printed at each point.
type Texts map[history.Point]string

// Random writes a main branch of about so many steps, a resumed part, and forks at a step and within one.
func Random(tb testing.TB, path string, seed uint64, steps int) Texts {
	tb.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	w := Create(tb, path)
	want := Texts{{}: asm.Sprint(w.Module)}
	writeSteps(tb, random, w, steps, want)
	for _, from := range []history.Point{{Step: steps}, {Step: steps * 4 / 9}, {Step: steps * 7 / 9, Event: 1}} {
		w, err := history.Resume(path, history.Resumption{From: from.String()})
		Check(tb, err)
		if got := asm.Sprint(w.Module); got != want[from] {
			tb.Fatalf("resumed at %s:\n%s\nwant:\n%s", from, got, want[from])
		}
		want[history.Point{Step: w.Branch().Head}] = want[from]
		writeSteps(tb, random, w, steps*5/18, want)
	}
	return want
}

// writeSteps adds random steps, some of them reverted.
func writeSteps(tb testing.TB, random *rand.Rand, w *history.Writer, count int, want Texts) {
	tb.Helper()
	for m := w.Module; count > 0; count-- {
		mark, during := m.Save(), []string{}
		for goal := 1 + random.IntN(12); len(during) < goal; {
			if (editor{random, m}).edit(); len(m.Logged()) > len(during) {
				during = append(during, asm.Sprint(m))
			}
		}
		w.Remark(store.Remark{Message: fmt.Sprint(len(during), " edits")})
		w.Tally("idle", "f", count, time.Duration(count))
		var step store.Step
		var err error
		if tried := m.LoggedSince(mark); random.IntN(5) == 0 {
			m.Revert(mark)
			step, err = w.CommitReverted(store.Step{Pass: "try"}, tried)
		} else {
			m.Accept()
			step, err = w.Commit(store.Step{Pass: "edit"})
		}
		Check(tb, err)
		want[history.Point{Step: step.Number}] = asm.Sprint(m)
		for i, text := range during {
			want[history.Point{Step: step.Number, Event: i + 1}] = text
		}
	}
	Check(tb, w.Close(store.Outcome{}))
}

// Text returns the module at a point.
func Text(h *history.History, p history.Point) (string, error) {
	s, err := h.At(p)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = s.WriteModule(&text)
	return text.String(), err
}

// Records spells all that a store holds but its events, for which the digests stand.
func Records(tb testing.TB, h *history.History) string {
	tb.Helper()
	var text strings.Builder
	spell := func(record any, err error) {
		Check(tb, err)
		fmt.Fprintf(&text, "%+v\n", record)
	}
	spell(h.Info(), nil)
	spell(h.Refs(), nil)
	for number := range h.NumSteps() + 1 {
		spell(h.Step(number))
	}
	spell(h.Functions())
	spell(h.Remarks(0, math.MaxInt))
	spell(h.Runs())
	spell(h.Verdicts())
	return text.String()
}
