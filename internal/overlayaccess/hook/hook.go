// Package hook is what packages overlay and bridge share. Overlay fills in the
// functions, which keeps them out of its API; bridge gives them precise types.
package hook

import (
	"time"

	"github.com/sbstore/sbstore/internal/ir"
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
}

// Hooks follow the edits of a context. Each may be nil, and none may edit.
type Hooks struct {
	// Observer hears of each primitive edit, and of each undo.
	Observer ir.Observer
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

// Each "any" is a *overlay.Context or an overlay.Value.
var (
	Wrap   func(*ir.Module) (context any)
	Module func(context any) *ir.Module
	Value  func(*ir.Node) (value any)
	Node   func(value any) *ir.Node
	Attach func(context any, hooks *Hooks) (detach func())
)
