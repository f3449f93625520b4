package lineage

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// Selection finds the IR instruction that a machine instruction was selected from. LLVM keeps no such
// link, so it is inferred from what LLVM does keep: the debug location, the IR block, and the pointer of an access.
type Selection struct {
	debug      *debuginfo.Reader
	byPosition map[debuginfo.Position][]*ir.Node
}

// NewSelection indexes an IR function, which must be loaded.
func NewSelection(function *ir.Node, debug *debuginfo.Reader) *Selection {
	s := &Selection{debug, map[debuginfo.Position][]*ir.Node{}}
	for n := range function.Descendants() {
		if n.Class() == events.Instruction && !debuginfo.IsRecord(n) {
			if location := debug.Of(n); len(location) > 0 {
				s.byPosition[location[0]] = append(s.byPosition[location[0]], n)
			}
		}
	}
	return s
}

// SourceOf returns the one IR instruction that fits a machine instruction best, and what that rests on. It is nil if several fit alike.
func (s *Selection) SourceOf(n *ir.Node) (source *ir.Node, basis string) {
	if IsFrameCode(n.Shape()) {
		return nil, ""
	}
	own, block := OperandsOf(n.Shape(), n.AppendOperands(nil)), n.Parent().Attachment(ir.AttachedIR)
	if location := s.debug.Of(n); len(location) > 0 {
		located := slices.DeleteFunc(slices.Clone(s.byPosition[location[0]]), func(c *ir.Node) bool { return !slices.Equal(s.debug.Of(c), location) })
		if len(located) > 0 {
			return bestFit(n, own, located, block, 0), "source location"
		}
	}
	if block == nil || block.Class() != events.Block {
		return nil, ""
	}
	// With no location to go by, an instruction that has one is some other's source.
	var inBlock []*ir.Node
	for c := range block.Children() {
		if c.Class() == events.Instruction && !debuginfo.IsRecord(c) && (c.Attachment("dbg") == nil || n.Attachment(ir.AttachedPointer) != nil) {
			inBlock = append(inBlock, c)
		}
	}
	return bestFit(n, own, inBlock, block, sameKind+inIRBlock), "its block and operands"
}

// The weight of each clue that a machine instruction was selected from an IR instruction.
const (
	sameAddress   = 8 // the pointer of an access, or the callee
	sameKind      = 4
	sameImmediate = 2
	inIRBlock     = 1
)

// maxCandidates bounds the work for each machine instruction in a very long block.
const maxCandidates = 4096

func bestFit(n *ir.Node, own MachineOperands, candidates []*ir.Node, block *ir.Node, least int) (best *ir.Node) {
	top := least - 1
	for _, c := range candidates[:min(len(candidates), maxCandidates)] {
		score := fit(n, own, c)
		if c.Parent() == block {
			score += inIRBlock
		}
		if score > top {
			best, top = c, score
		} else if score == top {
			best = nil
		}
	}
	return best
}

func fit(n *ir.Node, own MachineOperands, c *ir.Node) (score int) {
	opcode, operands := c.Shape().Opcode(), c.AppendOperands(make([]*ir.Node, 0, 8))
	accesses := func(kind string) bool {
		return opcode == kind && slices.ContainsFunc(own.Memory, func(text string) bool { return strings.Contains(text, kind+" ") })
	}
	callee := Callee(c.Shape(), operands)
	switch {
	case accesses("load") || accesses("store"):
		if pointer := n.Attachment(ir.AttachedPointer); pointer != nil && pointer == addressOf(c.Shape(), operands) {
			return sameAddress
		}
		return sameKind
	case callee != nil && slices.Contains(own.Rest, callee):
		return sameAddress
	case asm.IsTerminator(opcode) && opcode != "ret" && n.Shape().Opcode() != "PHI" && slices.ContainsFunc(own.Rest, func(o *ir.Node) bool { return o.Class() == events.Block }):
		return sameKind
	}
	mnemonic := strings.ToLower(n.Shape().Opcode())
	if !slices.ContainsFunc(mnemonicsOf(opcode), func(part string) bool { return strings.Contains(mnemonic, part) }) {
		return 0
	}
	if pointer := n.Attachment(ir.AttachedPointer); pointer != nil && slices.ContainsFunc(operands, func(o *ir.Node) bool {
		return o.Class() == events.Instruction && addressOf(o.Shape(), o.AppendOperands(nil)) == pointer
	}) {
		return sameAddress + sameImmediate // the load is folded into its user, whose value this is
	}
	if slices.ContainsFunc(own.Rest, func(immediate *ir.Node) bool {
		return immediate.Class() == events.Constant && slices.ContainsFunc(operands, func(o *ir.Node) bool {
			return o.Class() == events.Constant && o.Shape().Text() == immediate.Shape().Text()
		})
	}) {
		return sameKind + sameImmediate
	}
	return sameKind
}

// mnemonics has what most targets' opcodes contain for an IR opcode, where that is not its own name.
var mnemonics = map[string][]string{
	"icmp": {"cmp", "test", "slt", "subs"}, "fcmp": {"cmp", "comi"}, "select": {"sel", "cmov"}, "invoke": {"call"},
	"shl": {"shl", "sll", "lsl"}, "lshr": {"shr", "srl", "lsr"}, "ashr": {"ashr", "sar", "sra", "asr"}, "xor": {"xor", "eor"},
	"sdiv": {"div"}, "udiv": {"div"}, "srem": {"rem", "div"}, "urem": {"rem", "div"},
	"fadd": {"add"}, "fsub": {"sub"}, "fmul": {"mul"}, "fdiv": {"div"}, "getelementptr": {"lea", "ptr_add"},
	"zext": {"zext", "movzx"}, "sext": {"sext", "movsx"},
	"or": {"_or", "orr", "or8", "or16", "or32", "or64", "ori"}, "br": nil, "load": nil, "store": nil,
}

func mnemonicsOf(opcode string) []string {
	if parts, listed := mnemonics[opcode]; listed {
		return parts
	}
	return []string{opcode}
}
