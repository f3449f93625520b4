package lineage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// tally counts links that are right and wrong, and the new instructions that should have one.
type tally struct{ right, wrong, found, wanted int }

// TestAccuracyAgainstPlantedLines gives each instruction of a real module a line of its own, which LLVM hands on to its
// copies. The links are inferred blind to those lines and to value names, and a link is right if both ends have the same line.
func TestAccuracyAgainstPlantedLines(t *testing.T) {
	name, macro := "stb_sprintf", "STB_SPRINTF"
	if testenv.Thorough() {
		name, macro = "stb_image", "STB_IMAGE"
	}
	header, dir := "/usr/include/stb/"+name+".h", t.TempDir()
	if _, err := os.Stat(header); err != nil {
		testenv.Missing(t, header+", from libstb-dev")
	}
	module := testenv.Run(t, "", "clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-D"+macro+"_IMPLEMENTATION", "-xc", header, "-o-")
	planted, path := filepath.Join(dir, "planted.ll"), filepath.Join(dir, "s.db")
	testenv.Run(t, module, "opt-22", "-passes=debugify", "-debugify-level=locations", "-S", "-o", planted)
	_, err := record.Record(t.Context(), record.Options{Command: []string{"opt-22", "-O2", planted, "-disable-output"}, Store: path, Warn: func(string) {}, Progress: func(string) {}})
	historytest.Check(t, err)
	h := historytest.Open(t, path)
	state, err := h.At(history.Point{})
	historytest.Check(t, err)

	m := measurer{t: t, state: state, truth: h.DebugInfo(h.Head().Step), tallies: map[string]*tally{}}
	for step, err := range h.Select(history.Span{To: h.Head()}, nil, "") {
		historytest.Check(t, err)
		if kind := kindOf(&step); kind != "" && step.Gained > 0 {
			m.measure(&step, kind)
		}
	}
	// The floors, for precision and recall, lie a little under what is measured.
	for kind, floor := range map[string][2]int{"inlining": {97, 90}, "copying": {90, 60}, "vectorizing": {60, 15}, "idioms": {90, 55}} {
		c := m.tallies[kind]
		if c == nil || c.wanted == 0 {
			t.Logf("%s: none", kind)
			continue
		}
		precision, recall := 100*float64(c.right)/float64(c.right+c.wrong), 100*float64(c.found)/float64(c.wanted)
		t.Logf("%s: %.1f%% of %d links are right; %.1f%% of %d instructions have a right one", kind, precision, c.right+c.wrong, recall, c.wanted)
		if precision < float64(floor[0]) || recall < float64(floor[1]) {
			t.Errorf("%s: want at least %d%% and %d%%", kind, floor[0], floor[1])
		}
	}
	if m.tallies["inlining"] == nil || m.tallies["copying"] == nil {
		t.Error("nothing was measured")
	}
}

func kindOf(step *store.Step) string {
	switch pass := passes.Lookup(step.Pass); {
	case pass.Has(passes.Inlines):
		return "inlining"
	case pass.Name == "loop-vectorize":
		return "vectorizing"
	case pass.Name == "loop-idiom":
		return "idioms"
	case pass.Has(passes.ClonesBlocks | passes.RotatesLoops):
		return "copying"
	}
	return ""
}

type measurer struct {
	t       *testing.T
	state   *history.State
	truth   *debuginfo.Reader
	tallies map[string]*tally
}

func (m *measurer) measure(step *store.Step, kind string) {
	h := m.state.History()
	if m.tallies[kind] == nil {
		m.tallies[kind] = &tally{}
	}
	blind := debuginfo.NewReader(func(events.ID) (*ir.Node, error) { return nil, nil })
	for _, unit := range step.Units {
		touches, err := h.Touches(unit, h.Line(step.Number), step.Parent)
		historytest.Check(m.t, err)
		if len(touches) == 0 || touches[0].Gained == 0 {
			continue
		}
		var edits lineage.Edits
		historytest.Check(m.t, m.state.Seek(step.Parent))
		historytest.Check(m.t, m.state.Load(unit))
		historytest.Check(m.t, edits.Read(h, step, &touches[0]))
		change, err := lineage.Prepare(m.state, step, events.ID(unit), &edits, lineage.Options{Debug: blind, Callees: true})
		historytest.Check(m.t, err)
		m.count(m.tallies[kind], &edits, change.Links(nil), kind == "idioms")
	}
}

// count judges the links to the new instructions that LLVM made as copies. Those have the line of an
// old instruction with the same opcode; the glue that a pass adds around them borrows the line of another.
func (m *measurer) count(c *tally, edits *lineage.Edits, links []lineage.Link, idioms bool) {
	type key struct {
		line   int
		opcode string
	}
	lineOf := func(location events.ID) int {
		if l := m.truth.Location(location); len(l) > 0 {
			return l[0].Line
		}
		return 0
	}
	old := map[key]bool{}
	for n := range m.state.Module.Root().Descendants() {
		if n.Class() == events.Instruction {
			old[key{lineOf(debuginfo.LocationID(n)), n.Shape().Opcode()}] = true
		}
	}
	lines, wanted := map[events.ID]int{}, map[events.ID]bool{}
	for _, e := range edits.Events {
		if line := lineOf(debuginfo.LocationIn(e.Attachments)); e.Kind == events.Create && e.Class == events.Instruction && line > 0 {
			shape, err := m.state.Module.ResolveShape(e.Shape)
			historytest.Check(m.t, err)
			lines[e.Node] = line
			if !idioms && old[key{line, shape.Opcode()}] || idioms && shape.Opcode() == "call" {
				wanted[e.Node] = true
				c.wanted++
			}
		}
	}
	for _, l := range links {
		from := lineOf(debuginfo.LocationID(m.state.Module.Lookup(l.From)))
		isCopy := l.Relation != lineage.Replaced && l.Relation != lineage.Folded
		switch {
		case isCopy == idioms || l.Observed || from == 0 || lines[l.To] == 0 || l.Relation == lineage.Folded:
		case from != lines[l.To]:
			c.wrong++
		default:
			c.right++
			if wanted[l.To] {
				c.found++
				delete(wanted, l.To)
			}
		}
	}
}
