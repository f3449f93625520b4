package reduce

import (
	"iter"
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

// target is one small reduction. An earlier one of its chunk may have erased its
// subject. An error means that the overlay refused it, and the rest of the chunk goes on.
type target func() error

// pass is one kind of reduction.
type pass struct {
	name string
	// does describes an attempt, for the log.
	does string
	list func(*module) []target
	// alone is set if the targets are alternatives, to be tried one by one.
	alone bool
	// cutsEdges is set if blocks may become unreachable. They are then erased.
	cutsEdges bool
}

// passes is in the order of a round: first what takes away most for one test.
var passes = []pass{
	{name: "focus", does: "keep what the suspect steps touched", list: (*module).focusTargets, alone: true, cutsEdges: true},
	{name: "debug-info", does: "strip debug information", list: (*module).debugInfoTargets},
	{name: "unused", does: "erase unused globals", list: (*module).unusedTargets},
	{name: "functions", does: "erase functions and their calls", list: (*module).functionTargets, cutsEdges: true},
	{name: "bodies", does: "make functions declarations", list: (*module).bodyTargets},
	{name: "branches", does: "always go to the last successor", list: branchTargets(true), cutsEdges: true},
	{name: "branches", does: "always go to the first successor", list: branchTargets(false), cutsEdges: true},
	{name: "cases", does: "erase cases of switches", list: (*module).caseTargets, cutsEdges: true},
	{name: "returns", does: "return early", list: (*module).returnTargets, cutsEdges: true},
	{name: "slots", does: "give loads of stack slots what was stored", list: (*module).slotTargets},
	{name: "instructions", does: "erase instructions", list: (*module).instructionTargets},
	{name: "blocks", does: "merge or bypass blocks", list: (*module).blockTargets, cutsEdges: true},
	{name: "operands", does: "replace instructions with an operand", list: shortcutTargets(0)},
	{name: "operands", does: "replace instructions with another operand", list: shortcutTargets(1)},
	{name: "operands", does: "replace instructions with an argument or a constant", list: (*module).leafTargets},
	{name: "operands", does: "replace instructions with new arguments", list: (*module).parameterTargets},
	{name: "returns", does: "return a value at once", list: (*module).resultTargets, alone: true, cutsEdges: true},
	{name: "unused", does: "erase unused globals", list: (*module).unusedTargets},
	{name: "main", does: "start at a function that main calls", list: (*module).mainTargets, alone: true},
	{name: "variables", does: "erase variables or their initializers", list: (*module).variableTargets},
	{name: "arguments", does: "erase arguments", list: (*module).argumentTargets},
	{name: "attributes", does: "take away attributes and flags", list: (*module).attributeTargets},
	{name: "metadata", does: "take away metadata", list: (*module).metadataTargets},
}

// firstSize returns the size of the first chunks. After the first round most targets are needed, so large chunks would only fail.
func (p pass) firstSize(targets, round int) int {
	switch {
	case p.alone:
		return 1
	case round > 0:
		return (targets + 15) / 16
	}
	return targets
}

// module is a context that is being reduced.
type module struct {
	*overlay.Context
	suspects []suspect
	// round is that of the attempt being made.
	round int
	// listed holds the targets of the state, by round and pass. A revert keeps them good.
	listed map[[2]int][]target
}

func (m *module) targets(p position) []target {
	key := [2]int{p.Round, p.Pass}
	list, known := m.listed[key]
	m.round = p.Round
	if !known {
		list = passes[p.Pass].list(m)
		if m.listed == nil {
			m.listed = map[[2]int][]target{}
		}
		m.listed[key] = list
	}
	return list
}

// apply makes the attempt at a position, and returns how many targets it has.
func (m *module) apply(p position) int {
	list := m.targets(p)
	list = list[:len(list)-p.Passed]
	list = list[max(len(list)-p.Size, 0):]
	for _, reduce := range slices.Backward(list) {
		_ = reduce() // what is half done is judged by Verify, and then by the test
	}
	if passes[p.Pass].cutsEdges {
		for f := range m.Functions() {
			_ = eraseUnreachable(f) // likewise
		}
	}
	return len(list)
}

// instructions yields all those of the module.
func (m *module) instructions() iter.Seq[*overlay.Instruction] {
	return func(yield func(*overlay.Instruction) bool) {
		for f := range m.Functions() {
			for i := range f.Instructions() {
				if !yield(i) {
					return
				}
			}
		}
	}
}

func (m *module) countInstructions() (count int) {
	for range m.instructions() {
		count++
	}
	return count
}

// eachInstruction returns a target for each instruction that passes a test, both now and when its turn comes.
func (m *module) eachInstruction(fits func(*overlay.Instruction) bool, reduce func(*overlay.Instruction) error) (list []target) {
	for i := range m.instructions() {
		if fits(i) {
			list = append(list, func() error {
				if i.IsErased() || !fits(i) {
					return nil
				}
				return reduce(i)
			})
		}
	}
	return list
}
