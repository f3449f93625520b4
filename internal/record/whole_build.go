package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/record/intercept"
)

// When sbstore is cargo's wrapper of rustc, these variables hold record's --dir and its other flags.
const (
	DirVariable   = "SBSTORE_DIR"
	FlagsVariable = "SBSTORE_RECORD_FLAGS"
)

// BuildSummary counts what a build ran and the recording lacks.
type BuildSummary struct {
	// Missed counts the calls that were not recorded, or only in part, by the reason.
	Missed map[string]int
	// Probes counts the compiles that configured the build.
	Probes int
}

// buildRecorder runs a build. Each tool that the build starts is replaced by a
// stand-in, this program again, which asks here what to do and reports back.
type buildRecorder struct {
	Options
	cache, socket string
	self          os.FileInfo

	// mu also keeps the callbacks of Options from running at once.
	mu     sync.Mutex
	result Result
	// calls are those that have not ended, by ID.
	calls  map[string]*pendingCall
	lastID int
	// cacheRuns names the runs of compiler caches, by process ID, that have started no compile.
	cacheRuns map[int]string
	said      map[string]bool
	// templates are classified calls, by their patterns.
	templates map[string]driver.Call
}

type pendingCall struct {
	// known is the call if it was classified in an earlier run, and plan is set once that was asked for.
	known driver.Call
	plan  *Plan
	// key and pattern are its places in Known and in templates.
	key, pattern string
	// cacheRun is the process of the compiler cache that started it, if one did.
	cacheRun int
}

// streamGrace bounds the wait for the output of what a build leaves running.
const streamGrace = time.Second

func recordBuild(ctx context.Context, o Options) (_ Result, err error) {
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return Result{}, err
	}
	b := &buildRecorder{
		Options: o, cache: findCache().dir, result: Result{Build: &BuildSummary{Missed: map[string]int{}}},
		calls: map[string]*pendingCall{}, cacheRuns: map[int]string{}, said: map[string]bool{}, templates: map[string]driver.Call{},
	}
	stop, err := b.serve()
	if err != nil {
		return b.runUnwatched(ctx, err)
	}
	cmd := exec.CommandContext(ctx, o.Command[0], o.Command[1:]...)
	cmd.Env = append(os.Environ(), o.Env...)
	attach(ctx, cmd, o.Streams)
	if signal := cmd.Cancel; o.Plan != nil {
		cmd.Cancel = func() error { killTree(cmd.Process); return signal() }
	}
	if _, isFile := o.Streams.Out.(*os.File); !isFile {
		cmd.WaitDelay = streamGrace
	}
	status, err := intercept.Run(cmd, b.decide)
	stop()
	if ctx.Err() != nil && err != nil {
		return Result{Status: interruptedOutcome(ctx).ExitCode}, nil
	} else if errors.Is(err, intercept.ErrUnavailable) {
		return b.runUnwatched(ctx, err)
	}
	b.result.Status = outcomeOf(status).ExitCode
	for _, name := range b.cacheRuns {
		b.result.Build.Missed["answered by "+name+", whose cache must be off or empty"]++
	}
	if len(b.calls) > 0 && ctx.Err() == nil {
		b.result.Build.Missed["out of sbstore's reach, as in a sandbox, or killed"] += len(b.calls)
	}
	return b.result, err
}

// runUnwatched runs a build whose calls cannot be intercepted. Cargo can still be asked to hand them over.
func (b *buildRecorder) runUnwatched(ctx context.Context, why error) (Result, error) {
	if b.Plan != nil {
		return Result{}, why
	}
	tool, err := driver.Find(b.Command)
	if err != nil {
		return Result{}, err
	}
	line := driver.Line{Args: b.Command, Env: b.Env}
	if self, err := os.Executable(); err == nil && strings.HasPrefix(filepath.Base(tool.Path), "cargo") && os.Getenv("RUSTC_WRAPPER") == "" {
		flags := fmt.Sprintf("--via=%s --remarks=%t --force=%t --exhaustive=%t --partial=%t --codegen=%t --timeout=%s",
			b.Via, b.Remarks, b.Force, b.Exhaustive, b.Partial, b.Codegen, b.Timeout)
		line = line.With("RUSTC_WRAPPER="+self, DirVariable+"="+b.Dir, FlagsVariable+"="+flags)
	} else {
		b.Warn(fmt.Sprintf(`not recorded: %v; name sbstore as the compiler instead: CC="sbstore record --dir DIR -- clang"`, why))
	}
	outcome, err := runTool(ctx, tool, line, b.Streams, 0)
	return Result{Status: outcome.ExitCode}, err
}

// serve answers stand-ins until stop is called, which waits for those that have begun.
func (b *buildRecorder) serve() (stop func(), err error) {
	self, err := ownProgram()
	if err == nil {
		b.self, err = os.Stat(self)
	}
	if err != nil {
		return nil, err
	}
	scratch, err := newScratch()
	if err != nil {
		return nil, err
	}
	b.socket = filepath.Join(scratch.shortPath(), "socket")
	listener, err := net.Listen("unix", b.socket)
	server := rpc.NewServer()
	if err = cmp.Or(err, server.RegisterName("Build", &BuildService{b})); err != nil {
		scratch.remove()
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { server.ServeConn(conn) })
		}
	})
	return func() {
		listener.Close()
		serving.Wait()
		scratch.remove()
	}, nil
}

