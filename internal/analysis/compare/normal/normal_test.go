package normal_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/analysis/compare/normal"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
)

const declarations = `
%s = type { i32, [4 x i64] }
@g = global [4 x i32] zeroinitializer
@.str = private constant [2 x i8] c"a\00"
@.str.1 = private constant [2 x i8] c"a\00"
@.str.2 = private constant [2 x i8] c"b\00"
declare void @use(...)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.abs.i32(i32, i1)
declare void @llvm.lifetime.start.p0(i64, ptr)
`

// code hashes a body whose lines are set apart by semicolons.
func code(t *testing.T, body string) match.Hash {
	t.Helper()
	m := ir.NewModule()
	text := "target datalayout = \"i64:64\"\ndefine i32 @f(i32 %a, i32 %b, i64 %i, ptr %p, i1 %c) {\nentry:\n" + strings.ReplaceAll(body, ";", "\n") + "\n}\n" + declarations
	if err := asm.Read(m, "test.ll", text, asm.Options{}); err != nil {
		t.Fatal(err)
	}
	var form normal.Form
	reader := normal.NewReader(m)
	reader.AcrossReleases = true
	reader.Read(m.Global("f"), &form)
	return form.Code
}

const (
	ret     = "; ret i32 %r"
	load    = "; %r = load i32, ptr %q" + ret
	diamond = "br i1 %c, label %x, label %y; x: br label %z; y: br label %z; z: "
	twoPhis = "br label %l; l: %m = phi i32 [0, %entry], [%m2, %l]; %n = phi i32 [0, %entry], [%n2, %l]; %m2 = add i32 %m, 1; %n2 = add i32 %n, 2;" +
		"call void (...) @use(i32 %m2, i32 %n2); br i1 %c, label %l, label %z; z: "
)

func TestSpellingIsNoDifference(t *testing.T) {
	for name, c := range map[string][2]string{
		"flags and order":   {"%r = add nsw i32 %a, %b" + ret, "%r = add i32 %b, %a" + ret},
		"dead code, freeze": {"%d = mul i32 %a, %a; %r = freeze i32 %a" + ret, "ret i32 %a"},
		"a field": {
			"%q = getelementptr inbounds %s, ptr %p, i64 0, i32 1, i64 %i" + load,
			"%o = getelementptr i8, ptr %p, i64 8; %k = shl i64 %i, 3; %q = getelementptr i8, ptr %o, i64 %k" + load,
		},
		"an offset in an index": {
			"%k = add i64 %i, 1; %q = getelementptr i32, ptr %p, i64 %k" + load,
			"%o = getelementptr i32, ptr %p, i64 %i; %q = getelementptr i8, ptr %o, i64 4" + load,
		},
		"an offset in a narrow index": {
			"%k = add nsw i32 %a, -1; %w = sext i32 %k to i64; %q = getelementptr i32, ptr %p, i64 %w" + load,
			"%w = sext i32 %a to i64; %o = getelementptr i32, ptr %p, i64 %w; %q = getelementptr i8, ptr %o, i64 -4" + load,
		},
		"a bool": {"%t = trunc nuw i32 %a to i1; %r = select i1 %t, i32 3, i32 4" + ret, "%t = icmp eq i32 %a, 0; %r = select i1 %t, i32 4, i32 3" + ret},
		"a constant address": {
			"%r = load i32, ptr getelementptr inbounds ([4 x i32], ptr @g, i64 0, i64 2)" + ret, "%q = getelementptr i8, ptr @g, i64 8" + load,
		},
		"a maximum": {"%t = icmp sgt i32 %a, 4; %r = select i1 %t, i32 %a, i32 5" + ret, "%r = call i32 @llvm.smax.i32(i32 %a, i32 5)" + ret},
		"an absolute value": {
			"%t = icmp slt i32 %a, 0; %n = sub i32 0, %a; %r = select i1 %t, i32 %n, i32 %a" + ret, "%r = call i32 @llvm.abs.i32(i32 %a, i1 true)" + ret,
		},
		"a logical and": {"%t = trunc i32 %a to i1; %u = select i1 %c, i1 %t, i1 false; %r = zext i1 %u to i32" + ret, "%t = trunc i32 %a to i1; %u = and i1 %t, %c; %r = zext i1 %u to i32" + ret},
		"an inverted branch": {
			"%t = icmp sgt i32 %a, 3; br i1 %t, label %x, label %y; x: ret i32 1; y: ret i32 2",
			"%t = icmp slt i32 %a, 4; br i1 %t, label %y, label %x; y: ret i32 2; x: ret i32 1",
		},
		"an empty block":    {diamond + "%r = phi i32 [1, %x], [%a, %y]" + ret, "br i1 %c, label %z, label %y; y: br label %z; z: %r = phi i32 [%a, %y], [1, %entry]" + ret},
		"a chain of blocks": {"store i32 1, ptr %p; br label %x; x: %r = phi i32 [%a, %entry]; store i32 2, ptr @g" + ret, "store i32 1, ptr %p; store i32 2, ptr @g; ret i32 %a"},
		"debug records": {
			"br i1 %c, label %x, label %z; x: %t = tail call i32 @f(); br label %z; z: %r = phi i32 [%t, %x], [0, %entry]" + ret,
			"br i1 %c, label %x, label %z; x: %t = tail call i32 @f(); #dbg_value(i32 %t, !{}, !{}, !{}); br label %z; z: %r = phi i32 [%t, %x], [0, %entry]" + ret,
		},
		"a splat":            {"store <2 x i32> splat (i32 7), ptr %p; ret i32 0", "store <2 x i32> <i32 7, i32 7>, ptr %p, align 8; ret i32 0"},
		"a string's number":  {"store ptr @.str, ptr %p; ret i32 0", "store ptr @.str.1, ptr %p; ret i32 0"},
		"a lifetime, a hint": {"call void @llvm.lifetime.start.p0(i64 4, ptr %p); tail call void (...) @use(); ret i32 0", "call void (...) @use(); ret i32 0"},
	} {
		if code(t, c[0]) != code(t, c[1]) {
			t.Errorf("%s: these differ:\n%s\n%s", name, c[0], c[1])
		}
	}
}

