package asm

import (
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Resolver gives the node that a reference in a fragment stands for, or nil if there is none.
type Resolver func(Symbol) *ir.Node

// symbols is what the names in a module's text stand for.
type symbols struct {
	globals, locals scope
	function        *ir.Node // the one whose body is being read
	// addressed holds the blocks that a blockaddress named before their function was read.
	addressed map[*ir.Node][]forward
	// numbered lists the metadata that was used before its definition.
	numbered []forward
	// renumbered gives new numbers to metadata and attribute groups whose own are huge.
	renumbered map[events.ID]uint64
	// names holds types and comdats, which stay text.
	names      map[Symbol]nameUse
	hasAliases bool
}

type nameUse struct {
	defined  bool
	alias    alias
	firstUse int
}

// forward is a use of something that had no definition yet.
type forward struct {
	symbol Symbol
	node   *ir.Node
	offset int
}

// scope holds the values of a module or of a function.
type scope struct {
	named    map[string]*ir.Node
	sparse   map[int]*ir.Node
	byNumber []*ir.Node // for small numbers, which are the rule
	next     int        // the number of the next unnamed value
	forwards []forward
}

const denseNumbers = 1 << 20

func number(s Symbol) int {
	n := 0
	for i := range len(s.Name) {
		n = min(n*10+int(s.Name[i]-'0'), 1<<40)
	}
	return n
}

func (s *scope) lookup(symbol Symbol) *ir.Node {
	if !symbol.Numbered {
		return s.named[symbol.Name]
	}
	n := number(symbol)
	if n < len(s.byNumber) {
		return s.byNumber[n]
	}
	return s.sparse[n]
}

func (s *scope) bind(symbol Symbol, node *ir.Node) {
	if !symbol.Numbered {
		if s.named == nil {
			s.named = map[string]*ir.Node{}
		}
		s.named[symbol.Name] = node
		return
	}
	n := number(symbol)
	if n >= denseNumbers {
		if s.sparse == nil {
			s.sparse = map[int]*ir.Node{}
		}
		s.sparse[n] = node
		return
	}
	for n >= len(s.byNumber) {
		s.byNumber = append(s.byNumber, nil)
	}
	s.byNumber[n] = node
}

func (s *scope) reset() {
	if len(s.named) > 1<<10 { // clearing costs as much as the most that it held
		s.named = nil
	}
	clear(s.named)
	*s = scope{named: s.named, byNumber: s.byNumber[:0], forwards: s.forwards[:0]}
}

// reference reads a local, a global, !N or #N.
func (p *parser) reference() *ir.Node {
	symbol, offset := p.symbol(), p.Start
	p.Next()
	if p.trace.on {
		p.trace.references = append(p.trace.references, offset)
	}
	return p.resolveAt(symbol, offset)
}

func (p *parser) resolveAt(symbol Symbol, offset int) *ir.Node {
	if p.resolve != nil {
		node := p.resolve(symbol)
		if node == nil {
			p.failAt(offset, "%s is not defined", symbol)
		}
		return node
	}
	values := &p.locals
	switch {
	case symbol.Sigil == '!' || symbol.Sigil == '#':
		node := p.numberedNode(symbol)
		// LLVM lets an attribute group go undefined. Slot keeps the list to one entry a node.
		if symbol.Sigil == '!' && node.Class() == 0 && node.Slot == 0 {
			node.Slot = 1
			p.numbered = append(p.numbered, forward{symbol.detached(), node, offset})
		}
		return node
	case symbol.Sigil == '@':
		values = &p.globals
	case p.function == nil:
		p.failAt(offset, "%s is used outside a function", symbol)
	}
	node := values.lookup(symbol)
	if node == nil {
		if symbol.Sigil == '@' {
			symbol = symbol.detached()
		}
		node = p.module.Reserve(events.Values)
		values.bind(symbol, node)
		values.forwards = append(values.forwards, forward{symbol, node, offset})
	}
	return node
}

// keptNumbers is how many numbers of metadata and attribute groups are kept as written.
const keptNumbers = 1 << 26

func (p *parser) numberedNode(symbol Symbol) *ir.Node {
	space, index := events.MetadataNodes, uint64(number(symbol))
	if symbol.Sigil == '#' {
		space = events.AttributeGroups
	}
	if written := space.ID(index); index >= keptNumbers {
		if p.renumbered[written] == 0 {
			p.renumbered[written] = keptNumbers + uint64(len(p.renumbered))
		}
		index = p.renumbered[written]
	}
	return p.module.Ref(space.ID(index))
}

// define returns the stub to create for a definition. A symbol with no name takes the next number.
func (p *parser) define(values *scope, symbol Symbol, offset int) *ir.Node {
	if symbol.Name == "" {
		symbol.Numbered = true
		symbol.Name = strconv.Itoa(values.next)
	}
	node := values.lookup(symbol)
	if node == nil {
		node = p.module.Reserve(events.Values)
		values.bind(symbol, node)
	} else if node.Class() != 0 {
		p.failAt(offset, "%s is defined twice", symbol)
	}
	if symbol.Numbered {
		values.next = number(symbol) + 1
		node.Slot = int32(values.next - 1)
	}
	return node
}

// blockReference reads the name of a block in any function.
func (p *parser) blockReference(function *ir.Node) *ir.Node {
	if p.resolve != nil || function == p.function {
		return p.reference()
	}
	symbol, offset := p.symbol(), p.Start
	p.Next()
	for block := range function.Children() {
		if block.Class() == events.Block && block.Name() == symbol.valueName() && (!symbol.Numbered || int(block.Slot) == number(symbol)) {
			return block
		}
	}
	for _, earlier := range p.addressed[function] {
		if earlier.symbol == symbol {
			return earlier.node
		}
	}
	block := p.module.Reserve(events.Values)
	p.addressed[function] = append(p.addressed[function], forward{symbol, block, offset})
	return block
}

// useName notes a use of the type or comdat that the token names.
func (p *parser) useName() {
	p.trace.namesTypes = true
	if p.names == nil || p.options.Partial {
		return
	}
	symbol := p.symbol()
	if _, seen := p.names[symbol]; !seen {
		p.names[symbol.detached()] = nameUse{firstUse: p.Start}
	}
}

// failOnUndefined reports the first use, in the text, that never got a definition.
func (p *parser) failOnUndefined(uses []forward) {
	var first *forward
	for i := range uses {
		if use := &uses[i]; (use.node == nil || use.node.Class() == 0) && (first == nil || use.offset < first.offset) {
			first = use
		}
	}
	if first != nil {
		p.failAt(first.offset, "%s is used but never defined", first.symbol)
	}
}
