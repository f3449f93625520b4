package llir

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	llvm "github.com/llir/llvm/ir"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

// code prints the globals and functions, even while a block has no terminator, and lists their objects.
func code(m *llvm.Module) (text string, objects []object) {
	var out strings.Builder
	add := func(x object) {
		objects = append(objects, x)
		out.WriteString(textOf(x) + "\n")
	}
	for _, global := range m.Globals {
		add(global)
	}
	for _, function := range m.Funcs {
		header := llvm.Func{GlobalIdent: function.GlobalIdent, Sig: function.Sig, Params: function.Params}
		objects = append(objects, function)
		fmt.Fprintln(&out, header.LLString(), function.Section, function.Align, function.Visibility, function.UnnamedAddr)
		for _, block := range function.Blocks {
			add(block)
			for _, inst := range block.Insts {
				add(inst)
			}
			add(block.Term)
		}
	}
	return out.String(), objects
}

// checkPairs checks that the module lists the counterpart of each instruction in
// its place, and that its operands lead to objects of this module.
func checkPairs(t *testing.T, l *Link) {
	t.Helper()
	for f := range l.Context().Functions() {
		var listed []*overlay.Instruction
		for _, block := range l.LLIRValue(f).(*llvm.Func).Blocks {
			for _, inst := range block.Insts {
				listed = append(listed, l.OverlayInstruction(inst))
			}
			if block.Term != nil {
				listed = append(listed, l.OverlayInstruction(block.Term))
			}
		}
		if !slices.Equal(listed, slices.Collect(f.Instructions())) {
			t.Fatalf("the two list other instructions in\n%s", f)
		}
		for _, i := range listed {
			for _, operand := range l.LLIRInstruction(i).Operands() {
				if _, isNamed := (*operand).(named); isNamed && l.OverlayValue(*operand) == nil {
					t.Fatalf("%s has the stray operand %s", i, (*operand).Ident())
				}
			}
		}
	}
}

// editAtRandom returns how many edits were made, and how many refused as inexpressible.
func editAtRandom(t *testing.T, l *Link, seed uint64, valid bool) (made, refused int) {
	c := l.Context()
	e := overlaytest.NewEditor(c, seed)
	e.KeepValid = valid
	e.AfterEdit = func(name string, refusal error) {
		if refusal == nil {
			made++
		} else if errors.Is(refusal, ErrInexpressible) {
			refused++
			t.Log(name, refusal)
		}
		checkPairs(t, l)
	}
	e.OnSave = func() func(bool) {
		text, objects := code(l.Module())
		return func(accepted bool) {
			if now, held := code(l.Module()); !accepted {
				if sameText(t, now, text); !slices.Equal(held, objects) {
					t.Fatal("a revert brought back other pointers")
				}
			}
		}
	}
	for range 10 {
		if _, err := e.Transaction(2); err != nil {
			t.Fatal(err)
		}
		// A module made afresh has had no edit to get wrong. Broken IR may not have one.
		if fresh, err := Export(c); err == nil {
			got, _ := code(l.Module())
			want, _ := code(fresh)
			sameText(t, got, want)
		} else if valid {
			t.Fatal(err)
		}
	}
	if valid {
		sameIR(t, l.Module().String(), c.String())
	}
	return made, refused
}

func TestRandomEditsOnRealModules(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "llvm-tests", "14"), "*.ll"))
	var made, refused int
	for k, path := range paths {
		c := must(overlay.ReadFile(path))
		defines := slices.ContainsFunc(slices.Collect(c.Functions()), func(f *overlay.Function) bool { return !f.IsDeclaration() })
		if k%testenv.Share(6, 1) != 0 || !defines || len(c.String()) > 30_000 {
			continue
		}
		if c.Function("llvm.localescape") != nil { // opt insists on rules for it that Verify does not know
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			l, err := Follow(c)
			if errors.Is(err, ErrInexpressible) {
				return
			}
			check(t, err)
			for _, valid := range []bool{true, false} {
				m, r := editAtRandom(t, l, uint64(k), valid)
				made, refused = made+m, refused+r
			}
		})
	}
	if made == 0 || refused > made/50 {
		t.Errorf("%d edits were made, and %d refused", made, refused)
	}
}

func TestRandomEditsOnClangOutput(t *testing.T) {
	text := testenv.Run(t, program, "clang-14", "-O1", "-g", "-S", "-emit-llvm", "-xc", "-", "-o", "-")
	for seed := range uint64(testenv.Share(4, 100)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			l := must(Attach(must(Export(must(overlay.Parse(text))))))
			if _, refused := editAtRandom(t, l, seed, seed%2 == 0); refused > 0 {
				t.Errorf("%d edits were refused", refused)
			}
		})
	}
}

const program = `
struct point { int x; float weight; struct point *next; };
int low = 1, high = 2, *bounds[] = {&low, &high};
int next(int);
int sum(struct point *p, int n) {
  int total = 0;
  for (; p && n; p = p->next, n--)
    switch (p->x) {
    case 1: low = total; break;
    case 7: total += next(n); break;
    case 9: total *= high; break;
    default: total -= p->weight > 1.5f ? p->x : n;
    }
  return total;
}
`
