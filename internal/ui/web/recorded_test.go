package web

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// These tests view what plain clang emits: unnamed values, and C++ names.

func recordCompile(tb testing.TB, codegen bool, compiler string, arguments ...string) string {
	dir := tb.TempDir()
	path := filepath.Join(dir, "recorded.db")
	_, err := record.Record(tb.Context(), record.Options{
		Command: append([]string{testenv.Tool(tb, compiler), "-c", "-o", filepath.Join(dir, "a.o")}, arguments...),
		Streams: record.Streams{Err: os.Stderr}, Store: path, Via: record.Plugin, Remarks: true, Codegen: codegen,
		Warn: func(message string) { tb.Log(message) }, Progress: func(string) {},
	})
	check(tb, err)
	return path
}

// recordJSON records a program that has over a thousand functions, with names of thousands of characters.
func recordJSON(tb testing.TB) string {
	if _, err := os.Stat("/usr/include/nlohmann/json.hpp"); err != nil {
		testenv.Missing(tb, "Debian's nlohmann-json3-dev")
	}
	return recordCompile(tb, false, "clang++-22", "-O2", "testdata/json.cpp")
}

// eventsSay returns what a step does to the instructions and blocks, as the rows' classes spell it.
func eventsSay(tb testing.TB, h *history.History, step *store.Step) map[string]string {
	before, err := h.At(history.Point{Step: step.Parent})
	check(tb, err)
	check(tb, before.Load(step.Units...))
	after, err := h.At(history.Point{Step: step.Number})
	check(tb, err)
	check(tb, after.Load(step.Units...))
	says := map[string]string{}
	isLine := func(c events.Class) bool { return c == events.Instruction || c == events.Block }
	check(tb, h.Events(step, func(e *events.Event) error {
		switch old := before.Module.Lookup(e.Node); {
		case e.Kind == events.Erase && old != nil: // with all that it holds
			for _, n := range append(slices.Collect(old.Descendants()), old) {
				if isLine(n.Class()) && after.Module.Lookup(n.ID()) == nil {
					says[n.ID().String()] = "removed"
				}
			}
		case !isLine(e.Class) || e.Kind == events.Move:
		case old == nil:
			says[e.Node.String()] = "added"
		case e.Kind == events.UseSet && followsRemake(old.Operand(int(e.Index)), after.Module.Lookup(e.Value)):
		default:
			says[e.Node.String()] = "changed"
		}
		return nil
	}))
	return says
}

// followsRemake reports whether a use passes from a function or its argument to that of the function that takes its place.
func followsRemake(from, to *ir.Node) bool {
	return to != nil && from.Class() == to.Class() && (to.Class() == events.Argument || to.Class() == events.Function) &&
		from.Function().ID() != to.Function().ID() && from.Function().Name() == to.Function().Name()
}

// readPage scrolls through the changes. It returns how each value is marked, and the changed tokens that are out of sight.
const readPage = `(async () => {
	const list = document.getElementById('diff');
	const [kinds, hidden] = [{}, []];
	for (let top = 0; list.checkVisibility() && top < list.scrollHeight; top += list.clientHeight) {
		list.scrollTop = top;
		list.dispatchEvent(new Event('scroll'));
		for (const side of list.querySelectorAll('.pair:not(.same) .side[data-value]')) {
			const kind = side.querySelector('.mark') ? 'changed' : side.parentElement.classList[1];
			if (!kind.startsWith('moved')) kinds[side.dataset.value] = kinds[side.dataset.value] === 'changed' ? 'changed' : kind;
		}
		for (const mark of list.querySelectorAll('.mark')) {
			const [box, room, row] = [mark, mark.closest('.text'), mark.closest('.pair')].map((e) => e.getBoundingClientRect());
			if (box.left < room.left - 1 || box.right > room.right + 1 || box.bottom > row.bottom + 1) hidden.push(mark.closest('.text').textContent);
		}
	}
	return {kinds, hidden};
})()`

type pageReading struct {
	Kinds  map[string]string
	Hidden []string
}

// visit moves to a view without loading the page again.
func (b browser) visit(parameters ...string) {
	b.tb.Helper()
	b.run(`(history.pushState(null, '', ` + quote(address("", parameters...)) + `), dispatchEvent(new Event('popstate')))`)
}

func TestRecordings(t *testing.T) {
	tab := startChromium(t).tab
	for name, test := range map[string]func(browser){"C": viewEveryStep, "source": viewSource, "C++": viewJSON} {
		t.Run(name, func(t *testing.T) { test(browser{t, tab}) })
	}
}

func viewEveryStep(b browser) {
	path := recordCompile(b.tb, false, "clang-22", "-O3", "testdata/plain.c")
	h, site := historytest.Open(b.tb, path), serve(b.tb, path)
	b.open(site)
	for step, err := range h.Steps(h.Line(h.Head().Step).After(0)) {
		check(b.tb, err)
		b.visit("rev", strconv.Itoa(step.Number))
		page, want := evaluate[pageReading](b, readPage), eventsSay(b.tb, h, &step)
		if !maps.Equal(page.Kinds, want) || len(page.Hidden) > 0 {
			b.tb.Errorf("step %d, %s: the page marks %v and hides %q; the events say %v", step.Number, step.Pass, page.Kinds, page.Hidden, want)
		}
		if step.Function != "" && len(want) > 0 {
			checkGraphAndLife(b.tb, site, &step, want)
		}
	}
}

