package web

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

var benchStore = flag.String("store", "", "the `store` to benchmark, in place of a new recording of duktape")

// timer runs before the page's own scripts. From the start of navigation, and
// then from each key, it times how long it takes until all panes are painted.
const timer = `
	const painted = (start) => new Promise((resolve) => new MutationObserver((_, observer) => {
		if (document.body.ariaBusy !== 'false') return;
		observer.disconnect();
		requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
	}).observe(document, {subtree: true, attributeFilter: ['aria-busy']}));
	window.elapsed = painted(0);
	addEventListener('keydown', (event) => window.elapsed = painted(event.timeStamp), true);`

func recordDuktape(b *testing.B) string {
	const source = "/usr/share/duktape/duktape.c"
	if _, err := os.Stat(source); err != nil {
		testenv.Missing(b, "Debian's duktape-dev")
	}
	return recordCompile(b, false, "clang-22", "-O2", source)
}

// BenchmarkPage times what a user waits for, as the browser sees it.
func BenchmarkPage(b *testing.B) {
	path := *benchStore
	if path == "" {
		path = recordDuktape(b)
	}
	gctune.ForQuery() // as serve does
	tab, site := startChromium(b), serve(b, path)
	check(b, tab.tab.(chromium).run(call(page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: timer})))
	tab.open(site, "rev", "0") // the browser's own start is not the page's
	functions := slices.DeleteFunc(get[functionList](b, site+"/api/functions").Functions, func(f function) bool { return f.Sizes[len(f.Sizes)-1] == 0 })
	slices.SortStableFunc(functions, func(f, g function) int { return cmp.Compare(slices.Max(f.Sizes), slices.Max(g.Sizes)) })
	median, largest := functions[len(functions)/2], functions[len(functions)-1]
	b.Logf("%d steps; the median function has up to %d instructions, the largest %d",
		get[summary](b, site+"/api/summary").Steps, slices.Max(median.Sizes), slices.Max(largest.Sizes))

	b.Run("first page", func(b *testing.B) {
		measure(browser{b, tab.tab}, func(tab browser) { tab.open(serve(b, path)) }) // a new server has nothing cached
	})
	for _, c := range []struct {
		name     string
		function function
		view     string
	}{{"median", median, ""}, {"largest", largest, ""}, {"largest as a graph", largest, "graph"}} {
		b.Run("next step/"+c.name, func(b *testing.B) {
			left := 0
			measure(browser{b, tab.tab}, func(tab browser) {
				if left == 0 {
					tab.open(site, "func", c.function.Name, "rev", "0", "view", c.view)
					left = c.function.Steps
				}
				tab.press(kb.ArrowRight)
				left--
			})
		})
	}
}

func measure(tab browser, act func(browser)) {
	b := tab.tb.(*testing.B)
	var times []float64
	for b.Loop() {
		act(tab)
		times = append(times, evaluate[float64](tab, "elapsed"))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op") // it would count the driving of the browser
	b.ReportMetric(times[len(times)/2], "median-ms")
	b.ReportMetric(times[len(times)-1], "slowest-ms")
}
