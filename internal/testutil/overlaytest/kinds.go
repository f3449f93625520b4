package overlaytest

import (
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

type instruction = overlay.Instruction

// The edits use only what LLVM 14 has too.
var kinds = []struct {
	name string
	edit func(*Editor) error
}{
	{"create", on(hasValue, (*Editor).create)},
	{"create-memory", on(is(overlay.OpLoad, overlay.OpStore), (*Editor).createAccess)},
	{"create-text", on(anything, func(e *Editor, i *instruction) error {
		return ignoring(overlay.Before(i).CreateFromText("%text = xor i32 1, 2"))
	})},
	{"recreate", on((*instruction).IsBinaryOp, (*Editor).recreate)},
	{"erase", on(func(i *instruction) bool { return i.HasNUses(0) && !i.IsTerminator() }, (*Editor).erase)},
	{"erase-any", on(anything, (*Editor).erase)},
	{"move", on(anything, func(e *Editor, i *instruction) error { return i.MoveTo(e.position(i)) })},
	{"move-run", on(anything, func(e *Editor, i *instruction) error { return overlay.Run{i, i.Next()}.MoveTo(e.position(i)) })},
	{"remove", on(anything, func(e *Editor, i *instruction) error {
		e.detached = append(e.detached, i)
		return i.RemoveFromParent()
	})},
	{"insert", (*Editor).insert},
	{"set-operand", on(anything, (*Editor).setOperand)},
	{"replace-all", on(hasValue, func(e *Editor, i *instruction) error { return i.ReplaceAllUsesWith(e.value(i.Type())) })},
	{"replace-if", on(hasValue, func(e *Editor, i *instruction) error {
		return i.ReplaceUsesWithIf(e.value(i.Type()), func(overlay.Use) bool { return e.flip() })
	})},
	{"replace-uses-of", on((*instruction).IsBinaryOp, func(e *Editor, i *instruction) error {
		return ignoring(i.ReplaceUsesOfWith(i.Operand(0), e.value(i.Type())))
	})},
	{"swap-operands", on(func(i *instruction) bool {
		return i.IsCommutative() || i.Predicate() != 0 || i.ShuffleMask().InputLen > 0
	},
		func(_ *Editor, i *instruction) error { return i.SwapOperands() })},
	{"swap-values", on(is(overlay.OpSelect), func(_ *Editor, i *instruction) error { return i.SwapValues() })},
	{"swap-successors", on((*instruction).IsConditional, func(_ *Editor, i *instruction) error { return i.SwapSuccessors() })},
	{"flags", on(func(i *instruction) bool { return i.IsBinaryOp() || i.Opcode() == overlay.OpGetElementPtr }, (*Editor).setFlags)},
	{"predicate", on(is(overlay.OpICmp, overlay.OpFCmp), func(_ *Editor, i *instruction) error { return i.SetPredicate(i.Predicate().Inverse()) })},
	{"alignment", on(is(overlay.OpLoad, overlay.OpStore, overlay.OpAlloca), func(e *Editor, i *instruction) error {
		return i.SetAlignment(1 << e.random.IntN(6))
	})},
	{"volatile", on(is(overlay.OpLoad, overlay.OpStore), func(_ *Editor, i *instruction) error { return i.SetVolatile(!i.IsVolatile()) })},
	{"ordering", on(func(i *instruction) bool { return i.IsUnordered() && i.AccessType().IsInteger() }, func(e *Editor, i *instruction) error {
		return i.SetOrdering(pick(e, []overlay.Ordering{overlay.NotAtomic, overlay.Monotonic, overlay.SequentiallyConsistent}))
	})},
	{"tail-call", on(is(overlay.OpCall), func(_ *Editor, i *instruction) error { return i.SetTailCall(!i.IsTailCall()) })},
	{"rename", on(hasValue, func(e *Editor, i *instruction) error { return i.SetName(e.name()) })},
	{"debug-location", on(is(overlay.OpLoad, overlay.OpStore), func(e *Editor, i *instruction) error { return i.CopyDebugLoc(pick(e, e.code)) })},
	{"add-incoming", on(is(overlay.OpPhi), func(e *Editor, i *instruction) error { return i.AddIncoming(e.value(i.Type()), e.block()) })},
	{"remove-incoming", on(is(overlay.OpPhi), func(e *Editor, i *instruction) error {
		return i.RemoveIncoming(e.random.IntN(i.NumIncoming() + 1))
	})},
	{"add-case", on(is(overlay.OpSwitch), func(e *Editor, i *instruction) error {
		return i.AddCase(e.context.ConstInt(i.Condition().Type(), e.random.Int64N(100)), pick(e, i.Successors()))
	})},
	{"remove-case", on(is(overlay.OpSwitch), func(e *Editor, i *instruction) error { return i.RemoveCase(e.random.IntN(i.NumCases() + 1)) })},
	{"split-block", on(anything, func(e *Editor, i *instruction) error { return ignoring(i.Parent().SplitBefore(i, e.name())) })},
	{"create-block", (*Editor).createBlock},
	{"move-block", on(anything, func(e *Editor, i *instruction) error { return i.Parent().MoveAfter(e.block()) })},
	{"erase-block", on(func(i *instruction) bool { return i.Parent().Prev() != nil && i.Parent().HasNUses(0) },
		func(_ *Editor, i *instruction) error { return i.Parent().EraseFromParent() })},
	{"merge-block", on(anything, func(_ *Editor, i *instruction) error { return i.Parent().MergeIntoPredecessor() })},
	{"retarget", on((*instruction).IsTerminator, func(e *Editor, i *instruction) error {
		return i.SetSuccessor(e.random.IntN(i.NumSuccessors()+1), e.block())
	})},
	{"clone", on(hasValue, func(e *Editor, i *instruction) error { return ignoring(e.position(i).Named(e.name()).CreateClone(i)) })},
	{"clone-blocks", on(anything, func(e *Editor, i *instruction) error {
		return ignoring(e.function.CloneBlocks([]*overlay.Block{i.Parent(), e.block()}, ".copy"))
	})},
	{"clone-function", func(e *Editor) error {
		_, _, err := e.function.Clone(spareName)
		return err
	}},
	{"create-function", (*Editor).createFunction},
	{"erase-function", onSpare((*overlay.Function).EraseFromParent)},
	{"delete-body", onSpare((*overlay.Function).DeleteBody)},
	{"erase-param", onSpare(func(f *overlay.Function) error { return f.EraseParam(len(f.Signature().Params()) - 1) })},
	{"append-param", onSpare(func(f *overlay.Function) error { return ignoring(f.AppendParam(f.Context().FloatType())) })},
	{"create-variable", func(e *Editor) error {
		return ignoring(e.context.CreateVariable("random.v", e.context.IntType(32), e.context.ConstInt(e.context.IntType(32), 7)))
	}},
	{"erase-variable", func(e *Editor) error {
		if g := pick(e, e.variables()); g != nil {
			return g.EraseFromParent()
		}
		return errNothing
	}},
	{"attribute", func(e *Editor) error {
		if e.flip() {
			return e.function.Attributes().Remove("nounwind", "random")
		}
		return e.function.Attributes().Add("nounwind", `"random"="yes"`)
	}},
	{"metadata", on(hasValue, (*Editor).attachMetadata)},
	{"edit-global", (*Editor).editGlobal},
	{"replace-global", (*Editor).replaceGlobal},
	{"declare", func(e *Editor) error {
		signature := e.context.FunctionType(e.context.VoidType(), nil, false)
		return ignoring(e.context.DeclareFunction(pick(e, []string{"random.a", "random.b"}), signature))
	}},
}

func hasValue(i *instruction) bool { return i.Type().IsSized() }

func (e *Editor) erase(i *instruction) error { return i.EraseFromParent() }

func (e *Editor) create(i *instruction) error {
	c, at, t := e.context, overlay.After(i), i.Type()
	switch roll := e.random.IntN(4); {
	case roll == 0:
		return ignoring(at.CreateSelect(e.value(c.IntType(1)), i, e.value(t)))
	case t.IsVector():
		return ignoring(at.CreateShuffleVector(i, e.value(t), []int{0, t.Len()}))
	case t.IsAggregate():
		return ignoring(at.CreateExtractValue(i, 0))
	case t.IsFloatingPoint():
		return ignoring(at.CreateFNeg(i))
	case t.IsPointer():
		return ignoring(at.CreateCast(overlay.OpPtrToInt, i, c.IntType(64)))
	case roll == 1:
		return ignoring(at.CreateCmp(overlay.ICmpSLT, i, e.value(t)))
	}
	return ignoring(at.CreateBinary(pick(e, []overlay.Opcode{overlay.OpAdd, overlay.OpMul, overlay.OpXor}), i, e.value(t)))
}

func (e *Editor) createAccess(i *instruction) error {
	if e.flip() {
		return ignoring(overlay.Before(i).CreateLoad(i.AccessType(), i.PointerOperand(), overlay.Access{}))
	}
	return ignoring(overlay.Before(i).CreateStore(e.value(i.AccessType()), i.PointerOperand(), overlay.Access{Volatile: e.flip()}))
}

func (e *Editor) recreate(i *instruction) error {
	return e.together(func() error {
		fresh, err := overlay.Before(i).CreateBinary(i.Opcode(), i.Operand(0), i.Operand(1))
		if err != nil {
			return err
		}
		return i.ReplaceAllUsesWith(fresh)
	}, i.EraseFromParent)
}

func (e *Editor) insert() error {
	e.detached = slices.DeleteFunc(e.detached, func(i *instruction) bool { return i.IsErased() || i.Parent() != nil })
	i := pick(e, e.detached)
	if i == nil {
		return errNothing
	}
	return i.InsertBefore(pick(e, slices.Collect(i.Function().Instructions())))
}

func (e *Editor) setOperand(i *instruction) error {
	k := e.random.IntN(i.NumOperands() + 1)
	// Intrinsics and pads have rules of their own, which Verify does not know.
	if i.Operand(k) == nil || i.Intrinsic() != "" || i.IsEHPad() {
		return errNothing
	}
	return i.SetOperand(k, e.value(i.Operand(k).Type()))
}

func (e *Editor) setFlags(i *instruction) error {
	allowed := overlay.NoUnsignedWrap | overlay.NoSignedWrap | overlay.Exact | overlay.Fast
	if !i.IsBinaryOp() {
		allowed = overlay.InBounds
	}
	return i.SetFlags(overlay.Flags(e.random.Uint32()) & allowed & i.AllowedFlags())
}

func (e *Editor) createBlock() error {
	return e.together(func() error {
		b, err := e.function.CreateBlock(e.name())
		if err != nil {
			return err
		}
		return ignoring(overlay.AtEnd(b).CreateUnreachable())
	})
}

func (e *Editor) variables() []*overlay.Global {
	return slices.DeleteFunc(slices.Collect(e.context.Globals()), func(g *overlay.Global) bool {
		return g.Kind() != overlay.KindVariable || g.Linkage() != "external" && !g.HasLocalLinkage()
	})
}

func (e *Editor) editGlobal() error {
	g := pick(e, e.variables())
	if g == nil {
		return e.function.SetAlignment(16)
	}
	switch e.random.IntN(4) {
	case 0:
		return g.SetAlignment(1 << e.random.IntN(6))
	case 1:
		return g.SetSection(pick(e, []string{"", ".random"}))
	case 2:
		return g.SetConstant(!g.IsConstant())
	}
	return g.SetInitializer(e.context.ConstZero(g.ValueType()))
}

func (e *Editor) replaceGlobal() error {
	old := pick(e, e.variables())
	if old == nil {
		return errNothing
	}
	return old.ReplaceAllUsesWith(pick(e, slices.DeleteFunc(e.variables(), func(g *overlay.Global) bool { return g.Type() != old.Type() })))
}

// spareName is that of the one function which may come and go, so that the others are always there to edit.
const spareName = "random.spare"

func onSpare(edit func(*overlay.Function) error) func(*Editor) error {
	return func(e *Editor) error {
		if f := e.context.Function(spareName); f != nil {
			e.function = nil
			return edit(f)
		}
		return errNothing
	}
}

func (e *Editor) createFunction() error {
	return e.together(func() error {
		i32 := e.context.IntType(32)
		f, err := e.context.CreateFunction(spareName, e.context.FunctionType(i32, []*overlay.Type{i32, i32}, false))
		if err != nil {
			return err
		}
		entry, err := f.CreateBlock("")
		if err != nil {
			return err
		}
		return ignoring(overlay.AtEnd(entry).CreateRet(f.Arg(0)))
	})
}

func (e *Editor) attachMetadata(i *instruction) error {
	return e.together(func() error {
		node, err := e.context.CreateMetadata(`!0 = distinct !{!0, !"random"}`)
		if err != nil {
			return err
		}
		return i.SetMetadata("random", node)
	})
}
