package types

import (
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

var simple = map[string]Type{
	"void": {Kind: Void}, "label": {Kind: Label}, "metadata": {Kind: Metadata}, "token": {Kind: Token},
	"half": {Kind: Float, Bits: 16}, "bfloat": {Kind: Float, Bits: 16}, "float": {Kind: Float, Bits: 32},
	"double": {Kind: Float, Bits: 64}, "x86_fp80": {Kind: Float, Bits: 80},
	"fp128": {Kind: Float, Bits: 128}, "ppc_fp128": {Kind: Float, Bits: 128},
	"x86_mmx": {Bits: 64}, "x86_amx": {Bits: 8192},
}

// Parse returns the type that text spells, or nil.
func (t *Table) Parse(text string) *Type {
	if typ, ok := t.byText[text]; ok {
		return typ
	}
	l := asm.NewLexer(text)
	if typ := t.Read(&l); l.Kind == asm.End {
		return typ
	}
	return nil
}

// Starts reports whether a type starts at the lexer's token.
func Starts(l *asm.Lexer) bool {
	switch l.Kind {
	case asm.Word:
		return asm.IsTypeWord(l.Text)
	case '[':
		ahead := *l
		ahead.Next()
		return ahead.Kind == asm.Number
	}
	return l.Kind == asm.Local || l.Kind == '{' || l.Kind == '<'
}

// Read reads a type, or returns nil. It always takes at least one token.
func (t *Table) Read(l *asm.Lexer) *Type {
	typ := t.readBase(l)
	for typ != nil {
		switch {
		case l.Text == "addrspace":
			space := t.ReadAddressSpace(l)
			if !accept(l, '*') {
				typ = nil
			}
			typ = t.Pointer(typ, space)
		case accept(l, '*'):
			typ = t.Pointer(typ, 0)
		case accept(l, '('):
			params, variadic, ok := t.readList(l, ')')
			if !ok {
				return nil
			}
			typ = t.Function(typ, params, variadic)
		default:
			return typ
		}
	}
	return nil
}

// ReadAddressSpace reads "addrspace(N)".
func (t *Table) ReadAddressSpace(l *asm.Lexer) int {
	l.Next()
	name := strings.Trim(Parenthesised(l), `()"`)
	if space, err := strconv.Atoi(name); err == nil {
		return space
	}
	return t.DataLayout().spaces[name]
}

// Parenthesised reads a list in parentheses, if one is next, and returns its text.
func Parenthesised(l *asm.Lexer) string {
	var text strings.Builder
	for depth, end := 0, l.Start; l.Kind != asm.End && (depth > 0 || l.Kind == '(' && text.Len() == 0); l.Next() {
		switch l.Kind {
		case '(':
			depth++
		case ')':
			depth--
		}
		if l.Start > end {
			text.WriteByte(' ')
		}
		text.WriteString(l.Text)
		end = l.Start + len(l.Text)
	}
	return text.String()
}

func accept(l *asm.Lexer, kind asm.Kind) bool {
	if l.Kind != kind {
		return false
	}
	l.Next()
	return true
}

func (t *Table) readBase(l *asm.Lexer) *Type {
	token := l.Token
	l.Next()
	switch token.Kind {
	case asm.Word:
		return t.readWord(l, token.Text)
	case asm.Local:
		return t.named(token.Text)
	case '{':
		if fields, _, ok := t.readList(l, '}'); ok {
			return t.Struct(fields, false)
		}
	case '[':
		if elem, length := t.readElements(l, ']'); elem != nil {
			return t.Array(elem, length)
		}
	case '<':
		return t.readAngled(l)
	}
	return nil
}

func (t *Table) readAngled(l *asm.Lexer) *Type {
	if accept(l, '{') {
		if fields, _, ok := t.readList(l, '}'); ok && accept(l, '>') {
			return t.Struct(fields, true)
		}
		return nil
	}
	scalable := l.Text == "vscale"
	if scalable {
		l.Next()
		l.Next()
	}
	if elem, length := t.readElements(l, '>'); elem != nil {
		return t.Vector(elem, length, scalable)
	}
	return nil
}

func (t *Table) readWord(l *asm.Lexer, word string) *Type {
	switch {
	case !asm.IsTypeWord(word):
		return nil
	case word == "ptr":
		return t.Pointer(nil, 0)
	case word == "target":
		return t.intern(Type{Text: word + Parenthesised(l)})
	case word[0] == 'i':
		bits, err := strconv.Atoi(word[1:])
		if err != nil || bits < 1 || bits > MaxIntBits {
			return nil
		}
		return t.Int(bits)
	}
	typ := simple[word]
	typ.Text = word
	return t.intern(typ)
}

// MaxIntBits is the width of LLVM's widest integer.
const MaxIntBits = 1 << 23

func (t *Table) readElements(l *asm.Lexer, closing asm.Kind) (elem *Type, length int) {
	base := 10
	digits, hexadecimal := strings.CutPrefix(l.Text, "u0x")
	if hexadecimal {
		base = 16
	}
	count, err := strconv.ParseInt(digits, base, 0)
	l.Next()
	l.Next()
	elem = t.Read(l)
	if err != nil || count < 0 || !accept(l, closing) {
		return nil, 0
	}
	return elem, int(count)
}

func (t *Table) readList(l *asm.Lexer, closing asm.Kind) (list []*Type, variadic, ok bool) {
	for ; !accept(l, closing); accept(l, ',') {
		variadic = accept(l, asm.Ellipsis)
		if variadic {
			continue
		}
		member := t.Read(l)
		if member == nil {
			return nil, false, false
		}
		list = append(list, member)
	}
	return list, variadic, true
}

// named returns an identified struct. One that the module does not define is opaque.
func (t *Table) named(text string) *Type {
	if typ, ok := t.byText[text]; ok {
		return typ
	}
	typ := t.intern(Type{Kind: Struct, Text: text, Name: text[1:], Opaque: true})
	if strings.HasPrefix(typ.Name, `"`) {
		typ.Name = asm.Unquote(typ.Name)
	}
	definition := t.Module.Named(events.TypeDef, text[1:])
	if definition == nil {
		return typ
	}
	switch body := strings.TrimPrefix(definition.Shape().Text(), ir.OwnName+" = type "); {
	case body == "opaque":
	case strings.HasPrefix(body, "{"), strings.HasPrefix(body, "<{"):
		typ.body, typ.Opaque, typ.Packed = body, false, body[0] == '<'
	default: // another name for a type that is no struct
		typ = t.Parse(body)
		t.byText[text] = typ
	}
	return typ
}
