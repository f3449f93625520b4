package overlay

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// EraseFromParent erases the global, and a function's body with it. Nothing but
// itself may use it. Metadata that names it is left with poison.
func (g *global) EraseFromParent() error {
	c, n := g.context(), &g.n
	if err := c.checkLive(n); err != nil {
		return err
	}
	if user := c.userOutside(n, n); user != nil {
		return inUse(n, user)
	}
	return c.edit(func() {
		typ := c.layouts.TypeOf(n)
		c.callbacks.eachInstruction(n, c.callbacks.erasing)
		c.module.Erase(n, nil)
		c.poisonMentions(n, typ)
	})
}

// userOutside returns a user of n, directly or through a constant, that is not the owner or in it; or nil.
func (c *Context) userOutside(n, owner *ir.Node) *ir.Node {
	for u := n.FirstUse(); u != nil; u = u.Next() {
		switch user := u.User(); {
		case !c.isUse(hole{user, u.Index()}):
		case user.Class() == events.Constant:
			if outside := c.userOutside(user, owner); outside != nil {
				return outside
			}
		case user != owner && user.Function() != owner:
			return user
		}
	}
	return nil
}

// poisonMentions deals with the metadata and the debug records that still name an erased global, or a constant that holds it.
func (c *Context) poisonMentions(n *ir.Node, typ *types.Type) {
	for _, h := range appendHoles(nil, n) {
		switch holder := h.user; {
		case holder.Class() != events.Constant:
			c.fill(h, c.poison(typ))
		case holder.FirstUse() == nil:
		case isOpaque(holder):
			c.fillAll(appendHoles(nil, holder), c.rewritten(holder, n, c.poison(typ), nil), nil)
		default:
			c.poisonMentions(holder, c.layouts.TypeOf(holder))
		}
	}
}

// DeleteBody makes a definition a declaration, with external linkage and no
// comdat, personality or metadata. Nothing outside may hold the address of one of its blocks.
func (f *Function) DeleteBody() error {
	c, l := f.context(), f.layout()
	if err := c.checkLive(&f.n); err != nil || f.IsDeclaration() {
		return err
	}
	for b := range f.Blocks() {
		if user := c.userOutside(&b.n, &f.n); user != nil {
			return inUse(&b.n, user)
		}
		for _, h := range appendHoles(nil, &b.n) {
			if h.user.Class() == events.Metadata {
				return inUse(&b.n, h.user)
			}
		}
	}
	text := l.WithAll(map[opinfo.Field]string{opinfo.Linkage: "", opinfo.Comdat: "", opinfo.FunctionData: ""})
	text = "declare" + ir.AttachmentsHere + strings.ReplaceAll(strings.TrimPrefix(text, "define"), ir.ArgumentName, "")
	first, count := l.HolesIn(opinfo.FunctionData)
	return c.edit(func() {
		c.callbacks.eachInstruction(&f.n, c.callbacks.erasing)
		for f.n.Last() != nil {
			c.module.Erase(f.n.Last(), nil)
		}
		c.module.Reshape(&f.n, c.module.Shape(text), first, count, nil)
		c.module.Attach(&f.n, nil)
	})
}

// EraseUnusedDefinitions erases the named types and the comdats that nothing in
// the module mentions, as LLVM does when it prints. Do not use such a [Type] afterwards.
func (c *Context) EraseUnusedDefinitions() error {
	used, read := map[*ir.Node]bool{}, map[string]bool{}
	var scan func(text string)
	use := func(class events.Class, name string) {
		if n := c.module.Named(class, name); n != nil && !used[n] {
			used[n] = true
			scan(n.Shape().Text())
		}
	}
	scan = func(text string) {
		if read[text] {
			return
		}
		read[text] = true
		for l := asm.NewLexer(text); l.Kind != asm.End; l.Next() {
			switch l.Kind {
			case asm.Local:
				use(events.TypeDef, l.Text[1:])
			case asm.ComdatName:
				use(events.Comdat, l.Text[1:])
			}
		}
	}
	numbered, err := asm.Reachable(c.module.Root().Descendants(), nil)
	if err != nil || c.module.Partial {
		return firstError(err, errPartial)
	}
	for _, n := range slices.AppendSeq(numbered, c.module.Root().Descendants()) {
		if n.Shape() == nil || isDefinition(n) && !isNumbered(n) {
			continue
		}
		scan(n.Shape().Text())
		if n.IsGlobal() && c.layouts.Of(n).Field(opinfo.Comdat) == "comdat" {
			use(events.Comdat, asm.Symbol{Name: n.Name()}.String()[1:])
		}
		for _, operand := range n.AppendOperands(nil) {
			if operand.Class() == events.Constant {
				scan(operand.Shape().Text())
			}
		}
	}
	return c.edit(func() {
		for n := range c.module.Root().Children() {
			if isDefinition(n) && !used[n] && !isNumbered(n) {
				c.module.Erase(n, nil)
			}
		}
	})
}

func isDefinition(n *ir.Node) bool { return n.Class() == events.TypeDef || n.Class() == events.Comdat }

// isNumbered picks types such as %0, which are kept since older releases of LLVM allow no gap among them.
func isNumbered(n *ir.Node) bool { return strings.Trim(n.Name(), "0123456789") == "" }
