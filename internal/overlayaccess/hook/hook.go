// Package hook is what packages overlay and overlayaccess share, so that the
// project can reach inside a context without adding to the public API.
package hook

import (
	"time"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Note is a key and a value that a transaction carries.
type Note struct{ Key, Value string }

// Transaction describes one that is ending.
type Transaction struct {
	Pass, Reason string
	Notes        []Note
	Started      time.Time
	// Mark is where it began, for [ir.Module.LoggedSince].
	Mark ir.Mark
	// Depth counts the open transactions around it.
	Depth int
	// Implicit marks one call that edited outside any transaction. It has no pass.
	Implicit bool
	// Failed marks one that Update reverts on an error or a panic, and Panicked one of the latter.
	Failed, Panicked bool
}

// Hooks follow the edits of a context. Each may be nil, and none may edit.
type Hooks struct {
	// Observer hears of each primitive edit, and of each undo.
	Observer ir.Observer
	// Saved runs when a transaction has been opened, with the depth that it will end at.
	Saved func(depth int)
	// Edited runs after each whole call of the overlay that may have edited.
	// An error undoes the call, without Reverting, and is what the call returns.
	Edited func() error
	// Accepting runs at each outermost Accept, and after each edit outside a
	// transaction, while undo is still possible. An error undoes the
	// transaction, without Reverting, and is what Accept returns.
	Accepting func(Transaction) error
	// Reverting runs just before each Revert, at any depth. An error does not
	// stop it, and is what Revert returns.
	Reverting func(Transaction) error
	// Settled runs when the outermost transaction has ended, either way.
	Settled func()
}

// Internals is the inside of an overlay.Context.
type Internals interface {
	Module() *ir.Module
	// Layouts returns the context's table, which knows the types.
	Layouts() *opinfo.Table
	// Attach adds hooks, to run after those that the context has.
	Attach(*Hooks) (detach func())
}

// Holder is embedded in overlay.Context. It has no exported field or method, so the API does not show it.
type Holder struct{ internals Internals }

// Hold returns a holder of internals.
func Hold(internals Internals) Holder { return Holder{internals} }

func (h *Holder) held() Internals { return h.internals }

// Context is a *overlay.Context, which this package cannot import. No other type embeds a [Holder].
type Context interface{ held() Internals }

// Inside returns the internals of a context.
func Inside(c Context) Internals { return c.held() }

// ContextOf returns the one context of a module, and makes it if there is none. Package overlay sets it.
var ContextOf func(*ir.Module) Context
