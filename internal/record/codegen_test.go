package record

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

func machineCompile(release string, flags ...string) []string {
	return append([]string{"clang-" + release, "--target=x86_64-linux-gnu", "-O2", "-c", "testdata/machine.c", "-o", "-"}, flags...)
}

// firstOf returns the first step of a pass on a function.
func (r recorded) firstOf(t *testing.T, pass, function string) store.Step {
	t.Helper()
	steps := r.steps()
	at := slices.IndexFunc(steps, func(s store.Step) bool { return strings.HasPrefix(s.Pass, pass) && s.Function == function })
	if at < 0 {
		t.Fatalf("%s has no step on %s", pass, function)
	}
	return steps[at]
}

func (r recorded) machineFunction(t *testing.T, step int, name string) *ir.Node {
	t.Helper()
	state := must(r.At(history.Point{Step: step}))
	if err := state.LoadAll(); err != nil {
		t.Fatal(err)
	}
	return state.Module.MachineFunction(name)
}

func withOpcode(function *ir.Node, opcode string) (found []*ir.Node) {
	for n := range function.Descendants() {
		if strings.HasPrefix(n.Shape().Opcode(), opcode) {
			found = append(found, n)
		}
	}
	return found
}

func TestCodegenGoesOnFromTheOptimizer(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			command := machineCompile(release, "-g")
			r := recordWith(t, Options{Codegen: true, Remarks: true}, command...)
			if r.stdout != testenv.Run(t, "", command[0], command[1:]...) {
				t.Error("recording changed the object")
			}
			stages := r.Info().Stages
			if len(stages) != 2 || stages[1].Stage != store.Codegen || stages[1].Identity != store.Exact || len(r.Info().Unrecorded) > 0 {
				t.Fatalf("recorded %v, and not %v", stages, r.Info().Unrecorded)
			}
			if !slices.IsSortedFunc(r.steps(), func(a, b store.Step) int { return int(a.Stage) - int(b.Stage) }) {
				t.Error("the stages are mixed")
			}
			rewrite := r.firstOf(t, "Virtual Register Rewriter", "crowded")
			if name := strings.Split(stages[1].Pipeline, ",")[rewrite.Place-1]; rewrite.Pipeline != "virtregrewriter" || name != rewrite.Pipeline {
				t.Errorf("the rewriter is %q, and its place holds %q", rewrite.Pipeline, name)
			}
			if rewrite.Func != r.machineFunction(t, rewrite.Number, "crowded").ID() {
				t.Error("a machine step does not name the machine function")
			}
			if step := r.firstOf(t, "Loop Strength Reduction", "crowded"); step.Stage != store.Codegen || step.Scope == "" {
				t.Errorf("a loop pass of the back end has stage %s and scope %q", step.Stage, step.Scope)
			}
			allocation := r.firstOf(t, "Greedy Register Allocator", "crowded")
			if !slices.ContainsFunc(must(r.Remarks(0, r.NumSteps())), func(m store.Remark) bool { return m.Origin == "regalloc" && m.Step == allocation.Number }) {
				t.Error("the allocator's step has no remark on its spills")
			}
			testenv.Run(t, r.text(t, r.Head().Step), "opt-"+release, "-disable-output")
			checkMachineIdentities(t, r)
		})
	}
}

func checkMachineIdentities(t *testing.T, r recorded) {
	selected := r.machineFunction(t, r.firstOf(t, "X86 DAG->DAG", "crowded").Number, "crowded")
	final := r.machineFunction(t, r.Head().Step, "crowded")
	call := withOpcode(final, "CALL64")[0]
	if call.ID() != withOpcode(selected, "CALL64")[0].ID() {
		t.Error("the call did not keep its identity")
	}
	source := withOpcode(call.Parent().Attachment(ir.AttachedIR), "call")
	if !slices.ContainsFunc(source, func(n *ir.Node) bool { return n.Attachment("dbg") == call.Attachment("dbg") }) {
		t.Error("the call does not lead to the IR's, by its block and its location")
	}
	if !slices.Contains(call.AppendOperands(nil), final.Module().Global("take")) {
		t.Error("the callee is not an operand")
	}
	if !slices.Contains(asm.MachineSuccessors(call.Parent()), call.Parent()) {
		t.Error("the loop's block is not its own successor")
	}
	// Branch folding erases each branch and at once makes another, at the same address.
	for _, branch := range withOpcode(selected, "JCC") {
		if final.Module().Lookup(branch.ID()) != nil {
			t.Errorf("branch %s outlived its erasure", branch.ID())
		}
	}
	if value := withOpcode(final, "DBG_")[0]; value.Class() != events.DebugRecord {
		t.Errorf("a debug instruction is of class %s", value.Class())
	}
}

