package history_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/store"
)

// checkModuleText prints steps in a random order with one printer, and holds each against a fresh state's text.
func checkModuleText(t *testing.T, h *history.History, count int) {
	t.Helper()
	printer, random := h.NewModuleText(), rand.New(rand.NewPCG(1, 2))
	for range count {
		step := random.IntN(h.NumSteps() + 1)
		want, err := historytest.Text(h, history.Point{Step: step})
		check(t, err)
		var got strings.Builder
		_, err = printer.Write(&got, step)
		if check(t, err); got.String() != want {
			t.Fatalf("at %d:\n%s\nwant:\n%s", step, got.String(), want)
		}
	}
}

func TestModuleTextFollowsRandomHistories(t *testing.T) {
	h, _ := randomHistory(t, 5)
	checkModuleText(t, h, 150)
}

const farReaching = `%pair = type { i32, i32 }

@0 = global i32 0
@1 = global ptr blockaddress(@target, %1)
@named = global i32 0

define void @target() {
  br label %1

1:
  ret void
}

define ptr @jumps() {
  ret ptr blockaddress(@target, %1)
}

define i32 @defines() {
  %own = add i32 1, 2
  ret i32 %own
}

define i32 @borrows() {
  ret i32 0
}

define void @2() #0 {
  ret void
}

attributes #0 = { nounwind }
`

// Each edit here changes the text of a function that it does not touch.
func TestModuleTextSeesChangesFromAfar(t *testing.T) {
	text := farReaching
	for i := range 200 { // enough for several cores
		text += fmt.Sprintf("define ptr @f%d() {\n  %%p = alloca %%pair\n  store ptr @1, ptr @named\n  ret ptr @1\n}\n", i)
	}
	m := ir.NewModule()
	check(t, asm.Read(m, "far.ll", text, asm.Options{}))
	path := filepath.Join(t.TempDir(), "far.db")
	w, err := history.Create(path, m, store.Info{}, false)
	check(t, err)
	own, group := m.Global("defines").First().First(), m.Lookup(events.AttributeGroups.ID(0))
	for _, edit := range []func(){
		func() { m.Rename(m.Global("named"), "renamed") },
		func() { m.Rename(m.Named(events.TypeDef, "pair"), "couple") },
		func() { m.Erase(m.Global("renamed").Prev().Prev(), nil) },
		func() {
			target := m.Global("target")
			m.Create(m.Reserve(events.Values), events.Block, target, target.Last(), ir.Content{Shape: m.Shape("")})
		},
		func() { m.SetOperand(m.Global("borrows").First().First(), 0, own) },
		func() { m.Rename(own, "lent") },
		func() {
			m.Reshape(group, m.Shape(strings.Replace(group.Shape().Text(), "nounwind", "cold", 1)), 0, 0, nil)
		},
	} {
		edit()
		_, err := w.Commit(store.Step{Pass: "edit"})
		check(t, err)
	}
	check(t, w.Close(store.Outcome{}))
	checkModuleText(t, open(t, path), 60)
}
