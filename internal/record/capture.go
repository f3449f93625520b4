// Package record runs opt, clang or rustc, and records what their passes do.
//
// The C++ pass plugin in the folder plugin reports what differs after each pass,
// with LLVM's own identities. Where it cannot be built or loaded, the tool's
// dumps are read instead.
package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sbstore/sbstore/internal/history"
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

// When sbstore is cargo's wrapper of rustc, these variables hold record's --dir and its other flags.
const (
	DirVariable   = "SBSTORE_DIR"
	FlagsVariable = "SBSTORE_RECORD_FLAGS"
)

// Options say what to record, and where.
type Options struct {
	Command []string
	Streams Streams
	// Store is the path for the first module. Further ones go beside it.
	Store string
	// Dir, if set, is a folder for all modules. No failure to record is then an error.
	Dir   string
	Force bool
	// From, if set, is the revision of Store to carry on from, on Branch or else a new one.
	From, Branch string
	Via          Route
	Remarks      bool
	// Exhaustive compares the whole module after every pass.
	Exhaustive bool
	// Partial has dumps show only the function that changed.
	Partial bool
	// Warn hears of what went wrong or took another route, and Progress of what takes long.
	Warn, Progress func(message string)
}

// Result is how a recording went.
type Result struct {
	// Status is the tool's exit status, as a shell would report it.
	Status   int
	Recorded []Recorded
}

// Recorded is the history of one module.
type Recorded struct {
	Path, Module, Branch string
	Steps                int
	FailedIn             store.PassRun
}

// job is one recording, of any number of modules.
type job struct {
	Options
	tool   *tool
	stores *stores
	// command is what is run, and resumed the store that it carries on.
	command []string
	resumed *history.Writer
	scratch string
	ran     bool
}

// Record runs the tool. If the tool ran, the result is good even with an error.
func Record(ctx context.Context, o Options) (Result, error) {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	j := &job{Options: o, command: o.Command}
	result, err := j.record(ctx)
	switch {
	case err != nil && !j.ran && ctx.Err() != nil:
		return Result{Status: statusOfSignal(interruptedBy(ctx))}, nil
	case err == nil || o.Dir == "":
		return result, err
	}
	if !j.ran {
		var failed error
		if result, failed = j.passThrough(ctx, nil); failed != nil {
			return result, failed
		}
	}
	o.Warn(fmt.Sprintf("not recorded: %v", err))
	return result, nil
}

func (j *job) record(ctx context.Context) (_ Result, err error) {
	if j.tool, err = identify(j.Command); err != nil {
		return Result{}, err
	}
	if j.tool.Kind == cargo {
		return j.wrapRustc(ctx)
	} else if j.From == "" && !j.tool.optimizes(j.Command[1:]) {
		return j.passThrough(ctx, nil)
	}
	if j.Dir != "" {
		err = os.MkdirAll(j.Dir, 0o777)
	} else if j.From == "" {
		err = j.checkFree()
	}
	if err != nil {
		return Result{}, err
	}
	route, err := j.chooseRoute(ctx)
	if err != nil {
		return Result{}, err
	}
	if j.scratch, err = os.MkdirTemp("", "sbstore-"); err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(j.scratch)
	if j.From != "" {
		if err := j.resume(); err != nil {
			return Result{}, err
		}
		defer j.resumed.Abandon()
	}
	info := store.Info{Tool: j.tool.String(), Command: j.Command, Remarks: j.Remarks}
	j.stores = &stores{Options: &j.Options, info: info, unordered: j.tool.Kind == rustc && j.From == "", taken: map[string]bool{}}
	result, err := route(ctx)
	return result, errors.Join(err, j.stores.promote(result.Recorded))
}

func (j *job) chooseRoute(ctx context.Context) (func(context.Context) (Result, error), error) {
	if j.Via == Dump {
		return j.viaDump, nil
	}
	err := j.tool.preparePlugin(ctx, j.Progress)
	switch {
	case err == nil:
		return j.viaPlugin, nil
	case j.Via == Plugin || ctx.Err() != nil:
		return nil, fmt.Errorf("cannot use the plugin: %w", err)
	case j.Remarks:
		j.Warn(fmt.Sprintf("recording through dumps, without remarks, for want of the plugin: %v", err))
	default:
		j.Warn(fmt.Sprintf("recording through dumps, for want of the plugin: %v", err))
	}
	return j.viaDump, nil
}

func (j *job) run(ctx context.Context, command, env []string, streams Streams) (store.Outcome, error) {
	outcome, err := runTool(ctx, command, env, streams)
	j.ran = err == nil
	return outcome, err
}

func (j *job) passThrough(ctx context.Context, env []string) (Result, error) {
	outcome, err := j.run(ctx, j.Command, env, j.Streams)
	return Result{Status: outcome.ExitCode}, err
}

// wrapRustc has cargo call this program in the place of rustc.
func (j *job) wrapRustc(ctx context.Context) (Result, error) {
	if j.Dir == "" {
		return Result{}, errors.New("cargo compiles many modules; give --dir for their stores")
	}
	self, err := os.Executable()
	if err != nil {
		return Result{}, err
	}
	dir, err := filepath.Abs(j.Dir)
	if err != nil {
		return Result{}, err
	}
	flags := fmt.Sprintf("--via=%s --remarks=%t --force=%t --exhaustive=%t --partial=%t", j.Via, j.Remarks, j.Force, j.Exhaustive, j.Partial)
	return j.passThrough(ctx, []string{"RUSTC_WRAPPER=" + self, DirVariable + "=" + dir, FlagsVariable + "=" + flags})
}