func TestCodeIsADifference(t *testing.T) {
	for name, c := range map[string][2]string{
		"another argument":  {"ret i32 %a", "ret i32 %b"},
		"swapped operands":  {"%r = sub i32 %a, %b" + ret, "%r = sub i32 %b, %a" + ret},
		"another field":     {"%q = getelementptr %s, ptr %p, i64 0, i32 1" + load, "%q = getelementptr i8, ptr %p, i64 4" + load},
		"another scale":     {"%q = getelementptr i32, ptr %p, i64 %i" + load, "%q = getelementptr i64, ptr %p, i64 %i" + load},
		"a minimum":         {"%t = icmp slt i32 %a, %b; %r = select i1 %t, i32 %a, i32 %b" + ret, "%r = call i32 @llvm.smax.i32(i32 %a, i32 %b)" + ret},
		"nearly a maximum":  {"%t = icmp sgt i32 %a, 6; %r = select i1 %t, i32 %a, i32 5" + ret, "%r = call i32 @llvm.smax.i32(i32 %a, i32 5)" + ret},
		"an inverted value": {"%t = icmp eq i32 %a, 0; %r = zext i1 %t to i32" + ret, "%t = icmp ne i32 %a, 0; %r = zext i1 %t to i32" + ret},
		"swapped arms":      {diamond + "%r = phi i32 [1, %x], [2, %y]" + ret, diamond + "%r = phi i32 [2, %x], [1, %y]" + ret},
		"another phi":       {twoPhis + "ret i32 %m", twoPhis + "ret i32 %n"},
		"a load and a store": {
			"%r = load i32, ptr %p; store i32 1, ptr @g" + ret, "store i32 1, ptr @g; %r = load i32, ptr %p" + ret,
		},
		"sinking": {
			"%r = mul i32 %a, %b; br i1 %c, label %x, label %y; y: ret i32 0; x: ret i32 %r", "br i1 %c, label %x, label %y; y: ret i32 0; x: %r = mul i32 %a, %b" + ret,
		},
		"a repeat": {"%m = mul i32 %a, %b; %n = mul i32 %a, %b; %r = sub i32 %m, %n" + ret, "%m = mul i32 %a, %b; %r = sub i32 %m, %m" + ret},
		"another slot": {
			"%m = alloca i32; %q = alloca i32; call void (...) @use(ptr %m, ptr %q)" + load, "%m = alloca i32; %q = alloca i32; call void (...) @use(ptr %q, ptr %m)" + load,
		},
		"volatile":       {"%r = load i32, ptr %p" + ret, "%r = load volatile i32, ptr %p" + ret},
		"another string": {"store ptr @.str, ptr %p; ret i32 0", "store ptr @.str.2, ptr %p; ret i32 0"},
		"a tail call":    {"%r = tail call i32 @f()" + ret, "%r = call i32 @f()" + ret},
		"a case": {
			"switch i32 %a, label %x [i32 1, label %y]; x: ret i32 1; y: ret i32 2", "switch i32 %a, label %x [i32 2, label %y]; x: ret i32 1; y: ret i32 2",
		},
	} {
		if code(t, c[0]) == code(t, c[1]) {
			t.Errorf("%s: these are the same:\n%s\n%s", name, c[0], c[1])
		}
	}
}

// A random graph of blocks is the same in any order of the text, and differs once an edge leads elsewhere.
func TestOrderOfBlocks(t *testing.T) {
	const count = 10
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		block := func(i, other int) string {
			return fmt.Sprintf("b%d: store i32 %d, ptr %%p; br i1 %%c, label %%b%d, label %%b%d", i, i, (i+1)%count, other)
		}
		var blocks []string
		for i := range count {
			blocks = append(blocks, block(i, r.IntN(count-1)))
		}
		body := func() string { return "br label %b0;" + strings.Join(blocks, ";") }
		want, moved := code(t, body()), r.IntN(count)
		old := blocks[moved]
		blocks[moved] = block(moved, count-1)
		if code(t, body()) == want {
			t.Errorf("seed %d: a new edge from b%d goes unseen", seed, moved)
		}
		blocks[moved] = old
		r.Shuffle(count, func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
		if code(t, body()) != want {
			t.Errorf("seed %d: the order of the text counts", seed)
		}
	}
}
