package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/sbstore/sbstore/store"
)

// Streams are the tool's standard streams. Files are handed to it as they are.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// interruption is the cause of a context that a signal ended.
type interruption struct{ syscall.Signal }

func (i interruption) Error() string { return i.String() }

// untilInterrupted returns a context that ends when the user asks us to stop. Asking twice stops us at once.
func untilInterrupted(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	for _, s := range [...]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) { // under nohup, the tool must go on ignoring it
			signal.Notify(signals, s)
		}
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(interruption{s.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func interruptedBy(ctx context.Context) syscall.Signal {
	if by, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return by.Signal
	}
	return syscall.SIGINT
}

// statusOfSignal is the exit status that a shell reports.
func statusOfSignal(s syscall.Signal) int { return 128 + int(s) }

// runTool runs a command to its end, passing an interruption on to it. An error means that it did not start.
func runTool(ctx context.Context, command, env []string, streams Streams) (store.Outcome, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	cmd.Cancel = func() error { return cmd.Process.Signal(interruptedBy(ctx)) }
	err := cmd.Run()
	switch {
	case cmd.ProcessState == nil && ctx.Err() != nil:
		return store.Outcome{ExitCode: statusOfSignal(interruptedBy(ctx)), Interrupted: true}, nil
	case cmd.ProcessState == nil:
		return store.Outcome{}, fmt.Errorf("cannot run %s: %w", command[0], unwrapLookup(err))
	}
	outcome := store.Outcome{ExitCode: cmd.ProcessState.ExitCode(), Interrupted: ctx.Err() != nil && !cmd.ProcessState.Success()}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		outcome.ExitCode, outcome.Signal = statusOfSignal(status.Signal()), status.Signal().String()
		outcome.Interrupted = outcome.Interrupted || status.Signal() == syscall.SIGINT
	}
	return outcome, nil
}
