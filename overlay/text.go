package overlay

import (
	"iter"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// CreateFromText creates one instruction from its text, such as
// "%sum = add nsw i32 %a, 1". Names and numbers mean what they do in the module
// as it prints now; [Value.Ident] gives them. The result's name may be left out,
// and gets a number if it is taken. Nothing is folded.
func (p Position) CreateFromText(text string) (*Instruction, error) {
	c, block, err := p.resolve()
	if err != nil {
		return nil, err
	}
	function := block.Parent()
	f, err := asm.ReadInstruction(c.module, text, c.resolver(function))
	if err != nil {
		return nil, err
	}
	if f.Class != events.Instruction {
		return nil, misuse(ErrArgument, "a debug record is not an instruction")
	}
	for _, operand := range f.Operands {
		if operand.Class() == events.Constant {
			err = firstError(err, c.checkParsedConstant(operand))
		}
	}
	if err := firstError(err, checkName(f.Name), c.checkNamedTypes(f.Shape.Text()), c.checkNew(f.Shape, f.Operands, function)); err != nil {
		return nil, err
	}
	f.Name = freeName(function, nil, f.Name)
	return c.place(p, block, f.Content)
}

// resolver finds what text names, as the module prints now. Function may be nil.
func (c *Context) resolver(function *ir.Node) asm.Resolver {
	return func(s asm.Symbol) *ir.Node {
		switch {
		case s.Sigil == '!' || s.Sigil == '#':
			if id, err := events.ParseID(string(s.Sigil) + s.Name); err == nil {
				return c.module.Lookup(id)
			}
		case s.Sigil == '@' && !s.Numbered:
			return c.module.Global(s.Name)
		case s.Sigil == '@':
			return c.findNumbered(c.module.Root().Children(), (*ir.Node).IsGlobal, s)
		case function != nil && !s.Numbered:
			return c.module.Local(function, s.Name)
		case function != nil:
			return c.findNumbered(function.Descendants(), isLocal, s)
		}
		return nil
	}
}

// findNumbered looks among the unnamed nodes that are of the symbol's sort.
func (c *Context) findNumbered(nodes iter.Seq[*ir.Node], ofSort func(*ir.Node) bool, s asm.Symbol) *ir.Node {
	want, spelled := s.String(), []byte(nil)
	for n := range nodes {
		if n.Name() == "" && ofSort(n) {
			spelled = c.printerFor(n).AppendOperand(spelled[:0], n)
			if string(spelled) == want {
				return n
			}
		}
	}
	return nil
}
