package split

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// In these links a nil atom is one that the step does not have.

func (a *atom) need(others ...*atom) {
	for _, other := range others {
		if a != nil && other != nil && a != other {
			a.needs = append(a.needs, other)
		}
	}
}

func (a *atom) want(other *atom) {
	if a != nil && other != nil && a != other {
		a.wants = append(a.wants, other)
	}
}

// ring links each atom to the next and the last to the first, so that all or none are applied.
func ring(atoms []*atom, link func(from, to *atom)) {
	atoms = slices.DeleteFunc(slices.Clone(atoms), func(a *atom) bool { return a == nil })
	for i, a := range atoms {
		link(a, atoms[(i+1)%len(atoms)])
	}
}

func tie(atoms ...*atom) { ring(atoms, func(from, to *atom) { from.need(to) }) }

// references yields what a version refers to, through constants too, each with
// its operand's index. That is -1 for an attachment.
func (v *version) references() iter.Seq2[int, *ir.Node] {
	return func(yield func(int, *ir.Node) bool) {
		if v == nil {
			return
		}
		visit := func(index int, n *ir.Node) bool {
			for i := 0; n.Class() == events.Constant && i < n.NumOperands(); i++ {
				if !yield(index, n.Operand(i)) {
					return false
				}
			}
			return yield(index, n)
		}
		for i, n := range v.Operands {
			if !visit(i, n) {
				return
			}
		}
		for _, a := range v.Attachments {
			if !visit(-1, a.Node) {
				return
			}
		}
	}
}

// setter returns the atom that adds or drops a reference of a node.
func (c *change) setter(operand int) *atom {
	if c.create != nil || c.erase != nil || operand < 0 {
		return cmp.Or(c.create, c.erase, c.rest)
	}
	return c.atomFor(operand)
}

// linkValues makes sure that all that is referred to exists, and has a parent that does.
func (s *Step) linkValues() {
	type replacement struct{ old, new *ir.Node }
	first := map[replacement]*atom{}
	for _, c := range s.changes {
		for operand, n := range c.new.references() {
			c.setter(operand).need(s.at(n).create)
		}
		for operand, n := range c.old.references() {
			s.at(n).erase.need(c.setter(operand))
		}
		// A block or a function comes and goes with all that it holds.
		if c.new != nil {
			tie(c.placer(), s.at(c.new.parent).create)
		}
		if c.old != nil {
			tie(c.placer(), s.at(c.old.parent).erase)
		}
		// An erased value is replaced in all its uses at once. So is the value of a phi for one block.
		sameBlock := map[*ir.Node]*atom{}
		for i, slot := range c.sortedSlots() {
			if r := (replacement{c.old.Operands[i], c.new.Operands[i]}); s.at(r.old).erase != nil {
				tie(slot, first[r])
				first[r] = slot
			}
			if c.opcode() == "phi" && i+1 < len(c.old.Operands) {
				tie(slot, sameBlock[c.old.Operands[i+1]])
				sameBlock[c.old.Operands[i+1]] = slot
			}
		}
	}
}

// exit is a change to how a block ends.
type exit struct {
	block    *ir.Node
	atoms    []*atom
	old, new []*ir.Node // successors
}

// linkControl keeps one terminator in each block, and phis in step with the edges into theirs.
// For each block that gets other successors it returns an atom that brings that about.
func (s *Step) linkControl() (rerouted map[*ir.Node]*atom) {
	exits, phis := map[*ir.Node]*exit{}, map[*ir.Node][]*atom{}
	var order []*exit
	for _, c := range s.changes {
		for _, v := range [...]*version{c.old, c.new} {
			if v == nil || c.class != events.Instruction {
				continue
			}
			switch opcode := v.Shape.Opcode(); {
			case asm.IsTerminator(opcode):
				e := exits[v.parent]
				if e == nil {
					e = &exit{block: v.parent}
					exits[v.parent], order = e, append(order, e)
				}
				e.atoms = append(e.atoms, c.placer(), c.rest)
				if v == c.old {
					e.old = blocksAmong(v.Operands)
				} else {
					e.new = blocksAmong(v.Operands)
				}
			case opcode == "phi" || isPad(opcode):
				phis[v.parent] = append(phis[v.parent], c.placer(), c.rest)
			}
		}
	}
	rerouted = map[*ir.Node]*atom{}
	for _, e := range order {
		s.linkExit(e, phis)
		if !slices.Equal(e.old, e.new) {
			rerouted[e.block] = cmp.Or(e.atoms...)
		}
	}
	for _, list := range s.lists {
		if list.oldEntry != list.newEntry {
			tie(s.at(list.oldEntry).placer(), s.at(list.newEntry).placer())
		}
	}
	return rerouted
}

