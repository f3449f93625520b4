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

func killFamily(leader *os.Process) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() != nil {
		_ = leader.Kill() // it may have ended by itself
	}
}

// killStragglers can do nothing: once a process has ended, its ID no longer leads to its children.
func killStragglers(*os.Process) {}

func signalName(signal syscall.Signal) string { return signal.String() }
