package bisect_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// knownBug is a case.json of the shared miscompiles.
type knownBug struct {
	LLVM             int
	Passes, Function string
	Pass             string `json:"first_bad_pass"`
	Limit            int    `json:"bisect_limit"`
	Hidden           bool   `json:"non_monotonic"`
}

func recordBug(t *testing.T, name string) (h *history.History, bug knownBug, options bisect.Options) {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, "miscompiles", name, "case.json"))
	check(t, err)
	check(t, json.Unmarshal(text, &bug))
	h = recordFile(t, fmt.Sprint("opt-", bug.LLVM), "-passes="+bug.Passes, "-disable-output", testenv.Shared(t, "miscompiles", name, "base.ll"))
	test := oracle.Test{Command: []string{testenv.Tool(t, fmt.Sprint("lli-", bug.LLVM)), "{}"}}
	t.Setenv("LLVM_DISABLE_SYMBOLIZATION", "1") // a crash's stack trace takes long
	return h, bug, bisect.Options{Test: test, Bad: h.Head()}
}

func TestFindsKnownBugs(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(testenv.Shared(t, "miscompiles"), "*", "case.json"))
	if check(t, err); len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range cases {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			h, bug, options := recordBug(t, name)
			options.All = bug.Hidden
			report, err := bisect.Run(t.Context(), h, options)
			check(t, err)
			got := report.Died
			if got == nil {
				step := report.Flips[0].Step
				got = &store.PassRun{Pass: step.Pass, Function: step.Function, BisectLimit: step.BisectLimit}
			}
			if got.Pass != bug.Pass || got.Function != bug.Function || got.BisectLimit != bug.Limit || report.Flake != nil {
				t.Errorf("found %+v, flake %v; want %+v", got, report.Flake, bug)
			}
			if report.Later {
				t.Error("a fault of the optimizer is put down to the code generator")
			}
			if most := math.Log2(float64(h.NumSteps())) + 4; !bug.Hidden && float64(report.Runs) > most {
				t.Errorf("%d runs, want at most %.1f", report.Runs, most)
			}
			var flips []string
			for _, flip := range report.Flips {
				flips = append(flips, fmt.Sprint(flip.Step.Function, " ", flip.Verdict.Result))
			}
			if want := []string{"warm_up bad", "warm_up good", "settle bad"}; name == "masked" && !slices.Equal(flips, want) {
				t.Errorf("flips %q, want %q", flips, want)
			}
		})
	}
}

func TestFindsTheWrongFoldAmongHarmlessOnes(t *testing.T) {
	h, _, options := recordBug(t, "crowded-fabs")
	options.Edits = true
	report, err := bisect.Run(t.Context(), h, options)
	check(t, err)
	var got []string
	for _, edit := range report.Edits.Events {
		got = append(got, fmt.Sprint(edit.Kind, " ", strings.Join(strings.Fields(edit.Text)[:3], " ")))
	}
	want := []string{
		"create attributes #1 =", "create declare double @llvm.fabs.f64(double)", "create %abs = call",
		"use-set %out = bitcast", "erase %abs = select", "erase %neg = fsub", "erase %low = fcmp",
	}
	if !slices.Equal(got, want) || !report.Edits.Sufficient {
		t.Errorf("found %+v, want %q", report.Edits, want)
	}
}
