package verifier

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// target checks what an alias or an ifunc stands for.
func (v Verifier) target(n *ir.Node) *Problem {
	switch target := n.Operand(0); {
	case target.Class() == events.Constant && target.NumOperands() == 0 && !constant.IsExpression(target):
		return problem(n, "%s is not a global or an expression", target)
	case n.Class() == events.IFunc && target.Class() == events.Variable:
		return problem(n, "the resolver %s is not a function", target)
	case n.Class() == events.Alias && v.isDeclaration(target):
		return problem(n, "an alias needs a definition, and %s is a declaration", target)
	case n.Class() == events.Alias && aliasLoops(n):
		return problem(n, "the alias stands for itself")
	}
	return nil
}

func (v Verifier) isDeclaration(n *ir.Node) bool {
	if n.Class() == events.Variable {
		return n.Shape().Text() != "" && v.Of(n).NumOperands(n.NumOperands()) == 0
	}
	return n.Class() == events.Function && n.Shape().Opcode() == "declare"
}

func aliasLoops(alias *ir.Node) bool {
	seen := map[*ir.Node]bool{}
	for n := alias; (n.Class() == events.Alias || n.Class() == events.Constant) && n.NumOperands() > 0; n = n.Operand(0) {
		if seen[n] {
			return true
		}
		seen[n] = true
	}
	return false
}

func holdsEntryAddress(n *ir.Node) bool {
	for i := 0; n.Class() == events.Constant && i < n.NumOperands(); i++ {
		if b := n.Operand(i); b.Class() == events.Block && (b.Prev() == nil || b.Prev().Class() == events.Argument) {
			return true
		}
	}
	return false
}

func isIntrinsic(n *ir.Node) bool {
	return n.Class() == events.Function && strings.HasPrefix(n.Name(), "llvm.")
}

// takesAddress reports whether a hole is an operand of an instruction, other than a callee or the input of a bundle.
func takesAddress(l *opinfo.Layout, hole int) bool {
	operand := l.OperandAt(hole)
	return operand != opinfo.NoOperand && l.Op.Form != opcodes.Unknown && (l.Op.Form != opcodes.Call || operand < l.Arguments)
}
