// Package passes is the one table of what is known about LLVM's passes: their
// names, what they run on, and what they may do. A pass that is not in the table
// has no traits, so a trait must be something that it is safe not to assume.
package passes

import (
	"slices"
	"strings"
)

// Unit is what a pass runs on.
type Unit uint8

// The zero Unit is for a pass that is not known, or that has several forms.
const (
	Module Unit = iota + 1
	CallGraph
	Function
	Loop
)

// Traits is a set of facts about a pass.
type Traits uint16

const (
	// RunsOthers is a pass manager or an adaptor. By itself it only erases dead functions.
	RunsOthers Traits = 1 << iota
	// OnlyReads never changes the IR.
	OnlyReads
	// Inlines copies the bodies of functions into their callers.
	Inlines
	// Interprocedural changes a function in ways that are right only given other functions or globals.
	Interprocedural
	// Instruments adds behaviour on purpose, as a sanitizer or a profiler does.
	Instruments
	// Lowers removes what a linker or a code generator cannot take, so a build needs it.
	Lowers
	// NeverCopies makes no copy of an instruction that stays, so a new one that looks like an old one is a coincidence.
	NeverCopies
	// Rebuilds rewrites an instruction by making another, more often than in place.
	Rebuilds
	// ClonesBlocks copies whole blocks within a function.
	ClonesBlocks
	// RotatesLoops moves a loop's header to its end, and leaves a copy before the loop.
	RotatesLoops
	// StaysNear is a call-graph pass that changes only its functions, the calls to them and what it inlines,
	// or a loop pass whose changes are connected to its loop by control flow or by uses.
	StaysNear
	// ExpandsSCEV makes instructions from scalar evolutions, and drops the flags of those that it reuses, however far away.
	ExpandsSCEV
)

// Pass is a row of the table.
type Pass struct {
	// Class is the name that instrumentation and dumps give: InstCombinePass.
	Class string
	// Name is the one that -passes= takes: instcombine. A pass manager has none.
	Name   string
	Unit   Unit
	Traits Traits
}

// Has reports whether the pass has any of the traits.
func (p Pass) Has(traits Traits) bool { return p.Traits&traits != 0 }

var byName = func() map[string]Pass {
	index := make(map[string]Pass, 2*len(table))
	for _, p := range slices.Backward(table) { // of two passes with one name, the first wins
		index[p.Class], index[p.Name] = p, p
	}
	delete(index, "")
	return index
}()

// Lookup returns the pass with a class name or a pipeline name, with or without
// its parameters. It returns the zero Pass for any other name.
func Lookup(name string) Pass {
	name, _, _ = strings.Cut(name, "<")
	return byName[strings.TrimPrefix(name, "llvm::")]
}

// All returns the table.
func All() []Pass { return slices.Clone(table) }
