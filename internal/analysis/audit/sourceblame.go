package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// SourceBlame says what became of each line of a function's source.
type SourceBlame struct {
	// Declared is where the function starts, and Checksum that of its file when it was compiled.
	Declared debuginfo.Position
	Checksum debuginfo.Checksum
	// Lines has those that ever had code, by number. What was inlined counts for the line of its call.
	// Line 0 stands for the code that has no line in the function's file.
	Lines []SourceLine
}

// SourceLine is the fate of one line's code.
type SourceLine struct {
	Line int
	// First and Last count its instructions in the base and at the end.
	First, Last int
	// Effects are oldest first. They leave out stack slots, addresses, casts, phis and plain jumps.
	Effects []Effect
}

// Effect is what one step did to a line's code.
type Effect struct {
	Stamp
	// Net counts the instructions gained or lost, by a label such as "icmp", "vector add" or "call f". None is zero.
	// "location" counts those that stayed and lost their line.
	Net map[string]int
	// Inlining is set for a step of the inliner.
	Inlining bool
}

// lineCode is an instruction as [BlameSource] sees it. Its label is empty if it is of no interest.
type lineCode struct {
	present bool
	line    int
	label   string
}

// BlameSource follows the IR of a function from the base to a step, line by line.
func BlameSource(h *history.History, f *history.Function, end int) (*SourceBlame, error) {
	if h.Info().Partial {
		return nil, errNoMetadata
	}
	b := sourceBlamer{stepWalker: newStepWalker(h, f), debug: h.DebugInfo(end), lines: map[int]*SourceLine{}}
	for i := 0; i < len(f.IDs) && b.Declared.Line == 0; i++ {
		subprogram, err := subprogramOf(h, f.IDs[i], end)
		if err != nil {
			return nil, err
		}
		if location := b.debug.Location(subprogram); len(location) > 0 {
			b.Declared, b.Checksum = location[0], b.debug.Checksum(subprogram)
		}
	}
	if b.Declared.File == "" {
		return nil, cmp.Or(b.debug.Err(), fmt.Errorf("%s has no debug info; compile it with -g or -gline-tables-only, and record again", demangle.Short(f.Name)))
	}
	if err := b.countBase(f); err != nil {
		return nil, err
	}
	for read, err := range h.ReadAhead(h.Select(history.Span{To: history.Point{Step: end}}, f, "")) {
		if err == nil && !read.Step.Reverted {
			err = b.addStep(read)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, number := range slices.Sorted(maps.Keys(b.lines)) {
		b.Lines = append(b.Lines, *b.lines[number])
	}
	return &b.SourceBlame, b.debug.Err()
}

type sourceBlamer struct {
	SourceBlame
	*stepWalker
	debug   *debuginfo.Reader
	lines   map[int]*SourceLine
	changes []transition[lineCode]
}

func (b *sourceBlamer) line(number int) *SourceLine {
	if b.lines[number] == nil {
		b.lines[number] = &SourceLine{Line: number}
	}
	return b.lines[number]
}

func (b *sourceBlamer) look(n *ir.Node) lineCode {
	if n.Class() != events.Instruction || n.IsMachine() || debuginfo.IsRecord(n) {
		return lineCode{}
	}
	code := lineCode{present: true, label: labelOf(n)}
	if location := b.debug.Of(n); len(location) > 0 && location[len(location)-1].File == b.Declared.File {
		code.line = location[len(location)-1].Line
	}
	return code
}

func (b *sourceBlamer) countBase(f *history.Function) error {
	err := b.cursor.seek(0, f.IDs...)
	for i := 0; i < len(f.IDs) && err == nil; i++ {
		if function := b.cursor.lookup(f.IDs[i]); function != nil {
			for n := range function.Descendants() {
				if code := b.look(n); code.present {
					b.line(code.line).First++
					b.line(code.line).Last++
				}
			}
		}
	}
	return err
}

func (b *sourceBlamer) addStep(read *history.ReadStep) error {
	step := &read.Step
	err := b.prepare(read)
	if err == nil {
		b.changes, err = crossStep(b.stepWalker, read, b.changes, b.look)
	}
	nets := map[int]map[string]int{} // by line
	count := func(code lineCode, sign int, isEffect bool) {
		if !code.present {
			return
		}
		b.line(code.line).Last += sign
		if nets[code.line] == nil {
			nets[code.line] = map[string]int{}
		}
		if isEffect {
			nets[code.line][code.label] += sign
		}
	}
	for _, c := range b.changes {
		// One that stays may come to be of interest, as a load does when its address turns out not to be a stack slot.
		isEffect := !c.before.present || !c.after.present || c.before.label != "" && c.after.label != ""
		if c.before.present && c.after.present && c.after.line == 0 && c.before.line != 0 && c.before.label != "" {
			c.before.label, c.after.label = "location", ""
		}
		count(c.before, -1, isEffect)
		count(c.after, 1, isEffect)
	}
	for number, net := range nets {
		maps.DeleteFunc(net, func(label string, count int) bool { return label == "" || count == 0 })
		if len(net) > 0 {
			b.line(number).Effects = append(b.line(number).Effects, Effect{stampOf(step), net, lineage.IsInliner(step)})
		}
	}
	return err
}

var (
	plumbingOpcodes    = []string{"alloca", "phi", "getelementptr", "bitcast", "zext", "sext", "trunc", "ptrtoint", "inttoptr", "freeze", "extractvalue", "insertvalue", "insertelement", "unreachable"}
	plumbingIntrinsics = []string{"lifetime", "assume", "expect", "experimental", "invariant"}
)

// labelOf names what an instruction does. It is empty for one that only carries values or control around.
func labelOf(n *ir.Node) string {
	opcode, operands := n.Shape().Opcode(), n.AppendOperands(make([]*ir.Node, 0, 8))
	if callee := lineage.Callee(n.Shape(), operands); callee != nil {
		intrinsic, ok := strings.CutPrefix(callee.Name(), "llvm.")
		if !ok {
			name := demangle.Short(callee.Name())
			return "call " + name[strings.LastIndex(name, ":")+1:]
		}
		intrinsic, _, _ = strings.Cut(intrinsic, ".")
		if slices.Contains(plumbingIntrinsics, intrinsic) {
			return ""
		}
		return intrinsic
	}
	switch {
	case slices.Contains(plumbingOpcodes, opcode), opcode == "br" && len(operands) == 1:
		return ""
	case (opcode == "load" || opcode == "store") && len(operands) > 0 && isStackSlot(operands[len(operands)-1]):
		return ""
	case strings.Contains(n.Shape().Text(), " <") && !strings.Contains(n.Shape().Text(), " <{"):
		return "vector " + opcode
	}
	return opcode
}

func isStackSlot(address *ir.Node) bool {
	for range 4 {
		if address.Class() != events.Instruction || address.NumOperands() == 0 || address.Shape().Opcode() == "alloca" {
			break
		}
		operands := address.AppendOperands(nil)
		at := slices.IndexFunc(operands, func(n *ir.Node) bool { return n.Class() != events.TypeDef })
		if opcode := address.Shape().Opcode(); at < 0 || opcode != "getelementptr" && opcode != "bitcast" {
			break
		}
		address = operands[at]
	}
	return address.Class() == events.Instruction && address.Shape().Opcode() == "alloca"
}

// Weight ranks an [Effect]'s label by how much it is likely to matter to the line's author.
func Weight(label string) int {
	switch first, _, _ := strings.Cut(label, " "); first {
	case "vector", "memset", "memcpy", "memmove":
		return 4
	case "icmp", "fcmp", "br", "switch", "call":
		return 3
	case "location":
		return 1
	}
	return 2
}

// Notable returns up to count effects, oldest first: those with the weightiest labels. Inlining, which nearly every call undergoes, weighs least.
func Notable(effects []Effect, count int) []Effect {
	weight := func(e Effect) (most int) {
		for label := range e.Net {
			most = max(most, Weight(label))
		}
		if e.Inlining {
			return 1
		}
		return most
	}
	notable := slices.SortedStableFunc(slices.Values(effects), func(a, b Effect) int { return cmp.Compare(weight(b), weight(a)) })
	notable = notable[:min(count, len(notable))]
	slices.SortFunc(notable, func(a, b Effect) int { return cmp.Compare(a.Step, b.Step) })
	return notable
}
