package llir

import (
	"errors"
	"fmt"
	"slices"

	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/metadata"
	"github.com/llir/llvm/ir/value"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// translate has llir/llvm read a fragment, and moves the result into theirs.
func (m *mirror) translate(w *work, f *fragment) error {
	n, old := f.subject, m.objects[f.subject]
	if n.Shape().Text() == "" {
		return errors.New("it needs a declaration for every global")
	}
	tiny, fresh, err := f.read()
	if err != nil {
		return err
	}
	replacements := f.standIns(tiny)
	if sameStruct(old, fresh) {
		replacements[fresh] = old
	}
	function, isFunction := fresh.(*llvm.Func)
	if isFunction {
		function.Blocks = nil
	}
	replacements.apply(fresh)
	if isFunction {
		if was, ok := old.(*llvm.Func); ok {
			function.Blocks = was.Blocks
		}
		if err := m.adoptParameters(w, n, function); err != nil {
			return err
		}
	}
	if err := m.adopt(w, n, fresh); err != nil || !isFunction {
		return err
	}
	w.numbered.add(m.objects[n].(*llvm.Func))
	return nil
}

// adoptParameters makes a header that was just read use the objects that its arguments have already.
func (m *mirror) adoptParameters(w *work, n *ir.Node, function *llvm.Func) error {
	arguments := slices.Collect(children(n, events.Argument))
	if len(arguments) == 0 && n.Shape().Opcode() != "define" {
		return nil
	}
	if len(arguments) != len(function.Params) {
		return fmt.Errorf("the function has %d arguments", len(arguments))
	}
	for i, argument := range arguments {
		delete(w.stale.has, argument)
		if err := m.adopt(w, argument, function.Params[i]); err != nil {
			return err
		}
		function.Params[i] = m.objects[argument].(*llvm.Param)
	}
	return nil
}

// adopt makes fresh the content of n's object. The object stays the same
// pointer unless it must become another struct, as a br does with a condition.
func (m *mirror) adopt(w *work, n *ir.Node, fresh object) error {
	old := m.objects[n]
	if x, ok := fresh.(named); ok {
		if err := setName(x, n); err != nil {
			return err
		}
		if was, ok := old.(named); ok && was.IsUnnamed() && x.IsUnnamed() {
			x.SetID(was.ID())
		}
	}
	if old != nil && (!sameStruct(old, fresh) || typeOf(old) != typeOf(fresh)) {
		if n.Class() > events.IFunc {
			return errors.New("it cannot change the kind of a type or of metadata in place")
		}
		m.planLayout(w, n, n.Parent())
		staleUsers(w, n)
	}
	if sameStruct(old, fresh) {
		m.onRevert(overwrite(old, fresh))
		if unit, ok := old.(*metadata.DICompileUnit); ok {
			m.relist(unit, n)
		}
		return nil
	}
	m.bind(n, fresh)
	switch def := fresh.(type) {
	case *llvm.AttrGroupDef:
		set(m, &m.theirs.AttrGroupDefs, append(m.theirs.AttrGroupDefs, def))
	case metadata.Definition:
		set(m, &m.theirs.MetadataDefs, append(m.theirs.MetadataDefs, listed(def, n)))
	}
	return nil
}

// staleUsers has n's users read again: llir/llvm prints an operand's type from the operand, and we from the user.
func staleUsers(w *work, n *ir.Node) {
	for use := n.FirstUse(); use != nil; use = use.Next() {
		if user := use.User(); user.Class() == events.Constant {
			staleUsers(w, user)
		} else if user != n {
			w.stale.add(user)
		}
	}
}

func typeOf(x object) string {
	if v, ok := x.(value.Value); ok {
		return v.Type().String()
	}
	return ""
}

// setName gives x the name of n, unless llir/llvm would print it as another.
func setName(x named, n *ir.Node) error {
	x.SetName(n.Name())
	if spelling := x.Ident(); n.Name() != "" {
		token := asm.NewLexer(spelling).Token
		if want := (asm.Symbol{Sigil: spelling[0], Name: n.Name()}); token.Text != spelling || meaning(token) != want.String() {
			return fmt.Errorf("it would turn the name %s into %s", want, spelling)
		}
	}
	return nil
}
