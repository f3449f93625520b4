package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// excerpt is one function as a module of its own: with the variables, types and metadata
// that it needs, declarations of other functions, and no debug information.
// Equal functions give equal texts, since metadata and attribute groups are numbered anew.
type excerpt struct {
	name, text string
	// signature, definition and metadata are parts of text.
	signature, definition, metadata string
	// unusable says why text is not valid, if it is not.
	unusable string

	// calls counts those to functions that the module defines, and selfCalls those to this one.
	calls, selfCalls     int
	callsOrTakesPointers bool
	// private is set if only this module can call it. privateVariable names one that only this module can reach.
	private         bool
	privateVariable string
}

type extractor struct {
	excerpt
	function *ir.Node
	layouts  *opinfo.Table
	load     func(*ir.Node) error
	err      error

	seen    map[*ir.Node]bool
	shapes  map[*ir.Shape]bool
	needed  []*ir.Node // types, comdats and globals
	numbers map[*ir.Node]int
	// numbered holds the attribute groups, and then the metadata.
	numbered [2][]*ir.Node
}

// dropped is printed for a reference to debug information, which droppedUse then removes.
const dropped = "\x00"

var droppedUse = lazy.Regexp(`,? ![\w.-]+ \x00|, \x00|\x00(?:, )?`)

// extract makes the excerpt of a loaded function. Load, which may be nil, fills in metadata and attribute groups.
func extract(function *ir.Node, load func(*ir.Node) error) (*excerpt, error) {
	m := function.Module()
	x := &extractor{
		function: function, layouts: opinfo.NewTable(m), load: load,
		seen: map[*ir.Node]bool{function: true}, shapes: map[*ir.Shape]bool{}, numbers: map[*ir.Node]int{},
	}
	l := x.layouts.Of(function)
	x.name, x.signature, x.private = globalName(function), l.Type.String(), isPrivate(l)
	x.visitDefinition(function)
	for n := range function.Descendants() {
		if n.Class() == events.Instruction && !isDebugCall(n) {
			x.visit(n)
			x.count(n)
		}
	}
	for i := 0; i < len(x.needed); i++ {
		if n := x.needed[i]; n.Class() == events.Variable || n.Class() == events.TypeDef {
			x.visitDefinition(n)
		} else if n.IsGlobal() {
			x.visitDeclaration(n)
		}
	}
	x.print(m)
	return &x.excerpt, x.err
}

func globalName(n *ir.Node) string {
	if n.Name() == "" {
		return fmt.Sprint("unnamed.", n.ID().Index())
	}
	return n.Name()
}

func isPrivate(l *opinfo.Layout) bool {
	return l.Field(opinfo.Linkage) == "internal" || l.Field(opinfo.Linkage) == "private"
}

func isCall(n *ir.Node) bool { return n.Shape().Opcode() == "call" || n.Shape().Opcode() == "invoke" }

func isDebugCall(n *ir.Node) bool {
	return isCall(n) && strings.HasPrefix(n.Operand(0).Name(), "llvm.dbg.")
}

func (x *extractor) count(n *ir.Node) {
	l := x.layouts.Of(n)
	takesPointer := func(o *ir.Node) bool {
		return o.Class() == events.Argument && x.layouts.TypeOf(o).Scalar().Is(types.Pointer)
	}
	x.callsOrTakesPointers = x.callsOrTakesPointers || isCall(n) || slices.ContainsFunc(n.AppendOperands(nil), takesPointer) ||
		l.Result.Is(types.Pointer) && (l.Op.Name == "load" || l.Op.Name == "inttoptr")
	if isCall(n) && n.Operand(0) == x.function {
		x.selfCalls++
	} else if isCall(n) && n.Operand(0).Class() == events.Function && n.Operand(0).Shape().Opcode() == "define" {
		x.calls++
	}
}

func (x *extractor) need(n *ir.Node) {
	if n != nil && !x.seen[n] {
		x.seen[n], x.needed = true, append(x.needed, n)
	}
}

// visitTypes needs the named types in a shape.
func (x *extractor) visitTypes(shape *ir.Shape) {
	if x.shapes[shape] {
		return
	}
	x.shapes[shape] = true
	for _, text := range [...]string{shape.Type(), shape.Text()} {
		if !strings.Contains(text, "%") {
			continue
		}
		for l := asm.NewLexer(text); l.Kind != asm.End; l.Next() {
			if l.Kind == asm.Local {
				x.need(x.function.Module().Named(events.TypeDef, l.Text[1:]))
			}
		}
	}
}

func (x *extractor) visit(n *ir.Node) {
	x.visitTypes(n.Shape())
	for i := range n.NumOperands() {
		x.reach(n.Operand(i))
	}
	for _, a := range n.Attachments() {
		if a.Kind != "dbg" {
			x.reach(a.Node)
		}
	}
}

func (x *extractor) visitDefinition(n *ir.Node) {
	x.visit(n)
	l := x.layouts.Of(n)
	if comdat := l.Field(opinfo.Comdat); comdat == "comdat" && n.Name() != "" {
		x.need(n.Module().Named(events.Comdat, string(asm.AppendName(nil, n.Name()))))
	} else if name, named := strings.CutPrefix(comdat, "comdat($"); named {
		x.need(n.Module().Named(events.Comdat, strings.TrimSuffix(name, ")")))
	}
	if n.Class() == events.Variable && isPrivate(l) && l.Field(opinfo.Mutability) == "global" && x.privateVariable == "" {
		x.privateVariable = globalName(n)
	}
}

