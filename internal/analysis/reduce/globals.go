package reduce

import (
	"errors"
	"strings"

	"github.com/sbstore/sbstore/overlay"
)

// global is a function, a variable, an alias or an ifunc.
type global interface {
	overlay.Value
	EraseFromParent() error
	MetadataKinds() []string
	SetMetadata(kind string, node *overlay.Opaque) error
}

func (m *module) globals() (list []global) {
	for g := range m.Globals() {
		list = append(list, g)
	}
	for f := range m.Functions() {
		list = append(list, f)
	}
	return list
}

// isPinned reports whether v must stay a definition while a user remains: an alias, an ifunc, or a list such as llvm.used.
func isPinned(v overlay.Value) bool {
	for user := range v.Users() {
		switch user := user.(type) {
		case *overlay.Global:
			if user.Kind() != overlay.KindVariable || strings.HasPrefix(user.Name(), "llvm.") {
				return true
			}
		case *overlay.Constant:
			if isPinned(user) {
				return true
			}
		}
	}
	return false
}

func (m *module) debugInfoTargets() []target { return []target{m.StripDebugInfo} }

// unusedTargets leaves definitions of functions to their own pass: one of them is what a test runs.
func (m *module) unusedTargets() []target {
	list := []target{m.EraseUnusedDefinitions}
	for _, g := range m.globals() {
		if f, ok := g.(*overlay.Function); g.HasNUses(0) && (!ok || f.IsDeclaration()) {
			list = append(list, g.EraseFromParent)
		}
	}
	return list
}

func (m *module) functionTargets() (list []target) {
	for f := range m.Functions() {
		if !f.IsDeclaration() && !isPinned(f) {
			list = append(list, func() error { return eraseGlobal(f) })
		}
	}
	return list
}

// bodyTargets leaves out a function that nothing uses: erasing it whole was tried.
func (m *module) bodyTargets() (list []target) {
	for f := range m.Functions() {
		if !f.IsDeclaration() && !isPinned(f) && f.HasNUsesOrMore(1) {
			list = append(list, f.DeleteBody)
		}
	}
	return list
}

// variableTargets zeroes an initializer first, and erases the variable in a later attempt.
func (m *module) variableTargets() (list []target) {
	for g := range m.Globals() {
		zero := m.ConstZero(g.ValueType())
		switch {
		case isPinned(g) || strings.HasPrefix(g.Name(), "llvm."):
		case g.Initializer() != nil && zero != nil && g.Initializer() != overlay.Value(zero):
			list = append(list, func() error { return g.SetInitializer(zero) })
		default:
			list = append(list, func() error { return eraseGlobal(g) })
		}
	}
	return list
}

// eraseGlobal erases the calls of a global too, and leaves null in its other uses.
func eraseGlobal(g global) error {
	c := g.Context()
	for user := range g.Users() {
		call, ok := user.(*overlay.Instruction)
		if !ok || call.IsErased() || call.Callee() != g {
			continue
		}
		var err error
		if call.IsTerminator() {
			err = branchTo(call, 0)
		} else if isErasable(call) {
			err = replace(call, c.ConstZero(call.Type()))
		}
		if err != nil {
			return err
		}
	}
	if f, ok := g.(*overlay.Function); ok {
		if err := f.DeleteBody(); err != nil {
			return err
		}
	}
	if g.HasNUsesOrMore(1) {
		if err := replaceUses(g, c.ConstZero(g.Type())); err != nil {
			return err
		}
	}
	return g.EraseFromParent()
}

// mainTargets lets a function that main calls take its place, and exit with its own result or with zero.
// Under a test that runs the program, main is often left with nothing else to do.
func (m *module) mainTargets() (list []target) {
	main := m.Function("main")
	if main == nil || !main.HasNUses(0) {
		return nil
	}
	for i := range main.Instructions() {
		callee := i.CalledFunction()
		if callee == nil || callee.EntryBlock() == nil || callee.Signature() != main.Signature() || !callee.HasNUses(1) || callee.HasLocalLinkage() {
			continue
		}
		for _, zero := range [...]bool{true, false} {
			list = append(list, func() error { return m.replaceMain(main, callee, zero) })
		}
	}
	return list
}

func (m *module) replaceMain(main, callee *overlay.Function, zero bool) error {
	errs := []error{main.EraseFromParent(), callee.SetName("main")}
	for b := range callee.Blocks() {
		if end := b.Terminator(); zero && end.Opcode() == overlay.OpRet && end.NumOperands() > 0 {
			errs = append(errs, end.SetOperand(0, m.ConstZero(callee.Signature().Result())))
		}
	}
	return errors.Join(errs...)
}
