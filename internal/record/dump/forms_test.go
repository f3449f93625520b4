package dump_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// tool compiles the sample with some of LLVM's options, and returns its log.
type tool func(tb testing.TB, options ...string) string

func prefixed(prefix string, options []string) (args []string) {
	for _, option := range options {
		args = append(args, strings.Fields(prefix+option)...)
	}
	return args
}

func clang(version string, flags ...string) tool {
	return func(tb testing.TB, options ...string) string {
		args := []string{"-O2", "-c", "testdata/sample.c", "-o", filepath.Join(tb.TempDir(), "sample.o")}
		return logOf(tb, "clang-"+version, slices.Concat(args, flags, prefixed("-mllvm ", options))...)
	}
}

func opt(version string, flags ...string) tool {
	return func(tb testing.TB, options ...string) string {
		input := filepath.Join(tb.TempDir(), "sample.ll")
		logOf(tb, "clang-"+version, append(flags, "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "testdata/sample.c", "-o", input)...)
		return logOf(tb, "opt-"+version, append(options, "-O2", "-disable-output", input)...)
	}
}

func rustc(tb testing.TB, options ...string) string {
	args := []string{"-O", "--crate-type=lib", "--emit=obj", "-Ccodegen-units=1", "testdata/sample.rs", "--out-dir", tb.TempDir()}
	return logOf(tb, "rustc", append(args, prefixed("-Cllvm-args=", options)...)...)
}

var (
	anyBanner = regexp.MustCompile(`(?m)^(?:[;#] )?\*\*\* IR (.*?) \*\*\*(?: \(.*|:)?`)
	sumText   = regexp.MustCompile(`(?ms)^define [^\n]*@sum\(.*?^}\n`)
	irLine    = regexp.MustCompile(`(?m)^![0-9]+ = .*\n`)
)

// snapshot is one dump in a log.
type snapshot struct{ banner, text string }

func snapshots(log string) (all []snapshot) {
	banners := anyBanner.FindAllStringSubmatch(log, -1)
	for i, text := range anyBanner.Split(log, -1)[1:] {
		all = append(all, snapshot{banners[i][1], text})
	}
	return all
}

// follows checks that the history goes through each state that the log shows,
// in order, under the same pass, and that it has no state of its own.
func follows(t *testing.T, h *imported, log string, stateOf func(step int) string, pick func(dump string) string) {
	t.Helper()
	at, state, matched, previous := 0, irtext.Canonical(stateOf(0)), 0, ""
	for _, s := range snapshots(log) {
		text := pick(s.text)
		if text == "" || text == previous {
			continue
		}
		previous = text
		want, from := irtext.Canonical(text), at
		for had := state; state != want; {
			at++
			if at > len(h.steps) {
				irtext.Same(t, "no step matches "+s.banner, want, state)
			}
			state = irtext.Canonical(stateOf(at))
			if pass := h.steps[at-1].Pass; state != want && state != had && had != "" && pass[0] != '(' {
				irtext.Same(t, pass+" is not in the log before "+s.banner, want, state)
			}
		}
		if at == from {
			continue
		}
		matched++
		if pass := h.steps[at-1].Pass; strings.HasPrefix(s.banner, "Dump After") && pass[0] != '(' && !strings.Contains(s.banner, pass) &&
			!strings.Contains(s.banner, "AnalysisPass") && pass != "pre-isel-intrinsic-lowering" { // whose own dump can be filtered
			t.Errorf("step %d is of %s, but the log says %s", at, pass, s.banner)
		}
	}
	if matched < 5 {
		t.Errorf("only %d states matched", matched)
	}
}

func wholeModule(text string) string {
	if ends := irLine.FindAllStringIndex(text, -1); strings.Contains(text, "; ModuleID") {
		return text[:ends[len(ends)-1][1]]
	}
	return ""
}

func checkForm(t *testing.T, h *imported, log string, moduleScope bool) {
	t.Helper()
	if h.Info().Partial == moduleScope {
		t.Fatalf("Partial is %v", h.Info().Partial)
	}
	if moduleScope {
		follows(t, h, log, h.module, wholeModule)
		return
	}
	follows(t, h, log, func(step int) string { return h.function(step, "sum") }, sumText.FindString)
	state, err := h.At(h.Head())
	check(t, err)
	if err := state.WriteModule(io.Discard); !errors.Is(err, history.ErrPartial) {
		t.Errorf("asking for the whole module gave %v", err)
	}
	if h.note("skipped loop dumps") == "" {
		t.Errorf("no note of the loop dumps in %v", h.Info().Notes)
	}
}

func TestEveryFormFromEveryTool(t *testing.T) {
	tools := []struct {
		name string
		run  tool
	}{
		{"opt-22", opt("22")}, {"clang-22", clang("22")}, {"rustc", rustc},
		{"opt-14", opt("14")}, {"clang-14-g", clang("14", "-g")}, {"opt-19-g", opt("19", "-g")},
		{"clang-19", clang("19", "-fno-discard-value-names")}, {"clang-22-g", clang("22", "-g")},
	}
	forms := []string{"-print-changed", "-print-changed=quiet", "-print-after-all", "-print-before-all"}
	scopes := []string{"", "-print-module-scope", "-filter-print-funcs=sum", "-print-module-scope -filter-print-funcs=sum"}
	for i, tool := range tools {
		for j, form := range forms {
			for k, scope := range scopes {
				if !testenv.Thorough() && (k != (i+j)%len(scopes) || i >= 3 && j%2 != i%2) {
					continue
				}
				t.Run(tool.name+form+scope, func(t *testing.T) {
					t.Parallel()
					log := tool.run(t, strings.Fields(form+" "+scope)...)
					checkForm(t, importLog(t, log), log, strings.Contains(scope, "module"))
				})
			}
		}
	}
}

func TestLegacyPassManager(t *testing.T) {
	for _, scope := range []string{"", "-print-module-scope"} {
		log := opt("14")(t, strings.Fields("-enable-new-pm=0 -print-after-all "+scope)...)
		h := importLog(t, log)
		checkForm(t, h, log, scope != "")
		if !strings.Contains(h.passes(), "inline") {
			t.Errorf("no inliner in %s", h.passes())
		}
	}
}

func TestDumpDirectory(t *testing.T) {
	for name, run := range map[string]tool{"opt-19": opt("19"), "clang-22": clang("22", "-emit-llvm"), "rustc": rustc} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := []string{"-print-after-all", "-print-module-scope"}
			if name == "clang-22" {
				options = append(options, "-print-before-all")
			}
			folder := filepath.Join(t.TempDir(), "dumps")
			run(t, append(options, "-ir-dump-directory="+folder)...)
			h, want := importPaths(t, folder), importLog(t, run(t, options...))
			if len(h.steps) < 5 || !strings.HasPrefix(want.passes(), h.passes()) {
				t.Fatalf("from the folder:\n%s\nfrom the log: %s", h.passes(), want.passes())
			}
			irtext.Same(t, "the head", want.module(len(h.steps)), h.module(len(h.steps)))
			files, err := filepath.Glob(filepath.Join(folder, "*"))
			check(t, err)
			if globbed := importPaths(t, files...); globbed.passes() != h.passes() {
				t.Errorf("from its files, in a shell's order: %s", globbed.passes())
			}
		})
	}
}

