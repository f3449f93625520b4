package cfg

import "slices"

// Loop is a natural loop: a header, and all that leads back to it from the blocks that it dominates.
type Loop struct {
	Parent *Loop
	// Blocks includes those of inner loops. It is in reverse postorder, so the header is first.
	Blocks []*Block
	// Inner holds the loops directly inside, in the order of their headers.
	Inner []*Loop

	header *Block
}

// Loops returns the outermost loops, in reverse postorder of their headers.
func (g *Graph) Loops() []*Loop {
	g.findLoops()
	return g.outermost
}

// LoopOf returns the innermost loop that holds b, or nil.
func (g *Graph) LoopOf(b *Block) *Loop {
	g.findLoops()
	return b.loop
}

func (g *Graph) findLoops() {
	if g.loopsFound {
		return
	}
	g.loopsFound = true
	for _, header := range slices.Backward(g.ReversePostorder) { // inner loops first
		latches := slices.DeleteFunc(slices.Clone(header.Preds), func(p *Block) bool { return !p.IsReachable() || !header.Dominates(p) })
		if len(latches) > 0 {
			header.loop = &Loop{header: header}
			header.loop.claim(latches)
		}
	}
	for _, b := range g.ReversePostorder {
		if l := b.loop; l != nil && l.header == b && l.Parent == nil {
			g.outermost = append(g.outermost, l)
		} else if l != nil && l.header == b {
			l.Parent.Inner = append(l.Parent.Inner, l)
		}
		for l := b.loop; l != nil; l = l.Parent {
			l.Blocks = append(l.Blocks, b)
		}
	}
}

// claim walks back from the latches to the header. It steps over an inner loop, which becomes a child.
func (l *Loop) claim(pending []*Block) {
	for len(pending) > 0 {
		b := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		found := b.loop
		for found != nil && found.Parent != nil {
			found = found.Parent
		}
		switch {
		case !b.IsReachable() || found == l:
		case found == nil:
			b.loop, pending = l, append(pending, b.Preds...)
		default:
			found.Parent, pending = l, append(pending, found.header.Preds...)
		}
	}
}
