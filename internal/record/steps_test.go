package record

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

const loop = `define i32 @f(i32 %n, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %square = mul i32 %k, %k
  %same = add i32 %i, 0
  %next = add i32 %same, %square
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 0
}
`

// told spells a step's events with the names that their values had before it.
func (r recorded) told(t *testing.T, step store.Step) string {
	t.Helper()
	before := must(r.At(history.Point{Step: step.Parent}))
	if err := before.LoadAll(); err != nil {
		t.Fatal(err)
	}
	var told []string
	err := r.Events(&step, func(e *events.Event) error {
		words := []string{e.Kind.String()}
		for _, id := range []events.ID{e.Node, e.Value} {
			if n := before.Module.Lookup(id); n != nil {
				words = append(words, n.Name())
			}
		}
		told = append(told, strings.Join(words, " "))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(told, "; ")
}

func TestEventsAreLLVMsOwnEdits(t *testing.T) {
	for _, release := range releases {
		r := record(t, "opt-"+release, "-passes=function(early-cse,loop-mssa(licm),dce)", "-disable-output", writeIR(t, loop))
		var got []string
		for _, step := range r.steps() {
			got = append(got, fmt.Sprintf("%s %s [%s]: %s", step.Pass, step.Function, step.Scope, r.told(t, step)))
		}
		want := []string{"EarlyCSEPass f []: use-set next i; erase same i", "LICMPass f [loop %loop]: move square"}
		if !slices.Equal(got, want) {
			t.Errorf("LLVM %s: got %q, want %q", release, got, want)
		}
		if !slices.ContainsFunc(must(r.Runs()), func(run store.Run) bool { return run.Pass == "DCEPass" && run.Function == "f" && run.Runs == 1 }) {
			t.Errorf("LLVM %s: the idle run of DCE is not tallied", release)
		}
	}
}

func TestAPassThatClaimsNoChangeIsCharged(t *testing.T) {
	input := writeIR(t, "define i32 @f(i32 %0) {\n  %2 = add i32 %0, 0\n  ret i32 %2\n}\n")
	steps := record(t, "opt-22", "-passes=instnamer,instsimplify", "-disable-output", input).steps()
	if len(steps) != 2 || steps[0].Pass != "InstructionNamerPass" || !steps[0].PreservedAll || steps[1].PreservedAll {
		t.Errorf("got %+v", steps)
	}
}

func TestBisectLimitsAndPipelines(t *testing.T) {
	for _, release := range releases {
		tool := "opt-" + release
		r := record(t, tool, "-O2", "-opt-bisect-limit=99999", "-disable-output", frontEnd(t, release, "passes.c"))
		var simplifications []string
		for i, step := range r.steps() {
			if line := regexp.MustCompile(fmt.Sprintf(`BISECT: running pass \(%d\) (\S+) on (.*)`, step.BisectLimit)).FindStringSubmatch(r.stderr); step.BisectLimit != 0 {
				name := strings.TrimPrefix(step.Pipeline[strings.LastIndexByte(step.Pipeline, '(')+1:], "(")
				if line == nil || line[1] != step.Pass && !strings.HasPrefix(name, line[1]) {
					t.Errorf("%s: limit %d is %q, not %s", tool, step.BisectLimit, line, step.Pass)
				}
			} else if !strings.HasSuffix(step.Pass, "Adaptor") && step.Pass != "PrintModulePass" {
				t.Errorf("%s: %s has no limit", tool, step.Pass)
			}
			if step.Pass == "SimplifyCFGPass" {
				simplifications = append(simplifications, step.Pipeline)
			}
			if step.Pipeline != "" && i%testenv.Share(8, 1) == 0 {
				testenv.Run(t, r.text(t, step.Parent), tool, "-passes="+step.Pipeline, "-disable-output")
			}
		}
		// Only the last runs of this pass may make tables.
		if first, last := simplifications[0], simplifications[len(simplifications)-1]; !strings.Contains(first, ";no-switch-to-lookup") || first == last ||
			!slices.ContainsFunc(simplifications, func(p string) bool { return strings.Contains(p, ";switch-to-lookup") }) {
			t.Errorf("%s: the parameters of simplifycfg do not follow the pipeline: %q", tool, slices.Compact(simplifications))
		}
	}
}

var yamlRemark = regexp.MustCompile(`(?m)^--- !(Passed|Missed|Analysis)\w*\nPass: +(\S+)\nName: +(\S+)\n(?s:.*?)^Function: +(\S+)\n`)

func TestRemarksAreThoseOfARemarksFile(t *testing.T) {
	for _, release := range releases {
		tool, input, file := "opt-"+release, frontEnd(t, release, "passes.c", "-g"), filepath.Join(t.TempDir(), "remarks.yaml")
		testenv.Run(t, "", tool, "-O2", "-disable-output", "-pass-remarks-output="+file, input)
		var want, got []string
		for _, m := range yamlRemark.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			want = append(want, strings.ToLower(m[1])+" "+strings.ReplaceAll(strings.Join(m[2:], " "), "'", ""))
		}
		command := []string{tool, "-O2", "-S", "-pass-remarks=licm", "-pass-remarks-missed=gvn", input}
		r, plain := recordWith(t, Options{Remarks: true}, command...), record(t, command...)
		if r.stdout != plain.stdout || r.stderr != plain.stderr || r.stderr == "" {
			t.Errorf("%s: its own output changed, to\n%s", tool, r.stderr)
		}
		inlined := false
		for _, remark := range must(r.Remarks(0, r.NumSteps())) {
			got = append(got, fmt.Sprint(remark.Kind, " ", remark.Origin, " ", remark.Name, " ", remark.Function))
			if slices.Contains(remark.Args, store.Note{Key: "Callee", Value: "square"}) && remark.Kind == store.Passed {
				inlined = !remark.Idle && must(r.Step(remark.Step)).Pass == "InlinerPass" && remark.Line == 26 && filepath.Base(remark.File) == "passes.c"
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got\n%s\nwant\n%s", tool, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		if !inlined {
			t.Errorf("%s: the remark on inlining square is not tied to its step and line", tool)
		}
	}
}

func TestDeathKeepsStepsAndNamesThePass(t *testing.T) {
	r := record(t, "opt-22", "-passes=early-cse,trigger-crash-function", "-disable-output", writeIR(t, loop))
	outcome := r.Current().Outcome
	want := store.PassRun{Pass: "TriggerCrashFunctionPass", Pipeline: "function(trigger-crash-function)", Function: "f", BisectLimit: 2, Offer: 2}
	want.Duration = max(outcome.FailedIn.Duration, 1) // any but none
	if r.NumSteps() != 1 || outcome.FailedIn != want || outcome.Signal == "" || r.status <= 128 || r.Current().Unfinished {
		t.Errorf("got %d steps, status %d and %+v", r.NumSteps(), r.status, outcome)
	}
}

func TestIdentityHoldsAcrossAJoin(t *testing.T) {
	input := frontEnd(t, "22", "passes.c", "-g")
	first := record(t, "opt-22", "-passes=sroa,instcombine<no-verify-fixpoint>", "-disable-output", input)
	from := first.NumSteps()
	second := recordWith(t, Options{Store: first.Path(), From: "head", Branch: "more"}, "opt-22", "-passes=default<O2>", "-S", Placeholder)
	if second.Current().Name != "more" || must(second.Step(from+1)).Pass == passReader {
		t.Errorf("on branch %s, the first step is %+v", second.Current().Name, must(second.Step(from+1)))
	}
	if canonical(t, "opt-22", second.text(t, second.NumSteps())) != canonical(t, "opt-22", second.stdout) {
		t.Error("the head is not the output")
	}
	argument := func(step int) events.ID {
		return must(must(second.At(history.Point{Step: step})).Function(must(second.FindFunction("total")))).First().ID()
	}
	if argument(0) != argument(second.NumSteps()) {
		t.Error("an argument changed its identity")
	}
}

func TestAJoinRecordsWhatANewerReaderUpgrades(t *testing.T) {
	first := record(t, "opt-14", "-passes=sroa", "-disable-output", frontEnd(t, "14", "passes.c", "-g"))
	second := recordWith(t, Options{Store: first.Path(), From: "head"}, "opt-22", "-passes=gvn", "-S", Placeholder)
	if pass := must(second.Step(first.NumSteps() + 1)).Pass; pass != passReader {
		t.Errorf("the first step is %s", pass)
	}
	if canonical(t, "opt-22", second.text(t, second.NumSteps())) != canonical(t, "opt-22", second.stdout) {
		t.Error("the head is not the output")
	}
}

func TestALargeTableIsSentOnceAndStaysInTheOutput(t *testing.T) {
	table := strings.Repeat(`sixteen bytes\00\22\FF`, 1000)
	input := writeIR(t, fmt.Sprintf("@0 = internal global i8 0\n@t = constant [16000 x i8] c\"%s\"\n@u = constant { [16000 x i8] } { [16000 x i8] c\"%[1]s\" }\n", table))
	if count := strings.Count(string(realStream(t, "-passes=globalopt", input)), "sixteen bytes"); count < 1998 || count > 2000 { // a piece may end within one
		t.Errorf("2,000 rows were sent %d times", count)
	}
	for _, release := range []string{"19", "22"} {
		command := []string{"clang-" + release, "-w", "-O2", "-S", "-o", "-", input}
		r := record(t, command...)
		if r.stdout != testenv.Run(t, "", command[0], command[1:]...) || strings.Count(r.text(t, r.NumSteps()), table) != 2 {
			t.Errorf("LLVM %s: a table is missing from the output or from the head", release)
		}
	}
}

func TestTablesOfIntegersAreSpelledAsLLVMDoes(t *testing.T) {
	var source strings.Builder
	random := rand.New(rand.NewPCG(3, 4))
	for _, bits := range []int{8, 16, 32, 64} {
		elements := make([]string, 40_000) // several pieces
		for i := range elements {
			elements[i] = fmt.Sprintf("i%d %d", bits, int64(random.Uint64())>>(64-bits))
		}
		fmt.Fprintf(&source, "@t%d = constant [%d x i%[1]d] [%[3]s]\n", bits, len(elements), strings.Join(elements, ", "))
	}
	input := writeIR(t, source.String())
	r := record(t, "opt-22", "-passes=globalopt", "-disable-output", input)
	if err := differs(t, must(r.At(history.Point{})), 0, testenv.Run(t, "", "opt-22", "-S", input)); err != nil {
		t.Errorf("%.500s", err)
	}
}
