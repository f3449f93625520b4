package audit

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// wordFilter spares a search the printing of what cannot match. Most patterns need some
// word, and in a line of IR a word lies whole within a shape, a constant or a name.
type wordFilter struct {
	word  string
	debug *debuginfo.Reader

	shapes map[*ir.Shape]bool
	// Of the current step: brought has the nodes that an event may give the word, and all is set if it may give it to any.
	brought map[events.ID]bool
	all     bool
}

var letters = regexp.MustCompile(`[A-Za-z]{3,}`)

// newWordFilter returns nil if the pattern needs no word.
func newWordFilter(pattern *regexp.Regexp, debug *debuginfo.Reader) *wordFilter {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	word := neededWord(tree.Simplify())
	if strings.Contains(asm.BadRef, word) { // the printer's own word, or none
		return nil
	}
	return &wordFilter{word: word, debug: debug, shapes: map[*ir.Shape]bool{}, brought: map[events.ID]bool{}}
}

// neededWord returns the longest run of letters that every match has, or "".
func neededWord(tree *syntax.Regexp) (longest string) {
	var words []string
	switch {
	case tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0:
		words = letters.FindAllString(string(tree.Rune), -1)
	case tree.Op == syntax.OpConcat || tree.Op == syntax.OpCapture || tree.Op == syntax.OpPlus:
		for _, part := range tree.Sub {
			words = append(words, neededWord(part))
		}
	}
	for _, word := range words {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return longest
}

// startStep forgets the last step. Machine code is not filtered, since its printer adds words.
func (f *wordFilter) startStep(isMachine bool) {
	f.all = isMachine
	if len(f.brought) > 0 {
		f.brought = map[events.ID]bool{}
	}
}

// note takes in an event of the step, with m as it is before the step.
func (f *wordFilter) note(m *ir.Module, e *events.Event) {
	if f.inName(e.Name) { // it shows in the users too, and an argument's in its function's header
		f.all = true
	}
	inID := func(id events.ID) bool {
		if id.Space() == events.Values && m.Lookup(id) == nil { // the step makes it, and that event has its name
			return false
		}
		n, err := m.Resolve(id)
		return err != nil || f.inOperand(n)
	}
	has := e.Kind == events.UseSet && inID(e.Value) || slices.ContainsFunc(e.Operands, inID) ||
		slices.ContainsFunc(e.Attachments, func(a events.Attachment) bool { return strings.Contains(a.Kind, f.word) })
	if !has && e.Shape != 0 {
		shape, err := m.ResolveShape(e.Shape)
		has = err != nil || f.inShape(shape)
	}
	if has {
		f.brought[e.Node] = true
	}
}

// mayMatch reports whether a node may have the word before the step, or after. N is nil if the step makes it.
func (f *wordFilter) mayMatch(id events.ID, n *ir.Node) bool {
	if f.all || f.brought[id] {
		return true
	}
	return n != nil && (n.Class() == events.Function || f.inName(n.Name()) || f.inContent(n) ||
		slices.ContainsFunc(n.Attachments(), func(a ir.Attachment) bool { return strings.Contains(a.Kind, f.word) }))
}

func (f *wordFilter) inContent(n *ir.Node) bool {
	for i := range n.NumOperands() {
		if f.inOperand(n.Operand(i)) {
			return true
		}
	}
	return f.inShape(n.Shape())
}

func (f *wordFilter) inOperand(n *ir.Node) bool {
	switch {
	case n.Class() == events.Constant:
		return f.inContent(n)
	case n.ID().Space() == events.AttributeGroups: // one that is yet to be made may have any word
		return n.Class() == 0 || f.inShape(n.Shape())
	case n.ID().Space() == events.MetadataNodes:
		variable := f.debug.Variable(n.ID())
		return variable != nil && strings.Contains(variable.Name, f.word)
	}
	return f.inName(n.Name())
}

func (f *wordFilter) inName(name string) bool {
	return len(name) > 0 && strings.Contains(string(asm.AppendName(make([]byte, 0, 128), name)), f.word)
}

func (f *wordFilter) inShape(shape *ir.Shape) bool {
	has, known := f.shapes[shape]
	if !known {
		has = strings.Contains(shape.Text(), f.word)
		f.shapes[shape] = has
	}
	return has
}
