// Package edits does with the overlay the work that the benchmark's peer does with LLVM's Sandbox IR.
package edits

import (
	"time"

	"github.com/sbstore/sbstore/overlay"
)

// Run replaces every binary operator with a fresh copy and then reverts, for
// some rounds. It returns the time of the rounds alone, and counts changes as
// the peer does: a creation, a move, an erasure, and one for each use.
func Run(c *overlay.Context, rounds int) (changes int, elapsed time.Duration, err error) {
	operators := copyable(c)
	start := time.Now()
	for range rounds {
		tx := c.Save("copy")
		for _, old := range operators {
			changes += 3 + old.NumUses()
			if err := replaceWithCopy(old); err != nil {
				return 0, 0, err
			}
		}
		if err := tx.Revert(); err != nil {
			return 0, 0, err
		}
	}
	return changes, time.Since(start), nil
}

// copyable leaves out operators on two constants, which the builder would fold.
func copyable(c *overlay.Context) (operators []*overlay.Instruction) {
	for f := range c.Functions() {
		for i := range f.Instructions() {
			if i.IsBinaryOp() && (!i.Operand(0).Kind().IsConstant() || !i.Operand(1).Kind().IsConstant()) {
				operators = append(operators, i)
			}
		}
	}
	return operators
}

func replaceWithCopy(old *overlay.Instruction) error {
	fresh, err := overlay.Before(old).CreateBinary(old.Opcode(), old.Operand(0), old.Operand(1))
	if err != nil {
		return err
	}
	if err := fresh.(*overlay.Instruction).MoveAfter(old); err != nil {
		return err
	}
	if err := old.ReplaceAllUsesWith(fresh); err != nil {
		return err
	}
	return old.EraseFromParent()
}