func (s *Step) linkExit(e *exit, phis map[*ir.Node][]*atom) {
	tie(e.atoms...)
	own, gained := cmp.Or(e.atoms...), map[*ir.Node]int{}
	for _, block := range e.old {
		gained[block]--
	}
	for _, block := range e.new {
		gained[block]++
	}
	for _, block := range slices.Concat(e.old, e.new) {
		if gained[block] == 0 {
			continue
		}
		gained[block] = 0
		tie(own, s.at(block).create, s.at(block).erase)
		for _, phi := range phis[block] {
			tie(own, phi)
		}
	}
}

// linkGlobals holds the rules that reach outside one function's body.
func (s *Step) linkGlobals() {
	inFunction := map[*ir.Node][]*atom{}
	freed := map[string]*atom{} // by the name that it gives up
	var named []*change         // types and comdats, which text refers to by name
	for _, c := range s.changes {
		for _, v := range [...]*version{c.old, c.new} {
			if v != nil && v.function != nil {
				inFunction[v.function] = append(inFunction[v.function], c.atoms...)
			}
		}
		if c.old != nil && c.old.parent == s.module.Root() && c.old.Name != "" && (c.new == nil || c.new.Name != c.old.Name) {
			freed[c.symbol(c.old)] = cmp.Or(c.erase, c.rest)
		}
		if c.class == events.TypeDef || c.class == events.Comdat {
			named = append(named, c)
		}
	}
	for _, c := range s.changes {
		if c.new != nil && c.new.parent == s.module.Root() {
			cmp.Or(c.create, c.rest).need(freed[c.symbol(c.new)])
		}
		for _, function := range c.wholeFunctions() {
			tie(append(inFunction[function], c.atoms...)...)
			inFunction[function] = c.atoms
		}
		s.linkToCallee(c)
		if needsPersonality(c.opcode()) && s.at(c.latest().function).reshaped() {
			tie(c.placer(), s.at(c.latest().function).rest)
		}
	}
	for _, c := range named {
		s.linkByName(c)
	}
}

func (c *change) symbol(v *version) string {
	if c.node.IsGlobal() {
		return "@" + v.Name
	}
	return c.class.String() + " " + v.Name
}

func needsPersonality(opcode string) bool {
	return isPad(opcode) || opcode == "resume" || opcode == "catchswitch"
}

// wholeFunctions returns the functions whose every edit must go with this change.
func (c *change) wholeFunctions() []*ir.Node {
	switch {
	case c.move != nil && c.old.function != c.new.function:
		return []*ir.Node{c.old.function, c.new.function}
	case c.class == events.Argument && (c.placer() != nil || c.reshaped()):
		return []*ir.Node{c.latest().function}
	case c.class == events.Function && c.rest != nil &&
		(c.old.Shape.Opcode() != c.new.Shape.Opcode() || c.old.subprogram() != c.new.subprogram() || c.old.returns() != c.new.returns()):
		return []*ir.Node{c.node}
	}
	return nil
}

func (v *version) subprogram() *ir.Node {
	for _, a := range v.Attachments {
		if a.Kind == "dbg" {
			return a.Node
		}
	}
	return nil
}

// returns gives the last word of a function's result type, which is enough to see it change.
func (v *version) returns() string {
	head, _, _ := strings.Cut(v.Shape.Text(), " "+ir.OwnName)
	return head[strings.LastIndexByte(head, ' ')+1:]
}

// linkToCallee keeps the text of a use in step with that of the global: its type, or its calling convention.
func (s *Step) linkToCallee(c *change) {
	for _, v := range [...]*version{c.old, c.new} {
		for operand, n := range v.references() {
			global := s.at(n)
			switch {
			case !n.IsGlobal() || !global.reshaped():
			case c.erase != nil:
				global.rest.need(c.erase)
			case c.reshaped():
				tie(global.rest, c.rest)
			case v == c.new:
				c.setter(operand).need(global.rest)
			default:
				global.rest.need(c.setter(operand))
			}
		}
	}
}

// linkByName links a type or a comdat to the changes whose text has its name.
func (s *Step) linkByName(named *change) {
	if named.rest != nil { // text that the step leaves alone may depend on it
		tie(s.atoms...)
		return
	}
	name := named.latest().Name
	for _, c := range s.changes {
		for _, a := range c.atoms {
			if named.create != nil && c.new.mentions(name) {
				a.need(named.create)
			}
			if named.erase != nil && c.old.mentions(name) {
				named.erase.need(a)
			}
		}
	}
}

// mentions may be wrong only in saying yes.
func (v *version) mentions(name string) bool {
	if v == nil {
		return false
	}
	return v.Name == strings.Trim(name, `"`) || strings.Contains(v.Shape.Text(), name) || slices.ContainsFunc(v.Operands, func(n *ir.Node) bool {
		return n.Class() == events.Constant && strings.Contains(n.Shape().Type()+n.Shape().Text(), name)
	})
}
