//go:build amd64 || arm64

package intercept

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Run starts cmd and waits for it. It calls decide, one call at a time, for each
// program that is executed, the first included. What outlives cmd is let go.
func Run(cmd *exec.Cmd, decide func(Program) Decision) (status syscall.WaitStatus, err error) {
	t := &tracer{decide: decide, replacing: map[int]*replacement{}, selfTracing: map[fileID]bool{}}
	onOwnThread(func() { err = t.run(cmd) })
	if cmd.Process != nil {
		_ = cmd.Wait() // the tracer has the status; this waits for the copying of streams
	}
	return t.status, err
}

// onOwnThread runs f on a thread that then ends, which detaches all that it traces.
func onOwnThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		onOwnThread(f) // the main thread cannot end
		runtime.UnlockOSThread()
	}()
	<-done
}

type tracer struct {
	decide func(Program) Decision
	root   int
	// rootReleased is set once the root is no longer traced, and ended once it has a status.
	rootReleased, ended bool
	status              syscall.WaitStatus
	replacing           map[int]*replacement
	selfTracing         map[fileID]bool
}

const (
	options = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESYSGOOD
	// tracedOnly has wait4 pass over our ordinary children, which belong to other goroutines.
	tracedOnly  = unix.WCLONE | unix.WNOTHREAD
	syscallStop = syscall.SIGTRAP | 0x80
)

func ptrace(request, pid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(pid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func wait(pid, flags int) (got int, status syscall.WaitStatus, err error) {
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		got, err = syscall.Wait4(pid, &status, flags, nil)
	}
	return got, status, err
}

// start runs the command as far as the end of its execve, and decides about it.
func (t *tracer) start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Ptrace = true
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	t.root = cmd.Process.Pid
	if !t.awaitStop() {
		return nil
	}
	t.rootReleased = t.executed(t.root)
	if t.rootReleased {
		return ptrace(unix.PTRACE_DETACH, t.root, 0)
	}
	if t.replacing[t.root] != nil {
		_ = ptrace(unix.PTRACE_SETOPTIONS, t.root, options)
		t.handleStop(t.root, syscall.WaitStatus(syscallStop<<8|0x7f))
		return nil
	}
	// Only a process that was seized, and not one that asked to be traced, keeps job control.
	_ = ptrace(unix.PTRACE_DETACH, t.root, uintptr(syscall.SIGSTOP))
	if !t.awaitStop() {
		return nil
	}
	if err := ptrace(unix.PTRACE_SEIZE, t.root, options); err != nil {
		_ = cmd.Process.Kill()
		return fmt.Errorf("%w: ptrace: %w", ErrUnavailable, err)
	}
	return cmd.Process.Signal(syscall.SIGCONT)
}

// awaitStop waits for the root to stop, and reports false if it ends instead.
func (t *tracer) awaitStop() bool {
	_, t.status, _ = wait(t.root, syscall.WUNTRACED)
	t.ended = !t.status.Stopped()
	return !t.ended
}

func (t *tracer) run(cmd *exec.Cmd) error {
	if err := t.start(cmd); err != nil {
		return err
	}
	for !t.ended {
		pid, status, err := t.next()
		switch {
		case err != nil:
			return err
		case status.Stopped():
			t.handleStop(pid, status)
		case pid == t.root:
			t.status, t.ended = status, true
		default:
			delete(t.replacing, pid)
		}
	}
	return nil
}

// next waits for a traced process to stop or end, or for the root to end.
func (t *tracer) next() (int, syscall.WaitStatus, error) {
	if !t.rootReleased {
		return wait(-1, tracedOnly)
	}
	// No one call waits for both kinds without also taking others' children.
	for ; ; time.Sleep(time.Millisecond) {
		pid, status, err := wait(-1, tracedOnly|syscall.WNOHANG)
		if errors.Is(err, syscall.ECHILD) {
			return wait(t.root, 0)
		}
		if pid == 0 {
			pid, status, err = wait(t.root, syscall.WNOHANG)
		}
		if pid != 0 {
			return pid, status, err
		}
	}
}

// handleStop lets a process go on. A request fails only for a process that was killed meanwhile, so errors are dropped.
func (t *tracer) handleStop(pid int, status syscall.WaitStatus) {
	signal, event := status.StopSignal(), int(status>>16)
	r := t.replacing[pid]
	release := false
	switch {
	case event == unix.PTRACE_EVENT_STOP && signal != syscall.SIGTRAP:
		_ = ptrace(unix.PTRACE_LISTEN, pid, 0) // stopped by job control
		return
	case event == unix.PTRACE_EVENT_EXEC && r != nil:
		release = true // it has been replaced
	case event == unix.PTRACE_EVENT_EXEC:
		release = t.executed(pid)
	case signal == syscallStop && r != nil:
		release = r.advance(pid)
	}
	if release {
		delete(t.replacing, pid)
		t.rootReleased = t.rootReleased || pid == t.root
		_ = ptrace(unix.PTRACE_DETACH, pid, 0)
		return
	}
	if event != 0 || signal == syscallStop {
		signal = 0 // the stop was ours, and is no signal to deliver
	}
	request := unix.PTRACE_CONT
	if t.replacing[pid] != nil {
		request = unix.PTRACE_SYSCALL
	}
	_ = ptrace(request, pid, uintptr(signal))
}

// executed decides about a new program, and reports whether to release it now.
func (t *tracer) executed(pid int) (release bool) {
	p := program(pid)
	info, err := os.Stat(procFile(pid, "exe"))
	if err != nil || len(p.Args) == 0 {
		return true // it is not ours to read
	}
	d := t.decide(p)
	switch {
	case d.Path != "":
		t.replacing[pid] = &replacement{path: d.Path, args: d.Args}
	case info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0:
		// Being traced has cost it its privileges. Executed again, released, it has them.
		t.replacing[pid] = &replacement{path: p.Path, releaseFirst: true}
	default:
		return d.Release || t.tracesItself(p, info)
	}
	return false
}
