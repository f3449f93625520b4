package compare_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/analysis/compare"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

var check = historytest.Check

func recorded(t *testing.T, command ...string) *history.History {
	t.Helper()
	testenv.Tool(t, command[0])
	path := filepath.Join(t.TempDir(), "history.db")
	_, err := record.Record(t.Context(), record.Options{Command: command, Store: path, Warn: func(string) {}, Progress: func(string) {}})
	check(t, err)
	return historytest.Open(t, path)
}

func assorted(t *testing.T, compiler string, flags ...string) *history.History {
	t.Helper()
	return recorded(t, slices.Concat([]string{compiler, "-O2"}, flags, []string{"-c", "testdata/assorted.c", "-o", os.DevNull})...)
}

func compared(t *testing.T, a, b *history.History, evidence bool) map[string]compare.Function {
	t.Helper()
	c, err := compare.New(compare.Input{History: a, Head: a.Head().Step}, compare.Input{History: b, Head: b.Head().Step})
	check(t, err)
	c.NoEvidence = !evidence
	functions, err := c.Functions(t.Context())
	check(t, err)
	if !slices.IsSortedFunc(functions, func(x, y compare.Function) int { return y.SizeDifference() - x.SizeDifference() }) {
		t.Error("the largest difference is not first")
	}
	byName := map[string]compare.Function{}
	for _, f := range functions {
		byName[f.Name()] = f
	}
	return byName
}

func TestKnownRegressions(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(testenv.Shared(t, "regressions"), "*", "case.json"))
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var known struct {
				Good, Bad, Pass, Same []string
				Function              string
			}
			text, err := os.ReadFile(path)
			check(t, err)
			check(t, json.Unmarshal(text, &known))
			t.Chdir(filepath.Dir(path))
			good, bad := recorded(t, known.Good...), recorded(t, known.Bad...)
			for _, evidence := range [...]bool{false, true} {
				functions := compared(t, good, bad, evidence)
				if cause := functions[known.Function].Cause; cause == nil || !slices.Contains(known.Pass, cause.Pass) || cause.Sure() != evidence {
					t.Errorf("with evidence %t the cause is %+v, not %v", evidence, cause, known.Pass)
				}
				for _, name := range known.Same {
					if !functions[name].Same {
						t.Errorf("%s is not the same", name)
					}
				}
			}
		})
	}
}

// Each option is known to act through one pass. The functions that it leaves alone are the same.
func TestOptions(t *testing.T) {
	plain := assorted(t, "clang-22")
	for _, c := range []struct {
		flags  []string
		causes map[string]string
		input  bool
	}{
		{},
		{flags: []string{"-g"}},
		{flags: []string{"-fno-discard-value-names"}},
		{[]string{"-fno-strict-aliasing"}, map[string]string{"hoist": "LICMPass", "alias": "InstCombinePass"}, true},
		{[]string{"-fno-math-errno"}, map[string]string{"sq": compare.InputPass}, true},
		{[]string{"-fno-inline"}, map[string]string{"caller": "InlinerPass", "helper": "InlinerPass"}, false},
		{[]string{"-fno-slp-vectorize"}, map[string]string{"add4": "SLPVectorizerPass"}, false},
		{[]string{"-mllvm", "-disable-loop-idiom-memset"}, map[string]string{"zero": "LoopIdiomRecognizePass"}, false},
	} {
		for name, f := range compared(t, plain, assorted(t, "clang-22", c.flags...), false) {
			switch want := c.causes[name]; {
			case f.Same != (want == ""):
				t.Errorf("%v: %s is the same: %t", c.flags, name, f.Same)
			case !f.Same && (f.Cause.Pass != want || c.input && !f.Cause.Input):
				t.Errorf("%v: the cause in %s is %+v, not %s", c.flags, name, f.Cause, want)
			case name == "helper" && f.Fates != [2]compare.Fate{compare.Inlined, compare.Kept}:
				t.Errorf("%v: helper is %v", c.flags, f.Fates)
			}
		}
	}
}

// These passes came after LLVM 14. Evidence takes a state of 19 to an opt that cannot read it as it is.
func TestPassesThatOneReleaseLacks(t *testing.T) {
	testenv.Tool(t, "opt-14")
	testenv.Tool(t, "opt-19")
	old, new := assorted(t, "clang-14"), assorted(t, "clang-19")
	c, err := compare.New(compare.Input{History: old, Head: old.Head().Step}, compare.Input{History: new, Head: new.Head().Step})
	check(t, err)
	if only := c.OnlyIn(compare.B); !slices.Contains(only, "constraint-elimination") || slices.Contains(only, "instcombine") {
		t.Errorf("only 19 has %v", only)
	}
	for name, want := range map[string]struct {
		pass    string
		follows compare.Follows
	}{
		"ce":  {"ConstraintEliminationPass", compare.FollowsPipeline},
		"ld4": {"AggressiveInstCombinePass", compare.FollowsPipeline},
		"sgn": {"InstCombinePass", compare.FollowsCompiler},
	} {
		f, err := c.Function(t.Context(), name)
		check(t, err)
		if f.Same || f.Cause.Pass != want.pass || f.Cause.Evidence.Follows != want.follows || f.Cause.Evidence.Trials[compare.A][compare.B].Failure != "" {
			t.Errorf("%s: got %+v, want %v", name, f.Cause, want)
		}
	}
}

func TestSkippedRun(t *testing.T) {
	source := "testdata/assorted.c"
	if testenv.Thorough() {
		source = filepath.Join(t.TempDir(), "image.c")
		check(t, os.WriteFile(source, []byte("#define STB_IMAGE_IMPLEMENTATION\n#include <stb/stb_image.h>\n"), 0o666))
	}
	module := filepath.Join(t.TempDir(), "input.ll")
	testenv.Run(t, "", "clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", source, "-o", module)
	command := []string{"opt-22", "-O2", "-disable-output", module}
	whole := recorded(t, command...)
	var steps []store.Step
	for step, err := range whole.Steps(whole.Line(whole.Head().Step).After(0)) {
		check(t, err)
		if step.BisectLimit > 1 && step.Offer != 0 && (testenv.Thorough() || step.Gained > 0) { // in small functions, later passes make up for most others
			steps = append(steps, step)
		}
	}
	differing, right := 0, 0
	for seed := range uint64(testenv.Share(8, 100)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			skipped := steps[rand.New(rand.NewPCG(seed, 17)).IntN(len(steps))]
			gate := fmt.Sprintf("-opt-bisect=1-%d,%d-99999999", skipped.BisectLimit-1, skipped.BisectLimit+1)
			rows, wrong := 0, 0
			for name, f := range compared(t, whole, recorded(t, append(command, gate, "-opt-bisect-verbose=false")...), false) {
				if f.Same {
					continue
				}
				rows++
				if f.Cause.Steps != [2]int{skipped.Number, 0} {
					wrong++
					t.Logf("%s: the cause is %s at %v, not %s at %d", name, f.Cause.Pass, f.Cause.Steps, skipped.Pass, skipped.Number)
				}
			}
			t.Logf("without %s at step %d, %d functions differ, %d of them with another cause", skipped.Pass, skipped.Number, rows, wrong)
			differing += min(rows, 1)
			if rows > 0 && wrong == 0 {
				right++
			}
		})
	}
	t.Logf("the ends differ for %d seeds, and every cause is the skipped run for %d", differing, right)
	if differing == 0 || right < differing {
		t.Fail()
	}
}
