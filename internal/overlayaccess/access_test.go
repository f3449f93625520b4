package overlayaccess_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

func sample(t *testing.T) (*overlay.Context, *overlay.Instruction) {
	c, err := overlay.Parse(overlaytest.Sample)
	if err != nil {
		t.Fatal(err)
	}
	return c, c.Function("sum").Lookup("more").(*overlay.Instruction)
}

func TestHandlesAndNodesCorrespond(t *testing.T) {
	c, more := sample(t)
	if overlayaccess.Wrap(overlayaccess.Module(c)) != c || overlayaccess.Value(overlayaccess.Node(more)) != more || overlayaccess.Node(nil) != nil || overlayaccess.Value(nil) != nil {
		t.Error("a round trip gave another handle")
	}
}

func TestHooksHearOfTransactions(t *testing.T) {
	c, more := sample(t)
	m, heard := overlayaccess.Module(c), []string(nil)
	m.SetLogging(true)
	hear := func(what string) func(overlayaccess.Transaction) error {
		return func(tx overlayaccess.Transaction) error {
			heard = append(heard, fmt.Sprintf("%s %q %q %v depth %d, %d events", what, tx.Pass, tx.Reason, tx.Notes, tx.Depth, len(m.LoggedSince(tx.Mark))))
			return nil
		}
	}
	detach := overlayaccess.Attach(c, overlayaccess.Hooks{Accepting: hear("accept"), Reverting: hear("revert")})
	err := errors.Join(more.SwapOperands(), c.Update("outer", func(*overlay.Tx) error {
		_ = c.Update("", func(*overlay.Tx) error { return errors.Join(more.SetName("x"), errors.New("costly")) })
		return c.Update("inner", func(tx *overlay.Tx) error {
			tx.Note("cost", 2)
			return more.SetFlags(0)
		})
	}))
	detach()
	want := []string{`accept "" "" [] depth 0, 2 events`, `revert "outer" "costly" [] depth 1, 1 events`, `accept "outer" "" [{cost 2}] depth 0, 1 events`}
	if err := errors.Join(err, more.SetName("y")); err != nil || !slices.Equal(heard, want) {
		t.Errorf("heard %q and %v, want %q", heard, err, want)
	}
}

func TestARefusalUndoes(t *testing.T) {
	refusal := errors.New("refused")
	for name, hooks := range map[string]overlayaccess.Hooks{
		"edit":   {Edited: func() error { return refusal }},
		"accept": {Accepting: func(overlayaccess.Transaction) error { return refusal }},
	} {
		c, more := sample(t)
		before := c.String()
		overlayaccess.Attach(c, hooks)
		for _, err := range []error{more.SwapOperands(), c.Update("", func(*overlay.Tx) error { return more.SwapOperands() })} {
			if !errors.Is(err, refusal) || c.String() != before || overlayaccess.Module(c).Depth() != 0 {
				t.Errorf("%s: got %v, and the module:\n%s", name, err, c)
			}
		}
	}
}
