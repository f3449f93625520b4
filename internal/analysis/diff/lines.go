package diff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// identity is what makes lines of two states the same line.
type identity struct {
	node events.ID
	// part tells apart a node's later lines, such as the cases of a switch.
	part string
}

// side is one of the two states.
type side struct {
	state          *history.State
	other          *ir.Module
	printer, keyer *asm.Printer
	debug          *debuginfo.Reader
	hasher         *match.Hasher
	// paired has the nodes that stand for one of the other state that has another ID.
	paired   map[*ir.Node]*ir.Node
	spelling *ir.Node // the node whose text is being made
	buffer   []byte
	// folds is set if lines that are plainly the same are left without their text.
	folds bool
}

func (c *comparison) start(s *side, other *ir.Module) {
	s.other, s.paired, s.hasher = other, map[*ir.Node]*ir.Node{}, s.newHasher()
	s.debug, s.folds = debugInfoOf(s.state), c.options.Context > 0 && c.relation != twoBranches
	s.printer, s.keyer = s.state.Printer(), asm.NewPrinter(s.state.Module)
	s.keyer.Spell = func(dst []byte, n *ir.Node) ([]byte, bool) {
		if n.ID().Space() == events.Values {
			dst = strconv.AppendUint(append(dst, "%v"...), s.sharedID(n).Index(), 10)
			if n.Name() != "" && (n == s.spelling || n.Class() == events.Argument && n.Parent() == s.spelling) { // a new name changes the line that gives it
				dst = strconv.AppendUint(append(dst, '.'), uint64(match.HashOf(n.Name())), 10)
			}
			return dst, true
		}
		if c.relation != twoBranches {
			return dst, false
		}
		return strconv.AppendUint(append(dst, '!'), uint64(s.hasher.Operand(n)), 10), true
	}
	if c.options.IDs {
		s.printer.Spell = SpellIDs
	}
}

// debugInfoOf reads through a state. It is good until that moves.
func debugInfoOf(state *history.State) *debuginfo.Reader {
	return debuginfo.NewReader(func(id events.ID) (*ir.Node, error) {
		n := state.Module.Ref(id)
		return n, state.LoadNode(n)
	})
}

// SpellIDs is an [asm.Printer]'s Spell that gives unnamed local values their IDs, as %v12.
func SpellIDs(dst []byte, n *ir.Node) ([]byte, bool) {
	if !isUnnamedValue(n) || n.IsGlobal() {
		return dst, false
	}
	return append(append(dst, '%'), n.ID().String()...), true
}

// renumbering is the old printer's Spell for [Options.Renumber]. The new printer has numbered the function.
func (c *comparison) renumbering(function *ir.Node) func([]byte, *ir.Node) ([]byte, bool) {
	passedOn := map[int32]bool{}
	for n := range function.Descendants() {
		if n.Name() == "" && n.Slot >= 0 && c.new.counterpart(n) != nil {
			passedOn[n.Slot] = true
		}
	}
	return func(dst []byte, n *ir.Node) ([]byte, bool) {
		if !isUnnamedValue(n) || n.IsGlobal() || !n.Live() {
			return dst, false
		}
		if now := c.old.counterpart(n); now != nil && now.Name() == "" && now.Slot >= 0 && now.Function() == function {
			return c.new.printer.AppendOperand(dst, now), true
		}
		if passedOn[n.Slot] {
			return strconv.AppendInt(append(dst, "%old."...), int64(n.Slot), 10), true
		}
		return dst, false
	}
}

func isUnnamedValue(n *ir.Node) bool { return n.Name() == "" && n.ID().Space() == events.Values }

func (s *side) load(pairs []functionPair, own func(functionPair) *ir.Node) error {
	for _, pair := range pairs {
		if function := own(pair); function != nil {
			if err := s.state.LoadFunction(function); err != nil {
				return err
			}
		}
	}
	return nil
}

// counterpart returns n as the other state has it, or nil.
func (s *side) counterpart(n *ir.Node) *ir.Node {
	if partner := s.paired[n]; partner != nil {
		return partner
	}
	return s.other.Lookup(n.ID())
}

