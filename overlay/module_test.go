package overlay_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

func TestClonesOfEveryRealFunctionAreValid(t *testing.T) {
	eachRealModule(t, 6, func(f fixture, _ string, _ uint64) {
		release := map[bool]string{true: "14", false: "22"}[f.HasTypedPointers()]
		if opt := exec.Command(testenv.Tool(f.t, "opt-"+release), "-passes=verify", "-disable-output"); !acceptsSilently(opt, f.String()) {
			return
		}
		f.reverted(func() {
			for function := range f.Functions() {
				if !function.IsDeclaration() {
					_, _, err := function.Clone("copy." + function.ID().String())
					f.ok(err)
				}
			}
			if !acceptsSilently(exec.Command("opt-"+release, "-passes=verify", "-disable-output"), f.String()) {
				f.t.Errorf("LLVM refuses or warns of:\n%s", f)
			}
		})
	})
}

// acceptsSilently counts a warning too, which is all that broken debug information gets.
func acceptsSilently(opt *exec.Cmd, text string) bool {
	opt.Stdin = strings.NewReader(text)
	out, err := opt.CombinedOutput()
	return err == nil && len(out) == 0
}

func TestCloning(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	sum := f.Function("sum")
	f.reverted(func() {
		clones := must(sum.CloneBlocks(f.b("loop").Loop().Blocks(), ".2"))
		f.is(clones.Value(f.i("i")), "%i.2 = phi i32 [ 0, %entry ], [ %step.2, %latch.2 ]")
		f.is(all(clones.Block(f.b("latch")).Successors()[0], clones.Block(f.b("done")), f.b("latch").Next()), "%loop.2 %done %loop.2")
		f.is(strings.Count(sum.String(), "#dbg_value(i32 %item.2,"), 1)
		f.is(must(overlay.After(f.i("item")).Named("item").CreateClone(f.i("item"))), "%item1 = load i32, ptr %at, align 4, !dbg !7")
	})
	f.reverted(func() {
		copied, clones, err := sum.Clone("sum2")
		f.ok(err)
		f.is(clones.Value(f.i("item")).(*overlay.Instruction).DebugLoc().Scope, copied.Metadata("dbg"))
		f.is(copied.Metadata("dbg") != sum.Metadata("dbg"), true)
		f.valid("22")
	})
	f.refused(overlay.ErrForeign, func() error { return second(overlay.AtStart(f.Function("mix").EntryBlock()).CreateClone(f.i("item"))) })
}

func TestMergeUndoesASplit(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	before := f.String()
	f.ok(must(f.b("latch").SplitBefore(f.i("step"), "tail")).MergeIntoPredecessor())
	f.is(f.String(), before)
	f.refused(overlay.ErrArgument, f.b("latch").MergeIntoPredecessor)
}

const smallModule = `%used = type { %inner }
%inner = type { i8 }
%unused = type { i16 }
$f = comdat any
@v = global %used zeroinitializer
@self = global ptr @self

define linkonce_odr noundef i32 @f(ptr noundef align 8 %p, i32 signext %x, ...) #0 comdat personality ptr @g {
  %r = call i32 (ptr, i32, ...) @f(ptr nonnull @v, i32 %x, i8 1) #0
  ret i32 %r
}

declare void @g()

attributes #0 = { nounwind alignstack=8 memory(read, argmem: none) "key"="a b" }

!list = !{!0}
!0 = !{ptr @self, null, !"text", !1, i32 7, ptr getelementptr (i8, ptr @self, i64 1), !{i8 1}}
!1 = !{}
`

func header(f *overlay.Function) string {
	lines := strings.Split(f.String(), "\n")
	return strings.TrimSuffix(lines[slices.IndexFunc(lines, func(line string) bool { return line[0] != ';' })], " {")
}

func TestGlobalsComeAndGo(t *testing.T) {
	f := parse(t, smallModule)
	function, i32 := f.Function("f"), f.IntType(32)
	f.refused(overlay.ErrInUse, f.Variable("v").EraseFromParent)
	f.refused(overlay.ErrInUse, func() error { return function.EraseParam(1) })
	f.refused(overlay.ErrArgument, func() error { return second(f.CreateVariable("f", i32, nil)) })
	f.refused(overlay.ErrArgument, func() error { return f.Function("g").SetLinkage("internal") })
	f.reverted(func() {
		f.ok(function.EraseParam(0), function.SetName("h"), function.SetLinkage("weak"))
		f.is(header(function), "define weak noundef i32 @h(i32 signext %x, ...) #0 comdat($f) personality ptr @g")
		f.is(f.i("r"), "%r = call i32 (i32, ...) @h(i32 %x, i8 1) #0")
		f.valid("22")
	})
	f.reverted(func() {
		f.ok(function.DeleteBody(), f.Function("g").EraseFromParent(), f.Variable("self").EraseFromParent(), f.EraseUnusedDefinitions())
		f.is(header(function), "declare noundef i32 @f(ptr noundef align 8, i32 signext, ...) #0")
		f.is(all(strings.Contains(f.String(), "%inner ="), strings.Contains(f.String(), "%unused"), strings.Contains(f.String(), "$f")), "true false false")
		f.valid("22")
	})
	f.reverted(func() {
		v := must(f.CreateVariable("count", i32, f.i32(3)))
		made := must(f.CreateFunction("get", f.FunctionType(i32, []*overlay.Type{i32}, false)))
		entry := must(made.CreateBlock(""))
		f.ok(made.SetResultType(f.FloatType()))
		must(overlay.AtEnd(entry).CreateRet(must(made.AppendParam(f.FloatType()))))
		f.is(header(made), "define float @get(i32 %0, float %1)")
		f.ok(v.SetLinkage("internal"), function.EraseFromParent())
		f.is(all(v.String(), must(f.CreateAlias("other", v)).String()), "@count = internal global i32 3 @other = alias i32, ptr @count")
		f.valid("22")
	})
}

