package dump_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// A short real log of each scope, from opt -passes='function(sroa,loop-mssa(licm),instcombine),globalopt' on testdata/short.ll.
func shortLog(tb testing.TB, scope string) string {
	tb.Helper()
	log, err := os.ReadFile("testdata/short-" + scope + ".log")
	check(tb, err)
	return string(log)
}

// allStates is all that a history says.
func (h *imported) allStates() string {
	text := h.passes()
	for step := range len(h.steps) + 1 {
		if h.Info().Partial {
			text += h.function(step, "scale")
		} else {
			text += h.module(step)
		}
	}
	return text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			check(t, err)
			return encoded
		}
	}
	module, err := os.ReadFile("testdata/short.ll")
	check(t, err)
	for kind, text := range map[string]string{"ir": string(module), "module": shortLog(t, "module"), "function": shortLog(t, "function")} {
		want := importLog(t, text).allStates()
		for name, save := range map[string]func(string) string{
			"crlf":            strings.NewReplacer("\n", "\r\n").Replace,
			"bom":             func(text string) string { return "\uFEFF" + text },
			"utf-16le":        utf16(unicode.LittleEndian),
			"utf-16be":        utf16(unicode.BigEndian),
			"tabs":            strings.NewReplacer("\n  ", "\n\t", "define ", "define\t").Replace,
			"no indent":       strings.NewReplacer("\n  ", "\n").Replace,
			"trailing spaces": strings.NewReplacer("\n", "  \n").Replace,
			"blank lines":     strings.NewReplacer("\n", "\n\n").Replace,
			"no last newline": func(text string) string { return strings.TrimRight(text, "\n") },
			"latin-1 comment": strings.NewReplacer("}\n", "} ; caf\xE9 \xFF\n", "; preds", "; \xE9").Replace,
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				irtext.Same(t, name, want, importPaths(t, writeFile(t, "naïve file.txt", save(text))).allStates())
			})
		}
	}
}

func TestWarningsAnywhereInALog(t *testing.T) {
	const warning = "a.c:3:7: warning: unused variable 'x' [-Wunused-variable]\n    3 |   int x;\n      |       ^\n"
	for _, scope := range []string{"module", "function"} {
		log := shortLog(t, scope)
		want := importLog(t, log).allStates()
		for _, anchor := range []string{"*** IR", "; Function Attrs", "  ret ", "attributes #", "!1 ="} {
			h := importLog(t, strings.ReplaceAll(log, "\n"+anchor, "\n"+warning+anchor))
			irtext.Same(t, "before "+anchor, want, h.allStates())
			if h.note("skipped other text") == "" {
				t.Errorf("before %s: notes %v", anchor, h.Info().Notes)
			}
		}
	}
}

func TestACutDumpKeepsItsWholeSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, scope := range []string{"module", "function"} {
		log := shortLog(t, scope)
		whole := importLog(t, log)
		stateOf := func(h *imported, step int) string {
			if scope == "module" {
				return h.module(step)
			}
			return h.function(step, "scale") + h.function(step, "twice")
		}
		first := strings.Index(log, "\n*** IR Dump After")
		for range testenv.Share(60, 1500) {
			end := first + random.IntN(len(log)-first)
			if random.IntN(2) == 0 {
				end = strings.LastIndexByte(log[:end+1], '\n') + 1
			}
			h := importLog(t, log[:end])
			if !strings.HasPrefix(whole.passes(), h.passes()) {
				t.Fatalf("cut at %d: steps %s", end, h.passes())
			}
			irtext.Same(t, "the head after a cut at "+log[end-30:end], stateOf(whole, len(h.steps)), stateOf(h, len(h.steps)))
			if begun := len(regexp.MustCompile(`(?m)After \w+ on \S+ \*\*\*\n`).FindAllString(log[:end], -1)); len(h.steps) < begun-1 {
				t.Fatalf("cut at %d: only the steps %s", end, h.passes())
			}
		}
	}
}

func TestACrashIsNamed(t *testing.T) {
	for form, want := range map[string]string{"-print-before-all": "TriggerCrashFunctionPass", "-print-changed": "trigger-crash-function"} {
		log, failure := runLogged(t, "opt-22", form, "-print-module-scope", "-disable-output", "--disable-symbolication",
			"-passes=function(sroa,trigger-crash-function)", "testdata/short.ll")
		h := importLog(t, log)
		if run := h.Current().Outcome.FailedIn; failure == nil || h.passes() != "SROAPass" || run.Pass != want || run.Function != "scale" {
			t.Errorf("%s: steps %s, then %+v", form, h.passes(), run)
		}
	}
}

