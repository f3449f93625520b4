package llir_test

import (
	"fmt"
	"log"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/types"

	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/overlay/llir"
)

func ExampleAttach() {
	m := ir.NewModule()
	x := ir.NewParam("x", types.I32)
	entry := m.NewFunc("f", types.I32, x).NewBlock("entry")
	or := entry.NewOr(x, constant.NewInt(types.I32, 0))
	ret := entry.NewRet(or)

	link, err := llir.Attach(m)
	if err != nil {
		log.Fatal(err)
	}
	ours := link.OverlayInstruction(or)
	fmt.Println(ours.AddFlags(overlay.Disjoint))

	tx := link.Context().Save("simplify")
	if err := ours.ReplaceAllUsesWith(link.OverlayValue(x)); err != nil {
		log.Fatal(err)
	}
	if err := ours.EraseFromParent(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(entry.Insts), ret.LLString())

	if err := tx.Revert(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(entry.Insts), ret.LLString(), ret.X == or)
	// Output:
	// %0 = or disjoint i32 %x, 0: llir/llvm cannot express it: it would drop "disjoint"
	// 0 ret i32 %x
	// 1 ret i32 %0 true
}

func ExampleExport() {
	c, err := overlay.Parse("define i32 @f(i32 %x) {\n  ret i32 %x\n}")
	if err != nil {
		log.Fatal(err)
	}
	m, err := llir.Export(c)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s ends in a %T\n", m.Funcs[0].Ident(), m.Funcs[0].Blocks[0].Term)
	// Output: @f ends in a *ir.TermRet
}