// Programs that tell of compiles that we cannot record, by their file names.
var (
	compilerCaches = []string{"ccache", "sccache"}
	gccCompilers   = []string{"cc1", "cc1plus", "f951"}
)

// decide says what becomes of a program that the build starts.
func (b *buildRecorder) decide(p intercept.Program) intercept.Decision {
	name := filepath.Base(p.Path)
	isTool := driver.IsToolFile(p.Path) && !driver.StartsCompilers(p.Path, p.Args)
	isCache, isGCC := slices.Contains(compilerCaches, name), slices.Contains(gccCompilers, name)
	b.mu.Lock()
	defer b.mu.Unlock()
	summary := b.result.Build
	if info, err := os.Stat(p.Path); err == nil && os.SameFile(info, b.self) {
		if slices.Contains(p.Args, "record") || driver.Named(p.Args[min(1, len(p.Args)-1)]) {
			summary.Missed["left to the sbstore that the build itself runs"]++
		}
		return intercept.Decision{Release: true}
	}
	if !isTool && !isCache && !isGCC {
		return intercept.Decision{}
	}
	configuring, cacheRun := b.origin(p)
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(p.PID) + "/cwd")
	configuring = configuring || driver.NamesProbe(dir+"/")
	compiles := slices.ContainsFunc(p.Args, func(arg string) bool { return arg == "-c" || strings.HasPrefix(arg, "--emit") })
	switch {
	case configuring && isTool:
		if compiles {
			summary.Probes++
		}
		return intercept.Decision{Release: true}
	case configuring:
	case isCache && compiles:
		b.cacheRuns[p.PID] = name
	case isGCC && !slices.Contains(p.Args, "-E"):
		delete(b.cacheRuns, cacheRun)
		summary.Missed["made by GCC, which is not built on LLVM"]++
	case isTool && p.MemoryLimited():
		delete(b.cacheRuns, cacheRun)
		summary.Missed["under a limit on memory that leaves no room for sbstore"]++
		return intercept.Decision{Release: true}
	case isTool:
		pattern, _ := driver.Pattern(p.Args)
		key := func(words []string) string { return digest(append([]string{dir, p.Path}, words...)...) }
		return b.replace(p, &pendingCall{key: key(p.Args), pattern: key(pattern), cacheRun: cacheRun})
	}
	return intercept.Decision{}
}

// origin reports whether a configure script has started a program, and which run of a compiler cache has, if any.
func (b *buildRecorder) origin(p intercept.Program) (configuring bool, cacheRun int) {
	for ancestor := range p.Lineage() {
		if b.cacheRuns[ancestor.PID] != "" {
			cacheRun = ancestor.PID
		}
		// A script is the first argument of its interpreter.
		for _, word := range ancestor.Args[:min(2, len(ancestor.Args))] {
			configuring = configuring || strings.EqualFold(filepath.Base(word), "configure")
		}
	}
	return configuring, cacheRun
}

// replace puts a stand-in in a tool's place; or, for a known call that is to be skipped, a program that does nothing.
func (b *buildRecorder) replace(p intercept.Program, call *pendingCall) intercept.Decision {
	call.known = b.Known[call.key]
	if template, ok := b.templates[call.pattern]; ok && call.known.Kind == "" {
		call.known, _ = template.Like(p.Args)
	}
	if call.known.Kind != "" && !call.known.IsProbe() {
		plan := b.planFor(call, call.known)
		if nothing, err := exec.LookPath("true"); plan.Action == SkipCall && err == nil {
			b.end(call, CallResult{Call: call.known})
			return intercept.Decision{Path: nothing, Args: []string{"true"}}
		}
	}
	b.lastID++
	id := strconv.Itoa(b.lastID)
	b.calls[id] = call
	self, _ := ownProgram()
	return intercept.Decision{Path: self, Args: []string{helperName, standInArgument, b.socket, id, p.Path}}
}

// planFor asks once for a call's plan.
func (b *buildRecorder) planFor(pending *pendingCall, call driver.Call) Plan {
	if pending.plan != nil {
		return *pending.plan
	}
	pending.plan = &Plan{}
	if b.Plan != nil {
		*pending.plan = b.Plan(call)
	}
	b.templates[pending.pattern] = call
	// What a link does depends on its files too.
	if b.Known != nil && call.Linker == "" && call.Kind != driver.LLD {
		b.Known[pending.key] = call
	}
	return *pending.plan
}

func (b *buildRecorder) end(pending *pendingCall, result CallResult) {
	if result.Skipped != "" {
		b.result.Build.Missed[result.Skipped]++
	}
	if len(result.Jobs) > 0 {
		delete(b.cacheRuns, pending.cacheRun)
	}
	if pending.plan == nil {
		return
	}
	b.result.Calls, b.result.Recorded = append(b.result.Calls, result), append(b.result.Recorded, result.Recorded...)
	if pending.plan.Done != nil {
		pending.plan.Done(result)
	}
}
