package record

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// The plugin's settings. See plugin/plugin.cpp.
const (
	streamsVariable    = "SBSTORE_PLUGIN_STREAMS"
	remarksVariable    = "SBSTORE_PLUGIN_REMARKS"
	exhaustiveVariable = "SBSTORE_PLUGIN_EXHAUSTIVE"
	codegenVariable    = "SBSTORE_PLUGIN_CODEGEN"
)

// job is one call of a tool, which may compile any number of modules.
type job struct {
	Options
	tool  *driver.Tool
	cache *cache
	// build is set in a stand-in.
	build *buildClient
	// result has the call from the start if that is known.
	result CallResult
	// line is what is run, before any option of ours.
	line driver.Line
	ran  bool
}

// do runs the call. Under Dir it fails only if the tool cannot be started.
func (j *job) do(ctx context.Context) error {
	j.line = driver.Line{Args: j.Command, Env: j.Env}
	err := j.follow(ctx)
	switch {
	case err != nil && !j.ran && ctx.Err() != nil:
		j.result.Outcome = interruptedOutcome(ctx)
		return nil
	case err == nil || j.Dir == "":
		return err
	}
	j.result.Skipped = strings.ReplaceAll(err.Error(), "\n", "; ")
	if j.ran {
		return nil
	}
	return j.run(ctx, j.line, j.Streams)
}

// follow classifies the call, and follows the plan for it.
func (j *job) follow(ctx context.Context) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v; please report it", fault)
		}
	}()
	call := &j.result.Call
	if call.Kind != "" {
		j.tool = &call.Tool
	} else if err := j.cache.identify(j.tool); err != nil {
		return err
	} else {
		*call = j.tool.Classify(j.Command)
	}
	if j.From != "" {
		return j.resume(ctx)
	}
	if len(call.Jobs) == 0 || j.Dir != "" && call.IsProbe() {
		return j.run(ctx, j.line, j.Streams)
	}
	var plan Plan
	if j.Plan != nil {
		plan = j.Plan(*call)
	}
	if j.line = j.line.With(plan.Env...); plan.Command != nil {
		j.line.Args = plan.Command
	}
	switch {
	case plan.Action == SkipCall:
		return nil
	case plan.Action == RunCall && !plan.Plugin:
		return j.run(ctx, j.line, j.Streams)
	case plan.Action == RunCall:
		line, err := j.withPlugins(ctx)
		if err != nil {
			return err
		}
		return j.run(ctx, line, j.Streams)
	case j.Dir == "":
		if err := j.checkStore(); err != nil {
			return err
		}
		return j.record(ctx, nil)
	}
	if err := os.MkdirAll(j.Dir, 0o777); err != nil {
		return err
	}
	if plan.Command != nil {
		// The plan's line may have other sources.
		key := call.Key
		*call = j.tool.Classify(plan.Command)
		call.Key = key
	}
	if plan.Env != nil {
		return j.record(ctx, nil) // without the plugin, that may be another compile
	}
	return j.recordOrRerun(ctx)
}

// checkStore fails if the chosen store may not be written.
func (j *job) checkStore() error {
	files := slices.Clone(j.Command)
	for _, word := range j.Command {
		files = append(files, word[strings.LastIndexAny(word, "=@,")+1:])
	}
	for _, job := range j.result.Jobs {
		files = append(files, job.Inputs...)
	}
	target, missing := os.Stat(j.Store)
	for _, path := range files {
		if file, err := os.Stat(path); missing == nil && err == nil && os.SameFile(file, target) {
			return fmt.Errorf("%s is a file of the command itself; name another for the store", j.Store)
		}
	}
	if path, _ := filepath.Abs(j.Store); path == j.result.Output {
		return fmt.Errorf("%s is the command's own output; name another file for the store", j.Store)
	}
	return j.checkFree()
}

// recordOrRerun records the call, and if it fails runs it again without us, in case we were the cause.
func (j *job) recordOrRerun(ctx context.Context) error {
	again := Streams{}
	if j.result.ReadsStdin() && j.Streams.In != nil {
		source, err := io.ReadAll(j.Streams.In)
		if err != nil {
			return err
		}
		j.Streams.In, again.In = bytes.NewReader(source), bytes.NewReader(source)
	}
	if j.result.Output == driver.Stream {
		again.Out = j.Streams.Out
	}
	err := j.record(ctx, nil)
	first := j.result.Outcome
	if !j.ran || first.ExitCode == 0 || first.Interrupted || first.TimedOut {
		return err
	}
	if failed := j.run(ctx, j.line, again); failed != nil || j.result.Outcome.ExitCode != 0 {
		return cmp.Or(failed, err)
	}
	// These would blame the pass that happened to be running.
	for _, r := range j.result.Recorded {
		_ = os.Remove(r.Path)
	}
	j.result.Recorded = nil
	return fmt.Errorf("%s failed while it was being recorded, and was run again without that", j.tool)
}

// record runs the tool and writes its stores. A resumed store takes the first module.
func (j *job) record(ctx context.Context, resumed *history.Writer) error {
	line, route, err := j.chooseRoute(ctx)
	if err != nil {
		return err
	} else if route == Any {
		return j.run(ctx, j.line, j.Streams)
	}
	scratch, err := newScratch()
	if err != nil {
		return err
	}
	defer scratch.remove()
	r := &reading{Options: j.Options, Call: j.result.Call, Route: route, Scratch: scratch.dir, resumed: resumed}
	if route == Plugin {
		if err := os.Mkdir(r.spoolDir(), 0o700); err != nil {
			return err
		}
		line = line.With(streamsVariable + "=" + r.spoolDir())
		for variable, on := range map[string]bool{remarksVariable: j.Remarks, exhaustiveVariable: j.Exhaustive} {
			if on {
				line = line.With(variable + "=1")
			}
		}
	}
	var reader reader
	switch {
	case j.Dir == "":
		reader, err = r.start(j.Streams.Err)
	case j.build != nil && route == Plugin:
		reader, err = j.build.start(r)
	default:
		reader, err = r.startWorker(j.Streams.Err)
	}
	if err != nil {
		return err
	}
	streams := j.Streams
	if route == Dump {
		streams.Err = reader
	}
	err = j.run(ctx, line, streams)
	report := reader.finish(j.result.Outcome)
	for _, warning := range report.Warnings {
		j.Warn(warning)
	}
	j.result.Recorded = report.Recorded
	if err = cmp.Or(err, report.err()); err != nil || j.result.Outcome.ExitCode != 0 {
		return err
	}
	j.result.Skipped = cmp.Or(j.result.Skipped, j.cacheHits())
	return nil
}

// cacheHits says if the call has fewer stores than it should, as when a cache answers for the passes.
func (j *job) cacheHits() string {
	linked := 0
	for _, r := range j.result.Recorded {
		if r.Stage == store.Link {
			linked++
		}
	}
	for _, job := range j.result.Jobs {
		if job.Cached && linked < max(1, len(job.Inputs)) {
			return "what the linker had in its ThinLTO cache, which must be off or empty"
		}
	}
	// rustc has no codegen unit to optimize in a crate of generic code.
	if j.Dir != "" && len(j.result.Recorded) == 0 && j.tool.Kind != driver.Rustc {
		return "no pass ran, as when a cache has the result"
	}
	return ""
}

func (j *job) run(ctx context.Context, line driver.Line, streams Streams) (err error) {
	j.result.Outcome, err = runTool(ctx, j.tool, line, streams, j.Timeout)
	j.ran = err == nil
	return err
}
