package web

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/history"
)

func TestPage(t *testing.T) {
	site := serve(t, writeStory(t))
	for name, start := range map[string]func(testing.TB) browser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			tab := start(t).tab
			for name, test := range map[string]func(browser, string){
				"pick, step and go back": pickAndStep, "follow a value": followValue, "deep link": deepLink, "HTML stays text": htmlStaysText,
				"timeline": useTimeline, "keyboard": useKeyboard, "graph": useGraph, "long function": useLongFunction, "live writer": followWriter,
				"branches": useBranches, "remarks": listRemarksByPass, "death": followDeath, "controls": useControls, "recovery": recoverFromChanges,
				"build": useBuild,
			} {
				t.Run(name, func(t *testing.T) { test(browser{t, tab}, site) })
			}
		})
	}
}

func pickAndStep(b browser, site string) {
	b.open(site)
	b.see("#notice", "6 steps")
	equal(b.tb, "plots", b.count("#functions .plot"), 4)
	b.click("#functions a", "demo::scale")
	b.see("#title", "Step 1 LICMPass on demo::scale(int, int)")
	b.see(".moved-from .before", "%twice = mul")
	b.see(".moved-from .after", "moved to line 3, in %entry")
	b.see(".moved-to .after", "%twice = mul")
	equal(b.tb, "arrows", b.count(".arrows path"), 1)
	b.see("#remarks li", "hoisting mul  scale.c:3:9  ×2")
	b.see("#remarks .idle", "loop not vectorized")

	b.press(kb.ArrowRight)
	b.see("#title .chip", "reverted")
	b.see("#remarks", "too costly")
	b.see(".pair.added", "%tried")
	b.press(kb.ArrowRight)
	b.isAt("rev", "4")
	b.see(".changed .before .mark", "%twice")
	b.see(".changed .after .mark", "%shifted")

	b.run(`history.back()`)
	b.see("#title", "Step 3")
	b.see("#steps .current", "try-shift")
}

func followValue(b browser, site string) {
	b.open(site, "func", scale, "rev", "5")
	b.click(".after", "%next = add")
	b.see("#operands", "%shifted = shl")
	b.see("#users", "ret i32 %next")
	b.see("#value .blame", "last changed4 InstCombine")
	b.click(".selected .local", "%shifted")
	b.see("#value .bar", "%shifted = shl")
	b.click("#life .ancestor.row:has(.replaces)", "%twice = mul")
	b.see("#title", "Step 4")
	b.see(".removed .selected", "%twice = mul")
	b.click("#life .row", "LICM")
	b.see("#title", "Step 1")
	b.see(".moved-to .selected", "%twice = mul")
	b.press(kb.Escape)
	b.until(`document.getElementById('value').hidden`)
}

func deepLink(b browser, site string) {
	b.open(site, "func", "demo::scale", "from", "hoisted", "rev", "other", "value", "%counter")
	b.see("#title", "1 → 6")
	b.see(".changed .after.selected", "%counter = phi")
	b.see("#functions .current", "demo::scale")
	b.see("#steps .current", "rename")
	b.isAt("branch", "other")

	b.open(site, "rev", "nonsense")
	b.see("#notice", `"nonsense" is not a revision`)
	b.see("#steps", "LICM")
	b.open(site, "func", "nonsense")
	b.see("#notice", "nonsense")
	b.click("#functions a", "demo::scale")
	b.see("#title", "Step 1")
}

func htmlStaysText(b browser, site string) {
	isText := func(selectors ...string) {
		b.tb.Helper()
		for _, selector := range selectors {
			b.see(selector, markup)
		}
		b.until(`!window.ran && !document.querySelector('img[src=x], b, main i:not(.tick)')`)
	}
	b.open(site)
	isText("#origin", "#notice", "#functions", "#steps")
	b.click("#functions a", markup)
	b.isAt("func", markup)
	b.click(".after", `%"<i>" = add`)
	isText("#title", "#remarks", "#life", "#pass")
	b.press("g")
	b.see("#graph .name", "<b>bold</b>")
	isText("#title")
}

func useTimeline(b browser, site string) {
	b.open(site, "func", scale)
	for kind, text := range map[string]string{"tag": "hoisted", "fork": "other", "good": "good", "bad": "bad", "reverted": "reverted", "died": "died"} {
		b.see("#steps .chip."+kind, text)
		equal(b.tb, "ticks of "+kind, b.count("#plot .tick."+kind), 1)
	}
	b.see("#outcome", "died in GVN on demo::scale")

	b.settle(b.tab.drag(b.onStrip(0.01), b.onStrip(0.99)))
	b.see("#title", "Step 5")
	b.isAt("rev", "5")

	b.press("f", "L")
	b.see("#step-count", "1 of 4 steps")
	b.see("#findings", "bisect: step 4 InstCombine")
	b.press(kb.ArrowLeft)
	b.see("#title", "Step 1")

	b.open(site)
	b.click("#steps a", "forks here")
	b.press(kb.End)
	b.see("#title", "Step 6")
}

// onStrip returns the point that lies some share of the way along the strip.
func (b browser) onStrip(share float64) point {
	box := evaluate[struct{ Left, Width, Bottom float64 }](b, `document.getElementById('track').getBoundingClientRect().toJSON()`)
	return point{box.Left + share*box.Width, box.Bottom - 12}
}

func useKeyboard(b browser, site string) {
	b.open(site)
	b.press("/", "scale", kb.Enter)
	b.isAt("func", scale)
	b.press("n")
	b.see("#value .bar", "%twice")
	b.press(kb.ArrowDown)
	b.see("#value .bar", "br label %loop")
	b.press(kb.ArrowUp, "l", kb.Tab, kb.Enter)
	b.see("#title", "Step 4")
	b.press(kb.Home, "c", kb.End)
	b.see("#title", "0 → 5")
	b.press("c", "r", "licm#1", kb.Enter)
	b.see("#title", "Step 1")

	paper := `getComputedStyle(document.body).backgroundColor`
	before := evaluate[string](b, paper)
	b.press("t")
	b.until(paper + ` !== ` + quote(before))
	b.press("?")
	b.see("#keys", "Light or dark")
}

func useGraph(b browser, site string) {
	b.open(site, "rev", "5")
	b.click("#views a", "Graph")
	b.see(".block.changed", "%loop")
	b.see(".block.removed", "%detour")
	b.click(".block .name", "%exit")
	b.see("#users", "br i1 %more")
	b.press(kb.ArrowLeft)
	b.see(".block.changed", "%shifted")
	b.see(".block.selected", "%exit")
}

func useLongFunction(b browser, _ string) {
	site := serve(b.tb, writeLong(b.tb, 3000))
	b.open(site, "func", "long")
	b.see(".changed .after .mark", "-1")
	b.click(".gap", "unchanged lines")
	b.see(".after", "%x3 = add")
	b.open(site, "func", "long", "value", "%x1500")
	b.see(".after.selected", "%x1500 = add")
	b.press(kb.Escape, "a")
	b.see(".changed .after .mark", "-1")
	if drawn := b.count(".pair"); drawn > 100 {
		b.tb.Errorf("%d rows are in the page", drawn)
	}
}

func followWriter(b browser, _ string) {
	path := writeStory(b.tb)
	b.open(serve(b.tb, path), "rev", "head")
	rename(b.tb, path, history.Resumption{}, "live")
	b.see("#outcome", "unfinished")
	b.see("#steps .current", "rename")
	b.see(".changed .after", "%live = phi")
}