func TestBadInputIsNamedAndLeavesNoStore(t *testing.T) {
	const good = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n"
	log := shortLog(t, "module")
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"prose":              {[]string{"Dear reader,\nhello.\n"}, `1\.ll:1:1: expected a top-level entity`},
		"long prose":         {[]string{strings.Repeat("Dear reader,\n", 1<<17)}, `1\.ll:1: no IR to import`},
		"cut IR":             {[]string{good[:30]}, `1\.ll:2:\d+: .*cut short`},
		"undefined value":    {[]string{strings.Replace(good, "ret i32 %x", "ret i32 %y", 1)}, `1\.ll:2:11: %y is used but never defined`},
		"bad later file":     {[]string{good, good + "@g = global i32 1", good + "oops"}, `3\.ll:4:1: `},
		"cut first dump":     {[]string{log[:300]}, `1\.ll:\d+.*cut short`},
		"damage in a dump":   {[]string{strings.Replace(log, "= shl", "= = shl", 1)}, `(?s)1\.ll:\d+:\d+: .*--skip-damaged`},
		"dump of diffs":      {[]string{log[:strings.Index(log, "*** IR Dump After")] + "*** IR Dump After SROAPass on scale ***\n\n entry:\n-  %p = alloca i32\n\n"}, `1\.ll:\d+: .*-print-changed=diff`},
		"compressed":         {[]string{"\x1F\x8B\x08"}, `gzip -dc`},
		"nesting past limit": {[]string{"@g = external global " + strings.Repeat("[1 x ", 1<<20)}, `1\.ll:1:\d+: .*limit`},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			for i, text := range c.files {
				paths = append(paths, writeFile(t, string(rune('1'+i))+".ll", text))
			}
			if _, err := tryImport(t, dump.Options{}, paths...); err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
				t.Errorf("got %v\nwant %s", err, c.want)
			}
		})
	}
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := writeFile(t, "huge.ll", "@g = global i32 0\n")
	check(t, os.Truncate(path, 5<<30))
	var read bytes.Buffer
	if _, err := tryImport(t, dump.Options{Progress: &read}, path); err == nil || !strings.Contains(err.Error(), "limit") || read.Len() > 2<<20 {
		t.Errorf("after %d bytes: %v", read.Len(), err)
	}
}

func TestDamagedDumpsCanBeSkipped(t *testing.T) {
	log := shortLog(t, "module")
	h, err := tryImport(t, dump.Options{SkipDamaged: true}, writeFile(t, "log", strings.Replace(log, "= shl", "= = shl", 1)))
	check(t, err)
	whole := importLog(t, log)
	irtext.Same(t, "the head", whole.module(len(whole.steps)), h.module(len(h.steps)))
	if h.note("skipped damaged dumps") == "" || h.passes() != whole.passes() {
		t.Errorf("notes: %v", h.Info().Notes)
	}
}

func TestAFailedImportKeepsTheStoreItWouldReplace(t *testing.T) {
	old := importLog(t, shortLog(t, "module"))
	want, err := os.ReadFile(old.Path())
	check(t, err)
	replacing := func() dump.Options { return dump.Options{StoreFor: dump.OneStore(old.Path(), ""), Force: true} }
	if _, err := tryImport(t, replacing(), "testdata/short.ll", "testdata/sample.c"); err == nil {
		t.Fatal("C was imported")
	}
	if got, _ := os.ReadFile(old.Path()); !bytes.Equal(got, want) {
		t.Error("the old store changed")
	}
	h, err := tryImport(t, replacing(), "testdata/short.ll")
	check(t, err)
	if left, _ := os.ReadDir(filepath.Dir(old.Path())); len(h.steps) != 0 || len(left) != 1 {
		t.Errorf("%d steps, and the files %v", len(h.steps), left)
	}
}

func TestABannerInPlainIRIsAComment(t *testing.T) {
	text := "; *** IR Dump After SROAPass on f ***\n@g = global i32 0\n\ndefine void @f() {\n  ret void\n}\n"
	if h := importPaths(t, writeFile(t, "reduced.ll", text)); h.Info().Partial || !strings.Contains(h.module(0), "@g") {
		t.Errorf("got %s", h.function(0, "f"))
	}
}

func TestAnEmptyFileIsAnEmptyModule(t *testing.T) {
	if h := importPaths(t, "testdata/short.ll", writeFile(t, "empty.ll", "")); len(h.steps) != 1 || h.module(1) != "" || h.note("empty file") == "" {
		t.Errorf("steps %s, notes %v", h.passes(), h.Info().Notes)
	}
}