func TestACrashInTheBackEndNamesPassAndFunction(t *testing.T) {
	// No pattern selects an instruction of another target.
	input := writeIR(t, `target triple = "x86_64-unknown-linux-gnu"
declare void @llvm.aarch64.hint(i32)
define i32 @fine(i32 %x) {
  ret i32 %x
}
define void @fatal() {
  call void @llvm.aarch64.hint(i32 1)
  ret void
}`)
	for _, release := range releases {
		for _, command := range [][]string{{"llc-" + release}, {"clang-" + release, "-O1", "-c", "-fno-crash-diagnostics"}} {
			t.Run(command[0], func(t *testing.T) {
				r := recordWith(t, Options{Codegen: true}, append(command, input, "-o", os.DevNull)...)
				failed := r.Current().Outcome.FailedIn
				if r.status == 0 || !strings.HasPrefix(failed.Pass, "X86 DAG->DAG") || failed.Function != "fatal" || failed.Stage != store.Codegen {
					t.Errorf("status %d, in %+v", r.status, failed)
				}
				if len(withOpcode(r.machineFunction(t, r.Head().Step, "fine"), "RET")) != 1 {
					t.Error("the function before the crash is lost")
				}
			})
		}
	}
}

// The outliner needs all machine functions at once and adds more; with -enable-ipra they are made bottom-up.
func TestBackEndPassesOnTheModule(t *testing.T) {
	var source strings.Builder
	for _, name := range []string{"a", "b", "c"} {
		source.WriteString("void " + name + "(volatile int *p) { p[0] = 1; p[1] = 2; p[2] = 3; p[3] = 4; p[4] = '" + name + "'; }\n")
	}
	input := writeIR(t, testenv.Run(t, source.String(), "clang-22", "--target=aarch64-linux-gnu", "-Oz", "-S", "-emit-llvm", "-xc", "-", "-o", "-"))
	r := recordWith(t, Options{Codegen: true}, "llc-22", "-enable-ipra", input, "-o", "-")
	if r.stdout != testenv.Run(t, "", "llc-22", "-enable-ipra", input, "-o", "-") {
		t.Error("recording changed the assembly")
	}
	step := r.firstOf(t, "Machine Outliner", "")
	outlined := r.machineFunction(t, step.Number, "OUTLINED_FUNCTION_0")
	if outlined == nil || !slices.ContainsFunc(slices.Collect(outlined.Module().MachineFunction("a").Descendants()), func(n *ir.Node) bool {
		return slices.Contains(n.AppendOperands(nil), outlined.Attachment(ir.AttachedIR))
	}) {
		t.Error("the outliner's step does not make a function and call it")
	}
}

func TestAnOmittedPassDoesNotRun(t *testing.T) {
	t.Setenv("SBSTORE_PLUGIN_OMIT", "branch-folder,machine-scheduler")
	r := recordWith(t, Options{Codegen: true}, machineCompile("22")...)
	command := machineCompile("22", "-mllvm", "-disable-branch-fold", "-mllvm", "-enable-misched=false")
	if r.stdout != testenv.Run(t, "", command[0], command[1:]...) {
		t.Error("the object is not the one that LLVM makes without those passes")
	}
}

func TestCodegenAtLinkTimeAndInRust(t *testing.T) {
	testenv.Tool(t, "ld.lld-22")
	link := func(mode string) func(*testing.T, string) []string {
		return func(t *testing.T, output string) []string {
			object := filepath.Join(t.TempDir(), "passes.o")
			testenv.Run(t, "", "clang-22", "-O2", "-fPIC", mode, "-c", "testdata/passes.c", "-o", object)
			return []string{"ld.lld-22", "-shared", object, "-o", output}
		}
	}
	for name, commandFor := range map[string]func(t *testing.T, output string) []string{
		"full": link("-flto"),
		"thin": link("-flto=thin"),
		"rustc": func(_ *testing.T, output string) []string {
			return []string{"rustc", "-O", "--crate-type=lib", "-Ccodegen-units=1", "--emit=obj", "testdata/shapes.rs", "-o", output}
		},
	} {
		t.Run(name, func(t *testing.T) {
			output := filepath.Join(t.TempDir(), "output")
			command := commandFor(t, output)
			r := recordWith(t, Options{Codegen: true, Remarks: true}, command...)
			recordedBytes := must(os.ReadFile(output))
			testenv.Run(t, "", command[0], command[1:]...)
			if !slices.Equal(recordedBytes, must(os.ReadFile(output))) {
				t.Error("recording changed the output")
			}
			steps := r.steps()
			if steps[0].Stage == store.Codegen || !slices.ContainsFunc(steps, func(s store.Step) bool { return s.Pipeline == "virtregrewriter" }) {
				t.Errorf("the history runs from %s to %s", steps[0].Pass, steps[len(steps)-1].Pass)
			}
		})
	}
}

func TestAModuleThatReachesNoBackEnd(t *testing.T) {
	r := recordWith(t, Options{Codegen: true}, machineCompile("22", "-flto")...)
	if history.HasStage(r.Info(), store.Codegen) || r.Current().Unfinished || r.NumSteps() == 0 {
		t.Errorf("%d steps in stages %v", r.NumSteps(), r.Info().Stages)
	}
}