func checkGraphAndLife(tb testing.TB, site string, step *store.Step, want map[string]string) {
	view := []string{"func", step.Function, "rev", strconv.Itoa(step.Number)}
	if status, _ := fetch(tb, address(site+"/api/graph", view...)); status != http.StatusOK {
		return // the step left the function without a body
	}
	labels := map[string]bool{}
	for _, block := range get[graph](tb, site+"/api/graph", view...).Blocks {
		made := block.Change == "added" || block.Change == "removed"
		if labels[block.Label] || (made || want[block.Value] == "added" || want[block.Value] == "removed") && block.Change != want[block.Value] {
			tb.Errorf("step %d: block %s is repeated, or %s where the events say %q", step.Number, block.Label, block.Change, want[block.Value])
		}
		labels[block.Label] = true
	}
	rows, at := get[diffView](tb, site+"/api/diff", view...).Sections[0].Rows, 0
	for _, r := range get[diffView](tb, site+"/api/diff", append(view, "fold", "1")...).Sections[0].Rows {
		if r.Partner = rows[at].Partner; r.Folded == 0 {
			equal(tb, fmt.Sprint("a row of step ", step.Number, " when folded"), r, rows[at])
		}
		at += max(r.Folded, 1)
	}
	equal(tb, "rows when folded", at, len(rows))
	for _, r := range rows {
		if r.Change == "changed" && r.After.Value != "" {
			life := get[valueView](tb, site+"/api/value", append(view, "value", r.After.Value)...).Life
			if !slices.ContainsFunc(life, func(e lifeEntry) bool { return e.Step == step.Number }) {
				tb.Errorf("step %d changes %s, and is not in its life", step.Number, r.After.Value)
			}
			return
		}
	}
}

func viewSource(b browser) {
	site := serve(b.tb, recordCompile(b.tb, true, "clang-22", "-O2", "-g", "testdata/plain.c"))
	b.open(site, "func", "weigh", "rev", "inline#1", "view", "source")
	b.click("#source-text .band", "sum += scaled(")
	b.see("#source-ir .lit", "mul")
	b.see("#source-assembly .lit", "MUL")
	b.press(kb.Escape)
	b.click("#source-ir .line", "mul")
	b.see("#source-text .lit", "return value * factor")
	b.see("#value .where", "inlined at plain.c:")
	b.click("#findings a", "codegen starts")
	b.press(kb.End)
	b.click("#source-assembly .line", "RET")
	b.see("#source-text .lit", "return sum")

	b.open(site, "func", "classify", "rev", "0", "view", "graph")
	b.see(".edge text", "default")
	b.see(".edge text", "3,4")
}

// pasteEach pastes each name into the search, and returns those for which another function comes first.
const pasteEach = `((names) => {
	const search = document.getElementById('search');
	return names.filter(([pasted, name]) => {
		search.value = pasted;
		search.dispatchEvent(new Event('input'));
		return new URLSearchParams(document.querySelector('#functions .cursor')?.search).get('func') !== name;
	}).map(([pasted]) => pasted);
})`

func viewJSON(b browser) {
	path := recordJSON(b.tb)
	h, site := historytest.Open(b.tb, path), serve(b.tb, path)
	functions := get[functionList](b.tb, site+"/api/functions").Functions
	namesakes, captions := map[string]int{}, map[string]bool{}
	for _, f := range functions {
		namesakes[f.Demangled]++
		captions[f.Title+f.Detail] = true
	}
	equal(b.tb, "captions that differ", len(captions), len(functions))

	b.open(site)
	b.see("#functions", "Whole module")
	for chunk := range slices.Chunk(functions, 100) {
		names := ""
		for i, f := range chunk {
			if i%testenv.Share(10, 1) != 0 {
				continue
			}
			names += fmt.Sprintf("[%s, %[1]s],", quote(f.Name))
			if namesakes[f.Demangled] == 1 {
				names += fmt.Sprintf("[%s, %s],", quote(f.Demangled), quote(f.Name))
			}
		}
		equal(b.tb, "names that open another function", evaluate[[]string](b, pasteEach+"(["+names+"])"), []string{})
	}
	for _, query := range []string{"lexer::scan_number", "std::vector::push_back"} {
		b.press("/", query, kb.Enter)
		b.see("#title", query[len(query)-9:])
	}

	for number := 1; number <= h.NumSteps(); number += testenv.Share(200, 5) {
		b.visit("rev", strconv.Itoa(number))
		equal(b.tb, fmt.Sprint("tokens out of sight in step ", number), evaluate[pageReading](b, readPage).Hidden, []string{})
	}
}
