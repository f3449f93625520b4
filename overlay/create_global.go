package overlay

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// DeclareFunction returns the function with a name, and declares it if the
// module has none. One that exists must have that signature.
func (c *Context) DeclareFunction(name string, signature *Type) (*Function, error) {
	if err := firstError(c.checkTypes(signature), checkName(name)); err != nil {
		return nil, err
	}
	if name == "" || !signature.IsFunction() {
		return nil, misuse(ErrArgument, "a declaration needs a name and a function type")
	}
	if n := c.module.Global(name); n != nil {
		if n.Class() != events.Function || asFunction(n).Signature() != signature && asFunction(n).Signature() != nil {
			return nil, misuse(ErrType, "%s exists, and is not a function of type %s", n, signature)
		}
		return asFunction(n), nil
	}
	return c.createFunction(name, signature, "declare"+ir.AttachmentsHere, nil)
}

// CreateFunction adds a definition with external linkage, unnamed arguments and no
// blocks yet, at the end of the module. The name must be free.
func (c *Context) CreateFunction(name string, signature *Type) (*Function, error) {
	if err := firstError(c.checkTypes(signature), c.checkFreeName(name)); err != nil {
		return nil, err
	}
	if !signature.IsFunction() {
		return nil, misuse(ErrArgument, "%s is not a function type", signature)
	}
	return c.createFunction(name, signature, "define", signature.Params())
}

func (c *Context) createFunction(name string, signature *Type, keyword string, arguments []*Type) (*Function, error) {
	params := convert(signature.Params(), func(t *Type) string { return t.String() + when(len(arguments) > 0, ir.ArgumentName) })
	if signature.IsVariadic() {
		params = append(params, "...")
	}
	text := keyword + " " + signature.Result().String() + " " + ir.OwnName + "(" + strings.Join(params, ", ") + ")"
	var n *ir.Node
	err := c.edit(func() {
		n = c.addGlobal(events.Function, name, text)
		for _, t := range arguments {
			c.module.Create(c.module.Reserve(events.Values), events.Argument, n, nil, ir.Content{Shape: c.module.Shape(t.String())})
		}
	})
	if err != nil {
		return nil, err
	}
	return asFunction(n), nil
}

// addGlobal is part of an edit.
func (c *Context) addGlobal(class events.Class, name, text string, operands ...*ir.Node) *ir.Node {
	content := ir.Content{Name: name, Shape: c.module.Shape(text), Operands: operands}
	return c.module.Create(c.module.Reserve(events.Values), class, c.module.Root(), nil, content)
}

// CreateVariable adds a global variable with external linkage. The name must be
// free. With a nil initializer it is a declaration.
func (c *Context) CreateVariable(name string, t *Type, initializer Value) (*Global, error) {
	if err := firstError(c.checkTypes(t), c.checkFreeName(name)); err != nil {
		return nil, err
	}
	if c.memberTypes(t) == nil || t.IsScalable() {
		return nil, misuse(ErrType, "a variable cannot be %s", t)
	}
	if initializer == nil {
		return c.createGlobal(events.Variable, name, "external global "+t.String())
	}
	n := initializer.node()
	if err := c.checkConstant(n); err != nil {
		return nil, err
	}
	if err := c.checkFits(n, t.inner()); err != nil {
		return nil, err
	}
	return c.createGlobal(events.Variable, name, "global "+t.String()+" "+ir.Hole, n)
}

// CreateAlias adds another name, with external linkage, for a function, a variable or an alias.
func (c *Context) CreateAlias(name string, aliasee Value) (*Global, error) {
	n := nodeOf(aliasee)
	if err := firstError(c.checkDeclared(n), c.checkFreeName(name)); err != nil {
		return nil, err
	}
	if !n.IsGlobal() {
		return nil, misuse(ErrType, "%s is not a global", n)
	}
	return c.createGlobal(events.Alias, name, "alias "+c.layouts.Of(n).Type.String()+", "+aliasee.Type().String()+" "+ir.Hole, n)
}

func (c *Context) createGlobal(class events.Class, name, text string, operands ...*ir.Node) (*Global, error) {
	var n *ir.Node
	if err := c.edit(func() { n = c.addGlobal(class, name, result+text+ir.AttachmentsHere, operands...) }); err != nil {
		return nil, err
	}
	return asGlobal(n), nil
}

// checkFreeName allows the empty name, of a global that is printed as a number.
func (c *Context) checkFreeName(name string) error {
	if n := c.module.Global(name); n != nil {
		return misuse(ErrArgument, "the module has %s already", n)
	}
	return checkName(name)
}

// checkDeclared is checkLive, and also refuses an intrinsic that the module calls without declaring.
func (c *Context) checkDeclared(n *ir.Node) error {
	if err := c.checkLive(n); err != nil {
		return err
	}
	if n.IsGlobal() && n.Shape().Text() == "" {
		return misuse(ErrUnsupported, "the module uses %s without declaring it", n)
	}
	return nil
}