// sharedID is the same for a node and its counterpart.
func (s *side) sharedID(n *ir.Node) events.ID {
	if partner := s.paired[n]; partner != nil {
		return min(n.ID(), partner.ID())
	}
	return n.ID()
}

func (s *side) spell(p *asm.Printer, n *ir.Node, suffix string) string {
	s.spelling = n
	s.buffer = append(p.AppendNode(append(s.buffer[:0], asm.Indent(n)...), n), suffix...)
	return string(s.buffer)
}

func (s *side) appendLines(lines []Line, n, block *ir.Node, suffix string) []Line {
	text, key := s.spell(s.printer, n, suffix), s.spell(s.keyer, n, suffix)
	for more, first := true, true; more; first = false {
		line := Line{Node: n.ID(), Block: block.ID(), Class: n.Class(), Continues: !first, identity: identity{node: s.sharedID(n)}}
		line.Location = debuginfo.LocationID(n)
		line.Text, text, more = strings.Cut(text, "\n")
		line.key, key, _ = strings.Cut(key, "\n")
		if !first {
			part, _, _ := strings.Cut(line.key, "label")
			line.identity.part, _, _ = strings.Cut(part, ", !")
			if n.IsMachine() {
				line.identity.part, _, _ = strings.Cut("\n"+line.key, ":") // as "successors", or "fi#2"
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func (s *side) functionLines(function *ir.Node, labelEntry bool) (lines []Line) {
	if function == nil || function.Shape().Text() == "" {
		return nil
	}
	s.printer.Number(function)
	opening, closing := " {", "}"
	if function.IsMachine() {
		opening, closing = "", asm.MachineFooter(function)
	} else if function.Shape().Opcode() != "define" {
		return s.headerLines(function, "")
	}
	nodes := 0
	for range function.Descendants() {
		nodes++
	}
	lines, entry := slices.Grow(s.headerLines(function, opening), nodes+nodes/8), true
	for block := range function.Children() {
		if block.Class() != events.Block {
			continue
		}
		if !entry || labelEntry || block.Name() != "" {
			lines = s.appendLines(lines, block, block, "")
		}
		entry = false
		for n := range block.Children() {
			if s.folds && s.isPlainlySame(n) {
				lines = append(lines, Line{Node: n.ID(), Block: block.ID(), Class: n.Class(), identity: identity{node: n.ID()}})
			} else {
				lines = s.appendLines(lines, n, block, "")
			}
		}
	}
	return append(lines, Line{Text: closing, key: closing, identity: identity{part: closing}})
}

func entryBlock(function *ir.Node) *ir.Node {
	if function != nil {
		for n := range function.Children() {
			if n.Class() == events.Block {
				return n
			}
		}
	}
	return nil
}

func (s *side) headerLines(function *ir.Node, suffix string) []Line {
	lines := s.appendLines(nil, function, nil, suffix)
	lines[0].identity = identity{part: "header"}
	for n := range function.Children() {
		if n.Class() != events.Argument {
			break
		}
		lines[0].Arguments = append(lines[0].Arguments, Argument{n.ID(), string(s.printer.AppendOperand(nil, n))})
	}
	return lines
}

// topLevelLines has a function only so that a change of order shows: its own section shows the rest.
func (s *side) topLevelLines() (lines []Line, err error) {
	for _, class := range [...]events.Class{
		events.Header, events.TypeDef, events.Comdat, events.Variable, events.Alias, events.IFunc, events.Function, events.NamedMetadata,
	} {
		for n := range s.state.Module.TopLevel(class) {
			switch {
			case n.Shape().Text() == "", n.IsMachine():
			case class != events.Function:
				if err := s.state.LoadAddressed(n); err != nil {
					return nil, err
				}
				lines = s.appendLines(lines, n, nil, "")
			case s.counterpart(n) != nil:
				text := "; " + string(s.printer.AppendOperand(nil, n))
				lines = append(lines, Line{Node: n.ID(), Class: class, Text: text, identity: identity{node: s.sharedID(n)}})
			}
		}
	}
	return lines, nil
}
