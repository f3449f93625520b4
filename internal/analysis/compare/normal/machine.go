package normal

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// machineShape keeps the opcode alone. After 14, x86 picks the short form of an immediate only when it encodes it.
func machineShape(n *ir.Node) *shape {
	opcode := n.Shape().Opcode()
	if strings.HasSuffix(opcode, "ri8") || strings.HasSuffix(opcode, "mi8") {
		opcode = strings.TrimSuffix(opcode, "8")
	}
	opcode = strings.Replace(strings.Replace(opcode, "64ri32", "64ri", 1), "64mi32", "64mi", 1)
	operands, _, _ := strings.Cut(n.Shape().Text(), "debug-instr-number")
	s := &shape{label: match.HashOf(opcode), kind: effect, machineOperands: strings.Count(operands, ir.Hole)}
	if opcode == "CFI_INSTRUCTION" || strings.HasPrefix(opcode, "LIFETIME_") || opcode == "KILL" || opcode == "IMPLICIT_DEF" {
		s.kind = ignored
	}
	return s
}

// readMachine makes an item of each machine instruction. Registers count for Code, virtual ones in the
// order in which they appear, but for no feature: one more instruction can give all the others new ones.
func (r *Reader) readMachine(function *ir.Node) {
	f, virtual := r.form, map[string]match.Hash{}
	var blocks int32
	for block := range function.Children() {
		block.Slot = blocks
		blocks++
	}
	for block := range function.Children() {
		f.Code = f.Code.With(1)
		for n := range block.Children() {
			if n.Class() != events.Instruction {
				continue
			}
			f.Size++
			s := r.shapeOf(n)
			if s.kind == ignored {
				continue
			}
			item := Item{Node: n, Label: s.label, Cost: s.label}
			for i := range min(s.machineOperands, n.NumOperands()) {
				switch operand := n.Operand(i); {
				case operand.Class() == events.Block:
					f.Code = f.Code.With(match.Hash(operand.Slot))
				case operand.IsGlobal():
					item.Label = item.Label.With(r.known(operand).hash())
				case operand.Class() != events.Constant || operand.Shape().Type() == ir.MemoryType:
				case operand.Shape().Type() == ir.RegisterType:
					f.Code = f.Code.With(registerHash(operand.Shape().Text(), virtual))
				case !strings.HasPrefix(operand.Shape().Text(), "<regmask"): // its list of registers grows with each release
					item.Label = item.Label.With(match.HashOf(operand.Shape().Text()))
				}
			}
			item.Feature = item.Label | 1
			f.Code, f.Items = f.Code.With(item.Label), append(f.Items, item)
		}
	}
}

func registerHash(text string, virtual map[string]match.Hash) match.Hash {
	if !strings.HasPrefix(text, "%") {
		return match.HashOf(text)
	}
	name, _, _ := strings.Cut(text, ":")
	name, part, _ := strings.Cut(name, ".")
	if virtual[name] == 0 {
		virtual[name] = match.Hash(len(virtual) + 1)
	}
	return virtual[name].With(match.HashOf(part))
}
