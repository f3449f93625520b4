package main

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

const checksum = "testdata/checksum.ll"

// TestMain lets the test binary stand in for the command, so that a test can kill it.
func TestMain(m *testing.M) {
	if os.Getenv("PEEPHOLE_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// optimize runs the example to its end, and returns the IR that it wrote.
func optimize(t *testing.T, path, input string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "out.ll")
	if err := run(path, input, output); err != nil {
		t.Fatal(err)
	}
	text := string(must(os.ReadFile(output)))
	if must(replay.At(path, "head")).String() != text {
		t.Fatal("the output is not the store's head")
	}
	return text
}

// decisions returns a line for each step.
func decisions(path string) (lines []string) {
	s := must(store.Open(path))
	defer s.Close()
	for step, err := range s.Steps(s.Line(s.Current().Head).After(0)) {
		lines = append(lines, must(step, err).Pass+": "+step.Reason)
	}
	return lines
}

func TestOptimizedProgramPrintsTheSame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	optimized := optimize(t, path, checksum)
	want := `forward-store: it is cheaper
multiply-by-shifts: it is cheaper
multiply-by-shifts: it is no cheaper
reassociate: it is cheaper
reassociate: it is no cheaper
divide-by-shift: it is cheaper
divide-by-shift: it is cheaper`
	if optimize(t, path, checksum) != optimized {
		t.Error("a second run changed the result")
	}
	if got := strings.Join(decisions(path), "\n"); got != want {
		t.Errorf("the decisions are\n%s", got)
	}
	if got, want := testenv.Run(t, optimized, "lli-22"), testenv.Run(t, "", "lli-22", checksum); got != want || want == "" {
		t.Errorf("it prints %q, and printed %q", got, want)
	}
}

func TestStoreOfAnotherInputIsRefused(t *testing.T) {
	path, other := filepath.Join(t.TempDir(), "a.db"), filepath.Join(t.TempDir(), "other.ll")
	optimize(t, path, checksum)
	must(0, os.WriteFile(other, []byte(overlaytest.Sample), 0o666))
	if err := run(path, other, ""); err == nil || !strings.Contains(err.Error(), "another input") {
		t.Error(err)
	}
}

func TestCarriesOnFromARecording(t *testing.T) {
	dir := t.TempDir()
	path, sbstore := filepath.Join(dir, "a.db"), filepath.Join(dir, "sbstore")
	opt := testenv.Tool(t, "opt-22")
	testenv.Run(t, "", "go", "build", "-o", sbstore, testenv.Root(t, "cmd", "sbstore"))
	testenv.Run(t, "", sbstore, "-s", path, "record", "--", opt, "-passes=mem2reg", "-disable-output", checksum)
	base := filepath.Join(dir, "base.ll")
	must(0, os.WriteFile(base, []byte(must(replay.At(path, "base")).String()), 0o666))

	optimized := optimize(t, path, base)
	if got := decisions(path); len(got) != 7 || got[0] != "PromotePass: " {
		t.Errorf("the decisions are %q", got)
	}
	if got, want := testenv.Run(t, optimized, "lli-22"), testenv.Run(t, "", "lli-22", checksum); got != want {
		t.Errorf("it prints %q, and printed %q", got, want)
	}
	testenv.Run(t, "", sbstore, "-s", path, "verify")
}

const script = `
#include "duktape.c"
int main(void) {
  duk_context *c = duk_create_heap_default();
  duk_eval_string(c, "var a = []; for (var i = 1; i < 300; i++) a.push(i * 7919 % 1013);"
    "JSON.stringify(a.sort().slice(0, 9)) + Math.sqrt(2) + new Date(1e12).toISOString() + 'aXbX'.replace(/x/gi, '-')");
  return puts(duk_get_string(c, -1)) < 0;
}
`

// duktape returns the path of unoptimized IR for a program that runs a script.
func duktape(t *testing.T) string {
	files, _ := exec.Command("dpkg", "-L", "duktape-dev").Output()
	source := regexp.MustCompile(`(?m)^.*/duktape/duktape\.c$`).Find(files)
	if source == nil {
		testenv.Missing(t, "Debian's duktape-dev")
	}
	path := filepath.Join(t.TempDir(), "duktape.ll")
	testenv.Run(t, script, "clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm",
		"-I", filepath.Dir(string(source)), "-xc", "-", "-o", path)
	return path
}

// killAfter starts the example, and kills it a while after its store has a number of steps.
func killAfter(t *testing.T, path, input string, steps int, delay time.Duration) {
	cmd := exec.Command(must(os.Executable()), "-store", path, input)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PEEPHOLE_MAIN=1"), os.Stderr
	must(0, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for stored := 0; stored < steps && len(ended) == 0; time.Sleep(5 * time.Millisecond) {
		if s, err := store.Open(path); err == nil {
			stored = s.NumSteps()
			s.Close()
		}
	}
	time.Sleep(delay)
	_ = cmd.Process.Kill() // it may have finished
	if err := <-ended; cmd.ProcessState.ExitCode() > 0 {
		t.Fatalf("it failed by itself: %v", err)
	}
}

func TestDuktape(t *testing.T) {
	input, unbroken, killed := duktape(t), filepath.Join(t.TempDir(), "a.db"), filepath.Join(t.TempDir(), "b.db")
	optimized := optimize(t, unbroken, input)
	want := decisions(unbroken)
	if all := strings.Join(want, "\n"); !strings.Contains(all, "is cheaper") || !strings.Contains(all, "no cheaper") {
		t.Error("it did not both accept and revert")
	}
	testenv.Run(t, optimized, "opt-22", "-passes=verify", "-disable-output")

	random, kills := rand.New(rand.NewPCG(1, 2)), testenv.Share(3, 30)
	for kill := range kills {
		// The first kill, and every fourth after it, may land before the session is open.
		steps, longest := (kill*len(want)+random.IntN(len(want)))/kills, 5*time.Millisecond
		if kill%4 == 0 {
			steps, longest = 0, time.Second
		}
		killAfter(t, killed, input, steps, time.Duration(random.Int64N(int64(longest))))
	}
	if optimize(t, killed, input) != optimized || !slices.Equal(decisions(killed), want) {
		t.Error("the killed run ends otherwise than the unbroken one")
	}

	if testenv.Thorough() {
		if got, want := testenv.Run(t, optimized, "lli-22", "-O0"), testenv.Run(t, "", "lli-22", "-O0", input); got != want || want == "" {
			t.Errorf("it prints %q, and printed %q", got, want)
		}
	}
}
