package diff_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

func inBody(class events.Class) bool {
	return class == events.Instruction || class == events.Block || class == events.DebugRecord
}

// eventsSay returns what a step's events come to, for all that is in a body.
func eventsSay(t *testing.T, h *history.History, step *store.Step) map[events.ID]diff.Op {
	t.Helper()
	state, err := h.At(history.Point{Step: step.Parent})
	check(t, err)
	check(t, state.Load(step.Units...))
	says := map[events.ID]diff.Op{}
	check(t, state.Play(step, history.Hook{Before: func(_ int, e *events.Event) error {
		switch n := state.Module.Lookup(e.Node); {
		case e.Kind == events.Erase:
			for part := range n.Descendants() {
				if inBody(part.Class()) {
					says[part.ID()] = diff.Removed
				}
			}
			if inBody(e.Class) {
				says[e.Node] = diff.Removed
			}
		case !inBody(e.Class) || e.Kind == events.Move || says[e.Node] == diff.Added:
		case e.Kind == events.Create:
			says[e.Node] = diff.Added
		case e.Kind == events.UseSet && remade(state, n.Operand(int(e.Index)).ID(), e.Value):
		default:
			says[e.Node] = diff.Changed
		}
		return nil
	}}))
	return says
}

// remade reports whether a use passes from a function or its argument to that of the function which takes its place.
func remade(state *history.State, from, to events.ID) bool {
	old, new := state.Module.Lookup(from), state.Module.Lookup(to)
	return old != nil && new != nil && old.Class() == new.Class() && old.Function() != new.Function() &&
		(old.Class() == events.Argument || old.Class() == events.Function && old.Name() == new.Name())
}

func diffSays(t *testing.T, h *history.History, step *store.Step) map[events.ID]diff.Op {
	t.Helper()
	sections, err := diff.Compare(h, history.Point{Step: step.Parent}, history.Point{Step: step.Number}, diff.Options{})
	check(t, err)
	says := map[events.ID]diff.Op{}
	for _, section := range sections {
		for _, row := range section.Rows {
			line := row.New
			if line == nil {
				line = row.Old
			}
			switch whole := row.Op == diff.Added || row.Op == diff.Removed; {
			case !inBody(line.Class) || says[line.Node] != diff.Same:
			case whole && !line.Continues:
				says[line.Node] = row.Op
			case whole || row.Op == diff.Changed || len(row.Old.Marks)+len(row.New.Marks) > 0 || row.Op != diff.Same && line.Continues && row.Old.Continues && reordered(section, line):
				says[line.Node] = diff.Changed
			}
		}
	}
	return says
}

// reordered reports whether the later lines of a node have moved while its first has not.
func reordered(section diff.Section, line *diff.Line) bool {
	for _, row := range section.Rows {
		if row.New != nil && row.New.Node == line.Node && !row.New.Continues {
			return row.Op == diff.Same || row.Op == diff.Changed
		}
	}
	return false
}

func TestDiffSaysWhatEventsSay(t *testing.T) {
	inputs := [][]string{
		{"clang-22", "-O3", testenv.Root(t, "internal/record/testdata/passes.c")},
		{"clang++-22", "-O2", "-g", testenv.Root(t, "internal/record/testdata/exceptions.cpp")},
	}
	if testenv.Thorough() {
		source := filepath.Join(t.TempDir(), "image.c")
		check(t, os.WriteFile(source, []byte("#define STB_IMAGE_IMPLEMENTATION\n#define STBI_ONLY_PNG\n#define STBI_ONLY_BMP\n#include <stb/stb_image.h>\n"), 0o666))
		if _, err := os.Stat("/usr/include/stb/stb_image.h"); err != nil {
			testenv.Missing(t, "stb_image.h")
		}
		inputs = append(inputs, []string{"clang-22", "-O3", source})
	}
	for _, command := range inputs {
		testenv.Tool(t, command[0])
		path := filepath.Join(t.TempDir(), "history.db")
		_, err := record.Record(t.Context(), record.Options{Command: append(command, "-c", "-o", os.DevNull), Store: path, Warn: func(string) {}, Progress: func(string) {}})
		check(t, err)
		h := historytest.Open(t, path)
		if h.NumSteps() < 50 {
			t.Fatalf("%v made only %d steps", command, h.NumSteps())
		}
		for step, err := range h.Steps(h.Line(h.Head().Step).After(0)) {
			check(t, err)
			want, got := eventsSay(t, h, &step), diffSays(t, h, &step)
			if maps.Equal(want, got) {
				continue
			}
			all := maps.Clone(want)
			maps.Copy(all, got)
			for id := range all {
				if want[id] != got[id] {
					t.Errorf("step %d, %s: %s is %s by the events, and %s by the diff", step.Number, step.Pass, id, want[id], got[id])
				}
			}
		}
	}
}
