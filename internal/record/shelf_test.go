package record

import (
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
)

// All of this package's recordings shelve bodies as often as they can, and are held against LLVM's dumps.
func init() { shelfRoom = 1 }

const computedGoto = `@targets = constant [2 x ptr] [ptr blockaddress(@jump, %one), ptr blockaddress(@jump, %two)]
define i32 @jump(ptr %to) {
  indirectbr ptr %to, [label %one, label %two]
one:
  ret i32 1
two:
  ret i32 2
}
define i32 @plain(i32 %x) {
  %unused = add i32 %x, 1
  ret i32 %x
}
define i32 @last(i32 %x) {
  ret i32 %x
}
`

func TestBodiesStayShelvedThroughTheLastCheck(t *testing.T) {
	dir := t.TempDir()
	r, err := readStream(dir, realStream(t, "-passes=dce", writeIR(t, computedGoto)))
	if err != nil || r.warning != nil || r.steps != 1 {
		t.Fatalf("%d steps, %v, and the warning %v", r.steps, err, r.warning)
	}
	m := r.writer.Module
	if m.Global("plain").First() != nil || m.Global("jump").First() == nil {
		t.Error("a plain body must be shelved, and one whose blocks are addressed must not")
	}
	h := must(history.Open(filepath.Join(dir, "stream.db")))
	defer h.Close()
	head := must(h.At(h.Head()))
	if err := head.LoadAll(); err != nil {
		t.Fatal(err)
	}
	for function := range head.Module.TopLevel(events.Function) {
		if function.First() == nil {
			t.Errorf("the store lacks the body of %s", function.Name())
		}
	}
}
