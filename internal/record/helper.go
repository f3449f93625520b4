package record

import (
	"context"
	"fmt"
	"net/rpc"
	"os"
	"runtime"

	"github.com/sbstore/sbstore/internal/record/driver"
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

// standIn does one call of a build, as the build's recorder says, and exits as the tool did.
func standIn(socket, id, path string, command []string) error {
	ctx, stop := untilInterrupted(context.Background())
	defer stop()
	j := &job{tool: driver.At(path, command)}
	var start CallStart
	recorder, err := rpc.Dial("unix", socket)
	if err == nil {
		err = recorder.Call("Build.Begin", id, &start)
	}
	// From here on a recorder that has gone costs only the recording.
	tell := func(method string, message CallMessage) (reply Plan) {
		message.ID = id
		_ = recorder.Call("Build."+method, message, &reply)
		return reply
	}
	j.Options, j.cache, j.result.Call = start.Options, &cache{dir: start.Cache}, start.Call
	j.Command, j.Env, j.Streams = command, nil, Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	j.Warn = func(text string) { tell("Warn", CallMessage{Text: text}) }
	j.Progress = func(text string) { tell("Progress", CallMessage{Text: text}) }
	j.Plan = func(call driver.Call) Plan { return tell("Plan", CallMessage{Result: CallResult{Call: call}}) }
	if err != nil {
		err = j.run(ctx, driver.Line{Args: command}, j.Streams)
	} else {
		err = j.do(ctx)
		tell("End", CallMessage{Result: j.result, Probe: len(j.result.Jobs) > 0 && j.result.IsProbe()})
	}
	if err == nil {
		exitAs(j.result.Outcome)
	}
	return err
}
