package record

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/sbstore/sbstore/store"
)

func dieWithUs(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// killTree kills a process and its descendants. They share our process group, for the terminal's sake, so that cannot be used.
func killTree(root *os.Process) {
	if err := root.Signal(syscall.SIGSTOP); err != nil {
		return
	}
	tree := []int{root.Pid}
	for i := 0; i < len(tree); i++ {
		_ = syscall.Kill(tree[i], syscall.SIGSTOP) // so that it starts no more
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", tree[i]))
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for word := range strings.FieldsSeq(string(text)) {
				if pid, err := strconv.Atoi(word); err == nil {
					tree = append(tree, pid)
				}
			}
		}
	}
	for _, pid := range tree {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// exitAs ends this process as a tool ended. The Go runtime would catch a signal such as SIGSEGV, so a shell takes it.
func exitAs(outcome store.Outcome) {
	if outcome.Signal != "" {
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", outcome.ExitCode-signalBase, outcome.ExitCode)}, nil)
	}
	os.Exit(outcome.ExitCode)
}
