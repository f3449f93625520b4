package interp_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/interp"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func compile(t *testing.T, text, name string, globals interp.Globals) *interp.Function {
	t.Helper()
	m := ir.NewModule()
	if err := asm.Read(m, "test", text, asm.Options{}); err != nil {
		t.Fatal(err)
	}
	f, err := interp.Compile(m.Global(name), globals)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return f
}

// compare returns the first difference, and how many inputs ran to the end before it.
func compare(t *testing.T, before, after, name string, count int) (difference string, returned int) {
	t.Helper()
	globals := interp.Globals{}
	a, b := compile(t, before, name, globals), compile(t, after, name, globals)
	inputs := interp.NewInputs(a, nil, b)
	for range count {
		input := inputs.Next()
		if first := a.Run(input, 1000); first.Ending == interp.Returned {
			returned++
			if difference := interp.Difference(input, first, b.Run(input, 4000)); difference != "" {
				return difference + "\n" + input.String(), returned
			}
		}
	}
	return "", returned
}

// function makes a module of statements that are separated by "|", and that define %r.
func function(result, body string) string {
	return fmt.Sprintf(`define %s @f(i8 %%x, i8 %%y, double %%d, ptr %%p, ptr %%q) {
%s
ret %[1]s %%r
}
declare i8 @other()
@table = constant [2 x i8] c"\01\02"
!0 = !{}
!1 = !{i8 0, i8 2}
!2 = !{!3, !3, i64 0}
!3 = !{!"a", !0, i64 0}
!4 = !{!5, !5, i64 0}
!5 = !{!"b", !0, i64 0}
`, result, strings.ReplaceAll(body, "|", "\n"))
}

// Each rewrite is right only because of poison, undefined behaviour or a choice that LLVM leaves open.
// It must pass, and its reverse must fail for the reason given, if there is one.
func TestRefinement(t *testing.T) {
	const one, nothing = "%r = or i1 true, true", "%r = or i8 0, 0"
	for _, c := range [][4]string{
		{"i1", "%a = add nsw i8 %x, 1 | %r = icmp sgt i8 %a, %x", one, "poison"},
		{"i1", "%a = sub nuw i8 %x, %y | %r = icmp ule i8 %a, %x", one, "poison"},
		{"i8", "%a = mul nsw i8 %x, -1 | %r = sdiv i8 %a, 3", "%r = sdiv i8 %x, -3", "poison"},
		{"i8", "%a = shl nsw i8 %x, %y | %r = ashr i8 %a, %y", "%r = or i8 %x, 0", "poison"},
		{"i8", "%a = lshr exact i8 %x, 1 | %r = shl i8 %a, 1", "%r = or i8 %x, 0", "poison"},
		{"i8", "%r = or disjoint i8 %x, %y", "%r = add i8 %x, %y", "poison"},
		{"i16", "%r = zext nneg i8 %x to i16", "%r = sext i8 %x to i16", "poison"},
		{"i1", "%r = trunc nuw i8 %x to i1", "%r = icmp ne i8 %x, 0", "poison"},
		{"i1", "%r = icmp samesign ult i8 %x, %y", "%r = icmp slt i8 %x, %y", "poison"},
		{"i8", "%r = call i8 @llvm.abs.i8(i8 %x, i1 true)", "%r = call i8 @llvm.abs.i8(i8 %x, i1 false)", "poison"},
		{"i8", "%r = extractelement <2 x i8> zeroinitializer, i8 %x", nothing, "poison"},
		{"i8", "%r = fptoui double %d to i8", "%a = fptosi double %d to i16 | %b = freeze i16 %a | %r = trunc i16 %b to i8", "poison"},
		{"i1", "%r = fcmp nnan oeq double %d, %d", one, "poison"},
		{"i8", "%r = udiv i8 %x, %x", "%r = or i8 1, 0", "division by zero"},
		{"i8", "%a = sdiv i8 %x, -1 | " + nothing, nothing, "overflows"},
		{"i1", "%r = icmp eq i8 %x, 3 | call void @llvm.assume(i1 %r)", one, "false assumption"},
		{"i8", "%a = shl i8 1, %x | switch i8 %a, label %b [] | b: | " + nothing, nothing, "poison as a branch's condition"},
		{"i8", "%m = alloca i8 | store i8 %x, ptr %m | %a = load i8, ptr %m, !range !1, !noundef !0 | " + nothing, nothing, "poison as a noundef value"},
		{"i1", "%a = load i8, ptr %p | %r = icmp ne ptr %p, null", one, "null pointer"},
		{"i1", "%a = getelementptr i8, ptr @table, i8 %x | %b = load i8, ptr %a | %r = icmp ult i8 %x, 2", one, "out of bounds"},
		{"i1", "%a = getelementptr inbounds i8, ptr @table, i8 %x | %r = icmp uge ptr %a, @table", one, "poison"},
		{"i8", "%a = alloca i8, align 1 | store i8 0, ptr %a, align 2 | " + nothing, nothing, "misaligned"},
		{"i8", "%a = add nuw i8 %x, 1 | store i8 %a, ptr %p | " + nothing, "%a = add i8 %x, 1 | store i8 %a, ptr %p | " + nothing, "@buffer.1+0 is 0 before the step, and poison"},
		{"i8", "%a = alloca i8 | %r = load i8, ptr %a", "%r = or i8 7, 0"},
		{"i8", "%r = freeze i8 poison", "%r = or i8 7, 0"},
		{"i8", "%r = and i8 undef, %x", "%r = or i8 %x, 0"},
		{"i8", "%r = call i8 @other()", nothing},
		{"i1", "%a = alloca i8 | %r = icmp ult ptr %a, %p", one},
		{"double", "%r = fmul double %d, 1.0", "%r = select i1 true, double %d, double %d"},
		{"double", "%r = fadd nsz double %d, 0.0", "%r = select i1 true, double %d, double %d"},
		{"double", "%r = fdiv arcp double %d, 3.0", "%r = fmul double %d, 0x3FD5555555555555"},
		{"i8", "store i8 1, ptr %p, !tbaa !2 | store i8 2, ptr %q, !tbaa !4 | %r = load i8, ptr %p, !tbaa !2", "store i8 1, ptr %p | store i8 2, ptr %q | %r = or i8 1, 0"},
	} {
		before, after := function(c[0], c[1]), function(c[0], c[2])
		if difference, _ := compare(t, before, after, "f", 300); difference != "" {
			t.Errorf("%s\n=> %s: %s", c[1], c[2], difference)
		}
		if difference, _ := compare(t, after, before, "f", 300); !strings.Contains(difference, c[3]) {
			t.Errorf("%s\n=> %s: got %q, want %q", c[2], c[1], difference, c[3])
		}
	}
}

