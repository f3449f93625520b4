package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/sbstore/sbstore/internal/analysis/compare"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
)

const aliasingSource = `
void fill(int *cells, long *count) { for (long i = 0; i < *count; i++) cells[i] = i * 3; }
static int reread(int *a, float *b) { *a = 1; *b = 2; return *a; }
int caller(int *a, float *b) { return reread(a, b) + 2; }
int plain(int a) __asm__("<b>plain</b>");
int plain(int a) { return a + 1; }
`

func serveComparison(tb testing.TB) string {
	source := filepath.Join(tb.TempDir(), "aliasing.c")
	check(tb, os.WriteFile(source, []byte(aliasingSource), 0o666))
	var inputs [2]compare.Input
	for side, flag := range [...]string{"-fstrict-aliasing", "-fno-strict-aliasing"} {
		h := historytest.Open(tb, recordCompile(tb, false, "clang-22", "-O2", flag, source))
		inputs[side] = compare.Input{History: h, Head: h.Head().Step}
	}
	comparison, err := compare.New(inputs[compare.A], inputs[compare.B])
	check(tb, err)
	comparison.NoEvidence = true
	viewer, err := NewForComparison(tb.Context(), comparison, [2]string{"strict.db", "lax.db"}, "viewer.test")
	check(tb, err)
	server := httptest.NewServer(viewer)
	tb.Cleanup(server.Close)
	return server.URL
}

func TestComparison(t *testing.T) {
	site := serveComparison(t)
	t.Run("routes", func(t *testing.T) {
		for _, f := range get[compareOverview](t, site+"/api/compare").Functions {
			view := get[runView](t, site+"/api/compare/run", "func", f.Function)
			equal(t, f.Function+" ends the same", view.Runs[len(view.Runs)-1].Same, f.Same)
		}
		status, body := fetch(t, address(site+"/api/compare/run", "run", "9999"))
		if status != http.StatusBadRequest || !strings.Contains(string(body), "there is no run") {
			t.Errorf("status %d: %s", status, body)
		}
	})
	for name, start := range map[string]func(testing.TB) browser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			b.open(site)
			b.see("#origin", "2 of 3 functions end differently")
			b.see("#title", "LICMPass on fill")
			b.see("#steps .current .chip", "cause")
			b.see("#sides", "lax.db: no change")
			b.see(".before.added.matters", "load i64")
			b.see(".after.same.matters", "load i64")

			b.press(kb.ArrowLeft)
			b.see("#steps .current .figure", "=")
			b.run(`history.back()`)
			b.see("#title", "LICMPass on fill")

			// The cause of a caller's difference is in the function that it inlined.
			b.click("#functions a", "caller")
			b.see("#title", "InlinerPass on caller")
			b.click("#cause a", "on reread")
			b.isAt("func", "reread")
			b.see(".before.removed", "load i32")

			b.click("#functions a", "<b>plain</b>")
			b.see("#cause", "ends the same")
			equal(t, "elements made of a name", b.count("b"), 0)
			b.open(site, "func", "nothing")
			b.see("#notice", "nothing")
		})
	}
}
