package record

import (
	"bytes"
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
	// LegacyMangling is set for a rustc that mangles symbols as C++ does, unless told otherwise.
	LegacyMangling bool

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
	// One program may stand for several, as ccache does, and go by the name that it is called.
	key := path + stamp(t.path)
	if t.recall(key) {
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
	if (t.Kind == rustc || isScript(t.path)) && !t.recall(key+t.banner) && t.Kind == rustc {
		t.LegacyMangling = t.manglesAsCxx()
	}
	return t, nil
}

func (t *tool) manglesAsCxx() bool {
	probe := exec.Command(t.launch[0], slices.Concat(t.launch[1:], []string{"-", "--crate-type=lib", "--emit=llvm-ir", "-o", "-"})...)
	probe.Stdin = strings.NewReader("#[inline(never)] pub fn f() {}")
	text, _ := probe.Output()
	return bytes.Contains(text, []byte("@_ZN"))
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
