package web

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func each[T any](list []T, spell func(T) string) (spelled []string) {
	for _, item := range list {
		spelled = append(spelled, spell(item))
	}
	return spelled
}

func TestEveryListedFunctionOpens(t *testing.T) {
	site := serve(t, writeStory(t))
	list := get[functionList](t, site+"/api/functions").Functions
	equal(t, "the first", list[0], function{scale, "demo::scale(int, int)", "demo::scale", 4, []int{8, 8, 8, 8, 7}, "demo::scale(int, int)", "demo::scale", ""})
	equal(t, "how many have a body", len(list), 4)
	for _, f := range list {
		d := get[diffView](t, site+"/api/diff", "func", f.Name)
		equal(t, "the function shown", []string{d.Function, d.Sections[0].Function}, []string{f.Name, f.Name})
	}
}

func TestTimeline(t *testing.T) {
	steps := serve(t, writeStory(t)) + "/api/steps"
	spell := func(s listedStep) string { return fmt.Sprint(s.Step, s.Size, s.Growth, s.Reverted) }
	all := get[stepList](t, steps, "func", "demo::scale")
	equal(t, "steps", each(all.Steps, spell), []string{"0 8 0 false", "1 8 0 false", "3 8 0 true", "4 8 0 false", "5 7 -1 false"})
	equal(t, "marks", all.Marks, []mark{
		{1, "tag", "hoisted"}, {1, "fork", "other"}, {2, "good", ""}, {4, "bad", "exit status 1"}, {4, "culprit", "the first bad step"},
		{5, "branch", "main"}, {5, "died", "failed (SIGSEGV) in GVNPass on demo::scale(int, int)"},
	})
	equal(t, "of one pass", each(get[stepList](t, steps, "pass", "simplifycfg").Steps, spell), []string{"5 11 -1 false"})
	equal(t, "of a pass that changed nothing", len(get[stepList](t, steps, "pass", "loop-vectorize").Steps), 0)
	equal(t, "of a branch", each(get[stepList](t, steps, "branch", "other").Steps, spell), []string{"0 12 0 false", "1 12 0 false", "6 12 0 false"})
}

func TestRemarksStandWithTheStateTheySaw(t *testing.T) {
	diff := serve(t, writeStory(t)) + "/api/diff"
	hoisting := remark{Kind: "passed", Pass: "LICMPass", Function: scale, Location: "scale.c:3:9", Message: "hoisting mul", Count: 2}
	missed := remark{Kind: "missed", Pass: "LoopVectorizePass", Function: scale, Message: "loop not vectorized", Idle: true, Count: 1}
	equal(t, "in the function", get[diffView](t, diff, "rev", "1", "func", scale).Remarks, []remark{hoisting, missed})
	equal(t, "in the module", get[diffView](t, diff, "rev", "1").Remarks, []remark{hoisting})
	equal(t, "on a branch without that run", get[diffView](t, diff, "rev", "1", "func", scale, "branch", "other").Remarks, []remark{hoisting})
}

func TestValue(t *testing.T) {
	value := serve(t, writeStory(t)) + "/api/value"
	text := func(r relative) string { return r.Text }
	event := func(e lifeEntry) string { return fmt.Sprintf("%d %s", e.Step, e.Kind) }
	twice := get[valueView](t, value, "func", scale, "rev", "4", "value", "%twice")
	equal(t, "an erased value is as before the step", []string{twice.At, twice.Text}, []string{"3", "%twice = mul i32 %k, 2"})
	equal(t, "operands", each(twice.Operands, text), []string{"i32 %k", "2"})
	equal(t, "users", each(twice.Users, text), []string{"%next = add i32 %i, %twice"})
	equal(t, "blame", []string{twice.Created.Pass, twice.Changed.Pass}, []string{"base", "LICMPass"})
	equal(t, "life", each(twice.Life, event)[:4], []string{"0 create", "1 move", "4 erase", "4 replaced-by"})

	gone := get[valueView](t, value, "func", scale, "rev", "5", "value", twice.Value)
	equal(t, "long gone", []string{gone.At, gone.Text}, []string{"", ""})
	equal(t, "its life", gone.Life, twice.Life)
	equal(t, "made by a reverted step", get[valueView](t, value, "func", scale, "rev", "3", "value", "%tried").Created.Pass, "try-shift")
}

func TestGraphMarksWhatChanged(t *testing.T) {
	site := serve(t, writeStory(t)) + "/api/graph"
	g := get[graph](t, site, "func", scale, "rev", "5")
	labels := map[string]string{}
	equal(t, "blocks", each(g.Blocks, func(b block) string { labels[b.Value] = b.Label; return b.Label + " " + b.Change }),
		[]string{"%entry same", "%loop changed", "%exit same", "%detour removed"})
	equal(t, "edges", each(g.Edges, func(e edge) string { return labels[e.From] + labels[e.To] + e.Label + " " + e.Change }),
		[]string{"%entry%loop same", "%loop%loopT same", "%loop%exitF added", "%loop%detourF removed", "%detour%exit removed"})
	checkDrawing(t, &g)
	equal(t, "a hoist changes two blocks", len(get[graph](t, site, "func", scale, "rev", "1").Changed), 2)
}

