package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

var releases = []string{"14", "19", "22"}

// recorded is a run of a tool through the plugin.
type recorded struct {
	*history.History
	status         int
	stdout, stderr string
}

// recordWith fails the test on any warning, such as that of the check of the last state.
func recordWith(tb testing.TB, o Options, command ...string) recorded {
	tb.Helper()
	testenv.Tool(tb, command[0])
	var stdout, stderr strings.Builder
	if o.Store == "" {
		o.Store = filepath.Join(tb.TempDir(), "test.db")
	}
	o.Command, o.Via, o.Streams = command, Plugin, Streams{Out: &stdout, Err: &stderr}
	o.Warn, o.Progress = func(message string) { tb.Errorf("warning: %s", message) }, func(string) {}
	result, err := Record(tb.Context(), o)
	if err != nil {
		tb.Fatalf("%v\n%s", err, stderr.String())
	}
	h, err := history.Open(o.Store)
	if err != nil {
		tb.Fatalf("%v\n%s", err, stderr.String())
	}
	tb.Cleanup(func() { h.Close() })
	return recorded{h, result.Status, stdout.String(), stderr.String()}
}

func record(tb testing.TB, command ...string) recorded {
	tb.Helper()
	return recordWith(tb, Options{}, command...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r recorded) steps() (steps []store.Step) {
	for number := 1; number <= r.NumSteps(); number++ {
		steps = append(steps, must(r.Step(number)))
	}
	return steps
}

func (r recorded) text(tb testing.TB, step int) string {
	tb.Helper()
	var text strings.Builder
	if err := must(r.At(history.Point{Step: step})).WriteModule(&text); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

func writeIR(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "input.ll")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// frontEnd returns a file with the IR of a program in testdata, before any pass.
func frontEnd(tb testing.TB, release, source string, flags ...string) string {
	tb.Helper()
	flags = append(flags, "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-", filepath.Join("testdata", source))
	return writeIR(tb, testenv.Run(tb, "", "clang-"+release, flags...))
}
