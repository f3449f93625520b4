package audit

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// attribute is one word of a function's header or of an attribute group, with its argument: nounwind, align 8, "a"="b".
type attribute struct {
	// parameter counts from 1. It is zero for the function, the call or the result.
	parameter int
	text      string
}

// groupOf returns the shape of the attribute group of a function or a call, or nil.
func groupOf(n *ir.Node) *ir.Shape {
	for i := n.NumOperands() - 1; i >= 0; i-- {
		if operand := n.Operand(i); operand.Class() == events.Attributes {
			return operand.Shape()
		}
	}
	return nil
}

// groupText returns what stands between a group's braces.
func groupText(group *ir.Shape) string {
	if group == nil {
		return ""
	}
	_, text, _ := strings.Cut(group.Text(), "{")
	return strings.TrimSpace(strings.TrimSuffix(text, "}"))
}

// attributesIn splits a header's shape or a group's text. Linkage and calling convention count as attributes; types do not.
func attributesIn(text string) (list []attribute) {
	parameter, depth := 0, 0
	for l := asm.NewLexer(text); l.Kind != asm.End; {
		first := l.Token
		l.Next()
		switch {
		case strings.Contains("([{<", first.Text):
			depth++
			if depth == 1 && first.Text == "(" {
				parameter = 1
			}
		case strings.Contains(")]}>", first.Text):
			depth--
			if depth == 0 {
				parameter = 0
			}
		case first.Text == "," && depth == 1 && parameter > 0:
			parameter++
		case first.Kind == asm.String || first.Kind == asm.Word && isAttributeWord(first.Text):
			end := skipArgument(&l, first)
			list = append(list, attribute{parameter, text[first.Start:end]})
		}
	}
	return list
}

func isAttributeWord(word string) bool {
	return !asm.IsTypeWord(word) && !slices.Contains([]string{"define", "declare", "x", "vscale"}, word)
}

// skipArgument moves a lexer past the argument of the attribute that it has just read, and returns where that ends.
func skipArgument(l *asm.Lexer, name asm.Token) (end int) {
	end = name.Start + len(name.Text)
	take := func() {
		end = l.Start + len(l.Text)
		l.Next()
	}
	switch {
	case l.Kind == '=':
		take()
		take()
	case l.Kind == asm.Number:
		take()
	case l.Kind == '(' && l.Start == end:
		take()
		for depth := 1; depth > 0 && l.Kind != asm.End; take() {
			depth += strings.Count("(", l.Text) - strings.Count(")", l.Text)
		}
	}
	return end
}

// lacking returns the attributes of a list that another does not have.
func lacking(list, other []attribute) (texts []string) {
	for _, a := range list {
		if !slices.Contains(other, a) && !slices.Contains(texts, a.text) {
			texts = append(texts, a.text)
		}
	}
	return texts
}

// matchesWords reports whether a pattern matches whole words, so that "ret" does not find willreturn.
func matchesWords(pattern *regexp.Regexp, text string) bool {
	inWord := func(at int) bool {
		isWordByte := func(b byte) bool { return unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) }
		return at > 0 && at < len(text) && isWordByte(text[at-1]) && isWordByte(text[at])
	}
	return slices.ContainsFunc(pattern.FindAllStringIndex(text, -1), func(match []int) bool { return !inWord(match[0]) && !inWord(match[1]) })
}
