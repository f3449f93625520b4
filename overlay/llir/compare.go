package llir

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/metadata"
	"github.com/llir/llvm/ir/types"
	"github.com/mewmew/float/binary16"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// compare checks that llir/llvm prints for x all that text says, and no more.
// Its reader drops some flags and changes some numbers without a word, so
// nothing that it reads is trusted until it has been printed again.
//
// The two put attributes and fields in different orders, so words are counted
// and not lined up.
func compare(text string, x object) error {
	return guarded(func() error {
		printed := textOf(x)
		if printed == text {
			return nil
		}
		ours, theirs := words(text), words(printed)
		lost, added := without(ours, theirs), without(theirs, ours)
		mayLose, mayAdd := optionalWords(x)
		lost, added = without(lost, words(mayLose)), without(added, words(mayAdd))
		switch {
		case len(lost) > 0 && len(added) > 0:
			return fmt.Errorf("it would turn %q into %q", spelled(lost), spelled(added))
		case len(lost) > 0:
			return fmt.Errorf("it would drop %q", spelled(lost))
		case len(added) > 0:
			return fmt.Errorf("it would add %q", spelled(added))
		}
		return nil
	})
}

// withoutImpliedAlignment takes out of n's text the alignment that LLVM gives an
// atomicrmw or a cmpxchg that states none. llir/llvm has no field for it.
func withoutImpliedAlignment(layouts *opinfo.Table, n *ir.Node, text string) string {
	l := layouts.Of(n)
	if l.Op.Form != opcodes.AtomicRMW && l.Op.Form != opcodes.CmpXchg {
		return text
	}
	if implied := fmt.Sprint("align ", l.Operand(1).Type.StoreSize()); l.Field(opinfo.Align) == implied {
		return strings.Replace(text, ", "+implied, "", 1)
	}
	return text
}

// textOf returns llir/llvm's text for what one node holds.
func textOf(x object) string {
	switch x := x.(type) {
	case *llvm.Func:
		header, _, _ := strings.Cut(x.LLString(), " {\n")
		return header
	case *llvm.Block:
		return x.Ident()[1:] + ":"
	case *llvm.Param:
		return x.String()
	case types.Type:
		return x.String() + " = type " + x.LLString()
	case *metadata.NamedDef:
		return x.Ident() + " = " + x.LLString()
	case metadata.Definition:
		return x.Ident() + " = " + x.LLString()
	case llvm.LLStringer:
		return x.LLString()
	}
	return ""
}

// optionalWords returns text that means nothing more in x, and that llir/llvm may leave out or put in.
func optionalWords(x object) (mayLose, mayAdd string) {
	switch x := x.(type) {
	case interface{ Sig() *types.FuncType }:
		if signature := x.Sig(); !signature.Variadic {
			return types.NewStruct(signature.Params...).String(), ""
		}
	case *llvm.Func:
		mayLose = "$" + x.Ident()[1:]
		for _, param := range x.Params {
			if len(x.Blocks) == 0 {
				mayAdd += param.Ident()
			}
		}
	case *metadata.DICompileUnit:
		mayLose = noSplitInlining // unsplitUnit prints it
	case *metadata.DISubprogram:
		mayAdd = "isDefinition: false" // LLVM goes by spFlags
	case *llvm.Global:
		mayLose = "$" + x.Ident()[1:]
	case *llvm.Alias, *llvm.IFunc:
		// The type of a target that is an expression.
		mayAdd = x.(interface{ Type() types.Type }).Type().String()
		mayLose = mayAdd
	}
	return mayLose, mayAdd
}

// word is a token, or a metadata field with its value, or an option with its number.
type word struct {
	meaning string // equal for two spellings of one thing
	text    string
}

// without returns the words of all that are left when each of some has taken one like it.
func without(all, some []word) (left []word) {
	counts := make(map[string]int, len(some))
	for _, w := range some {
		counts[w.meaning]++
	}
	for _, w := range all {
		counts[w.meaning]--
		if counts[w.meaning] < 0 {
			left = append(left, w)
		}
	}
	return left
}

