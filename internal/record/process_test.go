package record

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestInterruptionEndsCleanly(t *testing.T) {
	path, scratch := filepath.Join(t.TempDir(), "test.db"), t.TempDir()
	// Nothing reads the output, so the tool blocks in its last pass.
	input := writeIR(t, loop+`@long = constant [200000 x i8] c"`+strings.Repeat("x", 200000)+`"`)
	unread, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer output.Close()
	t.Setenv("TMPDIR", scratch)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		_, _ = unread.Read(make([]byte, 1))
		interrupt()
	}()
	result, err := Record(ctx, Options{
		Command: []string{testenv.Tool(t, "opt-22"), "-passes=early-cse", "-S", input}, Store: path, Via: Plugin,
		Streams: Streams{Out: output, Err: io.Discard}, Progress: func(string) {},
	})
	if err != nil || result.Status != 130 {
		t.Fatalf("got status %d and %v", result.Status, err)
	}
	h := must(history.Open(path))
	defer h.Close()
	if branch := h.Current(); !branch.Outcome.Interrupted || branch.Unfinished || branch.Head != 1 {
		t.Errorf("got %+v", branch)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}

func TestTimeoutNamesThePassInFlight(t *testing.T) {
	record(t, "opt-22", "-passes=early-cse", "-disable-output", writeIR(t, loop)) // builds the plugin
	input := writeIR(t, loop+`@long = constant [200000 x i8] c"`+strings.Repeat("x", 200000)+`"`)
	unread, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer output.Close()
	const timeout = 8 * time.Second
	path := filepath.Join(t.TempDir(), "test.db")
	result, err := Record(t.Context(), Options{
		Command: []string{"opt-22", "-passes=early-cse", "-S", input}, Store: path, Via: Plugin, Timeout: timeout, Streams: Streams{Out: output},
	})
	if err != nil || result.Status != 124 {
		t.Fatalf("got status %d and %v", result.Status, err)
	}
	h := must(history.Open(path))
	defer h.Close()
	branch := h.Current()
	if run := branch.Outcome.FailedIn; !branch.Outcome.TimedOut || branch.Unfinished || branch.Head != 1 || run.Pass != "PrintModulePass" || run.Duration <= 0 {
		t.Errorf("got %+v", branch)
	}
}
