package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// flow is a function's control flow after a change, with the blocks and edges that the change removed.
type flow struct {
	blocks []*flowBlock
	edges  []*flowEdge
	// byID has each block under its ID in either state.
	byID map[events.ID]*flowBlock
}

type flowBlock struct {
	old, new *ir.Node
	label    string
	// rows are the block's, less its label.
	rows       []diff.Row
	renamed    bool
	neighbours []*flowBlock
}

type flowEdge struct {
	from, to     *flowBlock
	inOld, inNew bool
	// labels say when the edge is taken: T or F, the cases of a switch, normal or unwind.
	labels []string
}

func newFlow(h *history.History, c comparison, s *diff.Section) (*flow, error) {
	f := &flow{byID: map[events.ID]*flowBlock{}}
	newBlocks, newLabels, err := blocksAt(h, c.after, s.New)
	if err != nil {
		return nil, err
	}
	oldBlocks, oldLabels, err := blocksAt(h, c.before, s.Old)
	if err != nil {
		return nil, err
	}
	for i, n := range newBlocks {
		f.add(n.ID(), &flowBlock{new: n, label: newLabels[i]})
	}
	f.pairBlocks(s.Rows)
	for i, n := range oldBlocks {
		if f.byID[n.ID()] == nil {
			label := oldLabels[i]
			if slices.Contains(newLabels, label) {
				label = "%old." + label[1:]
			}
			f.add(n.ID(), &flowBlock{label: label})
		}
		f.byID[n.ID()].old = n
	}
	f.shareOut(s.Rows)
	f.connect()
	return f, nil
}

func blocksAt(h *history.History, p history.Point, function events.ID) (blocks []*ir.Node, labels []string, err error) {
	if function == 0 {
		return nil, nil, nil
	}
	state, err := h.At(p)
	if err == nil {
		err = state.Load(events.Unit(function))
	}
	if err != nil {
		return nil, nil, err
	}
	body, printer := state.Module.Lookup(function), state.Printer()
	printer.Number(body)
	for n := range body.Children() {
		if n.Class() == events.Block {
			blocks, labels = append(blocks, n), append(labels, string(printer.AppendOperand(nil, n)))
		}
	}
	return blocks, labels, nil
}

func (f *flow) add(id events.ID, b *flowBlock) { f.blocks, f.byID[id] = append(f.blocks, b), b }

// pairBlocks makes one block of two that the comparison has paired although their IDs differ.
func (f *flow) pairBlocks(rows []diff.Row) {
	for _, r := range rows {
		if r.Old != nil && r.New != nil && r.Old.Class == events.Block && f.byID[r.Old.Block] == nil {
			f.byID[r.Old.Block] = f.byID[r.New.Block]
		}
	}
}

// shareOut gives each row to its block. An instruction that keeps its place in
// the text while its block is merged or split has moved, as far as blocks go.
func (f *flow) shareOut(rows []diff.Row) {
	for _, r := range rows {
		var old, new *flowBlock
		if r.InOld() {
			old = f.byID[r.Old.Block]
		}
		if r.InNew() {
			new = f.byID[r.New.Block]
		}
		if old != nil && new != nil && old != new {
			old.take(diff.Row{Op: diff.MovedFrom, Old: r.Old, New: r.New})
			new.take(diff.Row{Op: diff.MovedTo, Old: r.Old, New: r.New})
		} else if new != nil {
			new.take(r)
		} else if old != nil {
			old.take(r)
		}
	}
}

func (b *flowBlock) take(r diff.Row) {
	if shownLine(r).Class != events.Block {
		b.rows = append(b.rows, r)
	} else if r.Op == diff.Changed {
		b.renamed = true
	}
}

func shownLine(r diff.Row) *diff.Line {
	if r.InNew() {
		return r.New
	}
	return r.Old
}

