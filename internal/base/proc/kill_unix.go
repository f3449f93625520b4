//go:build unix

package proc

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolate gives the program a session of its own. That marks all that it starts,
// and keeps the terminal's Ctrl-C from passing for a crash.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithUs(cmd.SysProcAttr)
}

// killTree kills a session leader's process group; and, where /proc lists them,
// those that left the group, as timeout(1) does.
func killTree(leader *os.Process) {
	for _, pid := range sessionMembers(leader.Pid) {
		_ = unix.Kill(-pid, unix.SIGKILL) // any group that it leads, which may have grown since the list was made
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	_ = unix.Kill(-leader.Pid, unix.SIGKILL) // fails if all have ended
}

func killLeftovers(leader *os.Process) { killTree(leader) }

// sessionMembers lists the members of a session and their descendants.
func sessionMembers(session int) (members []int) {
	entries, _ := os.ReadDir("/proc")
	outsiders := map[int][]int{} // by parent
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent, group, own int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group, &own); err != nil {
			continue
		}
		if own == session {
			members = append(members, pid)
		} else {
			outsiders[parent] = append(outsiders[parent], pid)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, outsiders[members[i]]...)
	}
	return members
}

func signalName(signal syscall.Signal) string {
	return cmp.Or(unix.SignalName(signal), signal.String())
}
