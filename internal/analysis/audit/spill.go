package audit

import (
	"regexp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// Spill is a store to a spill slot, or a load from one.
type Spill struct {
	Reload bool
	// Of lists the IR instructions whose values the slot may hold. Partial is set if it may hold others, which are not known.
	Of      []*BlameLine
	Partial bool
	// Variable is the source variable that has all of those values, if one does.
	Variable string

	// values are those of Of, with a zero for the unknown.
	values []events.ID
}

var (
	stackSlot  = regexp.MustCompile(`%stack\.\d+`)
	slotAccess = regexp.MustCompile(`(into|from|on) (%stack\.\d+)[,) ]`)
)

// noteOwnSlots keeps the stack slots that instruction selection used. Any other is taken for a spill slot.
func (m *machineTracer) noteOwnSlots(selected []*ir.Node) {
	m.ownSlots = map[string]bool{}
	for _, n := range selected {
		for _, slot := range stackSlot.FindAllString(m.cursor.stateOf(n).text, -1) {
			m.ownSlots[slot] = true
		}
	}
}

// findSpills marks the new instructions that use a spill slot. Later passes merge slots, so what one holds is worked out at once.
func (m *machineTracer) findSpills(made []*ir.Node) {
	reloads, stored := map[*Spill]string{}, map[string][]events.ID{}
	var flow *registerFlow
	for _, n := range made {
		origin := m.origins[n.ID()]
		for _, memory := range lineage.OperandsOf(n.Shape(), n.AppendOperands(nil)).Memory {
			access := slotAccess.FindStringSubmatch(memory)
			if access == nil || m.ownSlots[access[2]] || origin.Spill != nil || lineage.IsFrameCode(n.Shape()) {
				continue
			}
			origin.Spill = &Spill{Reload: access[1] == "from"}
			if origin.Spill.Reload {
				reloads[origin.Spill] = access[2]
				continue
			}
			if flow == nil {
				flow = newRegisterFlow(n.Function())
			}
			origin.Spill.values = m.valuesStored(n, flow)
			stored[access[2]] = append(stored[access[2]], origin.Spill.values...)
		}
	}
	for reload, slot := range reloads {
		reload.values = slices.Compact(slices.Sorted(slices.Values(stored[slot])))
	}
}

// maxDefinitions bounds the instructions that are looked at on the way from a spill to what it stores.
const maxDefinitions = 32

// valuesStored returns the IR instructions behind the definitions that reach a spill, through copies. A zero stands for any that have none.
func (m *machineTracer) valuesStored(spill *ir.Node, flow *registerFlow) (values []events.ID) {
	queue := []*ir.Node{spill}
	for i := 0; i < len(queue); i++ {
		n, value := queue[i], events.ID(0)
		if origin := m.origins[n.ID()]; origin != nil {
			value = origin.irValue
		}
		uses := lineage.OperandsOf(n.Shape(), n.AppendOperands(nil)).Uses
		// A copy has its user's location, unless it takes the result of a call out of a physical register.
		passesOn := len(uses) > 0 && (n == spill && value == 0 || n.Shape().Opcode() == "COPY" && uses[0][0] == '%')
		if !passesOn || len(queue) > maxDefinitions {
			values = append(values, value)
			continue
		}
		definitions := flow.reaching(n, uses[0])
		if len(definitions) == 0 {
			values = append(values, 0)
		}
		for _, definition := range definitions {
			if !slices.Contains(queue, definition) {
				queue = append(queue, definition)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// registerFlow finds the definitions of a register that reach an instruction.
type registerFlow struct {
	predecessors map[*ir.Node][]*ir.Node
	// definitions are by block and register, in order.
	definitions map[blockRegister][]*ir.Node
}

type blockRegister struct {
	block    *ir.Node
	register string
}

func newRegisterFlow(function *ir.Node) *registerFlow {
	f := &registerFlow{map[*ir.Node][]*ir.Node{}, map[blockRegister][]*ir.Node{}}
	for block := range function.Children() {
		for _, successor := range asm.MachineSuccessors(block) {
			f.predecessors[successor] = append(f.predecessors[successor], block)
		}
		for n := range block.Children() {
			for _, register := range lineage.OperandsOf(n.Shape(), n.AppendOperands(nil)).Defs {
				key := blockRegister{block, register}
				f.definitions[key] = append(f.definitions[key], n)
			}
		}
	}
	return f
}

// reaching looks for a physical register only in the user's block, since calls and its other names define it too.
func (f *registerFlow) reaching(user *ir.Node, register string) (found []*ir.Node) {
	for _, n := range slices.Backward(f.definitions[blockRegister{user.Parent(), register}]) {
		if n.Precedes(user) {
			return []*ir.Node{n}
		}
	}
	seen := map[*ir.Node]bool{}
	for queue := slices.Clone(f.predecessors[user.Parent()]); len(queue) > 0 && register[0] == '%'; queue = queue[1:] {
		block := queue[0]
		if seen[block] {
			continue
		}
		seen[block] = true
		if list := f.definitions[blockRegister{block, register}]; len(list) > 0 {
			found = append(found, list[len(list)-1])
		} else {
			queue = append(queue, f.predecessors[block]...)
		}
	}
	return found
}

// describeSpill fills in a spill's exported fields.
func (m *machineTracer) describeSpill(s *Spill, irLines map[events.ID]*BlameLine) {
	var common []events.ID
	s.Of, s.Partial = nil, len(s.values) == 0
	for i, value := range s.values {
		if line := irLines[value]; line != nil {
			s.Of = append(s.Of, line)
		} else {
			s.Partial = true
		}
		own := variablesOf(m.cursor.lookup(value))
		if i == 0 {
			common = own
		}
		common = slices.DeleteFunc(common, func(variable events.ID) bool { return !slices.Contains(own, variable) })
	}
	if len(common) > 0 {
		if variable := m.debug.Variable(slices.Min(common)); variable != nil {
			s.Variable = variable.Name
		}
	}
}

// variablesOf returns the source variables that are just a value, which may be nil.
func variablesOf(value *ir.Node) (variables []events.ID) {
	if value == nil {
		return nil
	}
	for use := value.FirstUse(); use != nil; use = use.Next() {
		if record, ok := debuginfo.RecordOf(use.User()); ok && record.Plain {
			variables = append(variables, record.Variable)
		}
	}
	return variables
}
