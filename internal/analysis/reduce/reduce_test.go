package reduce

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// job is a reduction of a module in a new store.
type job struct {
	Options
	result, log string
}

// newJob takes a shell line with the module in $1. The log gets a line for each run, with the module's checksum.
func newJob(t *testing.T, text, line string) *job {
	testenv.Tool(t, "sh")
	j := &job{log: filepath.Join(t.TempDir(), "log")}
	j.Options = Options{
		Store: filepath.Join(t.TempDir(), "s.db"), Start: "0", Jobs: 1,
		Test: oracle.Test{Command: []string{"sh", "-c", `cksum <"$1" >>"$2"; ` + line, "sh", "{}", j.log}},
		Save: func(module string) error {
			j.result = module
			return nil
		},
	}
	if err := must(replay.Create(j.Store, must(overlay.Parse(text)))).Close(); err != nil {
		t.Fatal(err)
	}
	return j
}

// runs returns how often the test ran, and how many of those were on a module that it had seen.
func (j *job) runs() (count, repeated int) {
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(j.log)))), "\n")
	slices.Sort(lines)
	return len(lines), len(lines) - len(slices.Compact(slices.Clone(lines)))
}

const needsTwo = `grep -q 'fmul nnan' "$1" && grep -q 'call i32 @next(i32 %' "$1"`

func TestAReductionIsSmallAndIsABranch(t *testing.T) {
	j := newJob(t, overlaytest.Sample, needsTwo)
	report := must(Run(t.Context(), j.Options))
	if count, repeated := j.runs(); report.Instructions != 4 || count != report.Tests || repeated > 0 {
		t.Errorf("%+v after %d runs, %d of them repeated:\n%s", report, count, repeated, j.result)
	}
	s := must(store.Open(j.Store))
	defer s.Close()
	if got := must(replay.At(j.Store, report.Branch)).String(); got != j.result || s.NumSteps() != report.Tests-1 || s.Current().Name != store.MainBranch {
		t.Errorf("the current branch is %s, and there are %d steps, which end in:\n%s", s.Current().Name, s.NumSteps(), got)
	}
	j.Resume = true
	if again := must(Run(t.Context(), j.Options)); again.Tests != 0 || again.Branch != report.Branch || again.Instructions != 4 {
		t.Errorf("a finished reduction was resumed as %+v", again)
	}
}

func TestStopsAndJobsDoNotChangeTheResult(t *testing.T) {
	whole := newJob(t, overlaytest.Sample, needsTwo)
	must(Run(t.Context(), whole.Options))
	for _, jobs := range []int{1, 3} {
		j, random, stops := newJob(t, overlaytest.Sample, needsTwo), rand.New(rand.NewPCG(uint64(jobs), 0)), 0
		j.Jobs, j.Resume = jobs, true
		for {
			ctx, stop := context.WithCancel(t.Context())
			j.Progress = func(Report) {
				if random.IntN(6) == 0 {
					stop()
				}
			}
			_, err := Run(ctx, j.Options)
			stop()
			if err == nil {
				break
			} else if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			stops++
		}
		if _, repeated := j.runs(); j.result != whole.result || stops == 0 || repeated > stops*(jobs-1) {
			t.Errorf("%d jobs and %d stops repeated %d tests, and gave:\n%s\nwant:\n%s", jobs, stops, repeated, j.result, whole.result)
		}
	}
}

func TestAStartThatIsNotInterestingLeavesNoBranch(t *testing.T) {
	j := newJob(t, overlaytest.Sample, "echo nope >&2; exit 3")
	_, err := Run(t.Context(), j.Options)
	s := must(store.Open(j.Store))
	defer s.Close()
	if err == nil || !strings.Contains(err.Error(), "nope") || len(s.Branches()) != 1 {
		t.Errorf("got %v, and %d branches", err, len(s.Branches()))
	}
}

// Each candidate that a test could be given, of modules with every sort of construct, is held against LLVM's verifier.
func TestLLVMAcceptsEveryCandidate(t *testing.T) {
	for k, path := range overlaytest.Corpus(t, 40) {
		m := &module{Context: must(overlay.ReadFile(path))}
		opt := testenv.Tool(t, map[bool]string{true: "opt-14", false: "opt-22"}[m.HasTypedPointers()])
		complaint := func(text string) string {
			cmd := exec.Command(opt, "-passes=verify", "-disable-output")
			cmd.Stdin = strings.NewReader(text)
			out, _ := cmd.CombinedOutput() // it says why whenever it fails
			return string(out)
		}
		if len(m.String()) > 30_000 || m.Verify() != nil || complaint(m.String()) != "" {
			continue
		}
		// One attempt of each pass, with half of its targets. They pile up, if there is something left.
		random := rand.New(rand.NewPCG(uint64(k), 0))
		for _, pass := range random.Perm(len(passes)) {
			p, before := position{Round: random.IntN(2), Pass: pass}, m.String()
			count := len(m.targets(p))
			p.Size, p.Passed = (count+1)/2, random.IntN(count/2+1)
			tx := m.Save("")
			m.apply(p)
			if m.String() != before && m.Verify() == nil {
				if text := complaint(m.String()); text != "" {
					t.Errorf("%s, after %q: %.400s", path, passes[pass].does, text)
				} else if m.countInstructions() > 5 && random.IntN(3) == 0 {
					must(0, tx.Accept())
				}
			}
			_ = tx.Revert() // unless it was accepted
			m.listed = nil
		}
	}
}

func TestAFunctionTakesThePlaceOfMain(t *testing.T) {
	const module = `@g = global i32 0
define i32 @work() {
  store volatile i32 7, ptr @g
  ret i32 3
}
define i32 @main() {
  %r = call i32 @work()
  ret i32 0
}
`
	// The store must be in main, or in a function that main calls.
	j := newJob(t, module, `grep -q 'store volatile' "$1" && grep -q '@main()' "$1" && { grep -q 'call.*@work' "$1" || ! grep -q @work "$1"; }`)
	if report := must(Run(t.Context(), j.Options)); report.Instructions != 2 || strings.Contains(j.result, "@work") {
		t.Errorf("%d instructions are left:\n%s", report.Instructions, j.result)
	}
}