func (x *extractor) visitDeclaration(n *ir.Node) {
	x.visitTypes(n.Shape())
	for _, operand := range n.AppendOperands(nil) {
		if operand.ID().Space() == events.AttributeGroups {
			x.reach(operand)
		}
	}
}

func (x *extractor) reach(n *ir.Node) {
	switch {
	case n.Class() == events.Constant:
		x.visit(n)
	case n.IsGlobal():
		x.need(n)
	case n.ID().Space() == events.Values:
		if n.Function() != x.function {
			x.unusable = "uses a value or a block of another function"
		}
	case !x.seen[n]:
		x.seen[n] = true
		if n.Class() == 0 && x.load != nil && x.err == nil {
			x.err = x.load(n)
		}
		if n.Class() == 0 || strings.HasPrefix(n.Shape().Opcode(), "!DI") {
			return
		}
		list := &x.numbered[0]
		if n.Class() == events.Metadata {
			list = &x.numbered[1]
		}
		x.numbers[n], *list = len(*list), append(*list, n)
		x.visit(n)
	}
}

func (x *extractor) spell(dst []byte, n *ir.Node) ([]byte, bool) {
	number, kept := x.numbers[n]
	switch {
	case n.IsGlobal() && n.Name() == "":
		return append(append(dst, '@'), globalName(n)...), true
	case n.ID().Space() == events.Values:
		return dst, false
	case !kept && n.ID().Space() == events.AttributeGroups: // LLVM lets one go undefined
		return dst, true
	case !kept:
		return append(dst, dropped...), true
	case n.Class() == events.Attributes:
		return strconv.AppendInt(append(dst, '#'), int64(number), 10), true
	}
	return strconv.AppendInt(append(dst, '!'), int64(number), 10), true
}

func (x *extractor) print(m *ir.Module) {
	printer := asm.NewPrinter(m)
	printer.Spell, printer.UniqueNames = x.spell, true // a part of a step may leave two values one name
	printer.Number(x.function)
	var text []byte
	line := func(indent string, n *ir.Node, end string) {
		start := len(text)
		text = append(printer.AppendNode(append(text, indent...), n), end...)
		if slices.Contains(text[start:], dropped[0]) {
			text = append(text[:start], droppedUse().ReplaceAll(text[start:], nil)...)
		}
	}
	for n := range m.TopLevel(events.Header) {
		if n.Shape().Opcode() == "target" {
			line("", n, "\n")
		}
	}
	for _, class := range [...]events.Class{events.TypeDef, events.Comdat, events.Variable, events.Alias, events.IFunc, events.Function} {
		for _, n := range x.needed {
			if n.Class() == class && class != events.Alias && class != events.IFunc && class != events.Function {
				line("", n, "\n")
			} else if n.Class() == class && n.Shape().Text() != "" {
				text = append(text, x.declaration(printer, n)+"\n"...)
			}
		}
	}
	start := len(text)
	line("\n", x.function, " {\n")
	for n := range x.function.Descendants() {
		if n.Class() == events.Block || n.Class() == events.Instruction && !isDebugCall(n) {
			line(asm.Indent(n), n, "\n")
		}
	}
	text = append(text, "}\n\n"...)
	end := len(text)
	for _, n := range slices.Concat(x.numbered[:]...) {
		line("", n, "\n")
	}
	x.text = string(text)
	x.definition, x.metadata = x.text[start:end], x.text[end:]
}

// declaration spells a function, an alias or an ifunc as defined elsewhere.
func (x *extractor) declaration(printer *asm.Printer, n *ir.Node) string {
	l, name := x.layouts.Of(n), string(printer.AppendOperand(nil, n))
	if n.Class() != events.Function {
		if !l.Type.Is(types.Function) {
			return name + " = external global " + l.Type.String()
		}
		result := l.Type.Elem.String()
		return "declare " + result + " " + name + strings.TrimSpace(strings.TrimPrefix(l.Type.String(), result))
	}
	text := n.Shape().Text()
	if n.Shape().Opcode() == "define" {
		text = "declare" + strings.TrimPrefix(l.WithAll(map[opinfo.Field]string{opinfo.Linkage: "", opinfo.Comdat: ""}), "define")
	}
	for lexer := asm.NewLexer(text); lexer.Kind != asm.End; lexer.Next() {
		if lexer.Text == "prefix" || lexer.Text == "prologue" || lexer.Text == "personality" {
			text = text[:lexer.Start-1]
			break
		}
	}
	for i := range strings.Count(text, ir.Hole) {
		text = strings.Replace(text, ir.Hole, string(printer.AppendOperand(nil, n.Operand(i))), 1)
	}
	return strings.NewReplacer(ir.OwnName, name, ir.ArgumentName, "", ir.AttachmentsHere, "").Replace(text)
}

// parse reads a module, and returns its function with a name.
func parse(text, name string) (*ir.Node, error) {
	m := ir.NewModule()
	if err := asm.Read(m, "the function's module", text, asm.Options{}); err != nil {
		return nil, err
	}
	if m.Global(name) == nil {
		return nil, fmt.Errorf("@%s is missing", name)
	}
	return m.Global(name), nil
}
