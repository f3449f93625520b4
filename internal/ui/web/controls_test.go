package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/store"
)

// choose picks an option of a drop-down list, and leaves the focus there as a mouse would.
func (b browser) choose(id, value string) {
	b.tb.Helper()
	b.run(`((list) => {
		list.focus();
		list.value = ` + quote(value) + `;
		list.dispatchEvent(new Event('change'));
	})(document.getElementById(` + quote(id) + `))`)
}

func (b browser) holds(id, value string) {
	b.tb.Helper()
	b.until(`document.getElementById(` + quote(id) + `).value === ` + quote(value))
}

func useBranches(b browser, _ string) {
	path := writeStory(b.tb)
	check(b.tb, historytest.Open(b.tb, path).SwitchBranch("other"))
	b.open(serve(b.tb, path))
	b.isAt("branch", "other")
	b.see("#steps .chip.fork", "main")
	b.choose("branch", "main")
	b.see("#steps .chip.fork", "other")
	b.press("r", "head", kb.Enter)
	b.see("#title", "Step 5")
	b.press("r", "instcombine#1", kb.Enter)
	b.see("#title", "Step 4")
	b.until(`[...document.querySelectorAll('#steps a[data-step], #functions a')].every((a) => a.search.includes('branch=main'))`)
}

func listRemarksByPass(b browser, site string) {
	b.open(site)
	b.click("#views a", "Remarks")
	b.see("#remark-count", "5 remarks")
	b.see("#remark-pass", "LICM (2)")
	b.choose("remark-pass", "LoopVectorizePass")
	b.see("#remark-count", "1 remark")
	b.click("#remark-list a", "loop not vectorized")
	b.see("#title", "After step 2 in demo::scale")
	b.see("#remarks .idle", "loop not vectorized")
	b.open(site, "view", "remarks", "says", "scale.c:3")
	b.see("#remark-count", "2 remarks")
}

func followDeath(b browser, site string) {
	b.open(site)
	b.click("#outcome a", "died in GVN")
	b.see("#title", "What GVNPass died on")
	b.see(".after", "%shifted = shl")
	equal(b.tb, "changed rows", b.count(".pair:not(.same)"), 0)
	b.press(kb.ArrowLeft)
	b.see("#title", "Step 4")
}

func useControls(b browser, site string) {
	b.open(site, "func", scale, "rev", "1")
	b.choose("order", "size")
	b.press(kb.End, "g")
	b.see("#title", "Step 5")
	b.isAt("view", "graph")
	b.holds("order", "size")

	block := b.find(".block .name", "%exit")
	b.settle(b.tab.drag(block, point{block[0] + 12, block[1] + 2}))
	equal(b.tb, "blocks selected by a drag", b.count(".block.selected"), 0)

	b.press("g", "r", "4")
	b.run(`history.back()`)
	b.holds("rev", "5")
	b.press(kb.Escape)

	b.open(site, "func", scale)
	for share, title := range map[float64]string{0.19: "Base", 0.21: "Step 1", 0.79: "Step 4", 0.81: "Step 5"} {
		b.settle(b.tab.drag(b.onStrip(share), b.onStrip(share)))
		b.see("#title", title)
	}
	b.click(".after .local", "%k")
	b.see("#value .bar", "i32 %k")
	b.see(".after .same-value", "%k")

	edge := b.find("#aside-edge", "")
	b.settle(b.tab.drag(edge, point{500, edge[1]}))
	b.until(`Math.abs(document.querySelector('aside').offsetWidth - 500) < 3`)
	b.run(`localStorage.clear()`)
}

func recoverFromChanges(b browser, _ string) {
	path := writeStory(b.tb)
	viewer, down := New(historytest.Open(b.tb, path), ""), new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		viewer.ServeHTTP(w, r)
	}))
	b.tb.Cleanup(server.Close)
	b.open(server.URL, "func", scale, "rev", "4")
	down.Store(true)
	b.press(kb.ArrowLeft)
	b.see("#outcome", "waiting for the server")
	down.Store(false)
	b.see("#title", "Step 3")

	shorter, w := create(b.tb, source, store.Info{Tool: "again"})
	check(b.tb, w.Close(store.Outcome{}))
	check(b.tb, os.Rename(shorter, path))
	b.see("#origin", "again")
	b.see("#title", "Base of demo::scale")
}

func useBuild(b browser, _ string) {
	folder := b.tb.TempDir()
	compiled := filepath.Join(folder, "compiled.db")
	check(b.tb, os.Rename(writeStory(b.tb), compiled))
	head, err := historytest.Open(b.tb, compiled).Step(5)
	check(b.tb, err)
	linked, w := create(b.tb, source, store.Info{Module: "program", Stages: []store.StageInfo{{Stage: store.Link}}, Follows: []store.Predecessor{{Head: head.Digest}}})
	check(b.tb, w.Close(store.Outcome{}))
	check(b.tb, rename(b.tb, linked, history.Resumption{}, "linked").Close(store.Outcome{}))
	check(b.tb, os.Rename(linked, filepath.Join(folder, "linked.db")))
	check(b.tb, os.Rename(writeLong(b.tb, 3), filepath.Join(folder, "long.db")))
	viewer := NewForBuild(folder, "")
	server := httptest.NewServer(viewer)
	b.tb.Cleanup(func() {
		server.Close()
		viewer.Close()
	})

	b.open(server.URL)
	b.isAt("store", "compiled.db")
	b.click("#functions a", "demo::scale")
	b.click("#joins a", "link: program")
	b.see(".changed .after", "%linked = phi")
	b.click("#joins a", "← optimize")
	b.see("#title", "LICM")
	b.press("/", "long", kb.Enter)
	b.isAt("store", "long.db")
	b.see("#title", "Step 1 edit")
	b.choose("store", "linked.db")
	b.see("#notice", "program")
	b.run(`history.back()`)
	b.see("#title", "Step 1 edit")
}