// TestManyDumpsOfFunctions has more of them than are read ahead, with repeats and a fault among them.
func TestManyDumpsOfFunctions(t *testing.T) {
	var log strings.Builder
	for i := range 200 {
		fmt.Fprintf(&log, "*** IR Dump After Pass%d on f ***\n; Function Attrs: alignstack(%d)\ndefine i32 @f() #0 {\n  %%v%d = freeze i32 %d\n  ret i32 %%v%[3]d\n}\n", i, i/8, i/2, i/2)
	}
	h := importLog(t, log.String())
	if len(h.steps) != 99 {
		t.Fatalf("steps: %s", h.passes())
	}
	for _, step := range h.steps {
		if n := step.Number; step.Pass != fmt.Sprint("Pass", 2*n) || !strings.Contains(h.function(n, "f"), fmt.Sprintf("%%v%d = freeze i32 %[1]d\n", n)) {
			t.Fatalf("step %d, of %s:\n%s", n, step.Pass, h.function(n, "f"))
		}
	}
	_, err := tryImport(t, dump.Options{}, writeFile(t, "log", strings.Replace(log.String(), "i32 50\n", "i32 )\n", 1)))
	if err == nil || !strings.Contains(err.Error(), "log:604:") {
		t.Errorf("got %v", err)
	}
}

func TestBitcode(t *testing.T) {
	for _, version := range []string{"19", "22"} {
		testenv.Tool(t, "llvm-dis-22")
		path := filepath.Join(t.TempDir(), "short.bc")
		logOf(t, "opt-"+version, "-passes=sroa", "testdata/short.ll", "-o", path)
		h := importPaths(t, "testdata/short.ll", path)
		if h.passes() != "short.bc" || strings.Contains(h.module(1), "alloca") {
			t.Errorf("steps %s, ending at\n%s", h.passes(), h.module(len(h.steps)))
		}
		check(t, os.Truncate(path, 100))
		if _, err := tryImport(t, dump.Options{}, path); err == nil || !strings.Contains(err.Error(), "cannot read") {
			t.Errorf("cut bitcode gave %v", err)
		}
	}
}

// FuzzReadDump checks that a log gives an error, or a store whose every state prints.
func FuzzReadDump(f *testing.F) {
	f.Add(shortLog(f, "module"))
	f.Add(shortLog(f, "function"))
	f.Add("; *** IR Dump Before A on f ***\ndefine void @f() #0 {\n  call void @0(), !dbg !4\n}\n*** IR Pass B invalidated ***\n" +
		"; *** IR Dump Before C on [module] ***\n; ModuleID = 'a'\n@0 = global i8 0\ndefine void @f() {\n  ret void\n}\nStack dump:\n1.\tRunning pass \"c\" on function \"f\"\n")
	f.Fuzz(readsOrRefuses)
}

// TestShuffledLines damages a log as threads and editors do, which changes of single bytes seldom reach.
func TestShuffledLines(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	source := slices.Collect(strings.Lines(shortLog(t, "function") + strings.ReplaceAll(shortLog(t, "module"), "After LICM", "Before LICM")))
	for range testenv.Share(40, 1500) {
		start := random.IntN(len(source) / 2)
		lines := slices.Clone(source[start*random.IntN(2):])
		for range 1 + random.IntN(4) {
			at, from, count := random.IntN(len(lines)), random.IntN(len(source)), random.IntN(2)*random.IntN(30)+random.IntN(2)
			lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), source[from:min(from+count, len(source))]...)
		}
		readsOrRefuses(t, strings.Join(lines, ""))
	}
}

func readsOrRefuses(t *testing.T, log string) {
	im := dump.New(dump.Options{StoreFor: dump.OneStore(filepath.Join(t.TempDir(), "h.db"), ""), SkipDamaged: true, Other: io.Discard})
	defer im.Abandon()
	if err := im.ReadDump("log", strings.NewReader(log)); err != nil {
		if !strings.HasPrefix(err.Error(), "log:") {
			t.Fatalf("an error with no place: %v", err)
		}
		return
	}
	results, err := im.Close(store.Outcome{})
	if errors.Is(err, dump.ErrNoIR) {
		return
	}
	check(t, err)
	h := open(t, results[0].Path)
	defer h.Close()
	if allStates := h.allStates(); strings.Contains(allStates, "<badref>") && !strings.Contains(log, "badref") {
		t.Fatalf("a dangling use in\n%s", allStates)
	}
}
