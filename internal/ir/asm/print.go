package asm

import (
	"fmt"
	"io"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Printer prints a module or its parts in LLVM's layout. Metadata and attribute
// groups are numbered by their IDs, so their numbers hold across revisions.
// It writes to the Slot of nodes, so it counts as a user of the module.
type Printer struct {
	// UniqueNames gives a suffix to a value whose name is taken, as can happen within a step.
	UniqueNames bool
	// Directives prints uselistorder and summary entries, which any edit can make false.
	Directives bool
	// Spell, if set, may append its own spelling for any reference or own name, sigil included.
	Spell func(dst []byte, n *ir.Node) (_ []byte, ok bool)
	// OnOperand, if set, learns where in the buffer each operand of a node was put.
	OnOperand func(index, start, end int)

	module          *ir.Module
	function, other *ir.Node // whose values are numbered
	globalsNumbered bool
	renamed         map[*ir.Node]string
	buffer          []byte
}

// NewPrinter returns a printer for m.
func NewPrinter(m *ir.Module) *Printer { return &Printer{module: m} }

// Sprint returns the text of a module that is whole, or else the reason that it has none.
func Sprint(m *ir.Module) string {
	var text strings.Builder
	if err := NewPrinter(m).Module(&text); err != nil {
		return "; " + err.Error()
	}
	return text.String()
}

// Module prints the whole module, without its machine code. All its bodies, and all the metadata that they reach, must be loaded.
func (p *Printer) Module(w io.Writer) error {
	numbered, err := Reachable(p.module.IRNodes(), nil)
	if err != nil {
		return err
	}
	var text []byte
	return p.ModuleFrom(w, numbered, func(function *ir.Node) []byte {
		text = p.AppendFunction(text[:0], function)
		return text
	})
}

// ModuleFrom is [Printer.Module] for a caller that has what [Reachable] returns, and the text of each function.
func (p *Printer) ModuleFrom(w io.Writer, numbered []*ir.Node, textOf func(function *ir.Node) []byte) error {
	for _, n := range numbered {
		if n.Class() == 0 && n.ID().Space() == events.MetadataNodes {
			return fmt.Errorf("metadata %s is used but not defined", n.ID())
		}
	}
	p.Number(nil)
	out := sections{printer: p, w: w, buffer: p.buffer[:0]}
	for _, class := range [...]events.Class{events.Header, events.TypeDef, events.Comdat, events.Variable, events.Alias, events.IFunc} {
		for n := range p.module.TopLevel(class) {
			out.line(n)
		}
	}
	for function := range p.module.TopLevel(events.Function) {
		if function.Shape().Text() != "" && !function.IsMachine() {
			out.open(events.Function, true)
			out.buffer = append(out.buffer, textOf(function)...)
		}
	}
	p.enter(nil)
	for ; len(numbered) > 0 && numbered[0].ID().Space() == events.AttributeGroups; numbered = numbered[1:] {
		out.line(numbered[0])
	}
	for n := range p.module.TopLevel(events.NamedMetadata) {
		out.line(n)
	}
	for _, n := range numbered {
		out.line(n)
	}
	for n := range p.module.TopLevel(events.Directive) {
		if p.Directives {
			out.line(n)
		}
	}
	out.flush()
	p.buffer = out.buffer
	return out.err
}

// sections writes groups of lines with an empty line between them.
type sections struct {
	printer *Printer
	w       io.Writer
	buffer  []byte
	class   events.Class
	err     error
}

func (s *sections) open(class events.Class, alone bool) {
	if len(s.buffer) > 64<<10 {
		s.flush()
	}
	if s.class != 0 && (alone || class != s.class) {
		s.buffer = append(s.buffer, '\n')
	}
	s.class = class
}

func (s *sections) line(n *ir.Node) {
	if n.Class() != 0 && n.Shape().Text() != "" {
		s.open(n.Class(), n.Class() == events.Comdat)
		s.buffer = append(s.printer.AppendNode(s.buffer, n), '\n')
	}
}

func (s *sections) flush() {
	if s.err == nil {
		_, s.err = s.w.Write(s.buffer)
	}
	s.buffer = s.buffer[:0]
}

// Function prints one function. Its body must be loaded, and those of the
// functions whose blocks it takes the address of.
func (p *Printer) Function(w io.Writer, function *ir.Node) error {
	p.Number(nil)
	p.buffer = p.AppendFunction(p.buffer[:0], function)
	_, err := w.Write(p.buffer)
	return err
}

// Indent returns the spaces that go before a node in a function's body.
func Indent(n *ir.Node) string {
	switch n.Class() {
	case events.Instruction, events.Directive:
		return "  "
	case events.DebugRecord:
		if n.IsMachine() {
			return "  "
		}
		return "    "
	}
	return ""
}

// AppendFunction is [Printer.Function] into a buffer, for a module whose top level has not changed since it was last numbered.
func (p *Printer) AppendFunction(dst []byte, function *ir.Node) []byte {
	p.enter(function)
	if function.IsMachine() {
		return p.appendMachineFunction(dst, function)
	}
	dst = p.AppendNode(appendAttributeComment(dst, function), function)
	if function.Shape().Opcode() != "define" {
		return append(dst, '\n')
	}
	dst = append(dst, " {\n"...)
	predecessors, entry := predecessors(function), true
	for child := function.First(); child != nil; child = child.Next() {
		switch {
		case child.Class() == events.Directive && p.Directives:
			dst = p.appendStatement(dst, child)
		case child.Class() != events.Block:
			continue
		case !entry:
			dst = p.appendLabel(append(dst, '\n'), child, predecessors[child])
		case child.Name() != "":
			dst = append(p.AppendNode(dst, child), '\n')
		}
		entry = false
		for n := child.First(); n != nil; n = n.Next() {
			dst = p.appendStatement(dst, n)
		}
	}
	return append(dst, "}\n"...)
}

func (p *Printer) appendStatement(dst []byte, n *ir.Node) []byte {
	return append(p.expand(append(dst, Indent(n)...), n), '\n')
}

func (p *Printer) appendLabel(dst []byte, block *ir.Node, predecessors []*ir.Node) []byte {
	const commentColumn = 50
	start := len(dst)
	for dst = append(p.AppendNode(dst, block), ' '); len(dst)-start < commentColumn; {
		dst = append(dst, ' ')
	}
	if len(predecessors) == 0 {
		return append(dst, "; No predecessors!\n"...)
	}
	separator := "; preds = "
	for _, predecessor := range predecessors {
		dst, separator = p.AppendOperand(append(dst, separator...), predecessor), ", "
	}
	return append(dst, '\n')
}

// predecessors lists each block's last first, as LLVM does for text that it has just read.
func predecessors(function *ir.Node) map[*ir.Node][]*ir.Node {
	lists := map[*ir.Node][]*ir.Node{}
	for block := function.Last(); block != nil; block = block.Prev() {
		last := block.Last()
		if last == nil || last.Shape().Opcode() == "phi" {
			continue
		}
		for i := range last.NumOperands() {
			if target := last.Operand(i); target.Class() == events.Block {
				lists[target] = append(lists[target], block)
			}
		}
	}
	return lists
}

const attributeComment = "; Function Attrs:"

// appendAttributeComment spells out the function's group, if it is loaded, up to its first string.
func appendAttributeComment(dst []byte, function *ir.Node) []byte {
	for i := range function.NumOperands() {
		if group := function.Operand(i); group.Class() == events.Attributes {
			_, words, _ := strings.Cut(strings.TrimSuffix(group.Shape().Text(), " }"), "{")
			if words, _, _ = strings.Cut(words, ` "`); words != "" {
				dst = append(append(append(dst, attributeComment...), words...), '\n')
			}
		}
	}
	return dst
}