func TestArgumentsMayAliasUnlessTheySayOtherwise(t *testing.T) {
	const stores = "store i8 1, ptr %p | store i8 2, ptr %q | "
	before, after := function("i8", stores+"%r = load i8, ptr %p"), function("i8", stores+"%r = or i8 1, 0")
	if difference, _ := compare(t, before, after, "f", 300); !strings.Contains(difference, "ptr %q = @buffer.1\n") {
		t.Errorf("got %q", difference)
	}
	if difference, returned := compare(t, strings.Replace(before, "ptr %q)", "ptr noalias %q)", 1), after, "f", 300); difference != "" || returned == 0 {
		t.Errorf("with noalias, after %d inputs: %s", returned, difference)
	}
}

// forms has one instruction or a few a line. T is an integer type and F a float; A, B, X and Y are
// values of those; R is the result, which is a float if the line starts with F. Words with a ? may be left out.
var forms = strings.Split(`R = add nuw? nsw? T A, B
R = sub nuw? nsw? T A, B
R = mul nuw? nsw? T A, B
R = or disjoint? T A, B
R = xor T A, B
R.1 = and T B, 7 | R = shl nuw? nsw? T A, R.1
R.1 = and T B, 7 | R = ashr exact? T A, R.1
R.1 = and T B, 7 | R = lshr exact? T A, R.1
R = sdiv T A, B
R = udiv T A, B
R = srem T A, B
R = urem T A, B
R.1 = icmp samesign? slt T A, B | R = select i1 R.1, T A, T 5
R.1 = icmp uge T A, B | R = sext i1 R.1 to T
R.1 = trunc nuw? nsw? T A to i5 | R = zext nneg? i5 R.1 to T
R = call T @llvm.smin.T(T A, T B)
R = call T @llvm.umax.T(T A, T B)
R = call T @llvm.sadd.sat.T(T A, T B)
R = call T @llvm.ssub.sat.T(T A, T B)
R = call T @llvm.uadd.sat.T(T A, T B)
R = call T @llvm.usub.sat.T(T A, T B)
R = call T @llvm.abs.T(T A, i1 false)
R = call T @llvm.ctlz.T(T A, i1 false)
R = call T @llvm.cttz.T(T A, i1 true)
R = call T @llvm.ctpop.T(T A)
R = call T @llvm.bswap.T(T A)
R = call T @llvm.bitreverse.T(T A)
R = call T @llvm.fshl.T(T A, T B, T %a)
R = call T @llvm.fshr.T(T A, T B, T %b)
R = call T @llvm.scmp.T.T(T A, T B)
R.1 = call {T, i1} @llvm.smul.with.overflow.T(T A, T B) | R.2 = extractvalue {T, i1} R.1, 1 | R = zext i1 R.2 to T
R.1 = call {T, i1} @llvm.umul.with.overflow.T(T A, T B) | R.2 = extractvalue {T, i1} R.1, 1 | R = zext i1 R.2 to T
R.1 = insertelement <2 x T> splat (T 3), T A, i8 1 | R.2 = shufflevector <2 x T> R.1, <2 x T> zeroinitializer, <2 x i32> <i32 1, i32 0> | R = call T @llvm.vector.reduce.mul.v2T(<2 x T> R.2)
R.1 = insertelement <2 x T> splat (T 3), T A, i8 1 | R.2 = icmp slt <2 x T> R.1, zeroinitializer | R.3 = bitcast <2 x i1> R.2 to i2 | R = zext i2 R.3 to T
R.1 = and T A, 3 | R.2 = getelementptr inbounds? T, ptr %p, T R.1 | R = load T, ptr R.2 | store T B, ptr %p
R.1 = alloca [3 x T] | call void @llvm.memcpy.p0.p0.i64(ptr R.1, ptr %p, i64 2, i1 false) | R.2 = load i16, ptr R.1 | R.3 = trunc i16 R.2 to i9 | R = zext i9 R.3 to T
R.1 = fcmp nnan? ult F X, Y | R = select i1 R.1, T A, T B
R.1 = fcmp one F X, Y | R = zext i1 R.1 to T
R.1 = call i1 @llvm.is.fpclass.G(F X, i32 410) | R = zext i1 R.1 to T
R = fptosi F X to T
F R = sitofp T A to F
F R = uitofp T A to F
F R = fadd ninf? nsz? F X, Y
F R = fdiv nnan? F X, Y
F R = fmul F X, Y
F R = fneg F X
F R = call F @llvm.fabs.G(F X)
F R = call F @llvm.copysign.G(F X, F Y)
F R = call F @llvm.maxnum.G(F X, F Y)
F R = call F @llvm.minimum.G(F X, F Y)
F R = call F @llvm.round.G(F X)
F R = call F @llvm.sqrt.G(F X)
F R = call F @llvm.fmuladd.G(F X, F Y, F %x)`, "\n")

