package llir

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// A fragment is a tiny module that holds one node, and a stand-in for each
// thing that the node refers to. Having llir/llvm read that is how a node
// becomes an object, so that there is no code here for any opcode, attribute or
// constant, and whatever llir/llvm can read can be mirrored.
type fragment struct {
	mirror  *mirror
	subject *ir.Node
	text    string // the subject's own

	operands []*ir.Node
	numbers  map[*ir.Node]int
	named    map[string]*ir.Node // types and comdats, by their spelling here
}

const (
	selfName      = "self"
	standInPrefix = "operand"
)

func newFragment(m *mirror, subject *ir.Node) *fragment {
	f := &fragment{mirror: m, subject: subject, numbers: map[*ir.Node]int{}, named: map[string]*ir.Node{}}
	printer := asm.NewPrinter(m.ours)
	printer.Spell = f.spell
	f.text = printer.Text(subject)
	if subject.Class() == events.Constant {
		f.text = "ret " + f.text
	}
	return f
}

func (f *fragment) spell(dst []byte, n *ir.Node) ([]byte, bool) {
	sigil := "%"
	switch {
	case n.IsGlobal():
		sigil = "@"
	case n.Class() > events.Argument && n == f.subject:
		return dst, false
	}
	if n == f.subject {
		return append(dst, sigil+selfName...), true
	}
	number, seen := f.numbers[n]
	if !seen {
		number = len(f.operands)
		f.numbers[n], f.operands = number, append(f.operands, n)
	}
	return append(dst, sigil+standInPrefix+strconv.Itoa(number)...), n.ID().Space() == events.Values
}

// isParameter reports whether n is an argument that the subject, a function, defines.
func (f *fragment) isParameter(n *ir.Node) bool {
	return n.Class() == events.Argument && n.Parent() == f.subject
}

// isEmptyPhi reports whether the subject is a phi as it is first made, which llir/llvm can hold and not read.
func (f *fragment) isEmptyPhi() bool {
	return f.subject.Class() == events.Instruction && f.subject.Shape().Opcode() == "phi" && f.subject.NumOperands() == 0
}

// read returns the subject as llir/llvm has read it, and the module around it.
func (f *fragment) read() (*llvm.Module, object, error) {
	m, err := parse(f.source())
	if err != nil {
		return nil, nil, err
	}
	x := f.subjectIn(m)
	if f.isEmptyPhi() {
		x.(*llvm.InstPhi).Incs = nil
	}
	if x == nil {
		return nil, nil, errors.New("it has no such thing")
	}
	return m, x, compare(withoutImpliedAlignment(f.mirror.layouts, f.subject, f.text), x)
}

// source returns the text of the tiny module. The subject comes first among its kind.
func (f *fragment) source() string {
	var parameters, functions []string
	var blocks, rest strings.Builder
	for number, n := range f.operands {
		name := standInPrefix + strconv.Itoa(number)
		switch x := f.mirror.objects[n].(type) {
		case *llvm.Block:
			fmt.Fprintf(&blocks, "%s: unreachable\n", name)
		case *llvm.InstCleanupPad:
			fmt.Fprintf(&blocks, "in.%s: %%%[1]s = cleanuppad within none [] unreachable\n", name)
		case *llvm.InstCatchPad:
			fmt.Fprintf(&blocks, "in.%s: %%%[1]s = catchpad within %%of.%[1]s [] %%of.%[1]s = catchswitch within none [label %%in.%[1]s] unwind to caller\n", name)
		case *llvm.TermCatchSwitch:
			fmt.Fprintf(&blocks, "in.%s: %%%[1]s = catchswitch within none [label %%in.%[1]s] unwind to caller\n", name)
		case *llvm.Func:
			list := strings.TrimPrefix(types.NewFunc(types.Void, x.Sig.Params...).String(), "void ")
			if x.Sig.Variadic {
				list = strings.Replace(strings.TrimSuffix(list, ")")+", ...)", "(, ", "(", 1)
			}
			functions = append(functions, fmt.Sprintf("define %s @%s%s %s", x.Sig.RetType, name, list, x.AddrSpace))
		case *llvm.Global, *llvm.Alias, *llvm.IFunc:
			pointer := x.(value.Value).Type().(*types.PointerType)
			fmt.Fprintf(&rest, "@%s = external %s global %s\n", name, pointer.AddrSpace, pointer.ElemType)
		case *llvm.AttrGroupDef:
			fmt.Fprintf(&rest, "attributes %s = { }\n", x)
		case value.Value:
			if !f.isParameter(n) {
				parameters = append(parameters, fmt.Sprintf("%s %%%s", x.Type(), name))
			}
		default:
			if n.Class() == events.Metadata {
				fmt.Fprintf(&rest, "%s = %s\n", n.ID(), emptyMetadata(n.Shape()))
			} else if n.Class() == events.Instruction { // of a cycle, and still to be translated
				parameters = append(parameters, fmt.Sprintf("%s %%%s", f.mirror.layouts.TypeOf(n), name))
			}
		}
	}
	// Every function gets every block, since any of them may be named by a blockaddress.
	body := " unreachable\n" + blocks.String() + "}\n"
	source := f.text + "\n"
	if f.isEmptyPhi() {
		phi, _, _ := strings.Cut(f.text, ", !")
		source = phi + " [ undef, %0 ]" + source[len(phi):]
	}
	switch f.subject.Class() {
	case events.Instruction, events.DebugRecord, events.Constant:
		source = "define void @host(" + strings.Join(parameters, ", ") + ") {\n" + source + body
	case events.Function:
		if f.subject.Shape().Opcode() == "define" {
			source += "{\n" + body
		}
	}
	for _, header := range functions {
		source += header + " {\n" + body
	}
	source = f.withoutTypeAliases(source + rest.String())
	return source + f.definitions(source)
}

