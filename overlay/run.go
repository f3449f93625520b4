package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
)

// Run is a list of instructions that the list operations treat as a unit: all
// of them change, or none. They must be consecutive in one block, or all detached.
type Run []*Instruction

// NewRun returns the instructions from first to last, which are in that order in one block.
func NewRun(first, last *Instruction) (Run, error) {
	var run Run
	for i := first; i != nil; i = i.Next() {
		run = append(run, i)
		if i == last {
			return run, nil
		}
	}
	return nil, misuse(ErrArgument, "the last instruction of a run must follow the first, in the same block")
}

// check returns the run's context, and whether it is in a block.
func (r Run) check() (c *Context, attached bool, err error) {
	if len(r) == 0 || r[0] == nil {
		return nil, false, misuse(ErrArgument, "the run is empty, or holds nil")
	}
	c, attached = r[0].context(), isBlock(r[0].n.Parent())
	for k, i := range r {
		if err := c.checkLive(i.node()); err != nil {
			return nil, false, err
		}
		if k > 0 && (i.n.Parent() != r[0].n.Parent() || attached && r[k-1].Next() != i) {
			return nil, false, misuse(ErrArgument, "%s does not follow %s, so they are not a run", i.node(), r[k-1].node())
		}
	}
	if !attached && len(r) > 1 && len(r.set()) < len(r) {
		return nil, false, misuse(ErrArgument, "the run holds an instruction twice")
	}
	return c, attached, nil
}

func (r Run) set() map[*ir.Node]bool {
	set := make(map[*ir.Node]bool, len(r))
	for _, i := range r {
		set[i.node()] = true
	}
	return set
}

// destination checks a move or an insertion, and returns the block that it goes to.
func (r Run) destination(to Position, wantAttached bool) (*Context, *ir.Node, error) {
	c, attached, err := r.check()
	if err != nil {
		return nil, nil, err
	}
	first := r[0].node()
	if attached && !wantAttached {
		return nil, nil, misuse(ErrArgument, "%s is in a block already; move it instead", first)
	} else if !attached && wantAttached {
		return nil, nil, misuse(ErrArgument, "%s is in no block; insert it instead", first)
	}
	_, block, err := to.resolve()
	if err == nil && block.Parent() != first.Function() {
		err = c.checkOperand(block, first.Function())
	}
	return c, block, err
}

// MoveTo moves the run to a position in its function. Moving it to where it is does nothing.
func (r Run) MoveTo(to Position) error {
	c, block, err := r.destination(to, true)
	if err != nil {
		return err
	}
	if next := to.Instruction(); block == r[0].n.Parent() {
		if next == r[0] || next == r[len(r)-1].Next() {
			return nil
		} else if slices.Contains(r, next) {
			return misuse(ErrArgument, "a run cannot move into itself")
		}
	}
	return c.edit(func() {
		for _, i := range r {
			c.callbacks.moving(i.node(), to)
			c.module.Move(i.node(), block, to.amongRecords(block, i.layout().Op))
		}
	})
}

// InsertAt puts a detached run at a position in the function that it was removed from.
func (r Run) InsertAt(to Position) error {
	c, block, err := r.destination(to, false)
	if err != nil {
		return err
	}
	return c.edit(func() {
		for _, i := range r {
			c.module.Move(i.node(), block, to.amongRecords(block, i.layout().Op))
		}
	})
}

// RemoveFromParent detaches the run. Its instructions keep their operands and
// their users, and are not printed until they are inserted again.
func (r Run) RemoveFromParent() error {
	c, attached, err := r.check()
	if err != nil {
		return err
	}
	if !attached {
		return misuse(ErrArgument, "%s is in no block", r[0].node())
	}
	return c.edit(func() {
		for _, i := range r {
			c.module.Move(i.node(), i.n.Function(), nil)
		}
	})
}

// EraseFromParent erases the run. Nothing outside it may use its instructions.
// Debug information that describes one of them is left with poison.
func (r Run) EraseFromParent() error {
	c, _, err := r.check()
	if err != nil {
		return err
	}
	var inside map[*ir.Node]bool
	if len(r) > 1 {
		inside = r.set()
	}
	for _, i := range r {
		for u := i.n.FirstUse(); u != nil; u = u.Next() {
			if c.isUse(hole{u.User(), u.Index()}) && u.User() != i.node() && !inside[u.User()] {
				return inUse(i.node(), u.User())
			}
		}
	}
	return c.edit(func() {
		for _, i := range slices.Backward(r) {
			c.erase(i.node())
		}
	})
}

func inUse(n, user *ir.Node) error {
	return misuse(ErrInUse, "%s is used by %s; replace its uses first", n, user)
}

// erase erases an instruction. It is part of an edit.
func (c *Context) erase(n *ir.Node) {
	c.callbacks.erasing(n)
	if n.FirstUse() != nil {
		c.forgetInMetadata(n)
	}
	var replacement *ir.Node
	if len(c.replaced) > 0 {
		replacement = c.replaced[n]
		if replacement != nil && isStale(replacement) {
			replacement = nil
		}
		delete(c.replaced, n)
	}
	c.module.Erase(n, replacement)
}

// MoveTo moves the instruction to a position in its function. Moving it to where it is does nothing.
func (i *Instruction) MoveTo(to Position) error { return Run{i}.MoveTo(to) }

// MoveBefore is MoveTo(Before(other)).
func (i *Instruction) MoveBefore(other *Instruction) error { return i.MoveTo(Before(other)) }

// MoveAfter is MoveTo(After(other)).
func (i *Instruction) MoveAfter(other *Instruction) error { return i.MoveTo(After(other)) }

// InsertAt puts a detached instruction at a position in the function that it was removed from.
func (i *Instruction) InsertAt(to Position) error { return Run{i}.InsertAt(to) }

// InsertBefore is InsertAt(Before(other)).
func (i *Instruction) InsertBefore(other *Instruction) error { return i.InsertAt(Before(other)) }

// InsertAfter is InsertAt(After(other)).
func (i *Instruction) InsertAfter(other *Instruction) error { return i.InsertAt(After(other)) }

// RemoveFromParent detaches the instruction. It keeps its operands and its users.
func (i *Instruction) RemoveFromParent() error { return Run{i}.RemoveFromParent() }

// EraseFromParent erases an instruction that no other uses. Debug information
// that describes it is left with poison.
func (i *Instruction) EraseFromParent() error { return Run{i}.EraseFromParent() }
