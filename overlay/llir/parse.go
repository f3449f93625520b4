package llir

import (
	"errors"
	"fmt"
	"strings"

	"github.com/llir/ll"
	llasm "github.com/llir/llvm/asm"
	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"

	"github.com/sbstore/sbstore/internal/ir/asm"
)

// ErrInexpressible is wrapped by the error for IR that llir/llvm cannot hold,
// or would hold as something else. The error names the construct.
var ErrInexpressible = errors.New("llir/llvm cannot express it")

// refusal says why the IR in text has no llir/llvm form.
func refusal(text string, cause error) error {
	const longest = 200
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return fmt.Errorf("%s: %w: %w", text, ErrInexpressible, cause)
}

// guarded runs code of llir/llvm, which panics on much that it does not support.
func guarded(run func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("it fails with %q", fmt.Sprint(failure))
		}
	}()
	return run()
}

// unknownToken is a word that llir/llvm's grammar does not take where it stands.
type unknownToken struct{ token, line string }

func (e *unknownToken) Error() string {
	if e.token == "ptr" {
		return `it has no opaque pointer type "ptr", only the typed pointers of LLVM 14`
	}
	return fmt.Sprintf("it does not know %q here", e.token)
}

// parse reads text with llir/llvm's own reader.
func parse(text string) (m *llvm.Module, err error) {
	text = disguiseFreezes(text)
	err = guarded(func() (err error) {
		m, err = llasm.ParseString("", text)
		return err
	})
	if syntax, ok := errors.AsType[ll.SyntaxError](err); ok {
		return nil, tokenAt(text, syntax.Offset)
	}
	if err != nil {
		return nil, err
	}
	repair(m)
	restoreFreezes(m)
	return m, nil
}

// repair corrects two types that llir/llvm's reader gets wrong: the flag of a
// cmpxchg is an i1, not an i8, and an alloca's pointer is in its address space.
func repair(m *llvm.Module) {
	for _, function := range m.Funcs {
		for _, block := range function.Blocks {
			for _, inst := range block.Insts {
				switch inst := inst.(type) {
				case *llvm.InstCmpXchg:
					inst.Typ = types.NewStruct(inst.New.Type(), types.I1)
				case *llvm.InstAlloca:
					if inst.AddrSpace != 0 {
						inst.Typ = &types.PointerType{ElemType: inst.ElemType, AddrSpace: inst.AddrSpace}
					}
				}
			}
		}
	}
}

func tokenAt(text string, offset int) *unknownToken {
	offset = min(offset, len(text))
	start := strings.LastIndexAny(text[:offset], " \n(,") + 1
	token := asm.NewLexer(text[start:]).Text
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:offset], '\n')+1:], "\n")
	return &unknownToken{token, strings.TrimSpace(line)}
}
