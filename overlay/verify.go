package overlay

import (
	"fmt"

	"github.com/sbstore/sbstore/internal/ir/verifier"
)

func (c *Context) verifier() verifier.Verifier { return verifier.Sharing(c.layouts, c.constants) }

// Verify checks every global and function, and reports the first fault as an [ErrInvalidIR].
//
// It checks terminators, phis against predecessors, dominance, operand types, what
// aliases stand for, and the placing of exception pads. Unlike LLVM's verifier it does not check
// attributes, metadata, or the rules of single intrinsics.
func (c *Context) Verify() error { return invalid(c.verifier().All()) }

// Verify is [Context.Verify] for one function.
func (f *Function) Verify() error {
	if err := f.context().checkLive(&f.n); err != nil {
		return err
	}
	return invalid(f.context().verifier().Global(&f.n))
}

func invalid(problem error) error {
	if problem == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrInvalidIR, problem.Error())
}
