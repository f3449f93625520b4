package diff

import (
	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/sbstore/sbstore/internal/ir/asm"
)

// maxTokens is the longest stretch of a line in which tokens are told apart. A longer one is marked whole.
const maxTokens = 2000

// markChanges fills in the Marks of two lines whose keys differ. A constant table can be
// a line of many megabytes, so it keeps no list of the tokens that both start or end with.
func markChanges(old, new *Line) {
	oldTokens, newTokens := differing(old.key, new.key)
	old.Marks, new.Marks = byteSpans(old.Text, oldTokens), byteSpans(new.Text, newTokens)
}

// differing returns, for each of two texts, the runs of tokens that the other lacks.
func differing(a, b string) (inA, inB []Span) {
	x, y := asm.NewLexer(a), asm.NewLexer(b)
	start := 0
	for ; x.Kind != asm.End && x.Text == y.Text; start++ {
		x.Next()
		y.Next()
	}
	restA, restB := countTokens(x), countTokens(y)
	tail := commonTail(x, y, restA, restB)
	restA, restB = restA-tail, restB-tail
	changes := []lcs.Diff{{End: restA, ReplEnd: restB}}
	switch {
	case restA == restB:
		changes = differingInPlace(x, y, restA)
	case max(restA, restB) <= maxTokens:
		changes = lcs.DiffLines(firstTokens(x, restA), firstTokens(y, restB))
	}
	for _, c := range changes {
		if c.End > c.Start {
			inA = append(inA, Span{start + c.Start, start + c.End})
		}
		if c.ReplEnd > c.ReplStart {
			inB = append(inB, Span{start + c.ReplStart, start + c.ReplEnd})
		}
	}
	return inA, inB
}

func countTokens(l asm.Lexer) (count int) {
	for ; l.Kind != asm.End; l.Next() {
		count++
	}
	return count
}

// commonTail counts the tokens that two lexers end with, given how many each has left.
func commonTail(x, y asm.Lexer, restX, restY int) (tail int) {
	for ; restX > restY; restX-- {
		x.Next()
	}
	for ; restY > restX; restY-- {
		y.Next()
	}
	for range restX {
		tail++
		if x.Text != y.Text {
			tail = 0
		}
		x.Next()
		y.Next()
	}
	return tail
}

func differingInPlace(x, y asm.Lexer, count int) (changes []lcs.Diff) {
	for i := range count {
		switch last := len(changes) - 1; {
		case x.Text == y.Text:
		case last >= 0 && (changes[last].End == i || last >= maxTokens):
			changes[last].End, changes[last].ReplEnd = i+1, i+1
		default:
			changes = append(changes, lcs.Diff{Start: i, End: i + 1, ReplStart: i, ReplEnd: i + 1})
		}
		x.Next()
		y.Next()
	}
	return changes
}

func firstTokens(l asm.Lexer, count int) []string {
	list := make([]string, count)
	for i := range list {
		list[i] = l.Text
		l.Next()
	}
	return list
}

// byteSpans finds runs of a key's tokens in its text, which has as many tokens.
func byteSpans(text string, runs []Span) (spans []Span) {
	l := asm.NewLexer(text)
	for i := 0; len(runs) > 0 && l.Kind != asm.End; i++ {
		if i == runs[0].Start {
			spans = append(spans, Span{Start: l.Start})
		}
		if i >= runs[0].Start {
			spans[len(spans)-1].End = l.Start + len(l.Text)
		}
		if i+1 == runs[0].End {
			runs = runs[1:]
		}
		l.Next()
	}
	return spans
}
