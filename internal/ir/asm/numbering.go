package asm

import (
	"iter"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

var globalClasses = [...]events.Class{events.Variable, events.Alias, events.IFunc, events.Function}

// Number numbers the unnamed values of a function as LLVM does, for the calls
// that print its parts. Call it again after any edit. For what is in no
// function, pass nil.
func (p *Printer) Number(function *ir.Node) {
	p.globalsNumbered = false
	p.renamed = nil
	if p.UniqueNames {
		p.makeUnique(p.globals())
	}
	p.enter(function)
}

func (p *Printer) enter(function *ir.Node) {
	p.function, p.other = function, nil
	if function == nil {
		return
	}
	numberLocals(function)
	if p.UniqueNames {
		p.makeUnique(function.Descendants())
	}
}

func numberLocals(function *ir.Node) {
	next := int32(0)
	number := func(n *ir.Node, isValue bool) {
		if n.Slot = -1; isValue && n.Name() == "" {
			n.Slot = next
			next++
		}
	}
	for child := function.First(); child != nil; child = child.Next() {
		if child.Class() == events.Argument {
			number(child, true)
		}
	}
	for child := function.First(); child != nil; child = child.Next() {
		if child.Class() != events.Argument {
			number(child, child.Class() == events.Block)
		}
		for n := child.First(); n != nil; n = n.Next() {
			number(n, n.Shape().HasResult())
		}
	}
}

// numberOther numbers the function of a block that a blockaddress names from outside it.
func (p *Printer) numberOther(n *ir.Node) bool {
	function := n.Function()
	if n.Class() != events.Block || function == nil {
		return false
	}
	if function != p.other {
		p.other = function
		numberLocals(function)
	}
	return true
}

func (p *Printer) globals() iter.Seq[*ir.Node] {
	return func(yield func(*ir.Node) bool) {
		for _, class := range globalClasses {
			for n := range p.module.TopLevel(class) {
				if !n.IsMachine() && !yield(n) {
					return
				}
			}
		}
	}
}

func (p *Printer) numberGlobals() {
	if p.globalsNumbered {
		return
	}
	p.globalsNumbered = true
	next := int32(0)
	for n := range p.globals() {
		if n.Name() == "" {
			n.Slot = next
			next++
		}
	}
}

// makeUnique gives each later holder of a name a suffix that no value has.
func (p *Printer) makeUnique(values iter.Seq[*ir.Node]) {
	holders := map[string]*ir.Node{}
	var clashes []*ir.Node
	for n := range values {
		if name := n.Name(); holders[name] != nil {
			clashes = append(clashes, n)
		} else if name != "" {
			holders[name] = n
		}
	}
	for _, n := range clashes {
		name := n.Name()
		for suffix := 1; holders[name] != nil; suffix++ {
			name = n.Name() + "." + strconv.Itoa(suffix)
		}
		if p.renamed == nil {
			p.renamed = map[*ir.Node]string{}
		}
		holders[name], p.renamed[n] = n, name
	}
}
