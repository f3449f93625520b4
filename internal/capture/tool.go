package capture

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type toolKind string

const (
	opt   toolKind = "opt"
	clang toolKind = "clang"
	rustc toolKind = "rustc"
	cargo toolKind = "cargo"
)

// tool is a program that can be recorded. It is kept in the cache as JSON.
type tool struct {
	Kind toolKind
	// LLVM is the version of its LLVM, as 22.1.8.
	LLVM string
	// Plugin is the path of a plugin that it was seen to load, if there is one.
	Plugin string

	// launch is what starts it: its name, and the toolchain that rustup is to choose.
	launch []string
	// path has no symbolic links, and entry is where the cache keeps the tool.
	path, entry string
	banner      string
}

var (
	clangVersion = regexp.MustCompile(`clang version (\d+\.\d+\.\d+)`)
	llvmVersion  = regexp.MustCompile(`LLVM version:? (\d+\.\d+\.\d+)`)
)

// identify finds out what a command runs, whatever it is called.
func identify(command []string) (*tool, error) {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w; check its name, or install it", command[0], unwrapLookup(err))
	}
	t := &tool{launch: command[:1]}
	if len(command) > 1 && strings.HasPrefix(command[1], "+") {
		t.launch = command[:2]
	}
	if t.path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if t.recall(stamp(t.path)) {
		return t, nil
	}
	t.banner = t.ask("--version")
	switch {
	case strings.HasPrefix(t.banner, "cargo "):
		t.Kind = cargo
	case strings.HasPrefix(t.banner, "rustc "):
		t.Kind, t.banner = rustc, t.ask("-vV")
		t.LLVM = firstGroup(llvmVersion, t.banner)
	case clangVersion.MatchString(t.banner):
		t.Kind, t.LLVM = clang, firstGroup(clangVersion, t.banner)
	case llvmVersion.MatchString(t.banner):
		t.Kind, t.LLVM = opt, firstGroup(llvmVersion, t.banner)
	default:
		return nil, fmt.Errorf("%s is not opt, clang, rustc or cargo, going by its --version; put the compiler itself after --", command[0])
	}
	// A script or rustup's proxy stays the same when the compiler behind it changes.
	if t.Kind == rustc || t.Kind == cargo || isScript(t.path) {
		t.recall(stamp(t.path) + t.banner)
	}
	return t, nil
}

func unwrapLookup(err error) error {
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		return lookup.Err
	}
	return err
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	_, err = file.Read(start[:])
	return err == nil && string(start[:]) == "#!"
}

// ask returns what the tool prints for an option, or nothing if it fails.
func (t *tool) ask(option string) string { return output(append(slices.Clone(t.launch), option)...) }

func output(command ...string) string {
	out, _ := exec.Command(command[0], command[1:]...).Output()
	return strings.TrimSpace(string(out))
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (t *tool) major() string {
	major, _, _ := strings.Cut(t.LLVM, ".")
	return major
}

func (t *tool) String() string {
	return fmt.Sprintf("%s (LLVM %s)", filepath.Base(t.launch[0]), t.LLVM)
}

// withOptions returns the command with more options, where they disturb no others.
func (t *tool) withOptions(command []string, options ...string) []string {
	at := len(t.launch)
	if t.Kind == clang && len(command) > 1 && command[1] == "-cc1" {
		at++
	} else if t.Kind == clang {
		options = slices.Concat([]string{"--start-no-unused-arguments"}, options, []string{"--end-no-unused-arguments"})
	}
	return slices.Insert(slices.Clone(command), at, options...)
}

// loading returns the command that loads a plugin, and what it needs in its environment.
func (t *tool) loading(plugin string, command []string) (_, env []string) {
	switch t.Kind {
	case clang:
		return t.withOptions(command, "-fpass-plugin="+plugin), nil
	case opt:
		return t.withOptions(command, "-load-pass-plugin="+plugin), nil
	}
	return t.withUnstable(command, "-Zllvm-plugins="+plugin)
}

// dumping returns the command that prints each change to standard error, and what it needs in its environment.
func (t *tool) dumping(command []string, wholeModule bool) (_, env []string) {
	flags := []string{"-print-changed"}
	if wholeModule {
		flags = append(flags, "-print-module-scope")
	}
	switch t.Kind {
	case clang:
		var options []string
		for _, flag := range flags {
			options = append(options, "-mllvm", flag)
		}
		return t.withOptions(command, options...), nil
	case opt:
		return t.withOptions(command, flags...), nil
	}
	// Threads would mix their lines. One codegen unit would do too, but that changes the output.
	return t.withUnstable(command, "-Cllvm-args="+strings.Join(flags, " "), "-Zno-parallel-backend")
}

// withUnstable is withOptions for options that a stable rustc would refuse.
func (t *tool) withUnstable(command []string, options ...string) (_, env []string) {
	if os.Getenv("RUSTC_BOOTSTRAP") == "" && !strings.Contains(t.banner, "-nightly") && !strings.Contains(t.banner, "-dev") {
		// The language must stay as stable as it was.
		options, env = append(options, "-Zallow-features="), []string{"RUSTC_BOOTSTRAP=1"}
	}
	return t.withOptions(command, options...), env
}

var (
	clangQuery  = regexp.MustCompile(`^(-E|-M|-MM|-###|-fsyntax-only|--version|--?help|-dump(version|machine)|--?print-.*)$`)
	clangSource = regexp.MustCompile(`^(-|-x.*|@.*|[^-].*\.(?i:c|cc|cp|cpp|cppm|cxx|c\+\+|i|ii|m|mm|mi|mii|cu|hip|cl|hlsl|ll|bc|pcm))$`)
	rustcQuery  = regexp.MustCompile(`^(-V|-vV|--version|-h|--help|--explain|--print(=.*)?|--emit=(dep-info,)?metadata)$`)
	optQuery    = regexp.MustCompile(`^--?(version|help.*|print-passes)$`)
)

// optimizes reports whether a call may run passes, unlike one that links, preprocesses or asks for the version.
func (t *tool) optimizes(args []string) bool {
	has := func(pattern *regexp.Regexp) bool { return slices.ContainsFunc(args, pattern.MatchString) }
	switch t.Kind {
	case clang:
		return has(clangSource) && !has(clangQuery)
	case rustc:
		return !has(rustcQuery)
	}
	return !has(optQuery)
}
