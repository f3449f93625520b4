package record

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

var (
	dumpBanner     = regexp.MustCompile(`(?m)^(?:; )?\*\*\* IR (Dump After (\S+)|\w+).*\*\*\*.*\n`)
	targetWarnings = regexp.MustCompile(`(?m)^'.*is not a recognized.*\n`)
	comments       = regexp.MustCompile(`(?m)^; ModuleID.*\n| +; preds = .*| +; No predecessors!`)
)

func canonical(t *testing.T, tool, text string) string {
	t.Helper()
	return comments.ReplaceAllString(testenv.Run(t, text, tool, "-S"), "")
}

// checkHistory holds a recording against LLVM's own snapshots of the same run:
// each must be the state after a step, in order and under the same pass. It returns the passes of the steps.
func checkHistory(t *testing.T, tool, passes, file string) (ran []string) {
	t.Helper()
	var output, dump bytes.Buffer
	reference := exec.Command(testenv.Tool(t, tool), "-passes="+passes, file, "-S", "-print-changed=quiet", "-print-module-scope")
	reference.Stdout, reference.Stderr = &output, &dump
	if err := reference.Run(); err != nil {
		t.Skipf("%s cannot optimize it: %v", tool, err)
	}
	r := record(t, tool, "-passes="+passes, file, "-S")
	if r.stdout != output.String() {
		t.Error("recording changed the output")
	}
	if canonical(t, tool, r.text(t, 0)) != canonical(t, tool, testenv.Run(t, "", tool, "-S", file)) {
		t.Error("the base is not the input")
	}
	if canonical(t, tool, r.text(t, r.NumSteps())) != canonical(t, tool, r.stdout) {
		t.Error("the head is not the output")
	}
	return checkSnapshots(t, r, dump.String())
}

// checkSnapshots is the part of checkHistory that reads the dump.
func checkSnapshots(t *testing.T, r recorded, dump string) (ran []string) {
	t.Helper()
	state, steps, at := must(r.At(history.Point{})), r.steps(), 0
	bodies := dumpBanner.Split(targetWarnings.ReplaceAllString(dump, ""), -1)[1:]
	for i, banner := range dumpBanner.FindAllStringSubmatch(dump, -1) {
		pass, start := banner[2], at
		if pass == "" {
			continue
		}
		for differs(t, state, at, bodies[i]) != nil {
			if at++; at > len(steps) {
				t.Fatalf("no step after %d is LLVM's snapshot after %s: %v", start, pass, differs(t, state, min(start+1, len(steps)), bodies[i]))
			}
		}
		if at > start && steps[at-1].Pass != pass {
			t.Errorf("step %d is charged to %s; LLVM says %s", at, steps[at-1].Pass, pass)
		}
	}
	for _, step := range steps {
		ran = append(ran, step.Pass)
	}
	return ran
}

func differs(t *testing.T, state *history.State, step int, text string) error {
	t.Helper()
	if err := state.Seek(step); err != nil {
		t.Fatal(err)
	} else if err := state.LoadAll(); err != nil {
		t.Fatal(err)
	}
	want := state.Module.Scratch()
	if err := asm.Read(want, "snapshot", text, asm.Options{}); err != nil {
		t.Fatal(err)
	}
	_, err := match.Identical(want, state.Module, true)
	return err
}

func TestEveryStateIsLLVMs(t *testing.T) {
	for _, release := range releases {
		for name, flags := range map[string][]string{"plain": {"-fdiscard-value-names"}, "debug": {"-g", "-fno-discard-value-names"}} {
			if name == "plain" && release != "22" && !testenv.Thorough() {
				continue
			}
			t.Run(release+"/"+name, func(t *testing.T) {
				ran := checkHistory(t, "opt-"+release, "default<O3>", frontEnd(t, release, "passes.c", flags...))
				for _, pass := range []string{"InlinerPass", "ArgumentPromotionPass", "LoopDeletionPass", "LoopVectorizePass", "SimpleLoopUnswitchPass"} {
					if !slices.Contains(ran, pass) {
						t.Errorf("the program gave no work to %s", pass)
					}
				}
				checkHistory(t, "opt-"+release, "default<O2>", frontEnd(t, release, "exceptions.cpp", flags...))
			})
		}
	}
}

func TestOddSyntaxAndPasses(t *testing.T) {
	program := frontEnd(t, "22", "exceptions.cpp", "-g")
	for _, c := range [][2]string{
		{"default<O2>", "testdata/oddities.ll"},
		{"function(instnamer),name-anon-globals,metarenamer,strip,debugify,mergefunc,globalopt", "testdata/oddities.ll"},
		{"asan,pgo-instr-gen,instrprof,function(lower-invoke,simplifycfg),strip-nonlinetable-debuginfo", program},
		{"function(declare-to-assign,sroa),cgscc(inline,attributor-cgscc),hotcoldsplit,internalize,globaldce,strip-dead-debug-info", program},
	} {
		if len(checkHistory(t, "opt-22", c[0], c[1])) == 0 {
			t.Errorf("%s changed nothing", c[0])
		}
	}
}

func TestPublicTestFiles(t *testing.T) {
	for _, release := range []string{"14", "22"} {
		files := must(filepath.Glob(filepath.Join(testenv.Shared(t, "llvm-tests", release), "*.ll")))
		for i := 0; i < len(files); i += testenv.Share(25, 1) {
			t.Run(release+"/"+filepath.Base(files[i]), func(t *testing.T) { checkHistory(t, "opt-"+release, "default<O2>", files[i]) })
		}
	}
}
