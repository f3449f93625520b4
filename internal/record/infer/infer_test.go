package infer_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/infer"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
)

// tracked is a module that logs its edits.
type tracked struct {
	tb      testing.TB
	module  *ir.Module
	tracker *infer.Tracker
}

func read(tb testing.TB, text string) *ir.Module {
	tb.Helper()
	m := ir.NewModule()
	if err := asm.Read(m, "test.ll", text, asm.Options{}); err != nil {
		tb.Fatal(err)
	}
	return m
}

func track(tb testing.TB, base string) tracked {
	tb.Helper()
	m := read(tb, base)
	m.SetLogging(true)
	return tracked{tb, m, infer.New(m)}
}

// update returns the edits, sorted, such as "move instruction". It checks that a whole text is reached exactly.
func (t tracked) update(text infer.Text) string {
	t.tb.Helper()
	t.module.ClearLog()
	u, err := t.tracker.Read(text)
	if err == nil {
		err = u.Apply()
	}
	if err != nil {
		t.tb.Fatal(err)
	}
	if !text.Partial {
		irtext.Same(t.tb, "the state", irtext.Canonical(asm.Sprint(read(t.tb, text.Source))), irtext.Canonical(asm.Sprint(t.module)))
	}
	var edits []string
	for _, e := range t.module.Logged() {
		edits = append(edits, fmt.Sprint(e.Kind, " ", e.Class))
	}
	slices.Sort(edits)
	return strings.Join(edits, ", ")
}

const loop = `@g = global i32 1
@0 = private constant [2 x i8] c"a\00"
@1 = private constant [2 x i8] c"b\00"
declare void @use(ptr)
define i32 @f(i32 %0, ptr %1) #0 {
  br label %3
3:
  %4 = phi i32 [ 0, %2 ], [ %8, %3 ]
  %5 = load i32, ptr @g, align 4, !range !0
  %6 = mul nsw i32 %0, 3
  %7 = add i32 %5, %6
  %8 = add i32 %4, %7
  call void @use(ptr @1) #1
  %9 = icmp slt i32 %8, 100
  br i1 %9, label %3, label %10, !llvm.loop !1
10:
  ret i32 %8
}
attributes #0 = { nounwind }
attributes #1 = { cold }
!0 = !{i32 0, i32 9}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.mustprogress"}
`

func TestFewestEdits(t *testing.T) {
	for _, c := range []struct {
		name, want string
		replace    []string
	}{
		{"nothing", "", nil},
		{"renumbered values", "", []string{"%4", "%40", "%5", "%50", "%8", "%80", "3:", "33:", "%3", "%33"}},
		{"renumbered metadata and groups", "", []string{"!0", "!2", "!1", "!0", "!2", "!1", "#0", "#1", "#1", "#0"}},
		{"a hoist", "move instruction", []string{"  %6 = mul nsw i32 %0, 3\n", "", "  br label %3\n", "  %6 = mul nsw i32 %0, 3\n  br label %3\n"}},
		{"a swap of lines", "move instruction", []string{"  %6 = mul nsw i32 %0, 3\n", "", "  %5 =", "  %6 = mul nsw i32 %0, 3\n  %5 ="}},
		{"an operand", "use-set instruction", []string{"%0, 3", "%0, 4"}},
		{"a dropped flag", "reshape instruction", []string{"mul nsw", "mul"}},
		{"a predicate", "reshape instruction", []string{"slt", "sle"}},
		{"a name", "rename instruction", []string{"%7", "%sum"}},
		{"a block's name", "rename block", []string{"10:", "exit:", "%10", "%exit"}},
		{"a function's name", "rename function", []string{"@f", "@h"}},
		{"an opcode", "create instruction, erase instruction, use-set instruction", []string{"mul nsw i32 %0, 3", "shl i32 %0, 2"}},
		{"a fold", "erase instruction, use-set instruction", []string{"  %7 = add i32 %5, %6\n", "", "%4, %7", "%4, %5"}},
		{"dropped metadata", "attach instruction", []string{", !range !0", ""}},
		{"other metadata", "attach instruction, create metadata", []string{"i32 9}", "i32 8}"}},
		{"a loop's properties", "create metadata, use-set metadata", []string{"mustprogress", "unroll.disable"}},
		{"attributes", "create attributes, use-set function", []string{"nounwind", "nounwind norecurse"}},
		{"an initializer", "use-set variable", []string{"global i32 1", "global i32 2"}},
		{"a lost unnamed global", "erase variable", []string{`@0 = private constant [2 x i8] c"a\00"`, "", "@1", "@0"}},
		{"a lost argument", "erase argument, reshape function", []string{", ptr %1)", ")", "%2 ]", "%1 ]"}},
		{"another order of classes", "", []string{"declare void @use(ptr)\n", "", "@g = ", "declare void @use(ptr)\n@g = "}},
		{"a split block", "create block, create instruction, move instruction", []string{"  ret", "  br label %11\n11:\n  ret"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			changed := strings.NewReplacer(c.replace...).Replace(loop)
			if got := track(t, loop).update(infer.Text{Source: changed}); got != c.want {
				t.Errorf("edits: %s\n want: %s", got, c.want)
			}
		})
	}
}

