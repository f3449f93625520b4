package check_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/check"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// optimize makes a history of what opt does to a module. A dump needs no plugin to be built.
func optimize(t *testing.T, opt, pipeline, module string) *history.History {
	t.Helper()
	folder := t.TempDir()
	log, err := os.Create(filepath.Join(folder, "log"))
	historytest.Check(t, err)
	defer log.Close()
	cmd := exec.Command(testenv.Tool(t, opt), "-passes="+pipeline, "-disable-output", "-print-changed", "-print-module-scope")
	cmd.Stdin, cmd.Stderr = strings.NewReader(module), log
	historytest.Check(t, cmd.Run())
	path := filepath.Join(folder, "history.db")
	im := dump.New(dump.Options{StoreFor: dump.OneStore(path, "")})
	historytest.Check(t, im.ReadFiles([]string{log.Name()}))
	_, err = im.Close(store.Outcome{})
	historytest.Check(t, err)
	return historytest.Open(t, path)
}

func checkAll(t *testing.T, c *check.Checker, h *history.History) *check.Report {
	t.Helper()
	report, err := c.Run(t.Context(), h, check.Options{Span: history.Span{To: h.Head()}, Jobs: 2})
	historytest.Check(t, err)
	return report
}

func TestRunningFindsKnownBugsAndNothingElse(t *testing.T) {
	for _, name := range strings.Fields(`miscompiles/ce-overflow miscompiles/crowded-fabs miscompiles/fabs-nan miscompiles/masked miscompiles/xor-key
		miscompiles/zigzag unsound/borrowed-sign unsound/either-bound unsound/first-free unsound/shared-bits`) {
		t.Run(name, func(t *testing.T) {
			var bug struct {
				LLVM                   int
				Passes, Pass, Function string
				FirstBadPass           string `json:"first_bad_pass"`
			}
			text, err := os.ReadFile(testenv.Shared(t, name, "case.json"))
			historytest.Check(t, errors.Join(err, json.Unmarshal(text, &bug)))
			module, err := os.ReadFile(testenv.Shared(t, name, "base.ll"))
			historytest.Check(t, err)
			report := checkAll(t, check.Runner(testenv.Tool(t, "lli-22"), 0), optimize(t, fmt.Sprint("opt-", bug.LLVM), bug.Passes, string(module)))
			wrong := slices.DeleteFunc(report.Findings, func(f check.Finding) bool { return f.Result != check.Wrong })
			if len(wrong) == 0 || wrong[0].Function != bug.Function || report.Steps[check.Right] > 0 {
				t.Fatalf("%v: %+v", report.Steps, wrong)
			}
			for _, f := range wrong {
				if f.Pass != bug.Pass+bug.FirstBadPass || !strings.Contains(f.Detail, "gives the same defined values") {
					t.Errorf("%+v", f)
				}
			}
		})
	}
}

func TestPairsAreSmallAndValid(t *testing.T) {
	source, err := os.ReadFile("testdata/shapes.cpp")
	historytest.Check(t, err)
	for _, release := range []string{"14", "22"} {
		module := testenv.Run(t, string(source), "clang-"+release, "-xc++", "-O1", "-g", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-", "-")
		h := optimize(t, "opt-"+release, "function(sroa,instcombine)", module)
		const script = `for f; do test "$(grep -c ^define "$f")" = 1 && ! grep -q 'dbg\|!DI\|unrelated' "$f" && test -z "$("$0" -passes=verify -disable-output "$f" 2>&1)" || { cat "$f"; exit 1; }; done`
		report := checkAll(t, check.Command([]string{"sh", "-c", script, testenv.Tool(t, "opt-"+release), "{before}", "{after}"}, 0), h)
		if report.Steps[check.Right] < 4 || report.Steps[check.Wrong] > 0 {
			t.Errorf("LLVM %s: %+v", release, report)
		}
	}
}

func TestAnInterruptedCheckCarriesOn(t *testing.T) {
	var module string
	for i := range 6 {
		module += fmt.Sprintf("define i32 @f%d(i32 %%x) {\n  %%y = mul i32 %%x, 2\n  ret i32 %%y\n}\n", i)
	}
	h := optimize(t, "opt-22", "instcombine", module)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	options := check.Options{Span: history.Span{To: h.Head()}, Jobs: 1, Progress: func(done, _ int) {
		if done == 2 {
			stop()
		}
	}}
	if report, err := check.Runner("", time.Minute).Run(ctx, h, options); !errors.Is(err, context.Canceled) || report.Steps[check.Unknown] != 2 {
		t.Fatalf("%+v, %v", report, err)
	}
	if report := checkAll(t, check.Runner("", time.Minute), historytest.Open(t, h.Path())); report.Reused != 2 || report.Steps[check.Unknown] != 6 {
		t.Errorf("%+v", report)
	}
}
