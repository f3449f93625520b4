package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
)

const (
	// These bound a drawing: layout takes more than quadratic time, and a larger one cannot be read.
	maxBlocks, maxEdges = 80, 200
	// In a graph of more blocks than this, only those that changed show lines.
	fewBlocks = 12
	// A block shows this many lines at most, cut to this many characters.
	blockLines, blockColumns = 6, 44
)

type graph struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	// Total counts the blocks, drawn or not, and Changed lists all that are not the same.
	Total   int      `json:"total"`
	Changed []string `json:"changed"`
	// Focus is the block that the drawing is around.
	Focus  string  `json:"focus"`
	Blocks []block `json:"blocks"`
	Edges  []edge  `json:"edges"`
}

type block struct {
	Value  string      `json:"value"`
	Label  string      `json:"label"`
	Change string      `json:"change"`
	Lines  []blockLine `json:"lines"`
	// More counts the lines that are left out, and Hidden the edges to and from blocks that are.
	More   int `json:"more"`
	Hidden int `json:"hidden"`
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

type blockLine struct {
	Value  string `json:"value,omitempty"`
	Change string `json:"change"`
	Text   string `json:"text"`
}

type edge struct {
	From   string   `json:"from"`
	To     string   `json:"to"`
	Change string   `json:"change"`
	Label  string   `json:"label,omitempty"`
	Points [][2]int `json:"points"`
	// LabelAt is the middle of a label that does not stand at the edge's start.
	LabelAt *[2]int `json:"label_at,omitempty"`
}

func describeGraph(q *query) (*graph, error) {
	f, err := flowOf(q)
	if err != nil {
		return nil, err
	}
	g := &graph{Total: len(f.blocks), Changed: []string{}}
	var focus *flowBlock
	if value, err := events.ParseID(q.params.Get("value")); err == nil {
		focus = f.holder(value)
	}
	for _, b := range f.blocks {
		if b.change() != diff.Same {
			g.Changed, focus = append(g.Changed, b.value()), cmp.Or(focus, b)
		}
	}
	focus = cmp.Or(focus, f.blocks[0])
	g.Focus = focus.value()
	g.draw(f, f.around(focus, maxBlocks))
	for len(g.Edges) > maxEdges {
		g.draw(f, f.around(focus, len(g.Blocks)*3/4))
	}
	return g, g.layOut()
}

func (g *graph) draw(f *flow, drawn map[*flowBlock]bool) {
	g.Blocks, g.Edges = nil, []edge{}
	for _, b := range f.blocks {
		if drawn[b] {
			g.Blocks = append(g.Blocks, describeBlock(b, drawn))
		}
	}
	for _, e := range f.edges {
		if drawn[e.from] && drawn[e.to] {
			g.Edges = append(g.Edges, edge{From: e.from.value(), To: e.to.value(), Change: e.change().String(), Label: e.label()})
		}
	}
}

// flowOf returns a flow that has at least one block.
func flowOf(q *query) (*flow, error) {
	if q.function == nil {
		return nil, errors.New("a control-flow graph is of one function; choose one")
	}
	c, err := q.comparison()
	if err != nil {
		return nil, err
	}
	sections, err := diff.Compare(q.history, c.before, c.after, diff.Options{Function: q.function, Renumber: true})
	if err != nil {
		return nil, err
	}
	if len(sections) > 0 {
		if f, err := newFlow(q.history, c, &sections[0]); err != nil || len(f.blocks) > 0 {
			return f, err
		}
	}
	return nil, fmt.Errorf("%s has no body at revision %s; choose one of its steps", q.function.Name, c.at)
}

func (b *flowBlock) value() string { return cmp.Or(b.new, b.old).ID().String() }

func describeBlock(b *flowBlock, drawn map[*flowBlock]bool) block {
	described := block{Value: b.value(), Label: cutMiddle(b.label), Change: b.change().String(), Lines: []blockLine{}}
	var rows []diff.Row
	if len(drawn) <= fewBlocks || b.change() != diff.Same {
		rows = telling(b.rows)
	}
	for _, r := range rows {
		l := shownLine(r)
		described.Lines = append(described.Lines, blockLine{valueOf(l), r.Op.String(), cutLine(l)})
	}
	described.More = len(b.rows) - len(rows)
	for _, neighbour := range b.neighbours {
		if !drawn[neighbour] {
			described.Hidden++
		}
	}
	return described
}

// telling picks the rows that say most of a block: all of a short one; else its first changes and its end.
func telling(rows []diff.Row) []diff.Row {
	if len(rows) <= blockLines {
		return rows
	}
	end := slices.IndexFunc(rows, func(r diff.Row) bool { return shownLine(r).Node == shownLine(rows[len(rows)-1]).Node })
	var picked []diff.Row
	for i, r := range rows {
		if i == end || r.Op != diff.Same && len(picked) < blockLines-1 {
			picked = append(picked, r)
		}
	}
	return picked
}

// cutMiddle keeps the end of a label, where LLVM puts what makes it unique.
func cutMiddle(label string) string {
	if len(label) <= blockColumns {
		return label
	}
	return label[:blockColumns/3] + "…" + label[len(label)-blockColumns*2/3:]
}

// cutLine keeps the start of a line, and its first change.
func cutLine(l *diff.Line) string {
	const kept = blockColumns / 3
	text := []rune(strings.TrimLeft(l.Text, " "))
	if len(l.Marks) > 0 {
		mark := utf8.RuneCountInString(strings.TrimLeft(l.Text[:l.Marks[0].Start], " "))
		if mark > blockColumns-kept {
			text = slices.Concat(text[:kept], []rune("…"), text[mark-kept/2:])
		}
	}
	if len(text) > blockColumns {
		return string(text[:blockColumns-1]) + "…"
	}
	return string(text)
}
