package audit

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// SearchOptions say what [Search] looks for.
type SearchOptions struct {
	Filter
	Pattern *regexp.Regexp
	// Net leaves out the hits that have Both set.
	Net bool
	// Reverted takes in what reverted steps tried.
	Reverted bool
}

// Hit is a matching instruction that a step added or removed. A change in place
// removes the old text and adds the new.
type Hit struct {
	Stamp
	Function string
	Value    events.ID
	Added    bool
	// Text is as show prints it after the step if Added, and otherwise before.
	Text string
	// Other is the text on the other side of a change in place, and Both says that it matches too.
	Other    string
	Both     bool
	Reverted bool
}

// Search visits the hits of each step, oldest first, as git log -G finds them in
// the text that show prints. New numbers for unnamed values and a move within a
// function are no change.
func Search(h *history.History, options SearchOptions, visit func(Hit) error) error {
	names, err := functionNames(h)
	if err != nil {
		return err
	}
	s := searcher{
		SearchOptions: options, names: names, cursor: cursor{history: h}, seen: map[events.ID]bool{},
		anchored: strings.Contains(options.Pattern.String(), "^") || strings.Contains(options.Pattern.String(), `\A`),
	}
	for step, err := range h.Select(options.Span, options.Function, options.Pass) {
		if err == nil && (!step.Reverted || options.Reverted) {
			err = s.search(&step, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type searcher struct {
	SearchOptions
	names    map[events.ID]string
	cursor   cursor
	anchored bool

	// These are of one step, and their memory is reused.
	seen       map[events.ID]bool
	candidates []candidate
	text       []byte
	operands   []operandKey
}

// candidate is an instruction that a step may have changed.
type candidate struct {
	value, function events.ID
	before, after   version
}

// version is an instruction in one state. It is zero if the instruction is not there.
type version struct {
	function events.ID
	text     []byte
	shape    *ir.Shape
	operands []operandKey
}

// operandKey is how a name, an operand or an attachment is spelled, apart from numbering.
type operandKey struct {
	name string
	node *ir.Node
}

func (s *searcher) search(step *store.Step, visit func(Hit) error) error {
	if err := s.prepare(step); err != nil {
		return err
	}
	for i := range s.candidates {
		s.candidates[i].before = s.look(s.candidates[i].value)
	}
	err := s.cursor.across(step, func() {
		for i := range s.candidates {
			s.candidates[i].after = s.look(s.candidates[i].value)
		}
	})
	for i := 0; i < len(s.candidates) && err == nil; i++ {
		err = s.report(step, &s.candidates[i], visit)
	}
	return err
}

// prepare puts the cursor before a step, and lists the step's candidates by function.
func (s *searcher) prepare(step *store.Step) error {
	if err := s.cursor.seek(step.Parent); err != nil {
		return err
	}
	for _, unit := range step.Units {
		if id := events.ID(unit); id.Space() == events.Values && (s.covers(id) || step.Crossing) {
			if err := s.cursor.state.Load(unit); err != nil {
				return err
			}
		}
	}
	for _, old := range s.candidates {
		delete(s.seen, old.value)
	}
	s.candidates, s.text, s.operands = s.candidates[:0], s.text[:0], s.operands[:0]
	number := 0
	err := s.cursor.history.Events(step, func(e *events.Event) error {
		number++
		if !s.Span.Holds(step.Number, number) {
			return nil
		}
		return s.addAffected(e)
	})
	slices.SortStableFunc(s.candidates, func(a, b candidate) int { return cmp.Compare(a.function, b.function) })
	return err
}

func (s *searcher) covers(function events.ID) bool {
	return s.Function == nil || slices.Contains(s.Function.IDs, function)
}

// addAffected lists the instructions whose text an event may change.
func (s *searcher) addAffected(e *events.Event) error {
	if e.Class == events.Instruction && (e.Kind != events.Move || e.From != 0 || s.detaches(e)) && (s.covers(e.Func) || s.covers(e.From)) {
		s.add(e.Node, e.Func)
	}
	if e.Kind != events.Erase && e.Kind != events.Rename && e.From == 0 {
		return nil
	}
	n := s.cursor.lookup(e.Node)
	switch {
	case n == nil:
	case e.Kind != events.Rename:
		for held := range n.Descendants() {
			s.addNode(held)
		}
	case !isLocal(e.Class) && s.Function == nil:
		// Its users may be in functions that no step has touched yet.
		if err := s.cursor.state.LoadBodies(); err != nil {
			return err
		}
		fallthrough
	default:
		s.addUsers(n)
	}
	return nil
}

// detaches reports whether a move takes an instruction out of all blocks, or brings it back.
func (s *searcher) detaches(e *events.Event) bool {
	n := s.cursor.lookup(e.Node)
	return e.Parent == e.Func || n != nil && isDetached(n)
}

func (s *searcher) addUsers(n *ir.Node) {
	var users []*ir.Node
	for use := n.FirstUse(); use != nil; use = use.Next() {
		if user := use.User(); user.Class() == events.Constant {
			s.addUsers(user)
		} else {
			users = append(users, user)
		}
	}
	slices.SortFunc(users, func(a, b *ir.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	for _, user := range users {
		s.addNode(user)
	}
}

func (s *searcher) addNode(n *ir.Node) {
	if n.Class() == events.Instruction {
		s.add(n.ID(), n.Function().ID())
	}
}

func (s *searcher) add(value, function events.ID) {
	if !s.seen[value] {
		s.seen[value], s.candidates = true, append(s.candidates, candidate{value: value, function: function})
	}
}

func (s *searcher) look(value events.ID) version {
	n := s.cursor.lookup(value)
	if n == nil || isDetached(n) || !s.covers(n.Function().ID()) {
		return version{}
	}
	textStart, operandStart := len(s.text), len(s.operands)
	s.text = s.cursor.printerFor(n).AppendNode(append(s.text, indent...), n)
	s.addKeys(n)
	for _, a := range n.Attachments() {
		s.operands = append(s.operands, operandKey{a.Kind, a.Node})
	}
	return version{n.Function().ID(), s.text[textStart:], n.Shape(), s.operands[operandStart:]}
}

func (s *searcher) addKeys(n *ir.Node) {
	s.operands = append(s.operands, operandKey{n.Name(), n})
	for i := range n.NumOperands() {
		if operand := n.Operand(i); operand.Class() == events.Constant {
			s.addKeys(operand)
		} else if operand.Name() != "" {
			s.operands = append(s.operands, operandKey{name: operand.Name()})
		} else {
			s.operands = append(s.operands, operandKey{node: operand})
		}
	}
}

// indent is what show puts before an instruction.
const indent = "  "

func (s *searcher) report(step *store.Step, c *candidate, visit func(Hit) error) error {
	before, after := &c.before, &c.after
	inPlace := before.text != nil && after.text != nil && s.names[before.function] == s.names[after.function]
	if inPlace && (bytes.Equal(before.text, after.text) || before.shape == after.shape && slices.Equal(before.operands, after.operands)) {
		return nil
	}
	removed, added := s.matches(before.text), s.matches(after.text)
	both := inPlace && removed && added
	if both && s.Net {
		return nil
	}
	emit := func(own, other *version) error {
		hit := Hit{
			Stamp: stampOf(step), Function: s.names[own.function], Value: c.value, Added: own == after, Text: oneLine(own.text),
			Both: both, Reverted: step.Reverted,
		}
		if inPlace {
			hit.Other = oneLine(other.text)
		}
		return visit(hit)
	}
	if removed {
		if err := emit(before, after); err != nil {
			return err
		}
	}
	if added {
		return emit(after, before)
	}
	return nil
}

// matches tries each line as show prints it; then, for a pattern that could tell the difference, the text as a hit has it.
func (s *searcher) matches(text []byte) bool {
	if text == nil {
		return false
	}
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		if s.Pattern.Match(line) {
			return true
		}
	}
	return (s.anchored || bytes.IndexByte(text, '\n') >= 0) && s.Pattern.MatchString(oneLine(text))
}

// oneLine joins the lines of a switch, an invoke or a landingpad.
func oneLine(text []byte) string { return asm.OneLine(string(text[len(indent):])) }
