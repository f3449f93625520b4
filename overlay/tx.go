package overlay

import (
	"errors"
	"fmt"
	"time"

	"github.com/sbstore/sbstore/internal/overlayaccess/hook"
)

// Tx is a transaction: all the edits to a context from a [Context.Save] until
// [Tx.Accept] or [Tx.Revert]. An edit outside any transaction is final at once;
// in a durable session it is a step of its own.
type Tx struct {
	context *Context
	info    hook.Transaction
	ended   error // nil while it is open
}

// Save opens a transaction, inside the innermost open one if there is any. Pass
// names it in a durable session's history; if empty, it is that of the outer one.
func (c *Context) Save(pass string) *Tx {
	if c.callbacks.running {
		return &Tx{context: c, ended: ErrInCallback}
	}
	tx := &Tx{context: c, info: hook.Transaction{Pass: pass, Depth: len(c.open), Mark: c.module.Save()}}
	if pass == "" && len(c.open) > 0 {
		tx.info.Pass = c.innermost().info.Pass
	}
	if len(c.hooks) > 0 {
		tx.info.Started = time.Now()
	}
	for _, h := range c.hooks {
		if h.Saved != nil {
			h.Saved(len(c.open))
		}
	}
	c.open = append(c.open, tx)
	return tx
}

// Update runs edit in a transaction and accepts it. If edit returns an error or
// panics, Update reverts instead and passes that on; the error is the reason
// unless one was set, and a durable session drops the cursor that was set for it.
// Edit may end the transaction itself.
func (c *Context) Update(pass string, edit func(*Tx) error) (err error) {
	if edit == nil {
		return errNilFunc
	}
	tx := c.Save(pass)
	if tx.ended != nil {
		return tx.ended
	}
	defer func() {
		if tx.ended != nil {
			return
		}
		tx.info.Failed, tx.info.Panicked = true, err == nil
		if tx.info.Reason == "" && err != nil {
			tx.info.Reason = err.Error()
		}
		if failure := tx.Revert(); failure != nil {
			err = errors.Join(err, failure)
		}
	}()
	if err := edit(tx); err != nil || tx.ended != nil {
		return err
	}
	return tx.Accept()
}

// Depth returns how many transactions are open.
func (c *Context) Depth() int { return len(c.open) }

func (c *Context) innermost() *Tx { return c.open[len(c.open)-1] }

// SetReason says why the edits are made, or why they are about to be reverted.
func (tx *Tx) SetReason(reason string) { tx.info.Reason = reason }

// Note adds a fact for the history, such as a cost. The value is kept as [fmt.Sprint] spells it.
func (tx *Tx) Note(key string, value any) {
	tx.info.Notes = append(tx.info.Notes, hook.Note{Key: key, Value: fmt.Sprint(value)})
}

// Accept keeps the edits, with those of any inner transaction that is still open.
//
// An inner transaction's edits, reason and notes become part of the outer one,
// which can still revert them. In a durable session the outermost is a step in
// the store when Accept returns. If it cannot be written, it is reverted and
// Accept returns the cause.
func (tx *Tx) Accept() error {
	if err := tx.end((*Tx).Accept); err != nil {
		return err
	}
	c := tx.context
	if len(c.open) > 0 {
		outer := c.innermost()
		if tx.info.Reason != "" {
			outer.Note("reason", tx.info.Reason)
		}
		outer.info.Notes = append(outer.info.Notes, tx.info.Notes...)
	} else {
		clear(c.replaced)
	}
	err := c.accepting(&tx.info)
	c.finish(tx.info.Mark, err == nil)
	return err
}

// Revert undoes the edits, with those of any inner transaction. Text, identity
// and use order are as they were at the Save. Erased values come back under the
// same handles, and handles to created ones go stale.
//
// A durable session keeps the attempt for audit; if it cannot, the edits are
// undone all the same and Revert returns the cause. After Accept, Revert only
// returns [ErrTxDone], so it can be deferred.
func (tx *Tx) Revert() error {
	var failures []error
	err := tx.end(func(inner *Tx) error {
		failures = append(failures, inner.Revert())
		return nil
	})
	if err != nil {
		return err
	}
	for _, h := range tx.context.hooks {
		if h.Reverting != nil {
			failures = append(failures, h.Reverting(tx.info))
		}
	}
	tx.context.finish(tx.info.Mark, false)
	return errors.Join(failures...)
}

// end takes tx off the stack, after it has ended those inside it.
func (tx *Tx) end(endInner func(*Tx) error) error {
	c := tx.context
	if tx.ended != nil {
		return tx.ended
	}
	if c.callbacks.running {
		return ErrInCallback
	}
	for c.innermost() != tx {
		if err := endInner(c.innermost()); err != nil {
			return err
		}
	}
	c.open, tx.ended = c.open[:len(c.open)-1], ErrTxDone
	return nil
}
