package record

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// checkAgainstExhaustive holds that the plugin, which looks only where a pass
// can be expected to make changes, gives the steps that looking everywhere does.
func checkAgainstExhaustive(t *testing.T, command ...string) []store.Step {
	t.Helper()
	spell := func(steps []store.Step) (lines []string) {
		for _, s := range steps {
			if slices.Contains(command, "-g") {
				s.Events = 0 // whether a debug record is moved or made anew depends on its address
			}
			lines = append(lines, fmt.Sprintf("%s on %q, run %d: %d events, +%d -%d %v", s.Pass, s.Function, s.Offer, s.Events, s.Gained, s.Lost, s.Notes))
		}
		return append(lines, "the end")
	}
	steps := record(t, command...).steps()
	got, want := spell(steps), spell(recordWith(t, Options{Exhaustive: true}, command...).steps())
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("step %d is %s; an exhaustive recording has %s", i+1, got[i], want[i])
		}
	}
	if len(steps) == 0 {
		t.Error("nothing changed")
	}
	return steps
}

func TestTheDefaultIsExhaustive(t *testing.T) {
	t.Setenv("SBSTORE_PLUGIN_LARGE", "0") // so that small functions get the treatment of large ones
	programs := []string{"calls.c", "passes.c", "coroutine.cpp", "exceptions.cpp"}
	settings := []string{
		"-O3", "-O3 -g", "-O2 -g", "-O1", "-Os", "-Oz -g", "-O0", "-O2 -fsanitize=address,undefined", "-O1 -fsanitize=memory", "-O2 -fsanitize=thread",
		"-O2 -fprofile-generate", "-O2 -fprofile-instr-generate", "-O2 -flto=thin", "-O3 -flto -g", "-O2 -fopenmp -ffast-math",
	}
	for r, release := range releases {
		for p, program := range programs {
			for s, flags := range settings {
				// The quick sample has each release with each program, and most settings.
				if sampled := s == r*len(programs)+p || s+p == 0; !sampled && !testenv.Thorough() {
					continue
				}
				t.Run(release+"/"+program+"/"+flags, func(t *testing.T) {
					command := append(strings.Fields("clang-"+release+" -S -emit-llvm "+flags), "-o", filepath.Join(t.TempDir(), "a.ll"), "testdata/"+program)
					if strings.HasSuffix(program, ".cpp") {
						command = append(command, "-std=c++20")
					}
					if flags == "-O0" && program != "coroutine.cpp" {
						command = append(command, "-fsanitize=address") // or no pass has work
					}
					checkAgainstExhaustive(t, command...)
				})
			}
		}
	}
}

func TestTheDefaultIsExhaustiveForRust(t *testing.T) {
	for _, flags := range []string{"-Copt-level=3", "-Copt-level=s -g", "-Copt-level=1"}[:testenv.Share(1, 3)] {
		checkAgainstExhaustive(t, append(strings.Fields("rustc --crate-type=lib --emit=llvm-bc -Ccodegen-units=1 testdata/shapes.rs "+flags), "--out-dir", t.TempDir())...)
	}
}

var definition = regexp.MustCompile(`(?m)^(define .*) \{$`)

// withProfile returns a program's IR with an entry count for each function.
func withProfile(t *testing.T, release, source string) string {
	t.Helper()
	text := testenv.Run(t, "", "opt-"+release, "-S", "-passes=sroa", frontEnd(t, release, source))
	return writeIR(t, definition.ReplaceAllString(text, "$1 !prof !9000 {")+"!9000 = !{!\"function_entry_count\", i64 1000}\n")
}

func TestTheInlinerIsChargedWithItsCalleesProfiles(t *testing.T) {
	for _, release := range releases {
		checkAgainstExhaustive(t, "opt-"+release, "-O2", "-disable-output", withProfile(t, release, "calls.c"))
	}
}

// farFromItsLoop has a value that IndVarSimplify reuses, and so strips, long before the loop.
func farFromItsLoop(t *testing.T, value string, blocks int) string {
	t.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, "declare void @sink(i32)\ndeclare i32 @llvm.umax.i32(i32, i32)\ndefine i32 @f(i32 %%n) {\n  %%m = %s\n", value)
	text.WriteString("  %k = mul i32 %m, 3\n  call void @sink(i32 %k)\n  br label %b0\n")
	for i := range blocks {
		fmt.Fprintf(&text, "b%d:\n  call void @sink(i32 %d)\n  br label %%b%d\n", i, i, i+1)
	}
	fmt.Fprintf(&text, `b%[1]d:
  br label %%loop
loop:
  %%i = phi i32 [ 0, %%b%[1]d ], [ %%next, %%loop ]
  %%s = phi i32 [ 0, %%b%[1]d ], [ %%sum, %%loop ]
  %%t = add i32 %%i, %%k
  call void @sink(i32 %%t)
  %%sum = add i32 %%s, 3
  %%next = add nuw i32 %%i, 1
  %%more = icmp ult i32 %%next, %%n
  br i1 %%more, label %%loop, label %%exit
exit:
  %%r = phi i32 [ %%sum, %%loop ]
  ret i32 %%r
}
!0 = !{i32 1, i32 1000}
`, blocks)
	return writeIR(t, text.String())
}

func TestALoopPassIsChargedWithWhatItStripsFarAway(t *testing.T) {
	for _, value := range []string{"call i32 @llvm.umax.i32(i32 %n, i32 1), !range !0", "call range(i32 1, 1000) i32 @llvm.umax.i32(i32 %n, i32 1)"} {
		for _, blocks := range []int{120, 1200} {
			input := farFromItsLoop(t, value, blocks)
			if steps := checkAgainstExhaustive(t, "opt-22", "-passes=function(loop(indvars))", "-disable-output", input); len(steps) != 1 {
				t.Errorf("%d steps", len(steps))
			}
			if strings.Contains(testenv.Run(t, "", "opt-22", "-passes=function(loop(indvars))", "-S", input), "range") {
				t.Errorf("the range of %s is still there", value)
			}
		}
	}
}

// Told nothing of the inliner but that it stays near, the plugin overlooks what it does to a callee.
func TestAChangeFoundLateIsChargedToNoPass(t *testing.T) {
	traits := strings.Replace(passTraitsSetting(), ",InlinerPass:in,", ",InlinerPass:n,", 1)
	dir := t.TempDir()
	r, err := readStream(dir, streamWith(t, traits, "-passes=require<profile-summary>,cgscc(inline),deadargelim,function(gvn)", withProfile(t, "22", "calls.c")))
	if err != nil || r.warning == nil || !strings.Contains(r.warning.Error(), "--exhaustive") {
		t.Fatalf("got %v, and the warning %v", err, r.warning)
	}
	h := must(history.Open(filepath.Join(dir, "stream.db")))
	defer h.Close()
	got := recorded{History: h}
	steps := got.steps()
	at := slices.IndexFunc(steps, func(s store.Step) bool { return s.Pass == passUnknown })
	if at < 0 || steps[at].Reason != unplacedReason {
		t.Fatalf("no step says so: %+v", steps)
	}
	counts := func(step int) []string {
		return regexp.MustCompile(`entry_count", i64 \d+`).FindAllString(got.text(t, step), -1)
	}
	if slices.Equal(counts(at), counts(at+1)) || !slices.Equal(counts(at+1), counts(len(steps))) {
		t.Errorf("the entry counts are %q before the step, %q after it and %q at the end", counts(at), counts(at+1), counts(len(steps)))
	}
}
