package web

import (
	"fmt"
	"unicode/utf8"

	"github.com/d2lang/dagro"
)

// These, in pixels, are as assets/graph.js draws a block.
const (
	characterWidth = 6.7
	lineHeight     = 16
	blockPadding   = 8
)

// spacing lies between blocks and around the drawing, and has room for a block's edge to itself.
const spacing = 40

// layOut places the blocks in layers from the top down, and routes the edges.
func (g *graph) layOut() error {
	layout := dagro.NewGraph().SetGraph(dagro.Attrs{"nodesep": spacing, "ranksep": spacing, "edgesep": spacing / 2, "marginx": spacing, "marginy": spacing})
	for i := range g.Blocks {
		b := &g.Blocks[i]
		b.measure()
		layout.SetNode(b.Value, dagro.Attrs{"width": b.Width, "height": b.Height})
	}
	for _, e := range g.Edges {
		if e.From != e.To { // the library routes these far from their block
			layout.SetEdge(e.From, e.To, e.room())
		}
	}
	if err := dagro.Layout(layout); err != nil {
		return fmt.Errorf("this graph could not be laid out (%w); the IR view shows the same blocks", err)
	}
	g.readPlaces(layout)
	return nil
}

func (g *graph) readPlaces(layout *dagro.Graph) {
	g.Width, g.Height = pixels(layout.Graph(), "width"), pixels(layout.Graph(), "height")
	byValue := map[string]*block{}
	for i := range g.Blocks {
		b := &g.Blocks[i]
		byValue[b.Value] = b
		b.X, b.Y = pixels(layout.Node(b.Value), "x")-b.Width/2, pixels(layout.Node(b.Value), "y")-b.Height/2
	}
	for i := range g.Edges {
		e := &g.Edges[i]
		if e.From == e.To {
			e.Points = byValue[e.From].loop()
			continue
		}
		route := layout.EdgeByArgs(e.From, e.To)
		if e.hasLongLabel() {
			e.LabelAt = &[2]int{pixels(route, "x"), pixels(route, "y")}
		}
		for _, p := range route.(dagro.Attrs)["points"].([]dagro.Point) {
			e.Points = append(e.Points, [2]int{int(p.X), int(p.Y)})
			g.Width, g.Height = max(g.Width, int(p.X)+spacing), max(g.Height, int(p.Y)+spacing)
		}
	}
}

// hasLongLabel is false for T and F, which fit at the start of their edges.
func (e *edge) hasLongLabel() bool { return len(e.Label) > 0 && e.Label != "T" && e.Label != "F" }

// room asks the layout for a place for a long label.
func (e *edge) room() dagro.Attrs {
	if !e.hasLongLabel() {
		return dagro.Attrs{}
	}
	return dagro.Attrs{"width": float64(len(e.Label)) * characterWidth, "height": lineHeight, "labelpos": "c"}
}

// loop returns a route from the block's right side back to it.
func (b *block) loop() [][2]int {
	side, out := b.X+b.Width, b.X+b.Width+spacing*2/3
	top, bottom := b.Y+blockPadding, b.Y+b.Height-blockPadding
	return [][2]int{{side, bottom}, {out, bottom}, {out, top}, {side, top}}
}

func pixels(label any, key string) int { return int(label.(dagro.Attrs)[key].(float64)) }

func (b *block) measure() {
	columns, lines := utf8.RuneCountInString(b.Label), 1+len(b.Lines)
	if len(b.Lines) == 0 {
		columns += len("  1000 lines")
	} else if b.More > 0 {
		columns += len("  1000 more lines")
	}
	if b.Hidden > 0 {
		columns, lines = max(columns, len("1000 edges not drawn")), lines+1
	}
	for _, l := range b.Lines {
		columns = max(columns, len("+ ")+utf8.RuneCountInString(l.Text))
	}
	b.Width, b.Height = int(float64(columns)*characterWidth)+2*blockPadding, lines*lineHeight+2*blockPadding
}
