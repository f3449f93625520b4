package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/pack"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

// app holds what all commands share.
type app struct {
	// out is standard output. It is flushed when the command ends.
	out *term.Output
	// The flags that several commands have.
	store, function, pass string
	json, force           bool

	history *history.History
}

// storePath returns the store that the user chose.
func (a *app) storePath() string { return cmp.Or(a.store, os.Getenv("SBSTORE"), "sbstore.db") }

// open opens the store for reading. It is closed when the command ends.
func (a *app) open() (*history.History, error) {
	h, err := history.Open(a.storePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store at %s; make one with 'sbstore record', 'import' or 'demo', or name one with -s", a.storePath())
	}
	if errors.Is(err, store.ErrNotStore) && pack.IsPack(a.storePath()) {
		return nil, fmt.Errorf("%s: not an sbstore file: it is a pack; 'sbstore unpack' restores the store from it", a.storePath())
	}
	if a.history = h; err == nil && h.Warning() != "" {
		a.notef("warning: %s", h.Warning())
	}
	return h, err
}

// openWithin is open, and also finds the function of --func. That is nil without the flag.
func (a *app) openWithin() (*history.History, *history.Function, error) {
	h, err := a.open()
	if err != nil || a.function == "" {
		return h, nil, err
	}
	f, err := h.FindFunction(a.function)
	return h, f, err
}

// pointToSiblings adds, to the error for an unknown name, the other stores in which it may be.
func (a *app) pointToSiblings(err error) error {
	if missing := new(demangle.NotFound); a.history == nil || !errors.As(err, &missing) || missing.Ambiguous {
		return err
	}
	if siblings := record.Siblings(a.history.Store); len(siblings) > 0 {
		return fmt.Errorf("%w\nThe same command recorded other modules; try -s with one of:\n  %s", err, strings.Join(siblings, "\n  "))
	}
	return err
}

func (a *app) close() error {
	if a.history != nil {
		a.history.Close()
	}
	return a.out.Flush()
}

// notef writes a message to standard error, after the results so far.
func (a *app) notef(format string, args ...any) {
	_ = a.out.Flush() // close reports a failure
	stderr := term.NewOutput(os.Stderr)
	stderr.Printf("sbstore: "+format+"\n", args...)
	_ = stderr.Flush()
}

func (a *app) addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON Lines")
}

func (a *app) addForceFlag(cmd *cobra.Command, what string) {
	cmd.Flags().BoolVarP(&a.force, "force", "f", false, "replace "+what+" if it exists")
}

func (a *app) addFuncFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.function, "func", "", "only the function `NAME`, mangled or not")
	_ = cmd.RegisterFlagCompletionFunc("func", a.completeFunction) // fails only for an unknown flag
}

func (a *app) addPassFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.pass, "pass", "", "only the pass `NAME`, as InstCombinePass or instcombine")
	_ = cmd.RegisterFlagCompletionFunc("pass", a.completePass)
}

// revisionArg resolves the i'th argument, or the head if there are fewer.
func revisionArg(h *history.History, args []string, i int, within *history.Function) (history.Point, error) {
	if i >= len(args) {
		return h.Head(), nil
	}
	return h.Resolve(args[i], within)
}
