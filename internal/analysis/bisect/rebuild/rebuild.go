// Package rebuild runs one build again and again, each time with other passes
// skipped. It reuses the outputs of the compiler calls that a run does not change.
package rebuild

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

// Plan says how to run each compiler call of the build. Calls go by [driver.Call.Key].
type Plan struct {
	// Limit holds for the calls that are not listed.
	Limit int
	Calls map[string]gate.Settings
	// Record is the call to record, if any. Codegen records its back end too.
	Record  string
	Codegen bool
}

func (p *Plan) settings(key string) gate.Settings {
	if settings, listed := p.Calls[key]; listed {
		return settings
	}
	return gate.Settings{Limit: p.Limit}
}

// Call is how one compile or optimizing link went.
type Call struct {
	Output string
	// Links is set if its output may hold the code of other calls.
	Links  bool
	Units  []gate.Seen
	Failed bool
	// Ungated says why its passes could not be skipped, if so.
	Ungated  string
	Recorded []record.Recorded
}

// Result is how one run of the build went.
type Result struct {
	Status int
	Calls  map[string]*Call
	// Log is all that the build printed.
	Log string
	// Digest is the same for two runs whose calls made the same files.
	Digest string
}

// Builder runs a shell line that builds from clean.
type Builder struct {
	line, work string
	progress   func(string)
	known      record.KnownCalls
	cache      cache
	// programs are the calls that make an executable, which no other call links.
	programs map[string]bool
	// slowest is the longest that a build has taken.
	slowest time.Duration
	// Runs counts the runs of the line.
	Runs int
}

// New returns a builder that keeps its files in the folder work, and reuses those that are there.
func New(line, work string, progress func(string)) *Builder {
	return &Builder{line: line, work: work, progress: progress, known: record.KnownCalls{}, cache: newCache(filepath.Join(work, "objects")), programs: map[string]bool{}}
}

// environment keeps what is built with passes skipped out of the user's caches, and crashes quick and quiet.
func environment(scratch string) []string {
	return []string{"CCACHE_DISABLE=1", "CARGO_INCREMENTAL=0", "LLVM_DISABLE_SYMBOLIZATION=1", "CLANG_CRASH_DIAGNOSTICS_DIR=" + scratch}
}

var thinCache = regexp.MustCompile(`(-thinlto-cache-dir=|-plugin-opt=cache-dir=)[^,]*`)

// run is one run of the line.
type run struct {
	*Builder
	plan    Plan
	scratch string

	mu      sync.Mutex // guards what follows, and the builder, while calls run
	started int
	calls   map[string]*Call
	made    []string // a line for each call that says what it made
	err     error
}

// Run runs the line once. The stores that it records stay in the work folder.
func (b *Builder) Run(ctx context.Context, plan Plan) (*Result, error) {
	b.Runs++
	scratch, err := os.MkdirTemp(b.work, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	log, err := os.Create(filepath.Join(scratch, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	r := &run{Builder: b, plan: plan, scratch: scratch, calls: map[string]*Call{}}
	options := record.Options{
		Command: []string{"sh", "-c", b.line}, Env: environment(scratch), Streams: record.Streams{Out: log, Err: log},
		Dir: filepath.Join(scratch, "stores"), Via: record.Plugin, Codegen: plan.Codegen, Plan: r.planCall, Known: b.known,
		Warn: func(message string) { fmt.Fprintln(log, "sbstore:", message) }, Progress: b.progress,
	}
	if plan.Record != "" {
		options.Dir = filepath.Join(b.work, "stores", filepath.Base(scratch))
	}
	for _, settings := range plan.Calls {
		if settings.Omit != "" { // the passes after it may never end
			options.Codegen, options.Timeout = true, time.Minute+10*b.slowest
		}
	}
	start := time.Now()
	ended, err := record.Record(ctx, options)
	b.slowest = max(b.slowest, time.Since(start))
	if err := errors.Join(ctx.Err(), err, r.err); err != nil {
		return nil, err
	}
	printed, err := os.ReadFile(log.Name())
	slices.Sort(r.made)
	return &Result{ended.Status, r.calls, string(printed), digest(r.made...)}, err
}

func (r *run) planCall(call driver.Call) record.Plan {
	r.mu.Lock()
	defer r.mu.Unlock()
	settings, result := r.plan.settings(call.Key), &Call{Output: call.Output, Links: links(&call)}
	r.calls[call.Key], r.programs[call.Key] = result, result.Links && filepath.Ext(call.Output) == ""
	recorded := call.Key == r.plan.Record
	slot := slot{call: &call, limit: settings.Limit, context: r.linkContext(&call, result)}
	if settings.Uniform() && !recorded {
		if entry := r.cache.restore(slot); entry != nil {
			result.Units, r.made = entry.Units, append(r.made, call.Key+entry.Digest)
			return record.Plan{Action: record.SkipCall}
		}
	}
	r.started++
	path := filepath.Join(r.scratch, fmt.Sprint("gate", r.started))
	env, err := settings.Write(path)
	r.err = errors.Join(r.err, err)
	files := watch(&call, path+".headers")
	plan := record.Plan{Action: record.RunCall, Plugin: true, Env: append(env, files.environment()...)}
	if recorded {
		plan.Action = record.RecordCall
	}
	if slices.ContainsFunc(call.Command, thinCache.MatchString) {
		for _, word := range call.Command {
			plan.Command = append(plan.Command, thinCache.ReplaceAllString(word, "$1"))
		}
	}
	plan.Done = func(ended record.CallResult) {
		r.mu.Lock()
		defer r.mu.Unlock()
		units, err := gate.ReadLog(path)
		r.err = errors.Join(r.err, err)
		result.Units, result.Ungated, result.Recorded, result.Failed = units, ended.Skipped, ended.Recorded, ended.Outcome.ExitCode != 0
		entry := r.cache.describe(slot, files, units)
		if len(entry.Outputs) == 0 { // what it made is not known, so only the same plan makes the same
			entry.Digest = digest(settings.String(), slot.context)
		} else if settings.Uniform() && !result.Failed && len(units) > 0 {
			r.cache.save(slot, entry)
		}
		r.made = append(r.made, call.Key+entry.Digest)
	}
	return plan
}

// linkContext stands for the code that a link may find by a search, as for -lNAME: that of any call but those that make programs.
func (r *run) linkContext(call *driver.Call, result *Call) string {
	if !result.Links {
		return ""
	}
	var others []string
	for _, key := range slices.Sorted(maps.Keys(r.programs)) {
		if key != call.Key && !r.programs[key] {
			others = append(others, key, r.plan.settings(key).String())
		}
	}
	return digest(others...)
}

func links(call *driver.Call) bool {
	if call.Kind == driver.Rustc {
		return !rustLibrary.MatchString(strings.Join(call.Command, " "))
	}
	return slices.ContainsFunc(call.Jobs, func(job driver.Job) bool { return job.Stage == store.Link || job.Output == "" })
}

var rustLibrary = regexp.MustCompile(`--crate-type[ =]r?lib( |$)`)

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
