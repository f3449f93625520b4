package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// followed is a module whose stream is being read, or has ended.
type followed struct {
	recording
	job  driver.Job
	path string
	// imports are the functions that a ThinLTO back end was given from other modules.
	imports []string
	err     error
}

// errFrontEndOnly ends the reading of a module that gets no store.
var errFrontEndOnly = errors.New("the module is optimized by a later job")

// readSpools reads the plugin's streams until the log ends, which it does with the tool.
func (r *reading) readSpools(log io.Reader) error {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, log)
	}()
	var modules []*followed
	var mu sync.Mutex
	err := watchSpools(r.spoolDir(), ended, func(stream io.Reader) {
		module := &followed{}
		mu.Lock()
		if modules = append(modules, module); len(modules) == 1 {
			module.writer, module.path = r.resumed, r.Store
		}
		mu.Unlock()
		r.follow(module, stream)
	})
	<-ended

	errs := []error{err}
	if len(modules) == 0 && r.resumed != nil {
		errs = append(errs, r.resumed.Close(r.outcome))
	}
	// A link's stores name the heads of the compiles, so those are closed first.
	slices.SortStableFunc(modules, func(a, b *followed) int { return cmp.Compare(a.job.Stage, b.job.Stage) })
	inputs := &linkInputs{reading: r, modules: modules}
	for _, module := range modules {
		if errs = append(errs, module.err); module.writer != nil {
			errs = append(errs, r.finishModule(module, inputs))
		}
	}
	return errors.Join(errs...)
}

func (r *reading) follow(module *followed, stream io.Reader) {
	defer func() {
		// A fault of ours must not take the tool's run with it.
		if fault := recover(); fault != nil {
			module.err = fmt.Errorf("internal error: %v; please report it, and try --via dump", fault)
		}
		if module.writer != nil {
			module.writer.Module = nil // rustc may have hundreds of modules to go
		}
	}()
	module.create = func(m *ir.Module, shelved []store.Snapshot, name, pipeline string) (w *history.Writer, err error) {
		if slices.Contains(r.Call.FrontEndOnly, filepath.Base(name)) {
			return nil, errFrontEndOnly
		}
		module.job = r.Call.JobOf(name, pipeline)
		module.stepStage, module.outlivesPasses = module.job.Stage, r.Call.Kind == driver.Zig
		if module.stepStage == store.Link {
			module.imports = importedFunctions(m)
		}
		w, module.path, err = r.stores.create(m, shelved, name, pipeline, module.job)
		return w, err
	}
	if err := module.read(stream); err != nil && !errors.Is(err, errFrontEndOnly) {
		module.err = fmt.Errorf("recording %s: %w", module.name, err)
	}
}

// finishModule closes a module's store. One whose recording broke off stays unfinished.
func (r *reading) finishModule(module *followed, inputs *linkInputs) error {
	recorded := Recorded{Path: module.path, Module: module.name, Branch: module.writer.Branch().Name, Stage: module.job.Stage, Steps: module.steps}
	defer func() { r.report.Recorded = append(r.report.Recorded, recorded) }()
	if module.warning != nil {
		r.report.Warnings = append(r.report.Warnings, fmt.Sprintf("%s: %v", module.name, module.warning))
	}
	if module.err != nil {
		_ = module.writer.Flush() // if it fails, module.err says why
		module.writer.Abandon()
		return nil
	}
	outcome := r.outcome
	module.stopped = r.stopped
	outcome.FailedIn = module.inFlight()
	if !outcome.Interrupted {
		recorded.FailedIn = outcome.FailedIn
	}
	if module.writer == r.resumed {
		return module.writer.Close(outcome)
	}
	follows, note := inputs.predecessors(module), r.stores.contentNote(module.job)
	err := module.writer.UpdateInfo(func(info *store.Info) {
		info.Follows, info.Notes = follows, append(info.Notes, note...)
		if module.job.Stage == store.Optimize && !module.job.Bitcode && module.stepStage != store.Codegen && inputs.linksItself() {
			info.Unrecorded = []store.Stage{store.Link, store.Codegen}
		}
		info.Unrecorded = slices.DeleteFunc(slices.Clone(info.Unrecorded), func(stage store.Stage) bool { return history.HasStage(*info, stage) })
		recorded.Unrecorded = info.Unrecorded
	})
	if r.Codegen && r.Call.Kind == driver.Clang && outcome.ExitCode == 0 && slices.Equal(recorded.Unrecorded, []store.Stage{store.Codegen}) {
		r.report.Warnings = append(r.report.Warnings,
			module.name+": code generation is not recorded, since clang ran it without the plugin, as it does under -fembed-bitcode")
	}
	return errors.Join(err, module.writer.Close(outcome))
}
