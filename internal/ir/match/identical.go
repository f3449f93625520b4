package match

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Walk pairs two modules that should be the same, node for node. See [Identical].
type Walk struct {
	counterpart map[*ir.Node]*ir.Node
	pending     []*ir.Node        // paired and not yet compared
	compared    map[*ir.Node]bool // the functions whose bodies were
	// anyTypeNumbers lets unnamed types be numbered differently.
	anyTypeNumbers bool
}

// NewWalk returns a walk that has paired nothing.
func NewWalk(anyTypeNumbers bool) *Walk {
	return &Walk{counterpart: map[*ir.Node]*ir.Node{}, compared: map[*ir.Node]bool{}, anyTypeNumbers: anyTypeNumbers}
}

// Identical returns the node of other for each of m's, if the two are the same but
// for the numbers of metadata and attribute groups. Otherwise the error names the
// first that differs. One module must be a scratch module of the other. Other may
// have more types and comdats, since LLVM prints only those in use, and machine code.
func Identical(m, other *ir.Module, anyTypeNumbers bool) (map[*ir.Node]*ir.Node, error) {
	p := NewWalk(anyTypeNumbers)
	return p.counterpart, p.Modules(m, other)
}

// Bodies compares two functions' bodies ahead of [Walk.Modules], while the first's module is still being read.
// If it is self-contained, the walk has no more need of either body.
func (p *Walk) Bodies(function, other *ir.Node) bool {
	first := len(p.pending)
	if !p.pairLists([]*ir.Node{function}, []*ir.Node{other}) {
		return false
	}
	p.compared[function] = true
	if !function.SelfContained() {
		return true
	}
	for n := range function.Descendants() {
		if b := p.counterpart[n]; b == nil || !p.sameContent(n, b) {
			return false
		}
	}
	for n := range function.Descendants() {
		delete(p.counterpart, n)
	}
	p.pending = append(p.pending[:first], slices.DeleteFunc(p.pending[first:], func(n *ir.Node) bool { return n.Parent().Function() == function })...)
	return true
}

// Modules compares all that [Walk.Bodies] has not.
func (p *Walk) Modules(m, other *ir.Module) error {
	for _, class := range [...]events.Class{events.Header, events.Variable, events.Alias, events.IFunc, events.Function, events.NamedMetadata} {
		if !p.pairLists(slices.Collect(m.TopLevel(class)), slices.DeleteFunc(slices.Collect(other.TopLevel(class)), (*ir.Node).IsMachine)) {
			return fmt.Errorf("the lists of %s entries or their parts differ in length", class)
		}
	}
	for n := range m.Root().Children() {
		renumbered := p.anyTypeNumbers && typeNumber.MatchString("%"+n.Name())
		if n.Class() == events.Comdat || n.Class() == events.TypeDef && !renumbered {
			if !p.same(n, other.Named(n.Class(), n.Name())) {
				return fmt.Errorf("%s %s is missing", n.Class(), n.Name())
			}
		}
	}
	for i := 0; i < len(p.pending); i++ {
		if n := p.pending[i]; !p.sameContent(n, p.counterpart[n]) {
			printer := asm.NewPrinter(m)
			printer.Number(n.Function())
			return fmt.Errorf("they differ at: %.200s", printer.Text(n))
		}
	}
	return nil
}

func (p *Walk) pairLists(ours, theirs []*ir.Node) bool {
	return slices.EqualFunc(ours, theirs, func(a, b *ir.Node) bool {
		return p.same(a, b) && (a.First() == nil && b.First() == nil || p.compared[a] || p.pairLists(parts(a), parts(b)))
	})
}

func parts(n *ir.Node) []*ir.Node {
	return slices.DeleteFunc(slices.Collect(n.Children()), func(part *ir.Node) bool { return part.Class() == events.Directive })
}

// same reports whether b can stand for a, and pairs them if a is new. It may be a stub that is yet to be read.
func (p *Walk) same(a, b *ir.Node) bool {
	if b == nil || b.Class() == 0 || a.Class() != b.Class() && (a.Class() != 0 || b.Class() == events.Constant) {
		return false
	}
	if a.Class() == events.Constant {
		return a == b || p.sameContent(a, b)
	}
	if known, ok := p.counterpart[a]; ok {
		return known == b
	}
	p.counterpart[a] = b
	p.pending = append(p.pending, a)
	return true
}

var typeNumber = regexp.MustCompile(`%[0-9]+`)

func (p *Walk) sameContent(a, b *ir.Node) bool {
	if a.Class() != b.Class() {
		return false
	}
	if x, y := a.Shape().Text(), b.Shape().Text(); x != y {
		if !p.anyTypeNumbers || typeNumber.ReplaceAllString(x, "%") != typeNumber.ReplaceAllString(y, "%") {
			return false
		}
	}
	if a.Name() != b.Name() || a.NumOperands() != b.NumOperands() {
		return false
	}
	for i := range a.NumOperands() {
		if !p.same(a.Operand(i), b.Operand(i)) {
			return false
		}
	}
	return slices.EqualFunc(a.Attachments(), b.Attachments(), func(x, y ir.Attachment) bool {
		return x.Kind == y.Kind && p.same(x.Node, y.Node)
	})
}