// withoutTypeAliases spells out each named type that is no struct, such as
// "%word = type i32". Our text never has those names, and the stand-ins' types may.
func (f *fragment) withoutTypeAliases(source string) string {
	if f.subject.Class() == events.TypeDef {
		return source
	}
	var out strings.Builder
	copied := 0
	for lexer := asm.NewLexer(source); lexer.Kind != asm.End; lexer.Next() {
		if lexer.Kind != asm.Local || f.mirror.ours.Named(events.TypeDef, nameIn(lexer.Text)) == nil {
			continue
		}
		if typ := f.mirror.layouts.Parse(meaning(lexer.Token)); typ != nil && typ.Name == "" {
			out.WriteString(source[copied:lexer.Start] + typ.Text)
			copied = lexer.Start + len(lexer.Text)
		}
	}
	return out.String() + source[copied:]
}

func emptyMetadata(shape *ir.Shape) string {
	if kind := shape.Opcode(); kind != "!" {
		return kind + "()"
	}
	return "!{}"
}

// definitions defines the types and comdats that source mentions. A struct that
// is only pointed to stays opaque, or each fragment would hold most of a module's types.
func (f *fragment) definitions(source string) string {
	var out strings.Builder
	ours := f.mirror.ours
	defined := map[*ir.Node]bool{f.subject: true}
	for pending := []string{source}; len(pending) > 0; pending = pending[1:] {
		for lexer := asm.NewLexer(pending[0]); lexer.Kind != asm.End; {
			token := lexer.Token
			lexer.Next()
			var n *ir.Node
			switch {
			case token.Kind == asm.Local:
				n = ours.Named(events.TypeDef, nameIn(token.Text))
			case token.Kind == asm.ComdatName:
				n = ours.Named(events.Comdat, nameIn(token.Text))
			case token.Text == "comdat" && lexer.Kind != '(' && f.subject.IsGlobal():
				token = asm.NewLexer("$" + selfName).Token
				n = ours.Named(events.Comdat, asm.Symbol{Name: f.subject.Name()}.String()[1:])
			}
			if n == nil || defined[n] {
				continue
			}
			name := meaning(token)
			f.named[name] = n
			if _, isStruct := f.mirror.objects[n].(*types.StructType); !isStruct || lexer.Kind != '*' {
				definition := strings.Replace(n.Shape().Text(), ir.OwnName, name, 1) + "\n"
				out.WriteString(definition)
				defined[n], pending = true, append(pending, definition)
			}
		}
	}
	for name, n := range f.named {
		if !defined[n] {
			out.WriteString(name + " = type opaque\n")
		}
	}
	return out.String()
}

func (f *fragment) subjectIn(m *llvm.Module) object {
	switch f.subject.Class() {
	case events.Instruction, events.Constant:
		if entry := m.Funcs[0].Blocks[0]; len(entry.Insts) > 0 {
			return entry.Insts[0]
		}
		return m.Funcs[0].Blocks[0].Term
	case events.Function:
		return m.Funcs[0]
	case events.Variable:
		return m.Globals[0]
	case events.Alias:
		return m.Aliases[0]
	case events.IFunc:
		return m.IFuncs[0]
	case events.Comdat:
		return m.ComdatDefs[0]
	case events.Attributes:
		return m.AttrGroupDefs[0]
	case events.NamedMetadata:
		for _, def := range m.NamedMetadataDefs {
			return def
		}
	case events.Metadata:
		for _, def := range m.MetadataDefs {
			if uint64(def.ID()) == f.subject.ID().Index() {
				return def
			}
		}
	case events.TypeDef:
		for _, def := range m.TypeDefs {
			if nameIn(def.String()) == f.subject.Name() {
				return def
			}
		}
	}
	return nil
}

// standIns maps each stand-in in m, the tiny module, to the object that it stands for.
func (f *fragment) standIns(m *llvm.Module) graft {
	g := graft{m: f.mirror.theirs}
	add := func(x object, n *ir.Node) {
		if real, ok := f.mirror.objects[n]; ok && n != f.subject {
			g[x] = real
		}
	}
	addValue := func(x object) {
		if named, ok := x.(value.Named); ok {
			digits, isStandIn := strings.CutPrefix(named.Name(), standInPrefix)
			if number, _ := strconv.Atoi(digits); isStandIn && !f.isParameter(f.operands[number]) {
				add(x, f.operands[number])
			}
		}
	}
	for _, global := range m.Globals {
		addValue(global)
	}
	for _, function := range m.Funcs {
		addValue(function)
		for x := range locals(function) {
			addValue(x)
		}
	}
	for _, def := range m.TypeDefs {
		add(def, f.named["%"+nameIn(def.String())])
	}
	for _, def := range m.ComdatDefs {
		add(def, f.named["$"+nameIn(def.LLString())])
	}
	for _, def := range m.AttrGroupDefs {
		add(def, f.mirror.ours.Lookup(events.AttributeGroups.ID(uint64(def.ID))))
	}
	for _, def := range m.MetadataDefs {
		add(def, f.mirror.ours.Lookup(events.MetadataNodes.ID(uint64(def.ID()))))
	}
	return g
}
