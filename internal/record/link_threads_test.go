package record

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

var startOfDump = regexp.MustCompile(`(?s)\*\*\* IR Dump At Start \*\*\*\n(; ModuleID = '([^\n]*)'\n.*?)(?:; )?\*\*\* IR `)

// Each module of a link, on whichever thread, starts as lld's own dump does and has lld's own pipeline.
func TestBasesAndPipelinesAreLLDs(t *testing.T) {
	for _, release := range []string{"19", "22"} {
		for mode, modules := range map[string]int{"full": 1, "thin": 3} {
			t.Run(release+"/"+mode, func(t *testing.T) {
				clang := "clang-" + release
				testenv.Tool(t, "ld.lld-"+release)
				inFolder(t, linkSources)
				testenv.Run(t, "", clang, "-O2", "-g", "-flto="+mode, "-c", "main.c", "sum.c", "idle.c")
				link := []string{clang, "-O2", "-flto=" + mode, "-fuse-ld=lld", "main.o", "sum.o", "idle.o"}
				debugging := append(slices.Clip(link[1:]), "-Wl,--threads=1,-mllvm,-print-changed,-mllvm,-print-module-scope")
				bases := map[string]string{}
				for _, match := range startOfDump.FindAllStringSubmatch(string(must(exec.Command(clang, debugging...).CombinedOutput())), -1) {
					bases[match[2]] = match[1]
				}
				pipelines := testenv.Run(t, "", clang, append(slices.Clip(link[1:]), "-Wl,--threads=1,-mllvm,-print-pipeline-passes")...)

				var log strings.Builder
				result := must(Record(t.Context(), Options{
					Command: append(link, "-Wl,--thinlto-jobs=3"), Store: "link.db", Remarks: true, Streams: Streams{Err: &log},
					Warn: func(message string) { t.Error(message) }, Progress: func(string) {},
				}))
				if len(result.Recorded) != modules || log.Len() > 0 {
					t.Fatalf("%d modules were recorded, and the linker said %q", len(result.Recorded), log.String())
				}
				for _, module := range result.Recorded {
					r := recorded{History: must(history.Open(module.Path))}
					defer r.Close()
					if err := differs(t, must(r.At(history.Point{})), 0, bases[module.Module]); err != nil {
						t.Errorf("the base of %s: %v", module.Module, err)
					}
					pipeline := r.Info().Stages[0].Pipeline
					if pipeline == "" || pipelines != "" && !strings.Contains(pipelines, pipeline) {
						t.Errorf("the pipeline is\n%s\nand lld's\n%s", pipeline, pipelines)
					}
					checkPlaces(t, r, pipeline)
				}
			})
		}
	}
}

// checkPlaces holds that each step is where it says in a pipeline.
func checkPlaces(t *testing.T, r recorded, pipeline string) {
	t.Helper()
	names := []string{""}
	var visit func(*passes.Element)
	visit = func(e *passes.Element) {
		if !e.Adaptor {
			names = append(names, e.Name)
		}
		for _, inner := range e.Inner {
			visit(inner)
		}
	}
	visit(passes.ParsePipeline(pipeline))
	for _, step := range r.steps() {
		name := passes.InPipeline(step.Pipeline)
		// A loop adaptor runs these two by itself.
		if names[step.Place] != name && (step.Place != 0 || name != "loop-simplify" && name != "lcssa") {
			t.Errorf("step %d, of %s, has place %d, which is %q", step.Number, name, step.Place, names[step.Place])
		}
	}
}
