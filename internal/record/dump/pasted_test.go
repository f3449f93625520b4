package dump_test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/overlay"
)

// onEachLine puts a format, which may use the line's index, before each line. It trims lines, as editors do.
func onEachLine(format string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
			out.WriteString(strings.TrimRight(fmt.Sprintf(format+"%[2]s", i, line), " ") + "\n")
		}
		return out.String()
	}
}

func fenced(text string) string { return "```llvm\n" + text + "```\n" }

func TestPastedTextReadsAsTheBareTextDoes(t *testing.T) {
	module, err := os.ReadFile("testdata/short.ll")
	check(t, err)
	coloured := func(text string) string {
		return regexp.MustCompile(`\*\*\* IR .*|define|i32`).ReplaceAllString(text, "\x1B[01;31m\x1B[K$0\x1B[m\x1B[K")
	}
	stamped := onEachLine("2026-03-01T09:30:00.%07dZ ")
	const report = "It fails:\n\n```c\n#define N 3\nint f(void);\n```\n\nSee `*** IR Dump After SROAPass ***` and\n\n```\n%r = add i32 %a, %b\n```\n\n"
	for kind, text := range map[string]string{"ir": string(module), "module": shortLog(t, "module"), "function": shortLog(t, "function")} {
		want := importLog(t, text).allStates()
		for name, paste := range map[string]func(string) string{
			"colours":      coloured,
			"timestamps":   stamped,
			"gh run view":  func(text string) string { return onEachLine("build\tRun make\t")(stamped(coloured(text))) },
			"docker":       onEachLine("#12 %d.25 "),
			"line numbers": onEachLine("%6d\t"),
			"mail":         onEachLine("> "),
			"cargo": func(text string) string {
				return "   Compiling a v0.1.0\n" + strings.ReplaceAll(onEachLine("[a-sys 0.1.0] ")(text), " {\n", " {\n[libc 0.2.1] cargo:rerun\n     Running `rustc`\n")
			},
			"cargo warning":    onEachLine("warning: a-sys@0.1.0: "),
			"fence":            fenced,
			"unclosed fence":   func(text string) string { return "~~~\n" + text },
			"report":           func(text string) string { return report + fenced("$ opt -S a.ll\n"+text) + "\nThanks!\n" },
			"list item":        func(text string) string { return "1. See:\n\n" + onEachLine("   ")(fenced(text)) },
			"quoted fence":     func(text string) string { return onEachLine("> ")(fenced(text)) },
			"fenced CI log":    func(text string) string { return fenced(stamped(text)) },
			"fence, with crlf": func(text string) string { return strings.ReplaceAll(fenced(text), "\n", "\r\n") },
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				irtext.Same(t, name, want, importLog(t, paste(text)).allStates())
			})
		}
	}
}

const excerpt = `target triple = "x86_64-pc-linux-gnu"

define void @report(ptr %p) #0 {
  %q = getelementptr %struct.S, ptr %p, i64 1
  %x = load i32, ptr %q, align 4, !tbaa !5
  %y = mul nsw i32 %x, 8
  call void (ptr, ...) @printf(ptr @.str, i32 %y) #2
  ret void
}
`

func TestAFunctionWithoutItsDeclarations(t *testing.T) {
	after := strings.NewReplacer("mul nsw i32 %x, 8", "shl nsw i32 %x, 3", "!5", "!9").Replace(excerpt)
	h := importPaths(t, writeFile(t, "a.ll", excerpt), writeFile(t, "b.ll", after), writeFile(t, "c.ll", "define void @report(ptr %p) {\n  ret void\n}\n"))
	if h.passes() != "b.ll c.ll" || !h.Info().Partial || !strings.Contains(h.note("not a whole module"), "a.ll:4: %struct.S is used") {
		t.Fatalf("steps %s, info %+v", h.passes(), h.Info())
	}
	irtext.Same(t, "the step", strings.Replace(h.function(0, "report"), "mul nsw i32 %x, 8", "shl nsw i32 %x, 3", 1), h.function(1, "report"))
}

func TestPastedTextThatWouldTakeAGuess(t *testing.T) {
	two := "Before:\n" + fenced(excerpt) + "After:\n" + fenced(strings.Replace(excerpt, "mul", "add", 1))
	for text, want := range map[string]string{
		two: `r\.md:15: 2 code blocks hold IR, at lines 3, 15.*--block`,
		"Text\n\n" + fenced(strings.Replace(excerpt, "ret void", "...", 1)): `r\.md:11:3: `,
		"source_filename = \"a.c\"\n" + excerpt:                             `r\.md:5:\d+: %struct.S is used but never defined`,
		"```c\nint f(void);\n```\n":                                         `r\.md:1: no IR to import: no code block`,
	} {
		if _, err := tryImport(t, dump.Options{}, writeFile(t, "r.md", text)); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
	h, err := tryImport(t, dump.Options{Blocks: []int{2, 1}}, writeFile(t, "r.md", two))
	check(t, err)
	if h.passes() != "r.md:3" || !strings.Contains(h.function(1, "report"), "mul") {
		t.Errorf("steps %s", h.passes())
	}
}

func TestStringsAndCommentsInPlainIRAreLeftAlone(t *testing.T) {
	h := importLog(t, "; CHECK: define void @f(\n@s = constant [19 x i8] c\"\x1B[m define x @f() {\\00\"\n")
	if !strings.Contains(h.module(0), `c"\1B[m define x @f() {\00"`) {
		t.Errorf("got %s", h.module(0))
	}
}

func TestLLVM23(t *testing.T) {
	text, err := os.ReadFile("testdata/llvm23.ll")
	check(t, err)
	h := importLog(t, "*** IR Dump At Start ***\n; ModuleID = 'new.c'\n"+string(text)+"*** IR Dump After A on turn omitted because no change ***\n")
	shown := regexp.MustCompile("; Function Attrs.*\n").ReplaceAllString(h.module(0), "")
	irtext.Same(t, "the base", string(text), strings.ReplaceAll(shown, " | ", "|"))
	c, err := overlay.ReadFile("testdata/llvm23.ll")
	check(t, err)
	check(t, c.Verify())
}

// comments is endless.
type comments struct{}

func (comments) Read(p []byte) (int, error) {
	return copy(p, commentLines), nil
}

var commentLines = strings.Repeat("; "+strings.Repeat("0", 4093)+"\n", 8)

func TestAStreamPastTheLimitIsRefusedInLittleMoreThanTheLimit(t *testing.T) {
	for name, read := range map[string]func() error{
		"IR": func() error { _, err := asm.ReadText("in", comments{}, 0); return err },
		"dump": func() error {
			start := strings.NewReader("*** IR Dump At Start ***\n; ModuleID = 'a'\n")
			return dump.New(dump.Options{}).ReadDump("in", io.MultiReader(start, comments{}))
		},
	} {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		err := read()
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "limit") || used > asm.MaxSize*5/4 {
			t.Errorf("%s: after allocating %d MiB: %v", name, used>>20, err)
		}
	}
}
