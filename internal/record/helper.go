package record

import (
	"fmt"
	"os"
	"runtime"
)

// This program is run again as a helper, with one of these as its first argument.
const (
	helperName = "sbstore"
	// workerArgument reads what a tool reports. See worker.go.
	workerArgument = "--record-worker"
	// standInArgument stands in for a tool that a build has started. The socket of
	// the build's recorder follows, then the call's ID, the tool's file and its command.
	standInArgument = "--record-stand-in"
)

// RunHelper does a helper's work and exits, if the program was started as one. Otherwise it returns.
func RunHelper() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == workerArgument:
		err = runWorker()
	case len(args) > 4 && args[0] == standInArgument:
		err = standIn(args[1], args[2], args[3], args[4:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sbstore:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// ownProgram returns a path to this program. On Linux it holds even if the file is replaced meanwhile.
func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return fmt.Sprintf("/proc/%d/exe", os.Getpid()), nil
	}
	return os.Executable()
}
