package record

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// machineState is a machine function after a pass that changed its text.
type machineState struct{ pass, function, text string }

var (
	metadataReference = regexp.MustCompile(`(?:distinct )?!DILocation\([^()]*(?:\([^()]*\))?[^()]*\)|![0-9]+|<0x[0-9a-f]+>`)
	machineBanner     = regexp.MustCompile(`\*\*\* IR Dump After (.*?)(?: \([^ ()]*\))?(?: on .*)? \*\*\*`)
	machineHeader     = regexp.MustCompile(`^# Machine code for function (.*): `)
)

// renumbered numbers metadata by first use, since LLVM's numbers are not the store's.
func renumbered(text string) string {
	numbers := map[string]string{}
	return metadataReference.ReplaceAllStringFunc(text, func(reference string) string {
		if numbers[reference] == "" {
			numbers[reference] = fmt.Sprint("!", len(numbers))
		}
		return numbers[reference]
	})
}

// onlyChanges leaves out the states that read as the one before.
func onlyChanges(states iter.Seq[machineState]) iter.Seq[machineState] {
	return func(yield func(machineState) bool) {
		last := map[string]string{}
		for s := range states {
			s.text = renumbered(s.text)
			if s.text != last[s.function] && !yield(s) {
				return
			}
			last[s.function] = s.text
		}
	}
}

// dumpedStates runs llc with its own dumps.
func dumpedStates(t *testing.T, release string, args []string) iter.Seq[machineState] {
	flags := []string{"-print-changed=quiet"}
	if release == "14" { // in which that is silent on machine code
		flags = []string{"-print-after-all", "-print-slotindexes=false"}
	}
	dump := must(os.Create(filepath.Join(t.TempDir(), "dump")))
	t.Cleanup(func() { dump.Close() })
	cmd := exec.Command("llc-"+release, slices.Concat(args, flags, []string{"-o", os.DevNull})...)
	cmd.Stderr = dump
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	must(dump.Seek(0, io.SeekStart))
	return statesIn(dump)
}

func statesIn(dump io.Reader) iter.Seq[machineState] {
	return func(yield func(machineState) bool) {
		var s machineState
		var text strings.Builder
		for lines := bufio.NewScanner(dump); lines.Scan(); {
			line := strings.TrimPrefix(lines.Text(), "\t") // the column of slot indexes
			if strings.Contains(line, "*** IR Dump After ") {
				s.pass = machineBanner.FindStringSubmatch(line)[1]
			} else if strings.HasPrefix(line, "# Machine code") {
				s.function = machineHeader.FindStringSubmatch(line)[1]
				text.Reset()
			}
			text.WriteString(line + "\n")
			if strings.HasPrefix(line, "# End machine code") {
				if s.text = text.String(); !yield(s) {
					return
				}
			}
		}
	}
}

func (r recorded) machineStates(t *testing.T) iter.Seq[machineState] {
	return func(yield func(machineState) bool) {
		state := must(r.At(history.Point{}))
		for _, step := range r.steps() {
			if err := state.Seek(step.Number); err != nil {
				t.Fatal(err)
			}
			for function := range state.Module.MachineFunctions() {
				if !slices.Contains(step.Units, events.Unit(function.ID())) {
					continue
				}
				var text strings.Builder
				if err := state.WriteFunction(&text, function); err != nil {
					t.Fatal(err)
				}
				if !yield(machineState{step.Pass, function.Name(), text.String()}) {
					return
				}
			}
		}
	}
}

// checkAgainstDumps holds a recording of llc against llc's own dumps, and its object against a plain run's.
func checkAgainstDumps(t *testing.T, release string, args ...string) {
	args = append(args, "-filetype=obj")
	r := recordWith(t, Options{Codegen: true, Remarks: true}, slices.Concat([]string{"llc-" + release, "-o", "-"}, args)...)
	if r.stdout != testenv.Run(t, "", "llc-"+release, append(args, "-o", "-")...) {
		t.Error("recording changed the object")
	}
	checkStates(t, r.machineStates(t), dumpedStates(t, release, args))
}