func TestAnErasureNamesItsReplacement(t *testing.T) {
	tr := track(t, loop)
	tr.update(infer.Text{Source: strings.Replace(loop, "mul nsw i32 %0, 3", "shl i32 %0, 2", 1)})
	edits := tr.module.Logged()
	if created, erased := edits[0], edits[len(edits)-1]; erased.Value != created.Node {
		t.Errorf("%s was replaced by %s, want %s", erased.Node, erased.Value, created.Node)
	}
}

func TestBodiesThatReadTheSameCanStillChange(t *testing.T) {
	for name, replace := range map[string][]string{
		"metadata":          {"i32 9}", "i32 8}"},
		"a group":           {"cold", "hot"},
		"an unnamed global": {`c"a\00"`, `c"b\00"`, `c"b\00"`, `c"a\00"`},
		"a callee's class":  {"declare void @use(ptr)", "@use = alias void (ptr), ptr @f"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := track(t, loop)
			tr.update(infer.Text{Source: loop})
			if tr.update(infer.Text{Source: strings.NewReplacer(replace...).Replace(loop)}) == "" {
				t.Error("no edits")
			}
			tr.update(infer.Text{Source: loop})
		})
	}
}

func TestAnUnchangedBodyCannotUseWhatIsGone(t *testing.T) {
	tr := track(t, loop)
	tr.update(infer.Text{Source: loop})
	u, err := tr.tracker.Read(infer.Text{Source: strings.Replace(loop, "@g = ", "@h = ", 1)})
	if err == nil {
		err = u.Apply()
	}
	if err == nil || !strings.Contains(err.Error(), "@g is used but never defined") {
		t.Errorf("got %v", err)
	}
}

func TestAFunctionAloneKeepsItsMetadata(t *testing.T) {
	function := regexp.MustCompile(`(?s)define.*\n}\n`).FindString(loop)
	renumbered := strings.NewReplacer("!0", "!7", "!1", "!8", "#1", "#4").Replace(function)
	tr := track(t, loop)
	if edits := tr.update(infer.Text{Source: "; Function Attrs: nounwind\n" + renumbered, Partial: true}); edits != "" {
		t.Errorf("renumbering made the edits %s", edits)
	}
	grown := func(text, number string) string {
		return strings.Replace(text, "  ret", "  %11 = load i32, ptr %1, !noundef "+number+"\n  ret", 1)
	}
	edits := tr.update(infer.Text{Source: "; Function Attrs: nounwind willreturn\n" + grown(renumbered, "!9"), Partial: true})
	if want := "create attributes, create instruction, use-set function"; edits != want {
		t.Errorf("edits: %s\n want: %s", edits, want)
	}
	whole := strings.Replace(grown(loop, "!3"), "nounwind", "nounwind willreturn", 1) + "!3 = !{}\n"
	if edits := tr.update(infer.Text{Source: whole}); edits != "create metadata" {
		t.Errorf("the whole module then made the edits %s", edits)
	}
}

func TestAFunctionAloneCanTakeTheAddressOfAnothersBlock(t *testing.T) {
	const other = "define ptr @other() {\n  ret ptr blockaddress(@f, %10)\n}\n"
	tr := track(t, loop+"define ptr @other() {\n  ret ptr null\n}\n")
	tr.update(infer.Text{Source: other, Partial: true})
	if text := asm.Sprint(tr.module); !strings.Contains(text, "blockaddress(@f, %10)") {
		t.Errorf("got\n%s", text)
	}
}

func TestThePassBreaksATie(t *testing.T) {
	changed := strings.Replace(loop, "icmp slt i32 %8, 100", "icmp eq i32 %8, 101", 1)
	if edits := track(t, loop).update(infer.Text{Source: changed}); edits != "reshape instruction, use-set instruction" {
		t.Errorf("with no pass: %s", edits)
	}
	if edits := track(t, loop).update(infer.Text{Source: changed, Pass: "InstCombinePass"}); !strings.HasPrefix(edits, "create instruction, erase") {
		t.Errorf("with InstCombine: %s", edits)
	}
}

func TestLongChainsAndCyclesOfMetadata(t *testing.T) {
	chain := func(length int, end string) string {
		var text strings.Builder
		for i := range length {
			fmt.Fprintf(&text, "!%d = !{!%d}\n", i, i+1)
		}
		return fmt.Sprintf("!a = !{!0}\n%s!%d = !{%s}\n", text.String(), length, end)
	}
	tr := track(t, chain(3, "!0"))
	if edits := tr.update(infer.Text{Source: chain(3, "!0")}); edits != "" {
		t.Errorf("the same cycle made the edits %s", edits)
	}
	for _, text := range []string{chain(4, "!1"), chain(20000, ""), chain(20000, "!5"), chain(2, "")} {
		tr.update(infer.Text{Source: text})
	}
}
