package reduce

import (
	"errors"
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

func (m *module) argumentTargets() (list []target) {
	for f := range m.Functions() {
		if f.Intrinsic() != "" || isPinned(f) || hasFixedSignature(f) {
			continue
		}
		for k := range f.Signature().Params() { // chunks go from last to first, so k stays right
			list = append(list, func() error { return eraseArgument(f, k) })
		}
	}
	return list
}

func eraseArgument(f *overlay.Function, k int) error {
	if arg := f.Arg(k); arg != nil && arg.HasNUsesOrMore(1) {
		if !isPlain(arg) {
			return nil
		}
		if err := replaceUses(arg, f.Context().ConstZero(arg.Type())); err != nil {
			return err
		}
	}
	return f.EraseParam(k)
}

// hasFixedSignature reports whether an attribute counts the parameters, or a musttail call must match them.
func hasFixedSignature(f *overlay.Function) bool {
	for user := range f.Users() {
		if call, ok := user.(*overlay.Instruction); ok && (call.IsMustTailCall() || call.HasAttribute("allocsize")) {
			return true
		}
	}
	for b := range f.Blocks() {
		for i, n := b.Last(), 0; i != nil && n < 3; i, n = i.Prev(), n+1 {
			if i.IsMustTailCall() {
				return true
			}
		}
	}
	return f.HasAttribute("allocsize") || f.HasAttribute("allockind")
}

// smallModule bounds the instructions of a module that resultTargets works on, since it takes a test for each.
const smallModule = 48

// isFree reports whether a function's signature can change without a call to mend. That of
// main cannot: it would be given garbage, and a test that runs it would pass or fail by chance.
func isFree(f *overlay.Function) bool {
	return f.HasNUses(0) && f.Name() != "main" && !hasFixedSignature(f)
}

// parameterTargets replaces instructions with new parameters, whose values a pass cannot know.
func (m *module) parameterTargets() []target {
	free := map[*overlay.Function]bool{}
	for f := range m.Functions() {
		free[f] = isFree(f)
	}
	fits := func(i *overlay.Instruction) bool { return free[i.Function()] && i.HasNUsesOrMore(1) && isErasable(i) }
	return m.eachInstruction(fits, func(i *overlay.Instruction) error {
		parameter, err := i.Function().AppendParam(i.Type())
		if err != nil {
			return err
		}
		return replaceAndSweep(i, parameter)
	})
}

// resultTargets has a function return a value as soon as it has it, which keeps the value alive without its users.
func (m *module) resultTargets() []target {
	if m.countInstructions() >= smallModule {
		return nil
	}
	list := m.eachInstruction(func(i *overlay.Instruction) bool {
		return isErasable(i) && i.HasNUsesOrMore(1) && i.Next().Opcode() != overlay.OpRet && i.Next().Opcode() != overlay.OpPhi && isFree(i.Function())
	}, m.returnEarly)
	slices.Reverse(list) // the earliest takes away most, and the last is tried first
	return list
}

func (m *module) returnEarly(result *overlay.Instruction) error {
	f, b := result.Function(), result.Parent()
	errs := []error{f.SetResultType(result.Type())}
	for k := range f.Args() {
		errs = append(errs, f.ParamAttributes(k).Remove("returned", "sret"))
	}
	for other := range f.Blocks() {
		if end := other.Terminator(); end.Opcode() == overlay.OpRet && other != b {
			_, err := overlay.Before(end).CreateRet(m.ConstZero(result.Type()))
			errs = append(errs, err, end.EraseFromParent())
		}
	}
	if _, err := overlay.After(result).CreateRet(result); err != nil {
		return err
	}
	for _, successor := range b.Successors() {
		errs = append(errs, forgetEdge(b, successor))
	}
	for i := range b.Backward() {
		if i == result.Next() {
			break
		}
		errs = append(errs, replace(i, m.ConstZero(i.Type())))
	}
	return errors.Join(errs...)
}
