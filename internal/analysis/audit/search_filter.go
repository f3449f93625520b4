package audit

import (
	"regexp"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// wordFilter spares a search the printing of what cannot match. Most patterns need some
// words, and in a line of IR a word lies whole within a shape, a constant or a name.
type wordFilter struct {
	*patternWords
	debug *debuginfo.Reader

	module *ir.Module
	shapes []knownWords // by their serial in module
	names  map[string]wordSet
	// Of the current step: brought has the words that events may give a node, and anywhere those that they may give any.
	brought  map[events.ID]wordSet
	anywhere wordSet
}

type knownWords struct {
	words wordSet
	known bool
}

// newWordFilter returns nil if the pattern needs no word.
func newWordFilter(pattern *regexp.Regexp, debug *debuginfo.Reader) *wordFilter {
	words := wordsOf(pattern)
	if words == nil {
		return nil
	}
	return &wordFilter{patternWords: words, debug: debug, names: map[string]wordSet{}, brought: map[events.ID]wordSet{}}
}

// startStep takes in the events of a step, with m as it is before the step.
func (f *wordFilter) startStep(m *ir.Module, read *history.ReadStep) {
	if m != f.module {
		f.module, f.shapes = m, nil
	}
	if len(f.brought) > 0 {
		f.brought = map[events.ID]wordSet{}
	}
	// The printer of machine code adds words, and an argument that changes functions takes its name to another header.
	if f.anywhere = 0; read.Step.Stage == store.Codegen || read.Step.Crossing {
		f.anywhere = allWords
		return
	}
	for i := range read.Events {
		f.note(&read.Events[i])
	}
}

func (f *wordFilter) note(e *events.Event) {
	if e.Class == events.Metadata {
		return
	}
	f.anywhere |= f.inName(e.Name) // it shows in the users too, and an argument's in its function's header
	var words wordSet
	if e.Kind == events.UseSet {
		words = f.inID(e.Value)
	}
	for _, id := range e.Operands {
		words |= f.inID(id)
	}
	for _, a := range e.Attachments {
		words |= f.inName(a.Kind) | f.inInlineMetadata(a.Node)
	}
	if e.Shape != 0 {
		shape, err := f.module.ResolveShape(e.Shape)
		if err != nil { // replay will report it
			return
		}
		words |= f.inShape(shape)
	}
	if e.Class == events.Attributes {
		f.anywhere |= words
	} else if words != 0 {
		f.brought[e.Node] |= words
	}
}

// inInlineMetadata returns the words of what is attached, which is a number unless it is written in place.
func (f *wordFilter) inInlineMetadata(id events.ID) wordSet {
	if id.Space() == events.MetadataNodes {
		return 0
	}
	return f.inID(id)
}

func (f *wordFilter) inID(id events.ID) wordSet {
	switch id.Space() {
	case events.MetadataNodes:
		return f.inVariable(id)
	case events.Terms:
		if constant, err := f.module.Resolve(id); err == nil {
			return f.inContent(constant)
		}
	}
	if n := f.module.Lookup(id); n != nil { // else the step makes it, and that event has its words
		return f.inOperand(n)
	}
	return 0
}

// mayMatch reports whether a node may have the words before the step, or after. N is nil if the step makes it.
func (f *wordFilter) mayMatch(id events.ID, n *ir.Node) bool {
	words := f.anywhere | f.brought[id]
	if n != nil && words != allWords {
		words |= f.inName(n.Name()) | f.inContent(n)
		for _, a := range n.Attachments() {
			if words |= f.inName(a.Kind); a.Node.ID().Space() != events.MetadataNodes {
				words |= f.inOperand(a.Node)
			}
		}
		for child := n.First(); child != nil; child = child.Next() {
			if child.Class() == events.Argument {
				words |= f.inName(child.Name())
			}
		}
	}
	return words != 0 && f.suffice(words)
}

func (f *wordFilter) inContent(n *ir.Node) wordSet {
	words := f.inShape(n.Shape())
	for i := range n.NumOperands() {
		operand := n.Operand(i)
		if n.Class() == events.Constant && operand.Class() == 0 && operand.ID().Space() == events.Values {
			return allWords // it may be a block of a function that is not loaded
		}
		words |= f.inOperand(operand)
	}
	return words
}

func (f *wordFilter) inOperand(n *ir.Node) wordSet {
	switch {
	case n.Class() == events.Constant || n.Class() == events.Attributes:
		return f.inContent(n)
	case n.ID().Space() == events.MetadataNodes:
		return f.inVariable(n.ID())
	}
	return f.inName(n.Name())
}

func (f *wordFilter) inVariable(id events.ID) wordSet {
	if variable := f.debug.Variable(id); variable != nil {
		return f.inName(variable.Name)
	}
	return 0
}

// inName tries each way in which a name is printed: bare, with LLVM's escapes, and with Go's as a variable's is.
func (f *wordFilter) inName(name string) wordSet {
	if name == "" {
		return 0
	}
	words, known := f.names[name]
	if !known {
		text := name
		if spelled := asm.AppendName(nil, name); len(spelled) > len(name) {
			text += string(spelled) + strconv.Quote(name)
		}
		words = f.in(text)
		f.names[name] = words
	}
	return words
}

func (f *wordFilter) inShape(shape *ir.Shape) wordSet {
	if missing := shape.Serial() + 1 - len(f.shapes); missing > 0 {
		f.shapes = append(f.shapes, make([]knownWords, missing)...)
	}
	entry := &f.shapes[shape.Serial()]
	if !entry.known {
		*entry = knownWords{f.in(shape.Text()), true}
	}
	return entry.words
}