func TestAttributes(t *testing.T) {
	f := parse(t, smallModule)
	function, call := f.Function("f"), f.i("r")
	f.is(function.Attributes().All(), `nounwind alignstack(8) memory(read, argmem: none) "key"="a b"`)
	for name, want := range map[string]string{"memory": "read, argmem: none", "key": "a b", "nounwind": ""} {
		got, ok := call.Attributes().Get(name)
		f.is(all(ok, got.Value()), "true "+want)
	}
	f.reverted(func() {
		f.ok(function.Attributes().Remove("memory", "key"), function.ParamAttributes(0).Add("align  16", "nonnull"), function.ReturnAttributes().Remove("noundef"),
			call.ParamAttributes(2).Add("zeroext"), call.ParamAttributes(0).Remove("nonnull"), call.ReturnAttributes().Add("range(i32 0, 5)"))
		f.is(header(function), "define linkonce_odr i32 @f(ptr noundef align 16 nonnull %p, i32 signext %x, ...) nounwind alignstack(8) comdat personality ptr @g")
		f.is(call, "%r = call range(i32 0, 5) i32 (ptr, i32, ...) @f(ptr @v, i32 %x, i8 zeroext 1) #0")
		f.valid("22")
		f.is(must(overlay.Parse(f.String())).String(), f.String())
	})
	for _, bad := range []overlay.Attribute{"", "a b", "i32", "true", `section "x"`, "}", "byval(%missing)"} {
		f.refused(overlay.ErrArgument, func() error { return function.Attributes().Add(bad) })
	}
	f.refused(overlay.ErrArgument, func() error { return function.ParamAttributes(2).Add("noundef") })
}

func TestMetadata(t *testing.T) {
	f := parse(t, smallModule)
	elements := f.NamedMetadata("list")[0].Elements()
	f.is(elements, `@self <nil> !"text" !1 7 getelementptr (i8, ptr @self, i64 1) !{i8 1}`)
	f.is(all(elements[2].(*overlay.Opaque).MetadataString()), "text true")
	f.reverted(func() {
		node := must(f.CreateMetadata("!5 = distinct !{!5, !1}"))
		f.ok(f.i("r").SetMetadata("mine", node), f.Variable("v").SetMetadata("mine", node), f.SetNamedMetadata("list"), f.SetNamedMetadata("other", node))
		f.is(all(node.Elements()[0] == overlay.Value(node), f.i("r").MetadataKinds(), f.NamedMetadataNames()), "true [mine] [other]")
		f.valid("22")
	})
	f.refused(overlay.ErrType, func() error { return f.i("r").SetMetadata("mine", elements[2].(*overlay.Opaque)) })
}

func TestDebugLocations(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	f.is(all(f.i("item").DebugLoc().File(), f.i("item").DebugLoc().Line, f.i("more").DebugLoc() == overlay.DebugLoc{}), "sum.c 2 true")
	f.reverted(func() {
		f.ok(f.i("more").SetDebugLoc(overlay.DebugLoc{Line: 9, Column: 3}))
		f.is(f.i("more").DebugLoc(), overlay.DebugLoc{Line: 9, Column: 3, Scope: f.Function("sum").Metadata("dbg")})
		f.valid("22")
	})
	f.reverted(func() {
		f.ok(f.end("latch").SetMetadata("llvm.loop", must(f.CreateMetadata(`!0 = distinct !{!0, !7, !7, !{!"llvm.loop.mustprogress"}}`))), f.StripDebugInfo())
		f.is(strings.Contains(f.String(), "!DI"), false)
		f.valid("22")
	})
}

func TestTheRestOfSandboxIR(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	f.is(strings.HasPrefix(f.i("more").OperandUse(1).Dump(), "%extra is operand 1 of %more = add"), true)
	f.is(f.constant("ptr getelementptr inbounds nuw (i8, ptr @a, i64 2)").Flags(), "inbounds nuw")
	f.is(f.constant("i1 icmp ult (ptr @a, ptr @b)").Predicate(), overlay.ICmpULT)
	f.is(all(must(f.InlineAsm("nop\n", "=r", "sideeffect", "unwind")).InlineAsm()), "nop\n =r [sideeffect unwind]")
	f.is(all(f.typ("%pair").Offset(1)), "4 true")
	f.is(all(f.typ("i17").StoreSize()), "3 true")
}

func TestARegionFollowsEditsAndReverts(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	region, more := f.Function("sum").NewRegion(nil), f.i("more")
	defer region.Close()
	f.ok(region.Add(more))
	f.reverted(func() {
		made := must(overlay.Before(more).Named("made").CreateFreeze(f.i("total")))
		f.ok(more.ReplaceAllUsesWith(made), more.EraseFromParent(), f.i("slot").EraseFromParent())
		f.is(region.Instructions(), "%made")
		f.is(all(region.Cost()), "2 1")
	})
	f.is(region.Instructions(), "%more")
	f.is(all(region.Cost()), "1 1")

	f.ok(more.SetMetadata("sandboxvec", must(f.CreateMetadata(`distinct !{!"sandboxregion"}`))), f.i("step").SetMetadata("sandboxvec", more.Metadata("sandboxvec")))
	f.is(f.Function("sum").RegionsFromMetadata("sandboxvec", nil)[0].Instructions(), "%more %step")
}
