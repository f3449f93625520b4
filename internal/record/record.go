// Package record runs a compiler or a whole build, and records what LLVM's passes do.
//
// The C++ pass plugin in the folder plugin reports what differs after each pass,
// with LLVM's own identities. Where it cannot be built or loaded, the tool's
// dumps are read instead. Package driver knows the tools' command lines, and
// package intercept finds their calls in a build.
package record

import (
	"context"
	"io"
	"time"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// Route is a way to learn what passes do.
type Route string

// The routes. Any prefers the plugin.
const (
	Any    Route = ""
	Plugin Route = "plugin"
	Dump   Route = "dump"
)

// Options say what to record, and where.
type Options struct {
	// Command is a call of a compiler; or, with Dir, any command. Env is added to its environment.
	Command, Env []string
	Streams      Streams
	// Store is the path for the first module. Further ones go beside it.
	Store string
	// Dir, if set, is a folder for all modules. No failure to record is then an error,
	// and the program's main must call [RunHelper].
	Dir   string
	Force bool
	// From, if set, is the revision of Store to carry on from, on Branch or else a new one.
	From, Branch string
	Via          Route
	Remarks      bool
	// Codegen records code generation too.
	Codegen bool
	// Exhaustive compares the whole module after every pass.
	Exhaustive bool
	// Partial has dumps show only the function that changed.
	Partial bool
	// Timeout, if set, stops each call of a compiler that takes longer.
	Timeout time.Duration
	// Plan, if set, is asked what to do with each call of a build that runs passes, one call at a time.
	Plan func(driver.Call) Plan
	// Known, if not nil, saves later runs of the same build from classifying its compiles again.
	Known KnownCalls
	// Warn hears of what went wrong or took another route, and Progress of what takes long.
	Warn, Progress func(message string)
}

// Streams are the tool's standard streams. Files are handed to it as they are.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Plan says what to do with one call. The zero value records it.
type Plan struct {
	Action Action
	// Command, if set, is run in the place of the call's. It is a line of the same tool.
	Command []string
	// Env is added to the tool's environment.
	Env []string
	// Plugin has RunCall load the plugin all the same, for the sake of Env.
	Plugin bool
	// Done, if set, is called when the call has ended, before the build learns of that.
	Done func(CallResult)
}

// Action is what is done with a call.
type Action uint8

// The actions.
const (
	RecordCall Action = iota
	RunCall           // without recording it
	SkipCall          // run nothing, and succeed
)

// KnownCalls holds classified compiles, by their folders and commands.
type KnownCalls map[string]driver.Call

// Result is how a recording went.
type Result struct {
	// Status is the command's exit status, as a shell would report it.
	Status   int
	Recorded []Recorded
	// Calls are those that ran passes, in the order in which they ended.
	Calls []CallResult
	// Build is set if the command was run as a build, whose calls were intercepted.
	Build *BuildSummary
}

// CallResult is how one call of a tool went.
type CallResult struct {
	driver.Call
	Outcome  store.Outcome
	Recorded []Recorded
	// Skipped says why the call, or a part of it, was not recorded, or did not get the plugin.
	Skipped string
}

// Recorded is the history of one module.
type Recorded struct {
	Path, Module, Branch string
	// Stage is the one that it starts in, and Unrecorded lists the later ones that it lacks.
	Stage      store.Stage
	Unrecorded []store.Stage
	Steps      int
	FailedIn   store.PassRun
}

// Record runs the command. If it ran, the result is good even with an error.
func Record(ctx context.Context, o Options) (Result, error) {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	tool, err := driver.Find(o.Command)
	if err != nil {
		return Result{}, err
	}
	sweepScratch()
	if o.Dir != "" && (o.Plan != nil || !tool.IsCompiler(o.Command)) {
		return recordBuild(ctx, o)
	}
	j := &job{Options: o, tool: tool, cache: findCache()}
	err = j.do(ctx)
	result := Result{Status: j.result.Outcome.ExitCode, Recorded: j.result.Recorded}
	if len(j.result.Jobs) > 0 {
		result.Calls = []CallResult{j.result}
	}
	if j.result.Skipped != "" && (j.Dir != "" || err == nil) {
		o.Warn("not recorded: " + j.result.Skipped)
	}
	return result, err
}