func checkDrawing(t *testing.T, g *graph) {
	t.Helper()
	for i, a := range g.Blocks {
		if a.X < 0 || a.Y < 0 || a.X+a.Width > g.Width || a.Y+a.Height > g.Height {
			t.Errorf("%+v is outside %d by %d", a, g.Width, g.Height)
		}
		for _, b := range g.Blocks[:i] {
			if a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height {
				t.Errorf("%s overlaps %s", a.Label, b.Label)
			}
		}
	}
}

// writeLong makes a function that is a chain of blocks, and a step that changes the last but one.
func writeLong(tb testing.TB, blocks int) string {
	var text strings.Builder
	text.WriteString("define i32 @long(i32 %a) {\n")
	for i := range blocks {
		fmt.Fprintf(&text, "b%d:\n  %%x%d = add i32 %%a, %d\n  br label %%b%d\n", i, i, i, i+1)
	}
	fmt.Fprintf(&text, "b%d:\n  ret i32 %%a\n}\n", blocks)
	path, w := create(tb, text.String(), store.Info{})
	m := w.Module
	m.SetOperand(local(m.Global("long"), fmt.Sprint("x", blocks-1)), 1, m.Constant("i32", "-1"))
	_, err := w.Commit(store.Step{Pass: "edit"})
	check(tb, err)
	check(tb, w.Close(store.Outcome{}))
	return path
}

func TestLargeGraphIsDrawnAroundItsFocus(t *testing.T) {
	g := get[graph](t, serve(t, writeLong(t, 1000))+"/api/graph", "func", "long")
	equal(t, "blocks drawn and in all", []int{len(g.Blocks), g.Total}, []int{maxBlocks, 1001})
	equal(t, "the focus", []string{g.Focus}, g.Changed)
	equal(t, "edges cut off", []int{g.Blocks[0].Hidden, g.Blocks[1].Hidden}, []int{1, 0})
	checkDrawing(t, &g)
}

func TestDenseGraphIsCutDown(t *testing.T) {
	var labels []string
	for i := range 60 {
		labels = append(labels, fmt.Sprintf("label %%b%d", i))
	}
	text := "define void @dense(ptr %p) {\n"
	for i := range labels {
		text += fmt.Sprintf("b%d:\n  indirectbr ptr %%p, [%s]\n", i, strings.Join(labels, ", "))
	}
	path, _ := create(t, text+"}\n", store.Info{})
	g := get[graph](t, serve(t, path)+"/api/graph", "func", "dense")
	if len(g.Edges) > maxEdges || len(g.Blocks) < 2 {
		t.Errorf("%d blocks and %d edges", len(g.Blocks), len(g.Edges))
	}
	checkDrawing(t, &g)
}

// In a random history blocks move between functions, steps are reverted and the IR is not valid.
func TestRoutesAgreeWithReplay(t *testing.T) {
	seeds := uint64(1)
	if testenv.Thorough() {
		seeds = 20
	}
	for seed := range seeds {
		path := filepath.Join(t.TempDir(), "random.db")
		historytest.Random(t, path, seed, 54)
		h, site := historytest.Open(t, path), serve(t, path)
		for _, b := range h.Branches() {
			for _, listed := range get[functionList](t, site+"/api/functions", "branch", b.Name).Functions {
				f, err := h.FindFunction(listed.Name)
				check(t, err)
				for _, step := range get[stepList](t, site+"/api/steps", "branch", b.Name, "func", f.Name).Steps {
					checkStep(t, h, site, f, step)
				}
			}
		}
	}
}

var comments = regexp.MustCompile(`;.*`)

func checkStep(t *testing.T, h *history.History, site string, f *history.Function, step listedStep) {
	state, err := h.At(history.Point{Step: step.Step})
	check(t, err)
	what, size := fmt.Sprint(f.Name, " at ", step.Step), 0
	var shown strings.Builder
	if n := state.Lookup(f); n != nil {
		check(t, state.WriteFunction(&shown, n))
		size = len(slices.DeleteFunc(slices.Collect(n.Descendants()), func(n *ir.Node) bool { return n.Class() != events.Instruction }))
	}
	equal(t, "size of "+what, step.Size, size)
	if step.Reverted || size == 0 {
		return
	}
	view := []string{"func", f.Name, "rev", strconv.Itoa(step.Step)}
	rows := get[diffView](t, site+"/api/diff", view...).Sections[0].Rows
	var after []string
	for i, r := range rows {
		if r.After != nil {
			after = append(after, r.After.Text)
		}
		if strings.HasPrefix(r.Change, "moved") && (r.Partner == nil || *rows[*r.Partner].Partner != i) {
			t.Errorf("%s: row %d has lost its other end", what, i)
		}
	}
	got, want := strings.Join(after, "\n"), comments.ReplaceAllString(shown.String(), "")
	if strings.Count(got, ":") > strings.Count(want, ":") { // a new entry block has a label, which show leaves out
		got = strings.Join(slices.Delete(after, 1, 2), "\n")
	}
	equal(t, "text of "+what, strings.Fields(got), strings.Fields(want))
	g := get[graph](t, site+"/api/graph", view...)
	checkDrawing(t, &g)
	get[valueView](t, site+"/api/value", append(view, "value", g.Focus)...)
}
