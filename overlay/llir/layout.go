package llir

import (
	"iter"

	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/metadata"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// named is an llir/llvm value that has a name or else a number.
type named interface {
	value.Named
	ID() int64
	SetID(id int64)
	IsUnnamed() bool
}

// earlyTerminator stands in a block's Insts for a terminator that is not last,
// as when a new branch is made before the old one is erased. Instruction is
// nil, and there for its unexported method.
type earlyTerminator struct {
	llvm.Instruction
	terminator llvm.Terminator
}

func (e earlyTerminator) LLString() string         { return e.terminator.LLString() }
func (e earlyTerminator) Operands() []*value.Value { return e.terminator.Operands() }
func (e earlyTerminator) unwrap() llvm.Terminator  { return e.terminator }

// earlyValue is an earlyTerminator that may need a number.
type earlyValue struct {
	earlyTerminator
	named
}

func asInstruction(x object) llvm.Instruction {
	terminator, ok := x.(llvm.Terminator)
	if !ok {
		return x.(llvm.Instruction)
	}
	if result, ok := x.(named); ok {
		return earlyValue{earlyTerminator{terminator: terminator}, result}
	}
	return earlyTerminator{terminator: terminator}
}

// arrange lists the objects of parent's children in parent's object. It makes
// new slices, so that a caller who ranges over the old ones may edit meanwhile.
func (m *mirror) arrange(parent *ir.Node) {
	switch x := m.objects[parent].(type) {
	case *llvm.Block:
		insts := make([]llvm.Instruction, 0, len(x.Insts)+1)
		var terminator llvm.Terminator
		for n := range parent.Children() {
			if last, ok := m.objects[n].(llvm.Terminator); ok && n.Next() == nil {
				terminator = last
			} else {
				insts = append(insts, asInstruction(m.objects[n]))
			}
		}
		set(m, &x.Insts, insts)
		set(m, &x.Term, terminator)
	case *llvm.Func:
		set(m, &x.Blocks, objectsOf[*llvm.Block](m, parent.Children()))
		for _, block := range x.Blocks {
			if block.Parent != x {
				set(m, &block.Parent, x)
			}
		}
	}
}

// arrangeTopLevel is arrange for the module's list of one class.
func (m *mirror) arrangeTopLevel(class events.Class) error {
	theirs, nodes := m.theirs, m.ours.TopLevel(class)
	switch class {
	case events.Function:
		set(m, &theirs.Funcs, objectsOf[*llvm.Func](m, nodes))
	case events.Variable:
		set(m, &theirs.Globals, objectsOf[*llvm.Global](m, nodes))
	case events.Alias:
		set(m, &theirs.Aliases, objectsOf[*llvm.Alias](m, nodes))
	case events.IFunc:
		set(m, &theirs.IFuncs, objectsOf[*llvm.IFunc](m, nodes))
	case events.TypeDef:
		set(m, &theirs.TypeDefs, objectsOf[types.Type](m, nodes))
	case events.Comdat:
		set(m, &theirs.ComdatDefs, objectsOf[*llvm.ComdatDef](m, nodes))
	case events.NamedMetadata:
		defs := map[string]*metadata.NamedDef{}
		for _, def := range objectsOf[*metadata.NamedDef](m, nodes) {
			defs[def.Name] = def
		}
		set(m, &theirs.NamedMetadataDefs, defs)
	case events.Header:
		var text string
		for n := range nodes {
			text += n.Shape().Text() + "\n"
		}
		headers, err := parse(text)
		if err != nil {
			return refusal(text, err)
		}
		set(m, &theirs.SourceFilename, headers.SourceFilename)
		set(m, &theirs.DataLayout, headers.DataLayout)
		set(m, &theirs.TargetTriple, headers.TargetTriple)
		set(m, &theirs.ModuleAsms, headers.ModuleAsms)
	}
	return nil
}

// objectsOf returns those objects of the nodes that are a T.
func objectsOf[T any](m *mirror, nodes iter.Seq[*ir.Node]) (list []T) {
	for n := range nodes {
		if x, ok := m.objects[n].(T); ok {
			list = append(list, x)
		}
	}
	return list
}

// locals yields a function's parameters, blocks and instructions that can have a name.
func locals(function *llvm.Func) iter.Seq[named] {
	return func(yield func(named) bool) {
		visit := func(x object) bool {
			local, ok := x.(named)
			return !ok || yield(local)
		}
		for _, param := range function.Params {
			if !yield(param) {
				return
			}
		}
		for _, block := range function.Blocks {
			for _, inst := range block.Insts {
				if !visit(inst) {
					return
				}
			}
			if !yield(block) || !visit(block.Term) {
				return
			}
		}
	}
}

// renumberLocals numbers unnamed values afresh. llir/llvm keeps the number that
// a value once had, and panics when it prints one that has become wrong.
func renumberLocals(function *llvm.Func) {
	for local := range locals(function) {
		local.SetID(0)
	}
	_ = function.AssignIDs() // fails only on a wrong number, and zero is never wrong
}

func renumberGlobals(m *llvm.Module) {
	forgetNumbers(m.Globals)
	forgetNumbers(m.Aliases)
	forgetNumbers(m.IFuncs)
	forgetNumbers(m.Funcs)
	_ = m.AssignGlobalIDs() // as in renumberLocals
}

func forgetNumbers[T named](globals []T) {
	for _, global := range globals {
		global.SetID(0)
	}
}
