// Package overlayaccess lets the project's other packages see through the handles of
// package overlay, and follow or refuse its edits.
package overlayaccess

import (
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/overlayaccess/hook"
	"github.com/sbstore/sbstore/overlay"
)

type (
	// Hooks follow the edits of a context; see [hook.Hooks].
	Hooks = hook.Hooks
	// Transaction describes one that is ending; see [hook.Transaction].
	Transaction = hook.Transaction
)

// Wrap returns the one context of m. The context takes over m's Observer; use
// [Attach] instead. M's type definitions and data layout must not change afterwards.
func Wrap(m *ir.Module) *overlay.Context { return hook.Wrap(m).(*overlay.Context) }

// Module returns the module that c edits.
func Module(c *overlay.Context) *ir.Module { return hook.Module(c) }

// Value returns the handle of a node, or nil if it is not a value. Its module must be wrapped.
func Value(n *ir.Node) overlay.Value {
	v, _ := hook.Value(n).(overlay.Value)
	return v
}

// Node returns the node behind a handle, or nil for a nil one.
func Node(v overlay.Value) *ir.Node { return hook.Node(v) }

// Attach adds hooks to c, to run after those that it has. No transaction may be open.
func Attach(c *overlay.Context, hooks Hooks) (detach func()) { return hook.Attach(c, &hooks) }
