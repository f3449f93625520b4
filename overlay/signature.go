package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// EraseParam takes a parameter out of the function, and the argument for it out of
// each call that has the function's signature. The body may not use it. With
// typed pointers the function's type changes, so those calls must be its only uses.
func (f *Function) EraseParam(k int) error {
	c, signature := f.context(), f.Signature()
	if err := c.checkDeclared(&f.n); err != nil {
		return err
	}
	if k < 0 || k >= len(signature.Params()) {
		return outOfRange("parameter", k, &f.n)
	}
	argument := f.Arg(k).node()
	if argument != nil {
		if user := c.userOutside(argument, c.module.Root()); user != nil {
			return inUse(argument, user)
		}
	}
	var calls []*ir.Node
	for _, h := range appendHoles(nil, &f.n) {
		switch l := c.layouts.Of(h.user); {
		case l.Op.Form == opcodes.Call && h.index == 0 && l.Type == signature.inner():
			calls = append(calls, h.user)
		case c.HasTypedPointers() && (h.user.Class() != events.Constant || h.user.FirstUse() != nil):
			return inUse(&f.n, h.user)
		}
	}
	shorter := c.FunctionType(signature.Result(), slices.Delete(signature.Params(), k, k+1), signature.IsVariadic())
	return c.edit(func() {
		for _, n := range append(calls, &f.n) {
			text, first, count := c.layouts.Of(n).WithoutParam(k)
			if n != &f.n {
				text = c.layouts.OfShape(n.Class(), c.module.Shape(text)).With(opinfo.MainType, " "+spellSignature(shorter))
			}
			c.module.Reshape(n, c.module.Shape(text), first, count, nil)
		}
		if argument != nil {
			c.forgetInMetadata(argument)
			c.module.Erase(argument, nil)
		}
	})
}

// AppendParam gives a definition that nothing uses a last parameter, which is unnamed.
func (f *Function) AppendParam(t *Type) (*Argument, error) {
	c := f.context()
	if err := firstError(f.checkUnusedDefinition(), c.checkTypes(t)); err != nil {
		return nil, err
	}
	if c.memberTypes(t) == nil {
		return nil, misuse(ErrType, "a parameter cannot be %s", t)
	}
	var argument *ir.Node
	err := c.edit(func() {
		before := f.n.First()
		for before != nil && before.Class() == events.Argument {
			before = before.Next()
		}
		argument = c.module.Create(c.module.Reserve(events.Values), events.Argument, &f.n, before, ir.Content{Shape: c.module.Shape(t.String())})
		c.module.Reshape(&f.n, c.module.Shape(f.layout().WithLastParam(t.String()+ir.ArgumentName)), 0, 0, nil)
	})
	if err != nil {
		return nil, err
	}
	return asArgument(argument), nil
}

// SetResultType changes what a definition that nothing uses returns. It takes
// away the attributes of the result, and leaves each ret for the caller to replace.
func (f *Function) SetResultType(t *Type) error {
	c := f.context()
	if err := firstError(f.checkUnusedDefinition(), c.checkTypes(t)); err != nil || t == f.Signature().Result() {
		return err
	}
	if !t.IsVoid() && c.memberTypes(t) == nil {
		return misuse(ErrType, "a function cannot return %s", t)
	}
	return f.reshape(f.layout().WithAll(map[opinfo.Field]string{opinfo.ReturnAttributes: "", opinfo.MainType: " " + t.String()}), 0, 0)
}

func (f *Function) checkUnusedDefinition() error {
	c := f.context()
	if err := c.checkDeclared(&f.n); err != nil {
		return err
	}
	if f.IsDeclaration() {
		return misuse(ErrUnsupported, "%s is a declaration; declare another", &f.n)
	}
	for _, h := range appendHoles(nil, &f.n) {
		// With typed pointers, metadata spells the function's type too.
		if c.isUse(h) || c.HasTypedPointers() && isHeldByMetadata(h) {
			return inUse(&f.n, h.user)
		}
	}
	return nil
}
