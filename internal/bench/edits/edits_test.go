package edits_test

import (
	"flag"
	"testing"

	"github.com/sbstore/sbstore/internal/bench/edits"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

var module = flag.String("module", "", "the .ll file to benchmark on, instead of a small sample")

func load(tb testing.TB, path string) *overlay.Context {
	c, err := overlay.Parse(overlaytest.Sample)
	if path != "" {
		c, err = overlay.ReadFile(path)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func TestRunCountsChangesAndLeavesTheModule(t *testing.T) {
	c := load(t, "")
	before := c.String()
	changes, _, err := edits.Run(c, 2)
	const operators, uses = 4, 6
	if want := 2 * (3*operators + uses); err != nil || changes != want || c.String() != before {
		t.Errorf("got %d changes and error %v, want %d; the module is now:\n%s", changes, err, want, c)
	}
}

func BenchmarkEditAndRevert(b *testing.B) {
	c := load(b, *module)
	b.ResetTimer()
	changes, elapsed, err := edits.Run(c, b.N)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(elapsed.Nanoseconds())/float64(changes), "ns/change")
}
