package check

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func TestReadingAlive(t *testing.T) {
	saved, err := txtar.ParseFile("testdata/alive-tv.txtar")
	if err != nil {
		t.Fatal(err)
	}
	wants := map[string]Verdict{
		"right":       {Right, ""},
		"equal":       {Right, ""},
		"poison":      {Wrong, "Target is more poisonous than source\nExample:\ni32 %x = #x80000000"},
		"captures":    {Wrong, "Value mismatch\n"},
		"metadata":    {Unknown, "alive-tv: Unsupported metadata\n6"},
		"timeout":     {Unknown, aliveTimedOut},
		"loop":        {Unknown, "alive-tv: The source program doesn't reach a return"},
		"approximate": {Unknown, "alive-tv: Couldn't prove"},
		"unreadable":  {Unknown, "alive-tv gave no verdict (exit status 0)\nbefore.ll:2:6"},
		"nothing":     {Unknown, "alive-tv compared nothing"},
	}
	for _, file := range saved.Files {
		if got, want := readAlive(string(file.Data), "exit status 0"), wants[file.Name]; got.Result != want.Result || !strings.HasPrefix(got.Detail, want.Detail) {
			t.Errorf("%s: got %+v, want %+v", file.Name, got, want)
		}
	}
	if len(saved.Files) != len(wants) {
		t.Errorf("%d outputs are saved", len(saved.Files))
	}
}

func TestWhatIsStrippedForAlive(t *testing.T) {
	module := func(body string) string {
		return "define i32 @f(ptr %p, ptr %q) {\n" + body + "\nret i32 %r\n}\n!0 = !{!\"root\"}\n" +
			"!1 = !{!2, !2, i64 0}\n!2 = !{!\"int\", !0, i64 0}\n!3 = !{!4, !4, i64 0}\n!4 = !{!\"float\", !0, i64 0}\n!5 = !{}\n"
	}
	const stores, load = "store i32 1, ptr %p, !tbaa !1\nstore float 2.0, ptr %q, !tbaa !3\n", "%r = load i32, ptr %p, !tbaa !1, !noundef !5"
	input, err := prepareForAlive("f", strings.Replace(module(load), "ptr %p,", "ptr noalias sret({ i32, i64 }) align 8 %p,", 1), module("%r = add i32 1, 0"))
	if err != nil || input.aliasDoubt == "" || !strings.Contains(input.before, "(ptr dereferenceable(12) align 8 %p, ptr %q)") {
		t.Errorf("%+v, %v", input, err)
	}
	for name, c := range map[string]struct {
		before, after          string
		doubt, volatile, loops bool
	}{
		"forwarding past another type": {before: stores + load, after: stores + "%r = add i32 1, 0", doubt: true},
		"the same accesses":            {before: stores + load + "\n%d = add i32 1, 0", after: stores + load},
		"one type":                     {before: strings.ReplaceAll(stores, "!3", "!1") + load, after: "%r = add i32 1, 0"},
		"volatile":                     {before: "%r = load volatile i32, ptr %p", after: load, volatile: true},
		"a loop":                       {before: load, after: "br label %l\nl:\nbr i1 false, label %l, label %e\ne:\n" + load, loops: true},
	} {
		input, err := prepareForAlive("f", module(c.before), module(c.after))
		if err != nil {
			t.Fatal(err)
		}
		both := input.before + input.after
		if (input.aliasDoubt != "") != c.doubt || input.volatile != c.volatile || input.loops != c.loops ||
			strings.Contains(both, "tbaa") || strings.Contains(both, "volatile") || !strings.Contains(both, "!noundef") {
			t.Errorf("%s: %+v", name, input)
		}
	}
}

func TestCounterexamplesOfAlivesOwnMaking(t *testing.T) {
	module := func(mark string) string {
		return "declare void @g(ptr)\ndefine void @f(ptr %p) {\n  " + mark + "call void @g(ptr %p)\n  ret void\n}\n"
	}
	for _, c := range []struct {
		mark, output string
		doubt        bool
	}{
		{"", "Target:\ni32 %n#ptr#4#load = poison\n", true},
		{"", "  %n#ptr#4#load = load i32, ptr %n#ptr#4, align 16\nTarget:\ni32 %n = poison\n", false},
		{"tail ", "Example:\nptr %p = poison\n", true},
		{"tail ", "Example:\nptr %p = pointer(local, block_id=0, offset=0)\ni32 %n = poison\n", false},
		{"", "Example:\nptr %p = poison\n", false},
	} {
		input, err := prepareForAlive("f", module(""), module(c.mark))
		if err != nil || (input.artefactIn(c.output) != "") != c.doubt {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestCapturesGoOnlyWhereAStepTakesAddresses(t *testing.T) {
	for _, promise := range []string{"nocapture", "captures(none)", "captures(ret: address, provenance)"} {
		module := func(body string) string {
			return "define void @f(ptr " + promise + " readonly %p) {\n" + body + "ret void\n}\n"
		}
		for body, want := range map[string]string{"%a = ptrtoint ptr %p to i64\n": "", "%a = load i8, ptr %p\n": promise + " "} {
			input, err := prepareForAlive("f", module(""), module(body))
			if err != nil {
				t.Fatal(err)
			}
			if input.uncaptured != (want == "") || input.aliasDoubt != "" || strings.Count(input.before+input.after, "(ptr "+want+"readonly %p)") != 2 {
				t.Errorf("%s: %+v", promise, input)
			}
		}
	}
}

func TestAWidenedCopyIsNamedAsKnown(t *testing.T) {
	module := func(body string) string {
		return "define void @f(ptr %p, ptr %q) {\n" + body + "\nret void\n}\ndeclare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n"
	}
	const whole, widened = "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)\n", "%v = load i64, ptr %q\nstore i64 %v, ptr %p\n"
	for _, c := range []struct {
		before, after, example string
		known                  bool
	}{
		{whole, widened, "Target value: poison", true},
		{whole, widened, "Target value: #x01", false},
		{whole, "", "Target value: poison", false},
		{whole, whole + widened, "Target value: poison", false},
	} {
		input, err := prepareForAlive("f", module(c.before), module(c.after))
		if err != nil {
			t.Fatal(err)
		}
		v := input.explain(Verdict{Wrong, "Mismatch in memory\n" + c.example})
		if v.Result != Wrong || strings.HasPrefix(v.Detail, "Mismatch in memory\n"+widenedCopy) != c.known || !strings.HasSuffix(v.Detail, c.example) {
			t.Errorf("%+v: %+v", c, v)
		}
	}
}
