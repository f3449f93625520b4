package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/overlayaccess/hook"
)

func init() {
	hook.ContextOf = func(m *ir.Module) hook.Context {
		if m.Overlay == nil {
			return newContext(m)
		}
		return contextOf(m.Root())
	}
}

// holder gives the embedded field an unexported name.
type holder = hook.Holder

// internals implements [hook.Internals].
type internals struct{ *Context }

func (c internals) Module() *ir.Module { return c.module }

func (c internals) Layouts() *opinfo.Table { return c.layouts }

func (c internals) Attach(hooks *hook.Hooks) (detach func()) {
	c.hooks = append(c.hooks, hooks)
	c.replaced = map[*ir.Node]*ir.Node{}
	c.updateObserver()
	return func() {
		c.hooks = slices.DeleteFunc(slices.Clone(c.hooks), func(h *hook.Hooks) bool { return h == hooks })
		c.updateObserver()
	}
}

// updateObserver installs the module's observer only while a callback, a hook or a cache needs it, which keeps plain edits fast.
func (c *Context) updateObserver() {
	c.module.Observer = nil
	if c.callbacks.count > 0 || len(c.useLists) > 0 || len(c.graphs) > 0 ||
		slices.ContainsFunc(c.hooks, func(h *hook.Hooks) bool { return h.Observer != nil }) {
		c.module.Observer = observer{c}
	}
}

type observer struct{ *Context }

func (o observer) Before(change ir.Change) {
	o.callbacks.beforeUndo(change)
	o.dropStaleGraph(change)
	for _, h := range o.hooks {
		if h.Observer != nil {
			h.Observer.Before(change)
		}
	}
}

func (o observer) After(change ir.Change) {
	o.dropStaleUseLists(change)
	o.dropStaleGraph(change)
	for _, h := range o.hooks {
		if h.Observer != nil {
			h.Observer.After(change)
		}
	}
	o.callbacks.afterUndo(change)
}

// edit is the one way to change the module. Apply cannot fail: every check comes before it.
func (c *Context) edit(apply func()) error {
	if c.callbacks.running {
		return ErrInCallback
	}
	if len(c.hooks) > 0 {
		return c.editWithHooks(apply)
	}
	apply()
	return nil
}

// editWithHooks makes the call a transaction of its own, so that a hook can refuse it.
func (c *Context) editWithHooks(apply func()) error {
	t, kept := hook.Transaction{Mark: c.module.Save(), Implicit: true}, false
	defer func() { c.finish(t.Mark, kept) }()
	apply()
	for _, h := range c.hooks {
		if h.Edited != nil {
			if err := h.Edited(); err != nil {
				return err
			}
		}
	}
	err := c.accepting(&t)
	kept = err == nil
	return err
}

// accepting tells the hooks of a transaction that is no longer in c.open, if it was the outermost.
func (c *Context) accepting(t *hook.Transaction) error {
	for _, h := range c.hooks {
		if h.Accepting != nil && len(c.open) == 0 {
			if err := h.Accepting(*t); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish ends the module's innermost save.
func (c *Context) finish(mark ir.Mark, keep bool) {
	if keep {
		c.module.Accept()
	} else {
		c.module.Revert(mark)
		clear(c.replaced)
	}
	for _, h := range c.hooks {
		if h.Settled != nil && len(c.open) == 0 {
			h.Settled()
		}
	}
	c.callbacks.resumePanic()
}
