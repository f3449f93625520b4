package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

// peelAll tries each loop in a transaction. One that cannot be peeled is reverted, with the reason.
func peelAll(c *overlay.Context) (peeled, loops int, err error) {
	for f := range c.Functions() {
		for _, loop := range innermost(f.Loops()) {
			loops++
			err := c.Update("peel", func(tx *overlay.Tx) error {
				tx.Note("blocks", len(loop.Blocks()))
				obstacle, err := prepare(loop)
				if err != nil {
					return err
				}
				if obstacle != "" {
					tx.SetReason(obstacle)
					return tx.Revert()
				}
				peeled++
				return peel(loop)
			})
			if err != nil {
				return 0, 0, fmt.Errorf("in %s: %w", f.Ident(), err)
			}
		}
	}
	return peeled, loops, c.Verify()
}

func innermost(loops []*overlay.Loop) (list []*overlay.Loop) {
	for _, loop := range loops {
		if inner := loop.SubLoops(); len(inner) > 0 {
			list = append(list, innermost(inner)...)
		} else {
			list = append(list, loop)
		}
	}
	return list
}

// prepare makes each value of the loop leave it through a phi, where its copy can join it. Or it says what is in the way.
func prepare(loop *overlay.Loop) (obstacle string, err error) {
	for _, from := range loop.Header().Predecessors() {
		if op := from.Terminator().Opcode(); op == overlay.OpIndirectBr || op == overlay.OpCallBr {
			return "the header's address is taken", nil
		}
	}
	exits := loop.ExitBlocks()
	for _, b := range loop.Blocks() {
		for i := range b.Instructions() {
			if i.Opcode() == overlay.OpIndirectBr || i.Type().IsToken() || i.HasAttribute("noduplicate") || i.HasAttribute("convergent") {
				return fmt.Sprintf("a %s cannot be copied", i.Opcode()), nil
			}
			if closed, err := closeValue(i, loop, exits); !closed {
				return "a value is used where several exits meet", err
			}
		}
	}
	return "", nil
}

// closeValue gives each use of i after the loop a phi, in an exit that dominates the use and that only the loop leads to.
func closeValue(i *overlay.Instruction, loop *overlay.Loop, exits []*overlay.Block) (closed bool, err error) {
	phis := map[*overlay.Block]*overlay.Instruction{}
	for use := range i.Uses() {
		user := use.User().(*overlay.Instruction)
		at := cmp.Or(user.IncomingBlock(use.OperandNo()), user.Parent())
		if loop.Contains(at) || !at.IsReachable() {
			continue
		}
		k := slices.IndexFunc(exits, func(exit *overlay.Block) bool {
			return exit.Dominates(at) && len(slices.DeleteFunc(exit.Predecessors(), loop.Contains)) == 0
		})
		if k < 0 {
			return false, nil
		}
		exit := exits[k]
		if phis[exit] == nil {
			if phis[exit], err = overlay.AtStart(exit).CreatePhi(i.Type()); err != nil {
				return false, err
			}
			for _, from := range exit.Predecessors() {
				err = errors.Join(err, phis[exit].AddIncoming(i, from))
			}
		}
		if err := errors.Join(err, use.Set(phis[exit])); err != nil {
			return false, err
		}
	}
	return true, nil
}

func peel(loop *overlay.Loop) error {
	header, blocks, latches, exits := loop.Header(), loop.Blocks(), loop.Latches(), loop.ExitBlocks()
	entries := slices.DeleteFunc(header.Predecessors(), loop.Contains)
	clones, err := header.Parent().CloneBlocks(blocks, ".peel")
	if err != nil {
		return err
	}
	var errs []error
	copied := func(b *overlay.Block) bool { return clones.Block(b) != b }

	// The copy goes on to wherever the loop does, the header included.
	for _, b := range append(exits, header) {
		for _, phi := range b.Phis() {
			for k := range phi.NumIncoming() {
				if from := phi.IncomingBlock(k); copied(from) {
					errs = append(errs, phi.AddIncoming(clones.Value(phi.IncomingValue(k)), clones.Block(from)))
				}
			}
		}
	}
	for _, latch := range latches {
		branch := clones.Block(latch).Terminator()
		_, err := branch.ReplaceUsesOfWith(clones.Block(header), header)
		errs = append(errs, err, branch.SetMetadata("llvm.loop", nil))
	}

	// What entered the loop now enters the copy, and nothing else does.
	for _, from := range entries {
		_, err := from.Terminator().ReplaceUsesOfWith(header, clones.Block(header))
		errs = append(errs, err)
	}
	for _, phi := range header.Phis() {
		first := clones.Value(phi).(*overlay.Instruction)
		errs = append(errs,
			phi.RemoveIncomingIf(func(k int) bool { return slices.Contains(entries, phi.IncomingBlock(k)) }),
			first.RemoveIncomingIf(func(k int) bool { return !slices.Contains(entries, first.IncomingBlock(k)) }))
	}
	return errors.Join(errs...)
}
