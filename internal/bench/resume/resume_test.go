package resume

import (
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestMemoryDoesNotFollowTheHistory(t *testing.T) {
	module := testenv.Root(t, "examples", "peephole", "testdata", "checksum.ll")
	costs, err := Measure(t.TempDir(), module, 2_000, 200_000)
	if err != nil {
		t.Fatal(err)
	}
	const slack = 100 << 10 // half a byte an event
	if short, long := costs[0], costs[1]; long.Writing > short.Writing+slack || long.Resumed > short.Resumed+slack {
		t.Errorf("a short history costs %+v, and a long one %+v", short, long)
	}
}