func (f *flow) connect() {
	known := map[[2]*flowBlock]*flowEdge{}
	for _, b := range f.blocks {
		for _, version := range [...]*ir.Node{b.new, b.old} {
			targets := successors(version)
			for i, target := range targets {
				to := f.byID[target.ID()]
				if to == nil { // in another function, as can happen within a step
					continue
				}
				edge := known[[2]*flowBlock{b, to}]
				if edge == nil {
					edge = &flowEdge{from: b, to: to}
					known[[2]*flowBlock{b, to}], f.edges = edge, append(f.edges, edge)
					b.neighbours, to.neighbours = append(b.neighbours, to), append(to.neighbours, b)
				}
				if version == b.new || !edge.inNew {
					edge.labels = append(edge.labels, edgeLabel(version.Last(), i, len(targets)))
				}
				edge.inNew, edge.inOld = edge.inNew || version == b.new, edge.inOld || version == b.old
			}
		}
	}
}

// edgeLabel names the way to the i'th of a terminator's successors.
func edgeLabel(terminator *ir.Node, i, successors int) string {
	switch opcode := terminator.Shape().Opcode(); {
	case opcode == "br" && successors == 2:
		return "TF"[i : i+1]
	case opcode == "invoke" && successors == 2:
		return [...]string{"normal", "unwind"}[i]
	case opcode == "switch" && i == 0:
		return "default"
	case opcode == "switch" && 2*i < terminator.NumOperands(): // the condition and the default, then pairs
		return terminator.Operand(2 * i).Shape().Text()
	}
	return ""
}

// maxCases is how many cases of a switch one edge spells out.
const maxCases = 3

func (e *flowEdge) label() string {
	if e.labels[0] == "" || len(e.labels) <= maxCases {
		return strings.Trim(strings.Join(e.labels, ","), ",")
	}
	return fmt.Sprintf("%s +%d", strings.Join(e.labels[:maxCases-1], ","), len(e.labels)-maxCases+1)
}

// successors goes by the last instruction's operands, so that it knows a terminator of any release.
func successors(block *ir.Node) []*ir.Node {
	if block.IsMachine() {
		return asm.MachineSuccessors(block)
	}
	if block == nil || block.Last() == nil || block.Last().Shape().Opcode() == "phi" {
		return nil
	}
	return slices.DeleteFunc(block.Last().AppendOperands(nil), func(n *ir.Node) bool { return n.Class() != events.Block })
}

func (b *flowBlock) change() diff.Op {
	switch {
	case b.old == nil:
		return diff.Added
	case b.new == nil:
		return diff.Removed
	case b.renamed || slices.ContainsFunc(b.rows, func(r diff.Row) bool { return r.Op != diff.Same }):
		return diff.Changed
	}
	return diff.Same
}

func (e *flowEdge) change() diff.Op {
	switch {
	case !e.inOld:
		return diff.Added
	case !e.inNew:
		return diff.Removed
	}
	return diff.Same
}

// holder returns the block that is or holds a value, or nil.
func (f *flow) holder(value events.ID) *flowBlock {
	for _, b := range f.blocks {
		if slices.ContainsFunc(b.rows, func(r diff.Row) bool { return r.Op != diff.MovedFrom && shownLine(r).Node == value }) {
			return b
		}
	}
	return f.byID[value]
}

// around returns all blocks, if they are within a limit. Otherwise it returns one
// with its neighbours, then the changed ones from there on, and then those nearest to these.
func (f *flow) around(centre *flowBlock, limit int) map[*flowBlock]bool {
	queue := append([]*flowBlock{centre}, centre.nextToDraw()...)
	at := slices.Index(f.blocks, centre)
	for _, b := range slices.Concat(f.blocks[at:], f.blocks[:at]) {
		if b.change() != diff.Same {
			queue = append(queue, b)
		}
	}
	if len(f.blocks) <= limit {
		queue = slices.Clone(f.blocks)
	}
	near := map[*flowBlock]bool{}
	for ; len(queue) > 0 && len(near) < limit; queue = queue[1:] {
		if b := queue[0]; !near[b] {
			near[b], queue = true, append(queue, b.nextToDraw()...)
		}
	}
	return near
}

// maxFan keeps a large switch from filling the drawing with one row of its cases.
const maxFan = 6

func (b *flowBlock) nextToDraw() []*flowBlock {
	var changed, same []*flowBlock
	for _, n := range b.neighbours {
		if n.change() == diff.Same {
			same = append(same, n)
		} else {
			changed = append(changed, n)
		}
	}
	return append(changed, same...)[:min(len(b.neighbours), maxFan)]
}