// randomFunction stores the result of each of its instructions.
func randomFunction(random *rand.Rand, name string, length int) string {
	integer, float := [...]string{"i16", "i32", "i64"}[random.IntN(3)], [...][2]string{{"float", "f32"}, {"double", "f64"}}[random.IntN(2)]
	ints, floats := []string{"%a", "%b", "%a", "%b", "3", "-7"}, []string{"%x", "%y", "2.5"}
	text := fmt.Sprintf("define void @%s(%s %%a, %[2]s %%b, %s %%x, %[3]s %%y, ptr nonnull %%p, ptr noalias nonnull %%out) {\n", name, integer, float[0])
	for i := range length {
		form, isFloat := strings.CutPrefix(forms[random.IntN(len(forms))], "F ")
		result, typ := fmt.Sprintf("%%v%d", i), integer
		for word := range strings.FieldsSeq(strings.NewReplacer("T", integer, "F", float[0], "G", float[1], "R", result,
			"A", ints[random.IntN(len(ints))], "B", ints[random.IntN(len(ints))], "X", floats[random.IntN(len(floats))], "Y", floats[random.IntN(len(floats))]).Replace(form)) {
			if word, optional := strings.CutSuffix(word, "?"); !optional || random.IntN(4) == 0 {
				text += strings.ReplaceAll(word, "|", "\n") + " "
			}
		}
		if isFloat {
			floats, typ = append(floats, result), float[0]
		} else {
			ints = append(ints, result)
		}
		text += fmt.Sprintf("\n%%o%d = getelementptr i64, ptr %%out, i64 %[1]d\nstore %s %s, ptr %%o%[1]d\n", i, typ, result)
	}
	return text + "ret void\n}\n"
}

func TestValuesAgreeWithLLI(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for checked := 0; checked < testenv.Share(12, 200); {
		f := compile(t, randomFunction(random, "f", 60), "f", interp.Globals{})
		inputs := interp.NewInputs(f, nil)
		for skip := random.IntN(100); skip > -50; skip-- {
			input := inputs.Next()
			if outcome := f.Run(input, 1000); skip <= 0 && outcome.Ending == interp.Returned {
				testenv.Run(t, interp.Program(input, outcome), "lli-22", "-O0", "-entry-function="+interp.EntryPoint)
				checked++
				break
			}
		}
	}
}

func TestWhatInstCombineDoesIsARefinement(t *testing.T) {
	random, count := rand.New(rand.NewPCG(3, 4)), testenv.Share(60, 1000)
	var functions []string
	for i := range count {
		functions = append(functions, randomFunction(random, fmt.Sprint("f", i), 8))
	}
	optimized := testenv.Run(t, strings.Join(functions, ""), "opt-22", "-S", "-passes=instcombine<no-verify-fixpoint>")
	pieces, total := strings.Split(optimized, "\ndefine "), 0
	_, declarations, _ := strings.Cut(pieces[count], "\n}\n")
	for i, before := range functions {
		after, _, _ := strings.Cut(pieces[i+1], "\n}\n")
		after = "define " + after + "\n}\n"
		difference, returned := compare(t, before, after+declarations, fmt.Sprint("f", i), 100)
		total += returned
		if difference != "" {
			t.Errorf("%s\n%s\n%s", before, after, difference)
		}
	}
	if total < 50*count {
		t.Errorf("only %d inputs ran to the end", total)
	}
}
