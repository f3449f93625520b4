// Package verifier checks what an edit can break: terminators, phis against
// predecessors, dominance, operand types and exception pads. It is a subset of
// LLVM's verifier, so what it rejects LLVM rejects, and not the other way round.
package verifier

import (
	"fmt"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/cfg"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Problem is the first thing found wrong.
type Problem struct {
	// Node is the instruction, block or global at fault.
	Node    *ir.Node
	Message string
	place   string
}

// Error says what is wrong and where, as the IR was when it was checked.
func (p *Problem) Error() string { return p.Message + p.place }

func problem(n *ir.Node, format string, args ...any) *Problem {
	printer := asm.NewPrinter(n.Module())
	printer.Number(n.Function())
	spelled := make([]any, len(args))
	for i, arg := range args {
		spelled[i] = arg
		if node, ok := arg.(*ir.Node); ok {
			spelled[i] = string(printer.AppendOperand(nil, node))
		}
	}
	place := fmt.Sprintf(": %.200s", printer.Text(n))
	if function := n.Function(); function != nil && function != n {
		place = ", in " + string(printer.AppendOperand(nil, function)) + place
	}
	return &Problem{n, fmt.Sprintf(format, spelled...), place}
}

// Verifier checks the functions of one module, as often as wanted.
type Verifier struct {
	*opinfo.Table
	constants *constant.Table
}

// New returns a verifier that is good while m's type definitions and data layout stay as they are.
func New(m *ir.Module) Verifier {
	layouts := opinfo.NewTable(m)
	return Sharing(layouts, constant.NewTable(layouts.Table))
}

// Sharing is [New] for a caller that has the tables.
func Sharing(layouts *opinfo.Table, constants *constant.Table) Verifier {
	return Verifier{layouts, constants}
}

// All checks every global and every function. The error is a [*Problem].
func (v Verifier) All() error {
	for n := range v.Module.Root().Children() {
		if n.IsGlobal() {
			if err := v.Global(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// Global checks a variable, an alias, an ifunc, or a function whose body is
// loaded. The top level must be loaded too; metadata and other bodies need not
// be. The error is a [*Problem].
func (v Verifier) Global(n *ir.Node) error {
	if n.IsMachine() {
		return nil // its rules are its target's
	}
	p := v.operands(n, nil)
	if p == nil && n.Shape().Opcode() == "define" {
		p = v.body(n)
	}
	if p == nil && (n.Class() == events.Alias || n.Class() == events.IFunc) && n.NumOperands() > 0 {
		p = v.target(n)
	}
	if p != nil {
		return p
	}
	return nil
}

func (v Verifier) body(function *ir.Node) *Problem {
	if p := v.signature(function); p != nil {
		return p
	}
	for n := range function.Children() {
		if n.Class() == events.Block {
			if p := v.block(n); p != nil {
				return p
			}
		}
	}
	g := &graph{v, cfg.New(v.Table, function)}
	if len(g.Blocks) == 0 {
		return problem(function, "a definition needs a block")
	}
	if p := v.exceptions(g); p != nil {
		return p
	}
	return g.check()
}

func (v Verifier) signature(function *ir.Node) *Problem {
	params, count := v.Of(function).Type.Fields(), 0
	for n := range function.Children() {
		if n.Class() == events.Argument {
			if count >= len(params) || v.TypeOf(n) != params[count] {
				return problem(function, "argument %d is not in the signature", count)
			}
			count++
		}
	}
	if count != len(params) {
		return problem(function, "it has %d arguments, and the signature %d", count, len(params))
	}
	return nil
}

func (v Verifier) block(block *ir.Node) *Problem {
	if last := block.Last(); last == nil || !v.IsTerminator(last) && (last.Class() != events.Instruction || v.Of(last).Op.Form != opcodes.Unknown) {
		return problem(block, "the block does not end in a terminator")
	}
	leading := true // only phis so far
	for n := range block.Children() {
		if p := v.operands(n, block.Parent()); p != nil {
			return p
		}
		op := v.Of(n).Op
		switch {
		case n.Class() != events.Instruction:
			if next := n.Next(); v.Of(next).Op.Form == opcodes.Phi {
				return problem(next, "a phi must come before debug records")
			}
			continue
		case op.Is(opcodes.Terminator) && n != block.Last():
			return problem(n, "a terminator is in the middle of its block")
		case !leading && (op.Form == opcodes.Phi || op.Is(opcodes.EHPad)):
			return problem(n, "only phis may come before a %s", op.Name)
		}
		leading = leading && op.Form == opcodes.Phi
		if err := v.Instruction(n.Shape(), n.AppendOperands(nil), block.Parent()); err != nil {
			return problem(n, "%v", err)
		}
		if p := v.inContext(n); p != nil {
			return p
		}
	}
	return nil
}

// operands checks that each exists, can be named from here, and has the type that the text gives it.
func (v Verifier) operands(n, function *ir.Node) *Problem {
	l := v.Of(n)
	for i := range n.NumOperands() {
		operand := n.Operand(i)
		switch {
		case operand.ID().Space() != events.Values:
			continue
		case !exists(operand):
			return problem(n, "an operand is erased, or not yet created")
		case operand.Class() == events.Instruction && operand.Parent().Class() != events.Block:
			return problem(n, "operand %s is in no block", operand)
		case operand.Class() != events.Constant && !operand.IsGlobal() && operand.Function() != function:
			return problem(n, "operand %s is in another function", operand)
		case l.OperandAt(i) != opinfo.NoOperand && holdsEntryAddress(operand):
			return problem(n, "an entry block has no address")
		case isIntrinsic(operand) && takesAddress(l, i):
			return problem(n, "the intrinsic %s can only be called", operand)
		case !v.Fits(operand, l.TypeAt(i)):
			return problem(n, "operand %s is %s, and %s is needed", operand, v.TypeOf(operand), l.TypeAt(i))
		}
	}
	return nil
}

// exists takes a stub inside a constant on trust: it may be a block of a body that is not loaded.
func exists(n *ir.Node) bool {
	for i := 0; n.Class() == events.Constant && i < n.NumOperands(); i++ {
		if n.Operand(i).Erased() {
			return false
		}
	}
	return n.Live()
}

// inContext checks what depends on more than an instruction and the types of its operands.
func (v Verifier) inContext(n *ir.Node) *Problem {
	l, function := v.Of(n), n.Function()
	switch {
	case (l.Op.Is(opcodes.EHPad) || l.Op.Form == opcodes.Resume) && !v.hasPersonality(function):
		return problem(n, "a %s needs a function with a personality", l.Op.Name)
	case l.Field(opinfo.Tail) == "musttail " && !v.isReturned(n):
		return problem(n, "a musttail call must be followed by a ret of its value")
	case l.Op.Form == opcodes.CatchSwitch && n.NumOperands() == 1+strings.Count(l.Field(opinfo.Optional), ir.Hole):
		return problem(n, "a catchswitch needs a handler")
	case l.Op.Form == opcodes.LandingPad && n.NumOperands() == 0 && l.Field(opinfo.Cleanup) == "":
		return problem(n, "a landingpad needs a clause, or to be a cleanup")
	case l.Op.Form == opcodes.Phi && l.Result.Is(types.Token):
		return problem(n, "a phi cannot be a token")
	case l.Op.Form == opcodes.Switch:
		return v.distinctCases(n)
	}
	return nil
}

// isReturned reports whether a ret of n is next, with at most a bitcast between.
func (v Verifier) isReturned(n *ir.Node) bool {
	for next := n.Next(); next != nil; next = next.Next() {
		switch op := v.Of(next).Op; {
		case op.Form == opcodes.Ret:
			return next.NumOperands() == 0 || next.Operand(0) == n || next.Operand(0).Class() == events.Constant && !v.constants.IsNumber(next.Operand(0))
		case op.Name == "bitcast" && next.Operand(0) == n:
			n = next
		case next.Class() == events.Instruction:
			return false
		}
	}
	return false
}

func (v Verifier) hasPersonality(function *ir.Node) bool {
	for l := asm.NewLexer(function.Shape().Text()); l.Kind != asm.End; l.Next() {
		if l.Text == "personality" {
			return true
		}
	}
	return false
}

// firstNonPhi returns the block itself if it has nothing else.
func (v Verifier) firstNonPhi(block *ir.Node) *ir.Node {
	for n := range block.Children() {
		if n.Class() == events.Instruction && v.Of(n).Op.Form != opcodes.Phi {
			return n
		}
	}
	return block
}

func (v Verifier) distinctCases(n *ir.Node) *Problem {
	seen := map[*ir.Node]bool{}
	for i := 2; i < n.NumOperands(); i += 2 {
		value := v.constants.Canonical(n.Operand(i))
		if seen[value] {
			return problem(n, "two cases have the value %s", value)
		}
		seen[value] = true
	}
	return nil
}
