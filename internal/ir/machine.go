package ir

import (
	"iter"
	"strings"

	"github.com/sbstore/sbstore/events"
)

// Machine code is a second dialect of the same nodes. A machine function stands
// at the top level beside the IR function that it was selected from, under the
// same name. It holds blocks, and they hold instructions and, for DBG_VALUE and
// its kin, debug records. An instruction is no value: registers are constants.
//
//	\x08\x01 = ADD32rr killed \x01(tied-def 0), \x01, implicit-def dead \x01\x07\x07

// The types of the constants in machine code.
const (
	RegisterType  = "reg" // $eax, %8:gr32
	ImmediateType = "imm" // -4
	MemoryType    = "mem" // (store (s64) into %stack.2)
	SymbolType    = "sym" // all else: %stack.2, %const.0, &memcpy, <regmask ...>
)

// The kinds of attachment that machine code has besides "dbg".
const (
	// AttachedIR is the IR function of a machine function, or the IR block of a machine block.
	AttachedIR = "ir"
	// AttachedPointer is the IR value that an instruction's memory operand is based on.
	AttachedPointer = "ptr"
	// AttachedComment is a constant: the source position that LLVM prints after an instruction.
	AttachedComment = "at"
)

// IsMachine reports whether the shape is of a machine function or of a part of one.
func (s *Shape) IsMachine() bool { return s != nil && strings.HasPrefix(s.text, Machine) }

// IsMachine reports whether n is a machine function or a part of one.
func (n *Node) IsMachine() bool { return n != nil && n.shape.IsMachine() }

// MachineFunction returns the machine function with a name, or nil.
func (m *Module) MachineFunction(name string) *Node {
	return m.symbol(symbol{events.Function, name, true})
}

// MachineFunctions yields the machine functions, in the order in which they were made.
func (m *Module) MachineFunctions() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for n := range m.root.Children() {
			if n.IsMachine() && !yield(n) {
				return
			}
		}
	}
}

// IRNodes yields the descendants of the root that are not machine code.
func (m *Module) IRNodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for n := range m.root.Descendants() {
			if !n.IsMachine() && !yield(n) {
				return
			}
		}
	}
}

// machineOpcode passes over results and flags, which are holes and words in lower case.
func machineOpcode(text string) string {
	if strings.Contains(text, OwnName) {
		return ""
	}
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c <= ' ' || c == ',' || c == '=' }) {
		if strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") != "" {
			return word
		}
	}
	return ""
}
