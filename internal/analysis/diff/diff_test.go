package diff_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ui/term"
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

attributes #0 = { nounwind }
attributes #1 = { cold }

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

func TestUnified(t *testing.T) {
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
			[]string{"-  %3 = mul nsw i32 %0, 2, !note !0", "+  %3 = mul i32 %0, 2, !note !0"},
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
		"a copy is its original": {func(m *ir.Module, in []*ir.Node) { replaceWithCopy(m, in[2]) }, nil},
		"one case of a switch": {
			func(m *ir.Module, in []*ir.Node) { m.Reshape(in[3], in[3].Shape(), 2, 2, nil) },
			[]string{"-    i32 1, label %7"},
		},
		"another attribute group": {
			func(m *ir.Module, _ []*ir.Node) { m.SetOperand(m.Global("f"), 0, m.Global("g").Operand(0)) },
			[]string{"-define i32 @f(i32 %0) #0 {  ; #0 = { nounwind }", "+define i32 @f(i32 %0) #1 {  ; #1 = { cold }"},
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
			var text strings.Builder
			out := term.NewOutput(&text)
			diff.WriteUnified(out, sections, "0", "1", 0)
			check(t, out.Flush())
			got := slices.DeleteFunc(strings.Split(text.String(), "\n"), func(line string) bool {
				return line == "" || line[0] == '@' || strings.Contains(line, "\t")
			})
			if !slices.Equal(got, c.want) {
				t.Errorf("got:\n%s\nwant:\n%s", text.String(), strings.Join(c.want, "\n"))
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
