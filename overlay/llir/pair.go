package llir

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	llvm "github.com/llir/llvm/ir"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// object is a pointer to the llir/llvm struct that stands for a node. They have no method in common.
type object any

// pairs maps the nodes of a module to the objects of an llir/llvm module, and back.
type pairs struct {
	objects map[*ir.Node]object
	nodes   map[object]*ir.Node
}

func (p pairs) add(n *ir.Node, x object) { p.objects[n], p.nodes[x] = x, n }

func (p pairs) remove(n *ir.Node) {
	delete(p.nodes, p.objects[n])
	delete(p.objects, n)
}

var errShapesDiffer = errors.New("the two modules do not have the same parts")

// pair matches two modules, one of which was read from the text of the other.
func pair(ours *ir.Module, theirs *llvm.Module) (pairs, error) {
	p := pairs{map[*ir.Node]object{}, map[object]*ir.Node{}}
	same := pairInOrder(p, ours.TopLevel(events.Variable), theirs.Globals) &&
		pairInOrder(p, ours.TopLevel(events.Alias), theirs.Aliases) &&
		pairInOrder(p, ours.TopLevel(events.IFunc), theirs.IFuncs) &&
		pairInOrder(p, printedFunctions(ours), theirs.Funcs)
	for _, function := range theirs.Funcs {
		same = same && p.pairBody(p.nodes[function], function)
	}
	if !same {
		return p, errShapesDiffer
	}
	addIfThere := func(n *ir.Node, x object) {
		if n != nil {
			p.add(n, x)
		}
	}
	for _, def := range theirs.TypeDefs {
		addIfThere(ours.Named(events.TypeDef, nameIn(def.String())), def)
	}
	for _, def := range theirs.ComdatDefs {
		addIfThere(ours.Named(events.Comdat, nameIn(def.LLString())), def)
	}
	for _, def := range theirs.NamedMetadataDefs {
		addIfThere(ours.Named(events.NamedMetadata, def.Ident()[1:]), def)
	}
	for _, def := range theirs.AttrGroupDefs {
		addIfThere(ours.Lookup(events.AttributeGroups.ID(uint64(def.ID))), def)
	}
	for i, def := range theirs.MetadataDefs {
		n := ours.Lookup(events.MetadataNodes.ID(uint64(def.ID())))
		addIfThere(n, unlisted(def))
		theirs.MetadataDefs[i] = listed(def, n)
	}
	return p, nil
}

// nameIn returns the name of the type or comdat that text starts with, as its node has it.
func nameIn(text string) string { return meaning(asm.NewLexer(text).Token)[1:] }

func (p pairs) pairBody(n *ir.Node, function *llvm.Func) bool {
	if len(function.Blocks) == 0 {
		return true
	}
	same := pairInOrder(p, children(n, events.Argument), function.Params) &&
		pairInOrder(p, children(n, events.Block), function.Blocks)
	for _, block := range function.Blocks {
		statements := make([]object, 0, len(block.Insts)+1)
		for _, inst := range block.Insts {
			statements = append(statements, inst)
		}
		same = same && pairInOrder(p, p.nodes[block].Children(), append(statements, block.Term))
	}
	return same
}

func pairInOrder[T any](p pairs, nodes iter.Seq[*ir.Node], objects []T) bool {
	list := slices.Collect(nodes)
	if len(list) != len(objects) {
		return false
	}
	for i, n := range list {
		p.add(n, objects[i])
	}
	return true
}

func children(parent *ir.Node, class events.Class) iter.Seq[*ir.Node] {
	return func(yield func(*ir.Node) bool) {
		for n := range parent.Children() {
			if n.Class() == class && !yield(n) {
				return
			}
		}
	}
}

func printedFunctions(m *ir.Module) iter.Seq[*ir.Node] {
	return func(yield func(*ir.Node) bool) {
		for n := range m.TopLevel(events.Function) {
			if n.Shape().Text() != "" && !yield(n) {
				return
			}
		}
	}
}

// read returns the module that an llir/llvm module prints.
func read(theirs *llvm.Module) (*ir.Module, pairs, error) {
	var text string
	err := guarded(func() error {
		repair(theirs)
		renumberGlobals(theirs)
		for _, function := range theirs.Funcs {
			renumberLocals(function)
		}
		text = theirs.String()
		return nil
	})
	if err != nil {
		return nil, pairs{}, fmt.Errorf("llir/llvm cannot print the module: %w", err)
	}
	ours := ir.NewModule()
	if err := asm.Read(ours, "the text of the llir/llvm module", text, asm.Options{}); err != nil {
		return nil, pairs{}, err
	}
	p, err := pair(ours, theirs)
	return ours, p, err
}

// export returns a new llir/llvm module that prints the same IR as the module of a table.
func export(layouts *opinfo.Table) (*llvm.Module, pairs, error) {
	ours := layouts.Module
	var text strings.Builder
	if err := asm.NewPrinter(ours).Module(&text); err != nil {
		return nil, pairs{}, err
	}
	theirs, err := parse(text.String())
	if unknown, ok := errors.AsType[*unknownToken](err); ok {
		return nil, pairs{}, refusal(unknown.line, err)
	} else if err != nil {
		return nil, pairs{}, refusal("the module", err)
	}
	p, err := pair(ours, theirs)
	if err != nil {
		return nil, p, refusal("the module", err)
	}
	return theirs, p, p.compareAll(layouts, theirs)
}

// compareAll checks every node that is printed against its object.
func (p pairs) compareAll(layouts *opinfo.Table, theirs *llvm.Module) error {
	ours := layouts.Module
	numbered, err := asm.Reachable(ours.Root().Descendants(), nil)
	if err != nil {
		return err
	}
	renumberGlobals(theirs)
	printer := asm.NewPrinter(ours)
	printer.Number(nil)
	for _, n := range slices.AppendSeq(numbered, ours.Root().Descendants()) {
		if n.Class() == events.Function && n.First() != nil {
			printer.Number(n)
		}
		if !isMirrored(n) || n.Class() != events.Block && n.Shape().Text() == "" || isDetached(n) {
			continue
		}
		text := printer.Text(n)
		if err := compare(withoutImpliedAlignment(layouts, n, text), p.objects[n]); err != nil {
			return refusal(text, err)
		}
	}
	return nil
}

// isMirrored reports whether n has an object of its own. Headers are fields of
// the module, and directives are not printed.
func isMirrored(n *ir.Node) bool {
	return n.Live() && n.Class() != events.Header && n.Class() != events.Directive
}

func isDetached(n *ir.Node) bool {
	return n.Class() <= events.DebugRecord && n.Parent().Class() != events.Block
}
