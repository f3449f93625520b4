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
	"strings"
	"sync"
	"syscall"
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
	idle      []*worker
}

type pendingCall struct {
	// known is the call if it was classified in an earlier run, and plan is set once that was asked for.
	known driver.Call
	plan  *Plan
	// worker is set while the call's streams are read.
	worker *worker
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
	if o.Plan != nil { // nobody wants the rest of such a build
		cmd.Cancel = func() error {
			killTree(cmd.Process)
			return nil
		}
	}
	if _, isFile := o.Streams.Out.(*os.File); !isFile {
		cmd.WaitDelay = streamGrace
	}
	status, err := intercept.Run(cmd, b.decide)
	stop()
	switch {
	case ctx.Err() != nil && err != nil:
		return Result{Status: interruptedOutcome(ctx).ExitCode}, nil
	case errors.Is(err, syscall.ENOEXEC) && cmd.Path != "/bin/sh":
		// A shell runs a script that has no #! line, so users expect that.
		o.Command = slices.Concat([]string{"/bin/sh", cmd.Path}, o.Command[1:])
		return recordBuild(ctx, o)
	case errors.Is(err, intercept.ErrUnavailable):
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
		for _, call := range b.calls {
			if call.worker != nil { // its stand-in was killed
				_ = call.worker.end()
			}
		}
		for _, w := range b.idle {
			_ = w.end()
		}
		scratch.remove()
	}, nil
}
