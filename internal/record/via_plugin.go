package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// The plugin's settings. See plugin/plugin.cpp.
const (
	streamsVariable    = "SBSTORE_PLUGIN_STREAMS"
	remarksVariable    = "SBSTORE_PLUGIN_REMARKS"
	exhaustiveVariable = "SBSTORE_PLUGIN_EXHAUSTIVE"
)

// followed is a module whose stream has ended.
type followed struct {
	recording
	path string
	err  error
}

func (j *job) viaPlugin(ctx context.Context) (Result, error) {
	streams := filepath.Join(j.scratch, "streams")
	if err := os.Mkdir(streams, 0o700); err != nil {
		return Result{}, err
	}
	command, env := j.tool.loading(j.tool.Plugin, j.command)
	env = append(env, streamsVariable+"="+streams, passTraitsSetting())
	if j.Remarks {
		env = append(env, remarksVariable+"=1")
	}
	if j.Exhaustive {
		env = append(env, exhaustiveVariable+"=1")
	}

	var outcome store.Outcome
	var failed error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		outcome, failed = j.run(ctx, command, env, j.Streams)
	}()
	var modules []*followed
	var mu sync.Mutex
	err := watchSpools(streams, ended, func(stream io.Reader) {
		module := &followed{}
		mu.Lock()
		if modules = append(modules, module); len(modules) == 1 {
			module.writer, module.path = j.resumed, j.Store
		}
		mu.Unlock()
		j.follow(module, stream)
	})
	<-ended

	result, errs := Result{Status: outcome.ExitCode}, []error{failed, err}
	if len(modules) == 0 && j.resumed != nil {
		errs = append(errs, j.resumed.Close(outcome))
	}
	for _, module := range modules {
		if errs = append(errs, module.err); module.writer != nil {
			recorded, err := j.finish(module, outcome)
			result.Recorded, errs = append(result.Recorded, recorded), append(errs, err)
		}
	}
	return result, errors.Join(errs...)
}

func (j *job) follow(module *followed, stream io.Reader) {
	defer func() {
		// A fault of ours must not take the tool's run with it.
		if fault := recover(); fault != nil {
			module.err = fmt.Errorf("internal error: %v; please report it, and try --via dump", fault)
		}
		if module.writer != nil {
			module.writer.Module = nil // rustc may have hundreds of modules to go
		}
	}()
	module.create = func(m *ir.Module, name, stage string) (w *history.Writer, err error) {
		w, module.path, err = j.stores.create(m, name, stage)
		return w, err
	}
	if err := module.read(stream); err != nil {
		module.err = fmt.Errorf("recording %s: %w", module.name, err)
	}
}

// finish closes a module's store. One whose recording broke off stays unfinished.
func (j *job) finish(module *followed, outcome store.Outcome) (Recorded, error) {
	recorded := Recorded{Path: module.path, Module: module.name, Branch: module.writer.Branch().Name, Steps: module.steps}
	if module.warning != nil {
		j.Warn(fmt.Sprintf("%s: %v", module.name, module.warning))
	}
	if module.err != nil {
		_ = module.writer.Flush() // if it fails, module.err says why
		module.writer.Abandon()
		return recorded, nil
	}
	outcome.FailedIn = module.inFlight()
	if !outcome.Interrupted {
		recorded.FailedIn = outcome.FailedIn
	}
	return recorded, module.writer.Close(outcome)
}
