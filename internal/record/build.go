package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// compileFlags suit every build of LLVM: rustc's has neither RTTI nor assertions.
var compileFlags = []string{
	"-std=c++17", "-O2", "-w", "-fPIC", "-shared", "-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-fvisibility-inlines-hidden",
}

// retryAfter is how long a failure to build is taken to stand.
const retryAfter = 2 * time.Minute

// preparePlugin sets t.Plugin to a plugin that the tool loads, building it if no earlier run has.
func (t *tool) preparePlugin(ctx context.Context, building func(string)) error {
	if t.Plugin != "" {
		return nil
	}
	dir, err := cacheDir()
	if err != nil {
		return err
	}
	config, include, err := t.findHeaders()
	if err != nil {
		return err
	}
	key := digest(sourceDigest(), stamp(filepath.Join(include, "llvm", "Config", "llvm-config.h")))
	plugin := filepath.Join(dir, "llvm-"+t.major()+"-"+key+".so")
	if _, err := os.Stat(plugin); err != nil {
		building("building the plugin for LLVM " + t.major() + ", once")
		if err := build(ctx, config, plugin); err != nil {
			return err
		}
	}
	if err := t.tryLoading(ctx, plugin); err != nil {
		return err
	}
	t.Plugin = plugin
	t.remember()
	return nil
}

// findHeaders returns the llvm-config of the tool's LLVM, and its include folder.
func (t *tool) findHeaders() (config, include string, err error) {
	release := t.LLVM[:strings.LastIndexByte(t.LLVM, '.')+1]
	for _, config := range []string{
		os.Getenv("SBSTORE_LLVM_CONFIG"), filepath.Join(filepath.Dir(t.path), "llvm-config"), "llvm-config-" + t.major(), "llvm-config",
	} {
		version, include, _ := strings.Cut(output(config, "--version", "--includedir"), "\n")
		if _, err := os.Stat(filepath.Join(include, "llvm", "IR", "Module.h")); err == nil && strings.HasPrefix(version, release) {
			return config, include, nil
		}
	}
	return "", "", fmt.Errorf("the headers of LLVM %s are missing; install llvm-%s-dev, or set SBSTORE_LLVM_CONFIG", t.LLVM, t.major())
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

// build compiles the plugin. Of several runs at once, one builds and the others wait; the file appears whole.
func build(ctx context.Context, config, plugin string) error {
	compiler, err := findCompiler()
	if err != nil {
		return err
	}
	lock := flock.New(plugin + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(plugin); err == nil {
		return nil
	}
	// Or each file of a large build would wait for the same failure.
	failure := plugin + "." + digest(compiler...) + ".failed"
	if info, err := os.Stat(failure); err == nil && time.Since(info.ModTime()) < retryAfter {
		reason, _ := os.ReadFile(failure)
		return errors.New(string(reason))
	}
	work := plugin + ".build"
	defer os.RemoveAll(work)
	if err := errors.Join(os.RemoveAll(work), os.CopyFS(work, pluginSource)); err != nil {
		return err
	}
	command := slices.Concat(compiler, strings.Fields(output(config, "--cxxflags")), compileFlags, linkFlags(), []string{"plugin.cpp", "-o", "plugin.so"})
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.WaitDelay = work, time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		err = fmt.Errorf("%s failed to build it: %s; SBSTORE_CXX chooses another compiler", compiler[0], firstComplaint(out, err))
		if cmd.ProcessState != nil && cmd.ProcessState.Exited() && ctx.Err() == nil {
			_ = os.WriteFile(failure, []byte(err.Error()), 0o600)
		}
		return err
	}
	return os.Rename(filepath.Join(work, "plugin.so"), plugin)
}

// linkFlags leave LLVM's symbols to be found in the tool.
func linkFlags() []string {
	if runtime.GOOS == "darwin" {
		return []string{"-undefined", "dynamic_lookup"}
	}
	return nil
}

// tryLoading runs the tool on an empty module, so that a plugin that does not fit never meets the user's.
func (t *tool) tryLoading(ctx context.Context, plugin string) error {
	dir, err := os.MkdirTemp("", "sbstore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	streams, result := filepath.Join(dir, "streams"), filepath.Join(dir, "empty")
	if err := os.Mkdir(streams, 0o700); err != nil {
		return err
	}
	args := map[toolKind][]string{
		opt:   {"-passes=default<O1>", "-disable-output"},
		clang: {"-O1", "-c", "-emit-llvm", "-x", "c", "-", "-o", result},
		rustc: {"-O", "--crate-type=lib", "--emit=llvm-bc", "-", "-o", result},
	}[t.Kind]
	command, env := t.loading(plugin, slices.Concat(t.launch, args))
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{streamsVariable + "=" + streams})
	out, err := cmd.CombinedOutput()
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
