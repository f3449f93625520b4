package asm_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func constructs(tb testing.TB, version string) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/constructs-" + version + ".ll")
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// respaced puts text between all tokens. A comment is dropped.
func respaced(source, between string) string {
	var tokens []string
	for l := asm.NewLexer(source); l.Kind != asm.End; l.Next() {
		tokens = append(tokens, l.Text)
	}
	return strings.Join(tokens, between)
}

func TestEveryConstructInAnyLayout(t *testing.T) {
	for _, version := range []string{"14", "22"} {
		text := constructs(t, version)
		want := reprint(t, text)
		irtext.Same(t, "as LLVM lays it out", withoutLayout(text), withoutLayout(want))
		for _, between := range []string{" ", "\n", " ; a %comment\r\n\t", " /* ; \" */ "} {
			irtext.Same(t, fmt.Sprintf("with %q between tokens", between), want, reprint(t, respaced(text, between)))
		}
	}
}

func TestTheConstructsAreLLVMs(t *testing.T) {
	for _, version := range []string{"14", "22"} {
		survives(t, "opt-"+version, constructs(t, version))
	}
}

func TestHandWrittenForms(t *testing.T) {
	for _, c := range [][2]string{
		{"add i32 1,2 call i32@f(i32-1)ret i32%2", "%2 = add i32 1, 2|%3 = call i32 @f(i32 -1)|ret i32 %2"},
		{"%7 = add i32 %0, 1 br label %20 20: ret i32 %7", "%2 = add i32 %0, 1|br label %3|3:|ret i32 %2"},
		{"br label %2 ret i32 0 unreachable", "br label %2|2:|ret i32 0|3:|unreachable"},
		{`%"\61" = add i32 %0, 1 %"7" = add i32 %a, 1 ret i32 %"7"`, `%a = add i32 %0, 1|%"7" = add i32 %a, 1|ret i32 %"7"`},
		{"ret i32 %later\n%later = freeze i32 %later\nunreachable", "ret i32 %later|2:|%later = freeze i32 %later|unreachable"},
		{"%x = call i32 @llvm.abs.i32(i32 %0, i1 false) ret i32 %x", "%x = call i32 @llvm.abs.i32(i32 %0, i1 false)|ret i32 %x"},
		{"%x = frobnicate wildly i32 %0, 7, !n !{}\nret i32 %x", "%x = frobnicate wildly i32 %0, 7, !n !{}|ret i32 %x"},
		// Each second line starts as the first does, and is not the same.
		{"%a = alloca i8\n%b = alloca i8\n, align 2\nunreachable", "%a = alloca i8|%b = alloca i8, align 2|unreachable"},
		{"call i32 @f(i32 0)\ncall i32 @f(i32 0)\ncold\nunreachable", "%2 = call i32 @f(i32 0)|%3 = call i32 @f(i32 0) cold|unreachable"},
		{"%a = alloca i8 /*;*/\n%b = alloca i8 /*;*/, align 2\nunreachable", "%a = alloca i8|%b = alloca i8, align 2|unreachable"},
		{"%struct.a = freeze i32 0\n%b = freeze i32 %struct.a\n%c = freeze i32 %b\nunreachable", "%struct.a = freeze i32 0|%b = freeze i32 %struct.a|%c = freeze i32 %b|unreachable"},
	} {
		var lines []string
		for line := range strings.Lines(reprint(t, "define i32 @f(i32){"+c[0]+"}")) {
			line, _, _ = strings.Cut(line, ";")
			if strings.TrimSpace(line) != "" {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
		if got := strings.Join(lines[1:len(lines)-1], "|"); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestRareSpellingsReadAsInLLVM(t *testing.T) {
	opt := testenv.Tool(t, "opt-22")
	for _, text := range []string{
		"declare void @f() #0 attributes #0 = { cold } attributes #0 = { nounwind }",
		"%n = type i8 %to = type label define void @f(%n %x) { switch %n %x, %to %d [ i8 1, label %d i008 2, %to %d ] d: ret void }",
		"%md = type metadata declare void @llvm.mark(%md) define void @f() { call void @llvm.mark(%md !{}) ret void }",
		"%a = type void () %b = type %a define i8 @f() { call %b @f() %1 = freeze i8 0 ret i8 %1 }",
		`define void @f() { %"" = call void @f() ret void }`,
		"@a = global i1true @b = global i8undef",
		"!list = !{! 1, !03000000000} !\t1 = ! { ! 3000000000 } !3000000000 = !{}",
		`^0 = module : (path : "m", hash : (0, 0, 0, 0, 0))`,
	} {
		irtext.Same(t, text, testenv.Run(t, text, opt, "-S"), testenv.Run(t, reprint(t, text), opt, "-S"))
	}
	record := "define void @f() {\n#dbg_label(!{}, !{})\nret void\n}"
	irtext.Same(t, "a record", reprint(t, record), reprint(t, strings.Replace(record, "#", "# ", 1)))
}

func TestReachableMemoryFollowsTheNodes(t *testing.T) {
	m := ir.NewModule()
	high := m.Ref(events.MetadataNodes.ID(events.MaxIndex / 8))
	user := m.Create(m.Reserve(events.Values), events.NamedMetadata, m.Root(), nil, ir.Content{
		Name: "list", Shape: m.Shape(ir.Hole + ir.Hole), Operands: []*ir.Node{high, high},
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found, err := asm.Reachable(slices.Values([]*ir.Node{user}), nil)
	runtime.ReadMemStats(&after)
	if size := after.TotalAlloc - before.TotalAlloc; err != nil || len(found) != 1 || size > 1<<20 {
		t.Errorf("found %d nodes in %d bytes, with error %v; want 1 in under 1 MiB", len(found), size, err)
	}
}

func TestSyntaxErrors(t *testing.T) {
	body := func(line string) string { return "define void @f(i32 %x) {\n" + line + "\n  ret void\n}\n" }
	for text, want := range map[string]string{
		"@g =\u00A0global i8 0":                 `1:5: expected global, constant, alias or ifunc, found '\u00a0' (U+00A0)`,
		"Hello there":                           "1:1: expected a top-level entity",
		"@g = global i32":                       "1:16: expected a value, but the text ends here",
		"@g = global i8 0\n@g = global i8 0":    "2:1: @g is defined twice",
		"@g = global ptr @h":                    "1:17: @h is used but never defined",
		"@g = external global %T":               "1:22: %T is used but never defined",
		"@g = global i8 0, comdat($c)":          "1:26: $c is used but never defined",
		"@g = global ptr %x":                    "1:17: %x is used outside a function",
		"@s = global [1 x i8] c\"a":             "1:23: this string or comment never ends",
		"!n = !{!0}":                            "1:8: !0 is used but never defined",
		"!0 = !{}\n!0 = !{}":                    "2:1: !0 is defined twice",
		"define void @f() {\n  ret void\n":      "2:11: expected \"}\" to end the function",
		body("  %y = add i32 %x %x"):            "2:19: expected \",\"",
		body("  %y = add i32 %x, %z"):           "2:20: %z is used but never defined",
		body("  %x = add i32 1, 1"):             "2:3: %x is defined twice",
		body("  %y = store i32 %x, ptr null"):   "2:3: this store has no value",
		body("  store i32 %x"):                  "3:3: expected another operand of store",
		body("  br label %nowhere"):             "2:12: %nowhere is used but never defined",
		body("  some words"):                    "2:3: expected an instruction",
		body("  %y = add i32 %x, \x1B[2J"):      `2:20: expected a value, found "\x1b"`,
		"%T = type " + strings.Repeat("{", 1e6): "1:2011: brackets nest more than 2000 deep",
	} {
		err := asm.Read(ir.NewModule(), "a.ll", text, asm.Options{})
		if !errors.As(err, new(*asm.SyntaxError)) || !strings.HasPrefix(err.Error(), "a.ll:"+want) || strings.Contains(err.Error(), "\x1B") {
			t.Errorf("%.60q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAnErrorShowsItsLine(t *testing.T) {
	err := asm.Read(ir.NewModule(), "a.ll", "\r\n\t@g = globule i32 0\r\n", asm.Options{FirstLine: 10})
	if want := "a.ll:11:15: expected global, constant, alias or ifunc, found \"i32\"\n @g = globule i32 0\n              ^"; err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestCompilerOutputSurvives(t *testing.T) {
	const cpp = `struct Shape { virtual ~Shape(); virtual float area() const = 0; unsigned bits : 3; };
template <class T> T total(const Shape *const *all, int n) { T sum{}; for (int i = 0; i < n; i++) sum += all[i]->area(); return sum; }
float f(const Shape *const *all, int n) { static thread_local int calls; calls++; try { return total<float>(all, n); } catch (int) { throw; } }`
	for _, level := range []string{"0", "2"} {
		for _, version := range []string{"14", "19", "22"} {
			t.Run("clang-"+version+"-O"+level, func(t *testing.T) {
				t.Parallel()
				survives(t, "opt-"+version, testenv.Run(t, cpp, "clang-"+version, "-xc++", "-std=c++17", "-g", "-O"+level, "-S", "-emit-llvm", "-", "-o", "-"))
			})
		}
		t.Run("rustc-O"+level, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "a.ll")
			testenv.Run(t, `fn main() { println!("{}", std::env::args().count()) }`, "rustc", "-g", "-Copt-level="+level, "--emit=llvm-ir", "-", "-o", path)
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			survives(t, "opt-22", string(text))
		})
	}
}

// FuzzRead checks that text is refused with its place, or prints as text that reads back as itself.
func FuzzRead(f *testing.F) {
	for _, version := range []string{"14", "22"} {
		f.Add(constructs(f, version))
	}
	f.Add("define i32 @f(i32) {\n%x = frobnicate [2 x i8] c\"ab\", { i32 } %0\n%y = add i32 %x, 1\n%z = add i32 %y, 1\nret i32 %x\n}")
	f.Add("@0 = global ptr blockaddress(@1, %2)\ndefine void @1() #0 { br label %2\n2: unreachable }\nattributes #0 = { cold }\n!a = !{!1}\n!1 = distinct !{!1}")
	f.Fuzz(func(t *testing.T, text string) {
		if err := asm.Read(ir.NewModule(), "a.ll", text, asm.Options{}); err != nil {
			if !strings.HasPrefix(err.Error(), "a.ll") {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		printed := reprint(t, text)
		irtext.Same(t, "printed again", printed, reprint(t, printed))
	})
}
