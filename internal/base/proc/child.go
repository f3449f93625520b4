// Package proc runs a program that may crash, hang or start others, and leaves none of them running.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// drainTime bounds the wait for output from what the program left in the background.
	drainTime = 200 * time.Millisecond
	// keptBytes and keptLines bound [Ending.Stderr].
	keptBytes, keptLines = 2048, 6
)

// Ending is how a program ended.
type Ending struct {
	// Status is its exit status, or -1 if it was killed.
	Status int
	// Signal is what killed it, unless that was the time limit.
	Signal syscall.Signal
	// TimedOut is the limit that it passed, or zero.
	TimedOut time.Duration
	// Stderr is the first lines of its standard error.
	Stderr string
}

// String returns "exit status 1", "killed by SIGSEGV" or "timed out after 5s".
func (e Ending) String() string {
	switch {
	case e.TimedOut > 0:
		return "timed out after " + e.TimedOut.String()
	case e.Signal != 0:
		return "killed by " + signalName(e.Signal)
	}
	return fmt.Sprintf("exit status %d", e.Status)
}

// ShellStatus is what a POSIX shell's $? would be.
func (e Ending) ShellStatus() int {
	if e.Signal != 0 {
		return 128 + int(e.Signal)
	}
	return e.Status
}

// Quoted sets a program's lines apart from ours.
func Quoted(lines string) string { return "  | " + strings.ReplaceAll(lines, "\n", "\n  | ") }

// Command is a program to run, with no input.
type Command struct {
	Args []string
	// Timeout, unless zero, is how long it may take.
	Timeout time.Duration
	// Stdout and Stderr may be nil.
	Stdout, Stderr io.Writer
}

// Run is short for [Command.Run].
func Run(ctx context.Context, args []string, timeout time.Duration, stdout io.Writer) (Ending, error) {
	return Command{Args: args, Timeout: timeout, Stdout: stdout}.Run(ctx)
}

// Run runs the program. The error is for one that could not be started, or is that of ctx.
func (c Command) Run(ctx context.Context) (Ending, error) {
	command, timeout := c.Args, c.Timeout
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	stderr, stopped := &Head{Limit: keptBytes, Rest: io.Discard}, false
	cmd := exec.CommandContext(limited, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Stdout, stderr, drainTime
	if c.Stderr != nil {
		cmd.Stderr = io.MultiWriter(stderr, c.Stderr)
	}
	cmd.Cancel = func() error {
		stopped = true
		killTree(cmd.Process)
		return nil
	}
	isolate(cmd)
	err := cmd.Start()
	if err == nil {
		err = cmd.Wait()
		killLeftovers(cmd.Process)
	}
	switch {
	case ctx.Err() != nil:
		return Ending{}, ctx.Err()
	case stopped || errors.Is(err, context.DeadlineExceeded):
		return Ending{Status: -1, TimedOut: timeout, Stderr: firstLines(stderr.Bytes)}, nil
	case cmd.ProcessState == nil:
		return Ending{}, fmt.Errorf("cannot start %s: %w", command[0], cause(err))
	}
	ending := Ending{Status: cmd.ProcessState.ExitCode(), Stderr: firstLines(stderr.Bytes)}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		ending.Signal = status.Signal()
	}
	return ending, nil
}

// cause drops the wrapper that repeats the program's name.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

func firstLines(text []byte) string {
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[:min(len(lines), keptLines)], "\n")
}

// Head is a writer that keeps the first Limit bytes, and passes the others to Rest.
type Head struct {
	Limit int
	Rest  io.Writer
	Bytes []byte
}

// Write implements [io.Writer].
func (h *Head) Write(data []byte) (int, error) {
	kept := min(len(data), h.Limit-len(h.Bytes))
	h.Bytes = append(h.Bytes, data[:kept]...)
	passed, err := h.Rest.Write(data[kept:])
	return kept + passed, err
}
