package record

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/record/intercept"
)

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