func TestLoopPassesAreStepsOnlyWhenTheirFunctionIsShown(t *testing.T) {
	loopOnly := importLog(t, opt("22")(t, "-print-changed"))
	named := false
	for _, step := range loopOnly.steps {
		if step.Pass == "LICMPass" {
			t.Errorf("step %d comes from a dump of a loop", step.Number)
		}
		named = named || len(step.Notes) > 0 && step.Notes[0].Key == history.MixedNote && strings.Contains(step.Notes[0].Value, "LICMPass")
	}
	if !named {
		t.Error("no step says that it may include LICM's work")
	}
	if whole := importLog(t, opt("22")(t, "-print-changed", "-print-loop-func-scope")); !strings.Contains(whole.passes(), "LICMPass") {
		t.Errorf("no LICM in %s", whole.passes())
	}
	_, err := tryImport(t, dump.Options{}, writeFile(t, "licm.log", opt("22")(t, "-print-after=licm")))
	if err == nil || !strings.Contains(err.Error(), "only loops") {
		t.Errorf("a dump of loops alone gave %v", err)
	}
}

func TestBeforeDumpsNameThePassThatRanNext(t *testing.T) {
	afters := importLog(t, opt("22")(t, "-print-after-all", "-print-module-scope"))
	befores := importLog(t, opt("22")(t, "-print-before-all", "-print-module-scope"))
	for _, pass := range []string{"SROAPass", "LICMPass", "LoopDeletionPass", "DeadArgumentEliminationPass", "LoopVectorizePass"} {
		if want, got := strings.Count(afters.passes(), pass), strings.Count(befores.passes(), pass); got != want || want == 0 {
			t.Errorf("%d steps of %s, want %d", got, pass, want)
		}
	}
}

func TestWarningsAndMachineIRAreSkippedAndCounted(t *testing.T) {
	log := clang("22")(t, "-print-after-all")
	var other strings.Builder
	h, err := tryImport(t, dump.Options{Other: &other}, writeFile(t, "clang.log", log))
	check(t, err)
	if want := clang("22")(t); other.String() != want || !strings.Contains(want, "warning") {
		t.Errorf("passed through:\n%.1000s\nwant:\n%s", other.String(), want)
	}
	if h.note("skipped machine IR") == "" || !strings.HasPrefix(h.note("skipped other text"), "4 lines") {
		t.Errorf("notes: %v", h.Info().Notes)
	}
}

func TestModulesInOneLogAreKeptApart(t *testing.T) {
	log := clang("22", "-emit-llvm")(t, "-print-changed")
	both := writeFile(t, "make.log", log+strings.ReplaceAll(log, "sample.c", "second.c"))
	want := importLog(t, log).passes()
	if h := importPaths(t, both); h.passes() != want || !strings.Contains(h.note("skipped modules"), "second.c") {
		t.Errorf("steps: %s\nnotes: %v", h.passes(), h.Info().Notes)
	}
	folder := t.TempDir()
	_, err := tryImport(t, dump.Options{StoreFor: func(module string) string { return filepath.Join(folder, filepath.Base(module)) }}, both)
	check(t, err)
	if stores, _ := os.ReadDir(folder); len(stores) != 2 || open(t, filepath.Join(folder, "second.c")).passes() != want {
		t.Errorf("stores: %v", stores)
	}
}