func spelled(list []word) string {
	const most = 6
	var texts []string
	for _, w := range list[:min(len(list), most)] {
		texts = append(texts, w.text)
	}
	return strings.Join(texts, " ")
}

// words returns the words of text that carry meaning.
func words(text string) (list []word) {
	text = strings.ReplaceAll(text, "DIFlagIndirectVirtualBase", "DIFlagFwdDecl | DIFlagVirtual")
	var lead word // what the next token belongs to
	for lexer := asm.NewLexer(text); lexer.Kind != asm.End; lexer.Next() {
		w := word{meaning(lexer.Token), lexer.Text}
		switch {
		case lexer.Kind == asm.Label || lexer.Kind == asm.Word && slices.Contains(takesNumber, w.text):
			lead = word{w.meaning + " ", w.text + " "}
		case len(w.text) == 1 && strings.Contains(",()[]{}<>=|*", w.text):
		default:
			w = (word{lead.meaning + w.meaning, lead.text + w.text})
			if !isDefault(w.meaning) {
				list = append(list, w)
			}
			lead = word{}
		}
	}
	if lead.text != "" {
		list = append(list, lead)
	}
	return list
}

var takesNumber = []string{"align", "addrspace"}

// isDefault reports whether LLVM reads the same with the word as without it.
func isDefault(meaning string) bool {
	field, value, isField := strings.Cut(meaning, ": ")
	if !isField || meaning[0] == '"' {
		return meaning == "addrspace 0" || meaning == "external" || meaning == "ccc"
	}
	switch field {
	case "splitDebugInlining", "isDefinition":
		return value == "1"
	case "count", "lowerBound", "upperBound", "stride", "value", "rank", "dwarfAddressSpace":
		return value == "null"
	}
	return slices.Contains([]string{"0", "null", `""`}, value)
}

// meaning returns one spelling for all tokens that LLVM reads alike.
func meaning(token asm.Token) string {
	text := token.Text
	switch token.Kind {
	case asm.String:
		return `"` + asm.Unquote(text) + `"`
	case asm.Number:
		return number(text)
	case asm.Label:
		return meaning(asm.NewLexer("%" + text[:len(text)-1]).Token)[1:] + ":"
	case asm.Local, asm.Global, asm.ComdatName:
		symbol := asm.Symbol{Sigil: text[0], Name: text[1:], Numbered: text[1] >= '0' && text[1] <= '9'}
		if text[1] == '"' {
			symbol.Name = asm.Unquote(text[1:])
		}
		return symbol.String()
	}
	return cmp.Or(synonyms[text], text)
}

// synonyms holds the words that llir/llvm prints for numbers.
var synonyms = map[string]string{
	"false": "0", "true": "1", "DIFlagZero": "0", "DISPFlagZero": "0",
	"NoDebug": "0", "FullDebug": "1", "LineTablesOnly": "2",
}

// number spells an integer in decimal, and a floating-point value by its bits as a double.
func number(text string) string {
	if text == "-0" {
		return "0"
	}
	if digits, ok := strings.CutPrefix(text, "u0x"); ok {
		if integer, ok := new(big.Int).SetString(digits, 16); ok {
			return integer.String()
		}
	}
	double := func(bits uint64) string { return fmt.Sprintf("0x%016X", bits) }
	if digits, ok := strings.CutPrefix(text, "0xH"); ok {
		if bits, err := strconv.ParseUint(digits, 16, 16); err == nil {
			if value, _ := binary16.NewFromBits(uint16(bits)).Float64(); !math.IsNaN(value) {
				return double(math.Float64bits(value))
			}
		}
	}
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		if bits, err := strconv.ParseUint(digits, 16, 64); err == nil {
			return double(bits)
		}
		return strings.ToUpper(digits)
	}
	if value, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {
		return double(math.Float64bits(value))
	}
	return text
}
