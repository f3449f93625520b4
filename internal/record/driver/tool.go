package driver

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Tool is a program that can be recorded.
type Tool struct {
	// Path is the file to run. Launch is how its commands start: the name that it is
	// called by, and a word that chooses what it is, such as rustup's +nightly.
	Path   string
	Launch []string
	// Banner is what it says of its version. [Tool.Identify] sets that and the rest.
	Banner string
	Kind   Kind
	// LLVM is the version of its LLVM, as 22.1.8.
	LLVM string
}

// Find looks up the program that a command runs.
func Find(command []string) (*Tool, error) {
	path, err := exec.LookPath(command[0])
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		return nil, fmt.Errorf("cannot run %s: %w; check its name, or install it", command[0], lookup.Err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	return At(path, command), nil
}

// At is [Find] for a program whose file is known.
func At(path string, command []string) *Tool {
	words := 1
	switch {
	case len(command) > 2 && command[1] == "-flavor":
		words = 3
	case len(command) > 1 && (strings.HasPrefix(command[1], "+") || command[1] == "clang" && zig{}.named(filepath.Base(command[0]))):
		words = 2
	}
	return &Tool{Path: path, Launch: command[:words]}
}

// Named reports whether a file has the name of a tool. It runs nothing.
func Named(path string) bool {
	for _, d := range drivers {
		if d.named(filepath.Base(path)) {
			return true
		}
	}
	return false
}

// StartsCompilers reports whether a call of a tool leaves its work to other calls, as zig build does.
func StartsCompilers(path string, command []string) bool {
	return zig{}.named(filepath.Base(path)) && len(command) > 1 && slices.Contains([]string{"build", "cc", "c++"}, command[1])
}

// Identify finds out what the tool is, whatever it is called.
func (t *Tool) Identify() error {
	if t.Banner == "" {
		t.Banner = t.Ask("--version")
	}
	for _, d := range drivers {
		if llvm, ok := d.recognize(t); ok {
			t.Kind, t.LLVM = d.Kind, llvm
			return nil
		}
	}
	return fmt.Errorf("%s is not opt, clang, rustc or cargo, nor llc, lld, flang, ldc or zig, going by its --version; "+
		"put the compiler itself after --, or give --dir to record a whole build", t.Launch[0])
}

func (t *Tool) driver() driver {
	for _, d := range drivers {
		if d.Kind == t.Kind {
			return d.driver
		}
	}
	panic("driver: the tool was not identified")
}

// Cmd returns the process for one of the tool's lines.
func (t *Tool) Cmd(ctx context.Context, line Line) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.Path)
	cmd.Args, cmd.Env = line.Args, append(os.Environ(), line.Env...)
	return cmd
}

func (t *Tool) cmd(args ...string) *exec.Cmd {
	return t.Cmd(context.Background(), Line{Args: slices.Concat(t.Launch, args)})
}

// Ask returns what the tool prints on standard output for some arguments.
func (t *Tool) Ask(args ...string) string {
	out, _ := t.cmd(args...).Output()
	return strings.TrimSpace(string(out))
}

// Major returns the first number of the tool's LLVM version.
func (t *Tool) Major() int {
	major, _, _ := strings.Cut(t.LLVM, ".")
	n, _ := strconv.Atoi(major)
	return n
}

// String returns "opt-22 (LLVM 22.1.8)".
func (t *Tool) String() string {
	return fmt.Sprintf("%s (LLVM %s)", filepath.Base(t.Launch[0]), t.LLVM)
}

// Loaders lists the ways in which the tool may take the plugin, best first.
func (t *Tool) Loaders() []Loader { return t.driver().loaders() }

// Plugin is a built plugin, and how one tool takes it.
type Plugin struct {
	Path string
	// Stub is the library to preload, or empty to use the tool's option.
	Stub string
}

// LoadPlugin returns the line with the plugin loaded into the tool.
func (t *Tool) LoadPlugin(line Line, p Plugin) (Line, error) {
	if p.Stub == "" {
		return t.driver().loadPlugin(t, line, p.Path)
	}
	if strings.ContainsAny(p.Stub, " :") {
		return line, fmt.Errorf("%s cannot be preloaded, for the space or colon in its path; set SBSTORE_CACHE", p.Stub)
	}
	preload := p.Stub
	if users := os.Getenv("LD_PRELOAD"); users != "" {
		preload = users + ":" + p.Stub
	}
	return line.With("LD_PRELOAD="+preload, "SBSTORE_PLUGIN_PRELOAD="+p.Path), nil
}

// PrintChanges returns the line with the tool printing the IR to standard error after each change.
func (t *Tool) PrintChanges(line Line, wholeModule bool) (Line, error) {
	return t.driver().printChanges(t, line, wholeModule)
}

// Trial returns a line that runs passes on a tiny input, if it is run in dir.
func (t *Tool) Trial(dir, llvmConfig string) (Line, error) {
	args, err := t.driver().trial(t, dir, llvmConfig)
	return Line{Args: slices.Concat(t.Launch, args)}, err
}

// trialInput writes the input of a trial, and returns the arguments followed by its name.
func trialInput(dir, name, text string, args ...string) ([]string, error) {
	return append(args, name), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
}

// IsCompiler reports, without running it, whether a command is a tool's call and not a build that may make such calls.
func (t *Tool) IsCompiler(command []string) bool {
	file, err := filepath.EvalSymlinks(t.Path)
	if err != nil || StartsCompilers(file, command) {
		return false
	}
	return Named(t.Path) || Named(file) || linksLLVM(file)
}

// IsToolFile reports whether a program that a build runs is a tool. It runs nothing.
func IsToolFile(path string) bool {
	// A build's own program may well be called opt. LLVM's is large, or links to the library.
	if file := filepath.Base(path); (opt{}).named(file) || (llc{}).named(file) {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 20<<20 || linksLLVM(path)
	}
	return Named(path)
}

func linksLLVM(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	libraries, _ := file.ImportedLibraries()
	return slices.ContainsFunc(libraries, func(name string) bool { return strings.HasPrefix(name, "libLLVM") })
}
