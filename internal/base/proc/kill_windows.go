package proc

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate keeps the console's Ctrl-C from passing for a crash.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killTree(leader *os.Process) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() != nil {
		_ = leader.Kill() // it may have ended by itself
	}
}

// killLeftovers can do nothing: once a process has ended, its ID no longer leads to its children.
func killLeftovers(*os.Process) {}

func signalName(signal syscall.Signal) string { return signal.String() }
