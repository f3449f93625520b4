package driver

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/store"
)

var rustcNames = fileNames(`rustc`)

type rustc struct{}

func (rustc) named(file string) bool { return rustcNames().MatchString(file) }

func (rustc) recognize(t *Tool) (string, bool) {
	if !strings.HasPrefix(t.Banner, "rustc ") {
		return "", false
	}
	return firstGroup(llvmVersion, t.Ask("-vV"))
}

// rustcOptions holds each option's values, in order. Codegen options go by their
// own names, as "-Clto", and the source file is under "".
type rustcOptions map[string][]string

var rustcFlags = []string{"-g", "-O", "-v", "-V", "-vV", "-h", "--verbose", "--version", "--help", "--test"}

func parseRustc(c *Call) rustcOptions {
	options := rustcOptions{}
	args := c.expanded(c.args(), splitLines)
	for i := 0; i < len(args); i++ {
		name, value, joined := args[i], "", true
		switch {
		case slices.Contains(rustcFlags, name):
		case name == Stream || !strings.HasPrefix(name, "-"):
			name, value = "", name
		case strings.HasPrefix(name, "--"):
			name, value, joined = strings.Cut(name, "=")
		default:
			name, value, joined = name[:2], name[2:], len(name) > 2
		}
		if !joined && i+1 < len(args) {
			i++
			value = args[i]
		}
		if name == "-C" || name == "--codegen" {
			name, value, _ = strings.Cut(value, "=")
			name = "-C" + strings.ReplaceAll(name, "_", "-")
		}
		options[name] = append(options[name], value)
	}
	return options
}

func (o rustcOptions) last(name string) string {
	if values := o[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// on reports whether an option is given, and not turned off.
func (o rustcOptions) on(name string) bool {
	return o[name] != nil && !slices.Contains([]string{"off", "no", "n", "false"}, o.last(name))
}

// kinds lists the values of an option such as --emit, without their paths.
func (o rustcOptions) kinds(name string) (kinds []string) {
	for _, list := range o[name] {
		for item := range strings.SplitSeq(list, ",") {
			kind, _, _ := strings.Cut(item, "=")
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (o rustcOptions) compiles() bool {
	// These two are printed as the crate is linked. Any other request ends rustc at once.
	asks := slices.ContainsFunc(o.kinds("--print"), func(kind string) bool { return kind != "link-args" && kind != "native-static-libs" })
	asks = asks || slices.ContainsFunc([]string{"-V", "-vV", "--version", "-h", "--help", "--explain"}, o.on)
	return !asks && o[""] != nil && (o["--emit"] == nil || hasAny(o.kinds("--emit"), "link", "obj", "asm", "llvm-ir", "llvm-bc"))
}

func (o rustcOptions) output() string {
	if path := o.last("-o"); path != "" {
		return path
	}
	name := cmp.Or(o.last("--crate-name"), strings.TrimSuffix(filepath.Base(o.last("")), ".rs")) + o.last("-Cextra-filename")
	switch types := o.kinds("--crate-type"); {
	case o["--emit"] != nil && !hasAny(o.kinds("--emit"), "link"):
		return ""
	case hasAny(types, "lib", "rlib"):
		name = "lib" + strings.ReplaceAll(strings.TrimSuffix(name, o.last("-Cextra-filename")), "-", "_") + o.last("-Cextra-filename") + ".rlib"
	case hasAny(types, "staticlib"):
		name = "lib" + name + ".a"
	case hasAny(types, "dylib", "cdylib", "proc-macro"):
		name = "lib" + name + ".so"
	}
	return filepath.Join(o.last("--out-dir"), name)
}

// Crates returns the libraries that a call of rustc names with --extern.
func Crates(dir string, command []string) (paths []string) {
	c := &Call{Tool: *At("", command), Dir: dir, Command: command}
	for _, crate := range parseRustc(c)["--extern"] {
		// Cargo names the metadata alone where it does not wait for the library.
		if _, path, _ := strings.Cut(crate, "="); filepath.Ext(path) == ".rlib" || filepath.Ext(path) == ".rmeta" {
			paths = append(paths, c.abs(strings.TrimSuffix(path, filepath.Ext(path))+".rlib"))
		}
	}
	return paths
}

// classify gives a job for the codegen units, and one for the LTO that rustc may run on them.
func (rustc) classify(c *Call) {
	o := parseRustc(c)
	if !o.compiles() {
		return
	}
	c.Output = c.abs(o.output())
	// A library's units wait for the LTO of the program that uses it.
	deferred := o.on("-Clinker-plugin-lto") || o.on("-Clto") && filepath.Ext(c.Output) == ".rlib"
	c.Jobs = []Job{{Command: c.Command, Inputs: []string{c.abs(o.last(""))}, Output: c.Output, Bitcode: deferred, MachineCode: !deferred}}
	if !deferred {
		link := Job{Stage: store.Link, Command: c.Command, Output: c.Output, MachineCode: true}
		if o.on("-Clto") {
			link.Inputs = Crates(c.Dir, c.Command)
		}
		c.Jobs = append(c.Jobs, link)
	}
}

// rustc's own option is unstable, and opening those shows in the crate that is built.
func (rustc) loaders() []Loader { return []Loader{ByPreload, ByOption} }

func (rustc) loadPlugin(t *Tool, line Line, plugin string) (Line, error) {
	return withUnstable(t, line, "-Zllvm-plugins="+plugin)
}

// Threads would mix their lines. One codegen unit would do too, but that changes the output.
func (rustc) printChanges(t *Tool, line Line, wholeModule bool) (Line, error) {
	return withUnstable(t, line, "-Cllvm-args="+strings.Join(printFlags(wholeModule), " "), "-Zno-parallel-backend")
}

func (rustc) trial(_ *Tool, dir, _ string) ([]string, error) {
	return trialInput(dir, "f.rs", "#[inline(never)] pub fn f() {}\n", "-O", "--crate-type=lib", "--emit=obj")
}

var choosesMangling = lazy.Regexp(`symbol[-_]mangling[-_]version|instrument[-_]coverage`)

// withUnstable adds options that a stable rustc would refuse.
func withUnstable(t *Tool, line Line, options ...string) (Line, error) {
	o := parseRustc(&Call{Tool: *t, Command: line.Args})
	bootstrap := os.Getenv("RUSTC_BOOTSTRAP")
	nightly := strings.Contains(t.Banner, "-nightly") || strings.Contains(t.Banner, "-dev")
	switch {
	case bootstrap == "1", nightly && bootstrap != "-1", bootstrap != "" && slices.Contains(strings.Split(bootstrap, ","), o.last("--crate-name")):
	case o["-Z"] != nil:
		return line, errors.New("rustc would then accept the call's own -Z option")
	default:
		// The variable also opens unstable language features, and may change how symbols are mangled.
		options, line = append(options, "-Zallow-features="), line.With("RUSTC_BOOTSTRAP=1")
		if !slices.ContainsFunc(line.Args, choosesMangling().MatchString) && manglesAsCxx(t) {
			options = append(options, "-Zunstable-options", "-Csymbol-mangling-version=legacy")
		}
	}
	return line.inserting(len(t.Launch), options...), nil
}

func manglesAsCxx(t *Tool) bool {
	probe := t.cmd("-", "--crate-type=lib", "--emit=llvm-ir", "-o", "-")
	probe.Stdin = strings.NewReader("#[inline(never)] pub fn f() {}")
	text, _ := probe.Output()
	return bytes.Contains(text, []byte("@_ZN"))
}