func checkStates(t *testing.T, recorded, dumped iter.Seq[machineState]) {
	next, stop := iter.Pull(onlyChanges(recorded))
	defer stop()
	count := 0
	for want := range onlyChanges(dumped) {
		got, _ := next()
		if got.pass != want.pass || got.function != want.function {
			t.Fatalf("state %d is of %s after %q, want %s after %q", count, got.function, got.pass, want.function, want.pass)
		} else if got.text != want.text {
			t.Fatalf("%s after %q: %s", want.function, want.pass, firstDifference(got.text, want.text))
		}
		count++
	}
	if extra, more := next(); more || count == 0 {
		t.Errorf("after LLVM's %d states comes one of %q after %q", count, extra.function, extra.pass)
	}
	t.Log(count, "states")
}

func firstDifference(got, want string) string {
	ours, theirs := strings.Split(got+"\n", "\n"), strings.Split(want+"\n", "\n")
	at := 0
	for at < min(len(ours), len(theirs))-1 && ours[at] == theirs[at] {
		at++
	}
	return fmt.Sprintf("line %d is\n%q, want\n%q", at+1, ours[at], theirs[at])
}

// optimized returns a file with the IR that the back end gets for a program in testdata.
func optimized(t *testing.T, release, source string, flags ...string) string {
	flags = append(flags, "-O2", "-S", "-emit-llvm", "-o", "-", filepath.Join("testdata", source))
	return writeIR(t, testenv.Run(t, "", "clang-"+release, flags...))
}

func TestMachineStatesEqualDumps(t *testing.T) {
	for _, release := range releases {
		for _, c := range []struct{ name, source, clang, llc string }{
			{"x86-64", "machine.c", "--target=x86_64-linux-gnu -g", "-O2"},
			{"shrink wrapping", "early_exit.c", "--target=x86_64-linux-gnu", "-O2"},
			{"exceptions", "exceptions.cpp", "--target=x86_64-linux-gnu", "-O2"},
			{"unoptimized", "machine.c", "--target=x86_64-linux-gnu -fno-discard-value-names", "-O0"},
			{"AArch64", "machine.c", "--target=aarch64-linux-gnu", "-O2"},
			{"GlobalISel", "machine.c", "--target=aarch64-linux-gnu -g", "-O2 -global-isel -global-isel-abort=2"},
			{"RISC-V", "machine.c", "--target=riscv64-linux-gnu", "-O2"},
			{"expanded gotos", "machine.c", "--target=i686-linux-gnu -mretpoline -fstack-protector-all", "-O2"},
			{"bundles", "machine.c", "--target=thumbv7m-none-eabi", "-O2"},
		} {
			if release == "14" && (c.name == "bundles" || c.name == "expanded gotos") {
				continue // it has no dump after the passes that make bundles and thunks
			}
			t.Run(release+"/"+c.name, func(t *testing.T) {
				checkAgainstDumps(t, release, append(strings.Fields(c.llc), optimized(t, release, c.source, strings.Fields(c.clang)...))...)
			})
		}
	}
}

func TestMachineStatesOfLargeModule(t *testing.T) {
	if !testenv.Thorough() {
		t.Skip("LLVM's dumps take minutes; set SBSTORE_THOROUGH")
	}
	const source = "#define STB_IMAGE_IMPLEMENTATION\n#include <stb/stb_image.h>\n"
	for target, flags := range map[string][]string{
		"x86_64": nil,
		// The host's C library headers are close enough.
		"aarch64": {"-DSTBI_NO_SIMD", "-I/usr/include", "-I/usr/include/x86_64-linux-gnu", "-D__x86_64__", "-D__LP64__"},
	} {
		t.Run(target, func(t *testing.T) {
			flags = append(flags, "--target="+target+"-linux-gnu", "-O2", "-S", "-emit-llvm", "-xc", "-", "-o", "-")
			checkAgainstDumps(t, "22", writeIR(t, testenv.Run(t, source, "clang-22", flags...)))
		})
	}
}
