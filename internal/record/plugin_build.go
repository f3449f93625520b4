package record

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/sbstore/sbstore/internal/record/driver"
)

//go:embed plugin
var embedded embed.FS

var pluginFiles, _ = fs.Sub(embedded, "plugin")

// source is a library that is built from the embedded files.
type source struct {
	main string
	// digest changes with the files that it is made of.
	digest func() string
}

var (
	plainSource   = newSource("plugin.cpp", "*")
	codegenSource = newSource("codegen/codegen.cpp", "*", "codegen/*")
	stubSource    = newSource("preload.cpp", "preload.cpp")
)

func newSource(main string, patterns ...string) source {
	return source{main, sync.OnceValue(func() string {
		texts := append([]string{main}, compileFlags...)
		for _, pattern := range patterns {
			names, _ := fs.Glob(pluginFiles, pattern)
			for _, name := range names {
				if text, err := fs.ReadFile(pluginFiles, name); err == nil { // not a folder
					texts = append(texts, string(text))
				}
			}
		}
		return digest(texts...)
	})}
}

// compileFlags suit every build of LLVM: rustc's has neither RTTI nor assertions.
var compileFlags = []string{
	"-std=c++17", "-O2", "-w", "-fPIC", "-shared", "-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-fvisibility-inlines-hidden",
}

const (
	// retryAfter is how long a failure to build is taken to stand.
	retryAfter = 2 * time.Minute
	// slowAfter is how long the user waits for a build before being told of it.
	slowAfter = 2 * time.Second
)

func output(command ...string) string {
	out, _ := exec.Command(command[0], command[1:]...).Output()
	return strings.TrimSpace(string(out))
}

// findHeaders returns the llvm-config of the tool's LLVM, and the flags that compile against it.
func findHeaders(t *driver.Tool) (config string, flags []string, err error) {
	release := t.LLVM[:strings.LastIndexByte(t.LLVM, '.')+1]
	file, _ := filepath.EvalSymlinks(t.Path)
	for _, config := range []string{
		os.Getenv("SBSTORE_LLVM_CONFIG"), filepath.Join(filepath.Dir(file), "llvm-config"), fmt.Sprint("llvm-config-", t.Major()), "llvm-config",
	} {
		version, include, _ := strings.Cut(output(config, "--version", "--includedir"), "\n")
		if _, err := os.Stat(filepath.Join(include, "llvm", "IR", "Module.h")); err == nil && strings.HasPrefix(version, release) {
			return config, strings.Fields(output(config, "--cxxflags")), nil
		}
	}
	return "", nil, fmt.Errorf("the headers of LLVM %s are missing; install llvm-%d-dev, or set SBSTORE_LLVM_CONFIG", t.LLVM, t.Major())
}

func findCompiler() ([]string, error) {
	// Within a recorded build, CXX may well name sbstore itself.
	if chosen := strings.Fields(os.Getenv("SBSTORE_CXX")); len(chosen) > 0 {
		return chosen, nil
	}
	for _, name := range [...]string{"c++", "g++", "clang++"} {
		if _, err := exec.LookPath(name); err == nil {
			return []string{name}, nil
		}
	}
	return nil, errors.New("there is no C++ compiler to build it with; install g++, or set SBSTORE_CXX")
}

// manifest is kept beside a built library. Its stamp is that of the library and of the headers of LLVM that went into it.
type manifest struct {
	Headers []string
	Stamp   string
}

// isCurrent reports whether a library is as it was built, and its LLVM too: a build tree changes in place.
func isCurrent(library string) bool {
	m, ok := load[manifest](library + ".json")
	return ok && m.Stamp == stamp(append(m.Headers, library)...)
}

// build compiles the library, unless it is current. Of several runs at once, one builds and the others wait.
func (s source) build(ctx context.Context, flags []string, library string, slow func()) error {
	if isCurrent(library) {
		return nil
	}
	compiler, err := findCompiler()
	if err != nil {
		return err
	}
	defer time.AfterFunc(slowAfter, slow).Stop()
	lock := flock.New(library + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if isCurrent(library) {
		return nil
	}
	// Or each file of a large build would wait for the same failure.
	failure := library + "." + digest(compiler...) + ".failed"
	if info, err := os.Stat(failure); err == nil && time.Since(info.ModTime()) < retryAfter {
		reason, _ := os.ReadFile(failure)
		return errors.New(string(reason))
	}
	work := library + ".build"
	defer os.RemoveAll(work)
	if err := errors.Join(os.RemoveAll(work), os.CopyFS(work, pluginFiles)); err != nil {
		return err
	}
	command := slices.Concat(compiler, flags, compileFlags, []string{"-MD", "-MF", "plugin.d", s.main, "-o", "plugin.so"}, linkFlags())
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.WaitDelay = work, time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		err = fmt.Errorf("%s failed to build it: %s; SBSTORE_CXX chooses another compiler", compiler[0], firstComplaint(out, err))
		if cmd.ProcessState != nil && cmd.ProcessState.Exited() && ctx.Err() == nil {
			_ = os.WriteFile(failure, []byte(err.Error()), 0o600)
		}
		return err
	}
	if err := os.Rename(filepath.Join(work, "plugin.so"), library); err != nil {
		return err
	}
	headers := llvmHeaders(filepath.Join(work, "plugin.d"))
	return save(library+".json", manifest{headers, stamp(append(headers, library)...)})
}

// llvmHeader matches a header of LLVM's in a rule for make.
var llvmHeader = regexp.MustCompile(`\s(/(?:\\ |\S)*/llvm(?:-c)?/(?:\\ |\S)+)`)

func llvmHeaders(dependencies string) (paths []string) {
	rule, _ := os.ReadFile(dependencies) // without it, only the library itself is checked
	for _, match := range llvmHeader.FindAllStringSubmatch(string(rule), -1) {
		paths = append(paths, strings.ReplaceAll(match[1], `\ `, " "))
	}
	return paths
}

// linkFlags leave LLVM's symbols to be found in the tool.
func linkFlags() []string {
	if runtime.GOOS == "darwin" {
		return []string{"-undefined", "dynamic_lookup"}
	}
	return []string{"-ldl"}
}

// tryLoading runs the tool on a tiny module, so that a plugin that does not fit never meets the user's.
func tryLoading(ctx context.Context, t *driver.Tool, plugin driver.Plugin, llvmConfig string, need pluginNeed) error {
	scratch, err := newScratch()
	if err != nil {
		return err
	}
	defer scratch.remove()
	streams := filepath.Join(scratch.dir, "streams")
	if err := os.Mkdir(streams, 0o700); err != nil {
		return err
	}
	line, err := t.Trial(scratch.dir, llvmConfig)
	if err == nil {
		line, err = t.LoadPlugin(line.With(streamsVariable+"="+streams), plugin)
	}
	var out []byte
	if err == nil {
		if need.Codegen {
			line = line.With(codegenVariable + "=1")
		}
		cmd := t.Cmd(ctx, line)
		cmd.Dir = scratch.dir
		out, err = cmd.CombinedOutput()
	}
	if written, _ := os.ReadDir(streams); err == nil && len(written) == 0 {
		err = errors.New("it was never called")
	}
	if err != nil {
		return fmt.Errorf("%s does not load it: %s", t, firstComplaint(out, err))
	}
	return nil
}

// firstComplaint picks one line from what a program that failed has printed.
func firstComplaint(out []byte, err error) string {
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error") }); at >= 0 {
		return lines[at]
	}
	return cmp.Or(lines[0], err.Error())
}
