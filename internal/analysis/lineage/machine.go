package lineage

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// A machine instruction is no value, so nothing is said to replace it, and its successor often has
// another opcode. A new one is paired with an old one by its registers, memory, block and location.

// MachineOperands is what a machine instruction's operands say, without register classes and flags.
type MachineOperands struct {
	// Defs are the registers before the "=", and Uses all the others.
	Defs, Uses []string
	// Memory has the memory operands, and Rest the immediates, symbols, blocks and globals.
	Memory []string
	Rest   []*ir.Node
}

// OperandsOf sorts the operands of a machine instruction.
func OperandsOf(shape *ir.Shape, operands []*ir.Node) (m MachineOperands) {
	defs := 0
	if before, _, found := strings.Cut(shape.Text(), " = "); found && !strings.Contains(before, shape.Opcode()) {
		defs = strings.Count(before, ir.Hole)
	}
	for i, operand := range operands {
		kind, text := "", ""
		if operand.Class() == events.Constant {
			kind, text = operand.Shape().Type(), operand.Shape().Text()
		}
		if end := strings.IndexAny(text, ":.("); kind == ir.RegisterType && end > 0 {
			text = text[:end]
		}
		switch {
		case kind == ir.MemoryType:
			m.Memory = append(m.Memory, text)
		case kind != ir.RegisterType:
			m.Rest = append(m.Rest, operand)
		case i < defs:
			m.Defs = append(m.Defs, text)
		case text != "$noreg":
			m.Uses = append(m.Uses, text)
		}
	}
	return m
}

// IsFrameCode reports whether a machine instruction is marked as part of a prologue or an epilogue.
func IsFrameCode(shape *ir.Shape) bool {
	return strings.Contains(shape.Text(), "frame-setup ") || strings.Contains(shape.Text(), "frame-destroy ")
}

// The weight of each clue that a new machine instruction stands for an old one.
const (
	minMachineScore = 4

	sameDef       = 3
	sameMemory    = 3
	sameTarget    = 2
	sameLocation  = 2
	otherLocation = -3
	aloneInBlock  = 2
	sameBlock     = 1
	sameOpcode    = 1
	sameUse       = 1 // at most twice
)

// machineMatcher indexes the old instructions by each thing that a new one may share with them.
type machineMatcher struct {
	*linker
	operands   map[*ir.Node]MachineOperands
	erasedWith map[clue][]*ir.Node
	keptAt     map[events.ID][]*ir.Node
	madeIn     map[events.ID]int // by block
}

// clue is a block or a location, or else a register or a memory operand.
type clue struct {
	id   events.ID
	text string
}

// addMachineLinks links each new machine instruction to the erased one that it stands for, or else to one that it duplicates.
func (l *linker) addMachineLinks(function *ir.Node) {
	m := machineMatcher{l, map[*ir.Node]MachineOperands{}, map[clue][]*ir.Node{}, map[events.ID][]*ir.Node{}, map[events.ID]int{}}
	for n := range function.Descendants() {
		if n.Class() != events.Instruction {
			continue
		}
		location := n.Attachment("dbg").ID()
		if !l.isErased[n] && !l.isErased[n.Parent()] {
			m.keptAt[location] = append(m.keptAt[location], n)
			continue
		}
		m.operands[n] = OperandsOf(n.Shape(), n.AppendOperands(nil))
		for _, key := range keysOf(m.operands[n], location, n.Parent().ID()) {
			m.erasedWith[key] = append(m.erasedWith[key], n)
		}
	}
	for _, f := range l.made {
		m.madeIn[f.block]++
	}
	for _, f := range l.made {
		own := OperandsOf(f.shape, f.operands)
		if source := m.replaced(f, own); source != nil {
			l.add(source, Link{To: f.id, Basis: "registers and location"})
		} else if source := m.duplicated(f, own); source != nil {
			l.links = append(l.links, Link{From: source.ID(), To: f.id, Relation: Copied, Basis: "operands and location"})
		}
	}
}

func keysOf(operands MachineOperands, location, block events.ID) []clue {
	keys := []clue{{id: block}}
	if location != 0 {
		keys = append(keys, clue{id: location})
	}
	for _, text := range slices.Concat(operands.Defs, operands.Memory) {
		keys = append(keys, clue{text: text})
	}
	return keys
}

// replaced returns the erased instruction that scores best, unless there is a tie.
func (m *machineMatcher) replaced(f *newInst, own MachineOperands) (best *ir.Node) {
	top, tied := minMachineScore-1, false
	for _, key := range keysOf(own, f.location, f.block) {
		for _, n := range m.erasedWith[key][:min(len(m.erasedWith[key]), 4*maxBucket)] {
			if n == best || IsFrameCode(f.shape) != IsFrameCode(n.Shape()) {
				continue
			}
			if score := m.score(f, own, n); score > top {
				best, top, tied = n, score, false
			} else if score == top {
				tied = true
			}
		}
	}
	if tied {
		return nil
	}
	return best
}

func (m *machineMatcher) score(f *newInst, own MachineOperands, n *ir.Node) (score int) {
	other, location := m.operands[n], n.Attachment("dbg").ID()
	add := func(holds bool, weight int) {
		if holds {
			score += weight
		}
	}
	inBlock := f.block == n.Parent().ID()
	add(inBlock, sameBlock)
	add(inBlock && m.madeIn[f.block] == 1 && len(m.erasedWith[clue{id: f.block}]) == 1, aloneInBlock)
	add(f.shape.Opcode() == n.Shape().Opcode(), sameOpcode)
	add(location != 0 && location == f.location, sameLocation)
	add(location != 0 && f.location != 0 && location != f.location, otherLocation)
	add(shared(own.Defs, other.Defs) > 0, sameDef)
	add(shared(own.Memory, other.Memory) > 0, sameMemory)
	add(slices.ContainsFunc(own.Rest, func(target *ir.Node) bool {
		return target.Class() != events.Constant && target.ID().Space() == events.Values && slices.Contains(other.Rest, target)
	}), sameTarget)
	return score + sameUse*min(shared(own.Uses, other.Uses), 2)
}

func shared(a, b []string) (count int) {
	for _, text := range a {
		if slices.Contains(b, text) {
			count++
		}
	}
	return count
}

// duplicated returns the one instruction that stays and differs from f at most in its virtual registers,
// as after tail duplication or rematerialization. Without a location, that is too often a coincidence.
func (m *machineMatcher) duplicated(f *newInst, own MachineOperands) (found *ir.Node) {
	if f.location == 0 || f.shape.Opcode() == "COPY" || IsFrameCode(f.shape) {
		return nil
	}
	sameRegister := func(a, b string) bool { return a == b || a[0] == '%' && b[0] == '%' }
	for _, n := range m.keptAt[f.location][:min(len(m.keptAt[f.location]), maxBucket)] {
		if n.Shape().Opcode() != f.shape.Opcode() {
			continue
		}
		if other := OperandsOf(n.Shape(), n.AppendOperands(nil)); slices.Equal(own.Rest, other.Rest) && slices.EqualFunc(own.Uses, other.Uses, sameRegister) {
			if found != nil {
				return nil
			}
			found = n
		}
	}
	return found
}
