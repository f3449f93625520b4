package audit

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/asm"
)

// wordSet has a bit for each word of a pattern.
type wordSet uint32

const (
	allWords = ^wordSet(0)
	maxWords = 32
)

// patternWords says which words a text must have for a pattern to match it.
type patternWords struct {
	words []*regexp.Regexp
	// suffice reports whether a text with these words may match.
	suffice func(wordSet) bool
}

// wordsOf returns nil if the pattern needs no word.
func wordsOf(pattern *regexp.Regexp) *patternWords {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	p := &patternWords{}
	if p.suffice = p.need(tree); p.suffice == nil {
		return nil
	}
	return p
}

// in returns the words that a text has.
func (p *patternWords) in(text string) (found wordSet) {
	for i, word := range p.words {
		if word.MatchString(text) {
			found |= 1 << i
		}
	}
	return found
}

// need returns the test for a part of the pattern, or nil if any text would pass.
func (p *patternWords) need(tree *syntax.Regexp) func(wordSet) bool {
	var parts []func(wordSet) bool
	switch tree.Op {
	case syntax.OpLiteral:
		return p.needLiteral(tree)
	case syntax.OpAlternate:
		for _, sub := range tree.Sub {
			part := p.need(sub)
			if part == nil {
				return nil
			}
			parts = append(parts, part)
		}
		return func(has wordSet) bool {
			return slices.ContainsFunc(parts, func(part func(wordSet) bool) bool { return part(has) })
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		for _, sub := range tree.Sub {
			if part := p.need(sub); part != nil {
				parts = append(parts, part)
			}
		}
	}
	if parts == nil || tree.Op == syntax.OpRepeat && tree.Min == 0 {
		return nil
	}
	return func(has wordSet) bool {
		return !slices.ContainsFunc(parts, func(part func(wordSet) bool) bool { return !part(has) })
	}
}

// needLiteral takes the words of plain text. A word has a letter, so it is no number that the printer makes up.
func (p *patternWords) needLiteral(literal *syntax.Regexp) func(wordSet) bool {
	var needed wordSet
	isSeparator := func(c rune) bool { return c != '_' && (c < '0' || c > '9') && (c|' ' < 'a' || c|' ' > 'z') }
	for text := range strings.FieldsFuncSeq(string(literal.Rune), isSeparator) {
		if strings.Trim(text, "0123456789") == "" || len(p.words) == maxWords {
			continue
		}
		if literal.Flags&syntax.FoldCase != 0 {
			text = "(?i)" + text
		}
		if word := regexp.MustCompile(text); !word.MatchString(asm.BadRef) { // the printer's own word
			needed |= 1 << len(p.words)
			p.words = append(p.words, word)
		}
	}
	if needed == 0 {
		return nil
	}
	return func(has wordSet) bool { return has&needed == needed }
}
