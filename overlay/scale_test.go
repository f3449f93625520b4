package overlay_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

// Names, order and numbers are cached, so each is compared with what a walk finds.
func TestLookupsFollowEditsAndReverts(t *testing.T) {
	for seed := range seeds(5, 200) {
		f := parse(t, overlaytest.Sample)
		e, names := overlaytest.NewEditor(f.Context, seed), map[string]bool{}
		check := func() {
			text := asm.OneLine(f.String())
			for function := range f.Functions() {
				for i := range function.Instructions() {
					names[i.Name()] = true
					f.is(i.Next() == nil || i.ComesBefore(i.Next()) && !i.Next().ComesBefore(i), true)
					f.is(i.Name() == "" || function.Lookup(i.Name()) == overlay.Value(i), true)
					if !strings.Contains(text, i.String()) {
						t.Fatalf("%s is not in:\n%s", i, text)
					}
				}
				for name := range names {
					v := function.Lookup(name)
					f.is(v == nil || !v.IsErased() && v.Name() == name, true)
				}
			}
		}
		e.AfterEdit = func(string, error) { check() }
		e.OnSave = func() func(bool) { return func(bool) { check() } }
		for range 20 {
			must(e.Transaction(2))
		}
	}
}

func TestOrderHoldsWhereInsertionsCrowd(t *testing.T) {
	f := parse(t, straight)
	x, y := f.i("x"), f.i("y")
	for k := range 2000 {
		added := must([]overlay.Position{overlay.After(x), overlay.Before(y)}[k%2].CreateFreeze(x))
		f.is(added.Prev().ComesBefore(added) && added.ComesBefore(added.Next()), true)
	}
	for i := x; i.Next() != nil; i = i.Next() {
		f.is(i.ComesBefore(i.Next()), true)
	}
}

func TestATakenNameGetsTheNextNumber(t *testing.T) {
	f := parse(t, straight)
	for range 2 {
		f.reverted(func() {
			for k := range 40 {
				added := must(overlay.Before(f.i("y")).CreateFreeze(f.v("a")))
				f.ok(added.SetName("x"))
				f.is(added.Name(), "x"+strconv.Itoa(k+1))
			}
		})
	}
}

func TestAPhiGrowsAndShrinksInNestedTransactions(t *testing.T) {
	f, random := parse(t, overlaytest.Sample), rand.New(rand.NewPCG(1, 1))
	phi, values := f.i("extra"), []overlay.Value{f.v("i"), f.v("n"), f.v("item")}
	var edit func(depth int)
	edit = func(depth int) {
		f.reverted(func() {
			f.ok(phi.SetName(phi.Name() + "x"))
			for range 12 {
				switch roll := random.IntN(6); {
				case roll < 2 && phi.NumIncoming() > 0:
					f.ok(phi.RemoveIncoming(random.IntN(phi.NumIncoming())))
				case roll == 2 && depth > 0:
					edit(depth - 1)
				default:
					f.ok(phi.AddIncoming(values[random.IntN(len(values))], f.b("one")))
				}
			}
		})
	}
	for range 10 {
		edit(3)
	}
}

// BenchmarkLargeFunction shows growth: the time for each instruction should be about the same at both sizes.
func BenchmarkLargeFunction(b *testing.B) {
	for name, each := range map[string]func(i, phi *overlay.Instruction){
		"name":  func(i, _ *overlay.Instruction) { _ = i.SetName("t") },
		"print": func(i, _ *overlay.Instruction) { _ = i.String() },
		"phi":   func(i, phi *overlay.Instruction) { _ = phi.AddIncoming(i, i.Parent()) },
		"order": func(i, phi *overlay.Instruction) { must(overlay.After(phi).CreateFreeze(phi)).ComesBefore(i) },
	} {
		for _, size := range []int{5000, 50_000} {
			b.Run(name+"/"+strconv.Itoa(size), func(b *testing.B) {
				c := must(overlay.Parse("define void @f(i32 %a) {\n%p = phi i32 [ 0, %0 ]\n" + strings.Repeat("add i32 %a, 1\n", size) + "ret void\n}"))
				code := slices.Collect(c.Function("f").Instructions())
				for b.Loop() {
					tx := c.Save("")
					for _, i := range code[1 : size+1] {
						each(i, code[0])
					}
					_ = tx.Revert()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/instruction")
			})
		}
	}
}

// A long list of uses is kept between loops, and must follow every kind of edit.
func TestTheFirstUseIsAlwaysTheNewest(t *testing.T) {
	f := parse(t, "@g = global i32 0\n@h = global i32 0\n@p = global ptr getelementptr (i8, ptr @g, i64 1)\ndefine void @f() {\nentry:\n"+strings.Repeat("  load i32, ptr @g\n", 300)+"  ret void\n}")
	g, h, random := f.v("@g"), f.v("@h"), rand.New(rand.NewPCG(1, 0))
	loads := slices.Collect(f.b("entry").Instructions())[:300]
	first := func() (use overlay.Use) {
		for use = range g.Uses() {
			break
		}
		return use
	}
	for g.NumUses() > 1 {
		tx := f.Save("")
		switch random.IntN(12) {
		case 0:
			f.ok(loads[random.IntN(len(loads))].SetOperand(0, g))
		case 1:
			loads = append(loads, must(overlay.Before(f.end("entry")).CreateLoad(f.IntType(32), g, overlay.Access{})))
		default:
			f.ok(first().Set(h))
			first()
		}
		if random.IntN(8) == 0 {
			f.ok(tx.Revert())
			loads = slices.DeleteFunc(loads, (*overlay.Instruction).IsErased)
		} else {
			f.ok(tx.Accept())
		}
		for _, load := range slices.Backward(loads) {
			if load.Operand(0) == g {
				f.is(first(), load.OperandUse(0))
				break
			}
		}
	}
	f.is(first().User().Kind(), overlay.KindExpr)
}

func TestTakingTheFirstUseDoesNotCopyTheList(t *testing.T) {
	f := parse(t, "define void @f(i32 %a, i32 %b) {\n"+strings.Repeat("  add i32 %a, 1\n", 5000)+"  ret void\n}")
	a, b := f.v("a"), f.v("b")
	allocations := testing.AllocsPerRun(4000, func() {
		for use := range a.Uses() {
			f.ok(use.Set(b))
			break
		}
	})
	if allocations > 6 {
		t.Errorf("each first use took %v allocations", allocations)
	}
}
