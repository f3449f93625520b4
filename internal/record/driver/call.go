package driver

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/store"
)

// Call is one run of a tool.
type Call struct {
	Tool
	// Key is the same for this call in each run of a build. It stands for the folder, the output and the sources.
	Key string
	// Dir is the folder that Command runs in.
	Dir     string
	Command []string
	// Output is the absolute path of the call's main result, [Stream], or empty if that is not known.
	Output string
	// Jobs are the parts of the call that run LLVM's passes. It has none if it only
	// preprocesses, answers a question, or links machine code.
	Jobs []Job
	// Linker is the program that a compiler starts for its job at link time, if that is not the compiler itself.
	Linker string
	// FrontEndOnly has the file names of modules that go through an empty pipeline on their way to a later job.
	FrontEndOnly []string
	// KeepsCommand is set if the command line is written into the output.
	KeepsCommand bool
}

// Stream stands for standard input or output among a call's files.
const Stream = "-"

// Job is the compile of one source, or one link that optimizes.
type Job struct {
	// Stage is the first that the job runs.
	Stage store.Stage
	// Command is the line that the compiler's driver runs for the job, or else the call's own, with response files expanded.
	Command []string
	// Inputs are absolute paths or [Stream]: the source; or a link's objects and archives that hold bitcode.
	Inputs []string
	// Output is as in [Call], and empty for a temporary file.
	Output string
	// Bitcode is set if the result is optimized again at link time, and MachineCode if the job generates code.
	Bitcode, MachineCode bool
	// Cached is set for a link that may take modules from a cache, and run no pass on them.
	Cached bool
}

// Classify finds out what a command of the tool would do if it were run here.
func (t *Tool) Classify(command []string) Call {
	c := Call{Tool: *t, Command: command}
	c.Dir, _ = os.Getwd()
	t.driver().classify(&c)
	split := splitWords
	if c.Kind == Rustc {
		split = splitLines
	}
	for i, job := range c.Jobs {
		c.Jobs[i].Command = c.expanded(job.Command, split)
	}
	c.setKey()
	return c
}

func (c *Call) setKey() {
	key := sha256.New()
	fmt.Fprintf(key, "%q %q %q", c.Kind, c.Dir, c.Output)
	for _, job := range c.Jobs {
		if job.Stage != store.Link {
			fmt.Fprintf(key, "%q", job.Inputs)
		}
	}
	c.Key = hex.EncodeToString(key.Sum(nil)[:8])
}

func (c *Call) args() []string { return c.Command[len(c.Launch):] }

// abs resolves a file name among the call's arguments.
func (c *Call) abs(path string) string {
	if path == "" || path == Stream || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

// Has reports whether one of the call's jobs starts at a stage.
func (c *Call) Has(stage store.Stage) bool {
	return slices.ContainsFunc(c.Jobs, func(job Job) bool { return job.Stage == stage })
}

// ReadsStdin reports whether a source comes on standard input.
func (c *Call) ReadsStdin() bool {
	return slices.ContainsFunc(c.Jobs, func(job Job) bool { return slices.Contains(job.Inputs, Stream) })
}

// JobOf returns the job that runs a pipeline, such as "default" or "thinlto", on a module.
func (c *Call) JobOf(module, pipeline string) Job {
	compile := slices.IndexFunc(c.Jobs, func(job Job) bool { return job.Stage != store.Link && slices.Contains(job.Inputs, c.abs(module)) })
	link := slices.IndexFunc(c.Jobs, func(job Job) bool { return job.Stage == store.Link })
	switch {
	case compile >= 0:
		return c.Jobs[compile]
	case link >= 0 && (objectModule().MatchString(module) || pipeline == "lto" || pipeline == "thinlto"):
		return c.Jobs[link]
	}
	return c.AnyCompile()
}

// objectModule matches a linker's name for a module: an object file, or a member of an archive.
var objectModule = lazy.Regexp(`\.(o|obj|bc)$|\)$`)

// AnyCompile returns what holds for a module whose own job is not known. The call must have a job.
func (c *Call) AnyCompile() Job {
	job := c.Jobs[0]
	if len(c.Jobs) > 1 && c.Jobs[1].Stage == job.Stage {
		job.Command, job.Inputs, job.Output = nil, nil, ""
	}
	return job
}

// probeFiles matches the sources and outputs of the trial compiles of CMake, autoconf and Meson.
var probeFiles = lazy.Regexp(`/CMakeFiles/(CMakeScratch|CMakeTmp|[^/]+/CompilerId[^/]*|_CMakeLTOTest-[^/]*|ShowIncludes)/|/cmTC_[0-9a-f]+|/conftest(\.[^/]*)?$|/meson-private/`)

// IsProbe reports whether the call only finds out what the compiler can do, as a build is configured.
func (c *Call) IsProbe() bool {
	for _, job := range c.Jobs {
		for _, input := range job.Inputs {
			if input == os.DevNull || input == Stream && c.Output == os.DevNull || job.Stage != store.Link && NamesProbe(input) {
				return true
			}
		}
	}
	// Cargo sets the first for a build script and what that starts, and the second for its own calls.
	inBuildScript := os.Getenv("CARGO_CFG_TARGET_OS") != "" && os.Getenv("CARGO_CRATE_NAME") == ""
	return NamesProbe(c.Output) || c.Kind == Rustc && inBuildScript
}

// NamesProbe reports whether a path is that of a file of a configure-time probe.
func NamesProbe(path string) bool { return probeFiles().MatchString(filepath.ToSlash(path)) }

// valueOf returns the word after the last use of an option.
func valueOf(args []string, option string) string {
	for i := len(args) - 2; i >= 0; i-- {
		if args[i] == option {
			return args[i+1]
		}
	}
	return ""
}

// joinedValue returns the rest of the last argument with one of the prefixes.
func joinedValue(args []string, prefixes ...string) (value string, found bool) {
	for _, arg := range args {
		for _, prefix := range prefixes {
			if rest, ok := strings.CutPrefix(arg, prefix); ok {
				value, found = rest, true
				break
			}
		}
	}
	return value, found
}

func hasAny(args []string, options ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(options, arg) })
}

func hasPrefixed(args []string, prefixes ...string) bool {
	_, found := joinedValue(args, prefixes...)
	return found
}
