package reduce

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

// branchTargets makes each terminator that has a choice go to its first or its last successor.
func branchTargets(last bool) func(*module) []target {
	return func(m *module) []target {
		chooses := func(i *overlay.Instruction) bool {
			return i.IsConditional() || i.Opcode() == overlay.OpSwitch || i.Opcode() == overlay.OpIndirectBr && i.NumSuccessors() > 0 ||
				!last && i.IsCall() && i.IsTerminator() && isPlain(i)
		}
		return m.eachInstruction(chooses, func(i *overlay.Instruction) error {
			if last {
				return branchTo(i, i.NumSuccessors()-1)
			}
			if i.Opcode() == overlay.OpInvoke && i.Intrinsic() == "" && !i.IsInlineAsm() && len(i.BundleOperands()) == 0 {
				call, err := overlay.Before(i).CreateCall(i.Signature(), i.Callee(), i.Args()...)
				if err == nil && i.HasNUsesOrMore(1) {
					err = i.ReplaceAllUsesWith(call)
				}
				if err != nil {
					return err
				}
			}
			return branchTo(i, 0)
		})
	}
}

// branchTo puts a br to its k'th successor in the place of a terminator.
func branchTo(terminator *overlay.Instruction, k int) error {
	successors := terminator.Successors()
	if _, err := overlay.Before(terminator).CreateBr(successors[k]); err != nil {
		return err
	}
	return eraseTerminator(terminator, slices.Delete(successors, k, k+1))
}

// eraseTerminator also takes the entries for the edges that go with it out of the phis.
func eraseTerminator(terminator *overlay.Instruction, lost []*overlay.Block) error {
	for _, successor := range lost {
		if err := forgetEdge(terminator.Parent(), successor); err != nil {
			return err
		}
	}
	return replaceAndSweep(terminator, terminator.Context().ConstZero(terminator.Type()))
}

func forgetEdge(from, to *overlay.Block) error {
	for _, phi := range to.Phis() {
		if err := phi.RemoveIncomingBlock(from); err != nil {
			return err
		}
	}
	return nil
}

func (m *module) caseTargets() (list []target) {
	for i := range m.instructions() {
		for k := range i.NumCases() {
			value, dest := i.Case(k)
			list = append(list, func() error { return errors.Join(i.RemoveCase(i.FindCase(value)), forgetEdge(i.Parent(), dest)) })
		}
	}
	return list
}

// returnTargets ends the function at a branch, and returns the block's last value of the right type, or zero.
func (m *module) returnTargets() []target {
	branches := func(i *overlay.Instruction) bool { return i.Opcode() == overlay.OpBr || i.Opcode() == overlay.OpSwitch }
	return m.eachInstruction(branches, func(branch *overlay.Instruction) error {
		var result overlay.Value
		if t := branch.Function().Signature().Result(); !t.IsVoid() {
			result = m.ConstZero(t)
			for i := range branch.Parent().Instructions() {
				if i.Type() == t && isPlain(i) {
					result = i
				}
			}
		}
		if _, err := overlay.Before(branch).CreateRet(result); err != nil {
			return err
		}
		return eraseTerminator(branch, branch.Successors())
	})
}

// blockTargets merges a block with the one that it jumps to, or else sends its predecessors straight there if it does nothing more.
func (m *module) blockTargets() []target {
	jumps := func(i *overlay.Instruction) bool {
		if i.Opcode() != overlay.OpBr || i.IsConditional() || i.Successor(0) == i.Parent() {
			return false
		}
		return i.Successor(0).HasNUses(1) || i.Prev() == nil && i.Parent().HasNUsesOrMore(1)
	}
	return m.eachInstruction(jumps, func(jump *overlay.Instruction) error {
		b, next := jump.Parent(), jump.Successor(0)
		if next.HasNUses(1) {
			return next.MergeIntoPredecessor()
		}
		for _, phi := range next.Phis() {
			for _, from := range b.Predecessors() {
				// Two edges from one block must bring one value.
				if err := phi.AddIncoming(cmp.Or(phi.IncomingValueFor(from), phi.IncomingValueFor(b)), from); err != nil {
					return err
				}
			}
		}
		return b.ReplaceUsesWithIf(next, func(use overlay.Use) bool { return use.User().Kind() == overlay.KindInstruction })
	})
}

func eraseUnreachable(f *overlay.Function) error {
	dead := slices.DeleteFunc(slices.Collect(f.Blocks()), (*overlay.Block).IsReachable)
	var errs []error
	for _, b := range dead {
		for _, successor := range b.Successors() {
			errs = append(errs, forgetEdge(b, successor))
		}
		for i := range b.Instructions() {
			errs = append(errs, i.DropAllReferences())
		}
	}
	for _, b := range dead {
		errs = append(errs, b.EraseFromParent())
	}
	return errors.Join(errs...)
}
