//go:build !linux

package record

import (
	"os"
	"os/exec"

	"github.com/sbstore/sbstore/store"
)

func dieWithUs(*exec.Cmd) {}

func killTree(root *os.Process) { _ = root.Kill() }

func exitAs(outcome store.Outcome) { os.Exit(outcome.ExitCode) }
