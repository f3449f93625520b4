// Command sbstore records what an optimizer does to an LLVM module, and answers
// questions about it. Run "sbstore help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

func main() {
	record.RunHelper()
	os.Exit(run(os.Args[1:]))
}

// exitStatus ends the program with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func run(args []string) (status int) {
	app := &app{out: term.NewOutput(os.Stdout)}
	defer func() {
		if fault := recover(); fault != nil {
			app.notef("internal error: %v\nplease report it, with the command and the store", fault)
			status = 1
		}
	}()
	root := newRootCommand(app)
	root.SetArgs(asRustcWrapper(root, args))
	started := false // cobra checks the command line before it runs a command
	markStart(root, &started)
	cmd, err := root.ExecuteC()
	err = app.pointToSiblings(err)
	if flushErr := app.close(); err == nil {
		err = flushErr
	}
	var exit exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return int(exit)
	case !started || errors.As(err, new(usageError)):
		app.notef("%s\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return 2
	}
	app.notef("%v%s", err, nextThingToTry(cmd, err))
	return 1
}

func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		markStart(child, started)
	}
}

func nextThingToTry(cmd *cobra.Command, err error) string {
	switch {
	case errors.Is(err, store.ErrExists) && cmd.Flags().Lookup("force") != nil:
		return "\nGive --force to replace it, or choose another name."
	case cmd.Flags().Changed("salvage"):
	case errors.Is(err, store.ErrDamaged):
		return "\n'sbstore verify --salvage FILE' copies what is intact to a new store."
	case errors.Is(err, boltread.ErrFolder):
		return "\nThis command takes one store; 'sbstore info' lists those of a folder."
	case errors.Is(err, store.ErrNotStore):
		return "\nName a store with -s. If this was one, it is damaged; 'sbstore verify --salvage FILE' may still find steps in it."
	case errors.Is(err, store.ErrBusy):
		return "\nWait for it to end, or choose another store with -s."
	}
	return ""
}
