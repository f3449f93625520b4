package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// interruption is the cause of a context that a signal ended.
type interruption struct{ syscall.Signal }

func (i interruption) Error() string { return i.String() }

var stopSignals = [...]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

// untilInterrupted returns a context that ends when the user asks us to stop. Asking twice stops us at once.
func untilInterrupted(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	for _, s := range stopSignals {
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

// A shell reports a signal as this much more than its number, and timeout(1) exits with the other.
const signalBase, statusTimedOut = 128, 124

func interruptedOutcome(ctx context.Context) store.Outcome {
	return store.Outcome{ExitCode: signalBase + int(interruptedBy(ctx)), Interrupted: true}
}

func outcomeOf(status syscall.WaitStatus) store.Outcome {
	if !status.Signaled() {
		return store.Outcome{ExitCode: status.ExitStatus()}
	}
	s := status.Signal()
	return store.Outcome{ExitCode: signalBase + int(s), Signal: s.String(), Interrupted: s == syscall.SIGINT}
}

// attach gives a process its streams, passes an interruption on to it, and has it end if we are killed.
func attach(ctx context.Context, cmd *exec.Cmd, streams Streams) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	cmd.Cancel = func() error { return cmd.Process.Signal(interruptedBy(ctx)) }
	dieWithUs(cmd)
}

// runTool runs a line to its end, or for timeout unless that is zero. An error means that it did not start.
func runTool(ctx context.Context, tool *driver.Tool, line driver.Line, streams Streams, timeout time.Duration) (store.Outcome, error) {
	runtime.LockOSThread() // the tool dies with the thread that started it
	defer runtime.UnlockOSThread()
	cmd := tool.Cmd(ctx, line)
	attach(ctx, cmd, streams)
	if err := cmd.Start(); err != nil && ctx.Err() != nil {
		return interruptedOutcome(ctx), nil
	} else if err != nil {
		return store.Outcome{}, fmt.Errorf("cannot run %s: %w", line.Args[0], err)
	}
	inTime := func() bool { return true }
	if timeout > 0 {
		inTime = time.AfterFunc(timeout, func() { killTree(cmd.Process) }).Stop
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return store.Outcome{}, err
	}
	if timedOut := !inTime(); timedOut && !cmd.ProcessState.Success() {
		return store.Outcome{ExitCode: statusTimedOut, TimedOut: true}, nil
	}
	outcome := outcomeOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	outcome.Interrupted = outcome.Interrupted || ctx.Err() != nil && outcome.ExitCode != 0
	return outcome, nil
}
