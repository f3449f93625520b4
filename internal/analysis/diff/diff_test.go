package diff_test

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/store"
)

const sample = `define i32 @f(i32 %0) #0 {
  %2 = add i32 %0, 0
  %3 = mul nsw i32 %0, 2, !note !0
  %4 = xor i32 %3, 5
  switch i32 %4, label %5 [
    i32 1, label %7
    i32 2, label %7
  ]

5:
  %6 = sub i32 %4, %3
  br label %7

7:
  ret i32 %3
}

declare void @g() #1

attributes #0 = { nounwind "a" }
attributes #1 = { cold memory(argmem: read) "a" "b"="c d" }

!0 = !{i32 1}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// edited returns a history whose one step is the edit. It gets f's instructions in order.
func edited(t *testing.T, edit func(m *ir.Module, in []*ir.Node)) *history.History {
	t.Helper()
	m, path := ir.NewModule(), filepath.Join(t.TempDir(), "history.db")
	check(t, asm.Read(m, "sample.ll", sample, asm.Options{}))
	w, err := history.Create(path, m, store.Info{}, false)
	check(t, err)
	edit(m, slices.DeleteFunc(slices.Collect(m.Global("f").Descendants()), func(n *ir.Node) bool { return n.Class() != events.Instruction }))
	_, err = w.Commit(store.Step{Pass: "edit"})
	check(t, err)
	check(t, w.Close(store.Outcome{}))
	h, err := history.Open(path)
	check(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

func reshape(n *ir.Node, old, new string) {
	n.Module().Reshape(n, n.Module().Shape(strings.Replace(n.Shape().Text(), old, new, 1)), 0, 0, nil)
}

func replaceWithCopy(m *ir.Module, n *ir.Node) *ir.Node {
	made := m.Create(m.Reserve(events.Values), events.Instruction, n.Parent(), n, n.Content())
	for use := n.FirstUse(); use != nil; use = n.FirstUse() {
		m.SetOperand(use.User(), use.Index(), made)
	}
	m.Erase(n, made)
	return made
}

// changedLines spells the rows that do not read the same, as a unified diff would.
func changedLines(sections []diff.Section) (lines []string) {
	for _, section := range sections {
		for _, row := range section.Rows {
			if !row.ReadsSame() && row.InOld() {
				lines = append(lines, "-"+row.Old.Text)
			}
			if !row.ReadsSame() && row.InNew() {
				lines = append(lines, "+"+row.New.Text)
			}
		}
	}
	return lines
}

func TestRows(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(m *ir.Module, in []*ir.Node)
		want []string
	}{
		"renumbering is no change": {
			func(m *ir.Module, in []*ir.Node) { m.Erase(in[0], nil) },
			[]string{"-  %old.2 = add i32 %0, 0"},
		},
		"a dropped flag": {
			func(_ *ir.Module, in []*ir.Node) { reshape(in[1], " nsw", "") },
			[]string{"-  %3 = mul nsw i32 %0, 2", "+  %3 = mul i32 %0, 2"},
		},
		"a hoist": {
			func(m *ir.Module, in []*ir.Node) { m.Move(in[4], in[3].Parent(), in[3]) },
			[]string{"+  %5 = sub i32 %4, %3", "-  %5 = sub i32 %4, %3"},
		},
		"a new operand that renumbering disguises": {
			func(m *ir.Module, in []*ir.Node) { m.SetOperand(in[6], 0, in[2]); m.Erase(in[0], nil) },
			[]string{"-  %old.2 = add i32 %0, 0", "-  ret i32 %2", "+  ret i32 %3"},
		},
		"a replacement in place leaves its users alone": {
			func(m *ir.Module, in []*ir.Node) { reshape(replaceWithCopy(m, in[2]), "xor", "or") },
			[]string{"-  %4 = xor i32 %3, 5", "+  %4 = or i32 %3, 5"},
		},
		"a copy is not its original": {
			func(m *ir.Module, in []*ir.Node) { replaceWithCopy(m, in[2]) },
			[]string{"-  %4 = xor i32 %3, 5", "+  %4 = xor i32 %3, 5"},
		},
		"a new name changes one line": {
			func(m *ir.Module, in []*ir.Node) { m.Rename(in[2], "mixed") },
			[]string{"-  %old.4 = xor i32 %3, 5", "+  %mixed = xor i32 %3, 5"},
		},
		"an attachment shows if it changed": {
			func(m *ir.Module, in []*ir.Node) { m.Attach(in[1], nil) },
			[]string{"-  %3 = mul nsw i32 %0, 2, !note !0", "+  %3 = mul nsw i32 %0, 2"},
		},
		"one case of a switch": {
			func(m *ir.Module, in []*ir.Node) { m.Reshape(in[3], in[3].Shape(), 2, 2, nil) },
			[]string{"-    i32 1, label %7"},
		},
		"another attribute group": {
			func(m *ir.Module, _ []*ir.Node) { m.SetOperand(m.Global("f"), 0, m.Global("g").Operand(0)) },
			[]string{"-define i32 @f(i32 %0) nounwind {", `+define i32 @f(i32 %0) cold memory(argmem: read) "b"="c d" {`},
		},
		"metadata changed in place": {
			func(_ *ir.Module, in []*ir.Node) { reshape(in[1].Attachment("note"), "!{", "distinct !{") },
			[]string{"-!0 = !{i32 1}", "+!0 = distinct !{i32 1}"},
		},
		"an erased declaration": {
			func(m *ir.Module, _ []*ir.Node) { m.Erase(m.Global("g"), nil) },
			[]string{"-declare void @g() #1"},
		},
		"the order of functions": {
			func(m *ir.Module, _ []*ir.Node) { m.Move(m.Global("g"), m.Root(), m.Global("f")) },
			[]string{"+; @g", "-; @g"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sections, err := diff.Compare(edited(t, c.edit), history.Point{}, history.Point{Step: 1}, diff.Options{Renumber: true})
			check(t, err)
			got := changedLines(sections)
			if !slices.Equal(got, c.want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}

func TestOnlyTheChangedOperandIsMarked(t *testing.T) {
	h := edited(t, func(m *ir.Module, in []*ir.Node) {
		m.Erase(in[0], nil)
		m.SetOperand(in[4], 1, m.Constant("i32", "77"))
	})
	sections, err := diff.Compare(h, history.Point{}, history.Point{Step: 1}, diff.Options{})
	check(t, err)
	row := sections[0].Rows[slices.IndexFunc(sections[0].Rows, func(r diff.Row) bool { return r.Op == diff.Changed })]
	if marks := row.New.Marks; len(marks) != 1 || row.New.Text[marks[0].Start:marks[0].End] != "77" {
		t.Errorf("%q has marks %v", row.New.Text, marks)
	}
}

func TestEditsSpellValuesThatAreNotThere(t *testing.T) {
	h := edited(t, func(m *ir.Module, in []*ir.Node) {
		later := m.Reserve(events.Values)
		m.SetOperand(in[6], 0, later)
		m.Create(later, events.Instruction, in[6].Parent(), in[6], ir.Content{Name: "late", Shape: in[0].Shape(), Operands: in[0].AppendOperands(nil)})
	})
	state, err := h.At(history.Point{})
	check(t, err)
	step, err := h.Step(1)
	check(t, err)
	var edits []diff.Edit
	check(t, diff.Edits(state, &step, func(e diff.Edit) error { edits = append(edits, e); return nil }))
	if len(edits) != 2 || edits[0].Text != "ret i32 %late" || edits[0].Function != "f" || !strings.HasPrefix(edits[0].Was, "ret i32 %v") {
		t.Errorf("got %+v", edits)
	}
}

func TestLongLineIsCutToItsChange(t *testing.T) {
	table := func(middle string) string {
		return "[" + strings.Repeat("i8 1, ", 50_000) + middle + strings.Repeat(", i8 2", 50_000) + "]"
	}
	m, path := ir.NewModule(), filepath.Join(t.TempDir(), "history.db")
	check(t, asm.Read(m, "table.ll", "@t = constant [100001 x i8] "+table("i8 7"), asm.Options{}))
	w, err := history.Create(path, m, store.Info{}, false)
	check(t, err)
	m.SetOperand(m.Global("t"), 0, m.Constant("[100001 x i8]", table("i8 8")))
	_, err = w.Commit(store.Step{Pass: "edit"})
	check(t, err)
	check(t, w.Close(store.Outcome{}))
	h := historytest.Open(t, path)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sections, err := diff.Compare(h, history.Point{}, history.Point{Step: 1}, diff.Options{})
	check(t, err)
	runtime.ReadMemStats(&after)
	if ratio := (after.TotalAlloc - before.TotalAlloc) / uint64(len(table(""))); ratio > 25 {
		t.Errorf("the diff allocated %d times the line's size", ratio)
	}
	line := sections[0].Rows[0].New
	if len(line.Text) > 500 || len(line.Marks) != 1 || line.Text[line.Marks[0].Start:line.Marks[0].End] != "8" {
		t.Errorf("%.500q has marks %v", line.Text, line.Marks)
	}
}
