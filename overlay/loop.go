package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/cfg"
)

// Loop is a natural loop, as LLVM's LoopInfo finds them. It is known by its
// header, so it is the same pointer across edits and reverts, and its methods
// describe the function as it is now. While the header heads no loop, they return nothing.
type Loop struct{ header ir.Node }

func asLoop(l *cfg.Loop) *Loop {
	if l == nil {
		return nil
	}
	return (*Loop)(handle(l.Blocks[0].Node))
}

// Loops returns the function's outermost loops.
func (f *Function) Loops() []*Loop {
	if f.n.Erased() {
		return nil
	}
	return convert(f.context().graphOf(&f.n).Loops(), asLoop)
}

// Loop returns the innermost loop that holds the block, or nil.
func (b *Block) Loop() *Loop { return asLoop(b.innermostLoop()) }

func (b *Block) innermostLoop() *cfg.Loop {
	g, self := b.inGraph()
	if self == nil {
		return nil
	}
	return g.LoopOf(self)
}

// now returns an empty loop if the header heads none.
func (l *Loop) now() *cfg.Loop {
	if found := l.Header().innermostLoop(); asLoop(found) == l {
		return found
	}
	return new(cfg.Loop)
}

// Header returns the block through which the loop is entered.
func (l *Loop) Header() *Block { return asBlock(&l.header) }

// Blocks returns the loop's blocks, with those of inner loops, in reverse postorder. The header is first.
func (l *Loop) Blocks() []*Block { return blocksOf(l.now().Blocks) }

// Parent returns the loop around l, or nil.
func (l *Loop) Parent() *Loop { return asLoop(l.now().Parent) }

// SubLoops returns the loops directly inside l.
func (l *Loop) SubLoops() []*Loop { return convert(l.now().Inner, asLoop) }

// Depth is 1 for an outermost loop.
func (l *Loop) Depth() (depth int) {
	for each := l.now(); each != nil && len(each.Blocks) > 0; each = each.Parent {
		depth++
	}
	return depth
}

// Contains reports whether a block is in the loop, or in one inside it.
func (l *Loop) Contains(b *Block) bool {
	for each := b.innermostLoop(); each != nil; each = each.Parent {
		if asLoop(each) == l {
			return true
		}
	}
	return false
}

// Latches returns the loop's blocks that branch to the header.
func (l *Loop) Latches() []*Block {
	return slices.DeleteFunc(l.Blocks(), func(b *Block) bool { return !slices.Contains(b.Successors(), l.Header()) })
}

// Preheader returns the one block outside that branches to the header, if it goes nowhere else; or nil.
func (l *Loop) Preheader() *Block {
	outside := slices.DeleteFunc(l.Header().Predecessors(), l.Contains)
	if l.Depth() == 0 || len(outside) != 1 || len(outside[0].Successors()) != 1 || outside[0].Terminator().Opcode() != OpBr {
		return nil
	}
	return outside[0]
}

// ExitingBlocks returns the loop's blocks that branch out of it.
func (l *Loop) ExitingBlocks() []*Block {
	return slices.DeleteFunc(l.Blocks(), func(b *Block) bool { return len(slices.DeleteFunc(b.Successors(), l.Contains)) == 0 })
}

// ExitBlocks returns the blocks outside that the loop branches to, each once.
func (l *Loop) ExitBlocks() (exits []*Block) {
	seen := map[*Block]bool{}
	for _, b := range l.Blocks() {
		for _, next := range b.Successors() {
			if !seen[next] && !l.Contains(next) {
				seen[next], exits = true, append(exits, next)
			}
		}
	}
	return exits
}
