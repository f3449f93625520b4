package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// app holds what all commands share.
type app struct {
	// out is standard output. It is flushed when the command ends.
	out   *term.Output
	pager *term.Pager
	// The flags that several commands have.
	store, function, pass string
	json, force, noPager  bool

	history *history.History
}

// page sends the output through the user's pager, if there is one.
func (a *app) page() {
	a.pager = term.NewPager(func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, "sbstore:", err)
			os.Exit(1)
		}
		os.Exit(0) // only queries are paged, so nothing is left half done
	})
	if a.pager != nil {
		a.out = term.NewOutput(a.pager)
	}
}

func (a *app) close() error {
	if a.history != nil {
		a.history.Close()
	}
	return errors.Join(a.out.Flush(), a.pager.Close())
}

// notef writes a message to standard error, after the results so far.
func (a *app) notef(format string, args ...any) {
	_ = a.out.Flush() // close reports a failure
	stderr := term.NewOutput(os.Stderr)
	if a.pager.Started() && term.IsTerminal(os.Stderr) {
		stderr = a.out
	}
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
