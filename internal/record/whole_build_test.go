package record

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestPlansSteerTheCallsOfABuild(t *testing.T) {
	testenv.Tool(t, "clang-22")
	inFolder(t, linkSources)
	const line = "rm -f *.o; for f in idle main sum; do clang-22 -O2 -c $f.c; done; clang-22 --version >/dev/null"
	known := KnownCalls{}
	var keys [2][]string
	for run := range keys {
		var done []string
		result := recordBuildOf(t, Options{Known: known, Force: true, Plan: func(call driver.Call) Plan {
			keys[run] = append(keys[run], call.Key)
			plan := Plan{Done: func(r CallResult) { done = append(done, filepath.Base(r.Output)) }}
			switch filepath.Base(call.Output) {
			case "idle.o":
				plan.Action = SkipCall
			case "main.o":
				plan.Action, plan.Command = RunCall, append(call.Command, "-o", "other.o")
			}
			return plan
		}}, line)
		if objects := must(filepath.Glob("*.o")); !slices.Equal(objects, []string{"other.o", "sum.o"}) {
			t.Errorf("run %d made %q", run, objects)
		}
		if len(result.Recorded) != 1 || result.Recorded[0].Module != "sum.c" || len(result.Build.Missed) > 0 {
			t.Errorf("run %d: got %+v and %+v", run, result.Recorded, result.Build)
		}
		if !slices.Equal(done, []string{"idle.o", "main.o", "sum.o"}) {
			t.Errorf("run %d: the calls that ended are %q", run, done)
		}
	}
	if len(known) != 3 || len(slices.Compact(slices.Clone(keys[0]))) != 3 || !slices.Equal(keys[0], keys[1]) {
		t.Errorf("%d calls are known, and their keys are %q", len(known), keys)
	}
}

func TestCancellingEndsThePlannedBuild(t *testing.T) {
	testenv.Tool(t, "clang-22")
	inFolder(t, linkSources)
	// The pipe ends only when no process of the build is left to hold it.
	left, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer left.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := Record(ctx, Options{
		Command: []string{"sh", "-c", "(sleep 1000; :) & clang-22 -c sum.c; wait"}, Dir: "stores", Streams: Streams{Out: held},
		Plan: func(driver.Call) Plan { cancel(); return Plan{Action: SkipCall} },
	})
	held.Close()
	if n, _ := left.Read(make([]byte, 1)); err != nil || result.Status == 0 || n != 0 {
		t.Errorf("got status %d and %v", result.Status, err)
	}
}
