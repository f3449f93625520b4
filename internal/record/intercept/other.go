//go:build !linux || !(amd64 || arm64)

package intercept

import (
	"fmt"
	"iter"
	"os/exec"
	"runtime"
	"syscall"
)

// Run would trace a command, but that takes Linux.
func Run(*exec.Cmd, func(Program) Decision) (status syscall.WaitStatus, err error) {
	return status, fmt.Errorf("%w on %s/%s", ErrUnavailable, runtime.GOOS, runtime.GOARCH)
}

// Lineage yields nothing here.
func (Program) Lineage() iter.Seq[Program] { return func(func(Program) bool) {} }

// MemoryLimited is false here.
func (Program) MemoryLimited() bool { return false }
