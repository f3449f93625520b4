// Package driver knows the command lines of the tools that can be recorded: opt,
// llc, clang, flang, lld, rustc, ldc and zig. Each is one value behind one
// interface. A new tool is a file here and a row in the table below.
package driver

import (
	"regexp"
	"slices"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

// Kind names a driver.
type Kind string

// The kinds.
const (
	Opt   Kind = "opt"
	LLC   Kind = "llc"
	Clang Kind = "clang"
	Flang Kind = "flang"
	LLD   Kind = "lld"
	Rustc Kind = "rustc"
	LDC   Kind = "ldc"
	Zig   Kind = "zig"
)

// driver is what differs from tool to tool.
type driver interface {
	// named reports whether a program's file name is one that the tool goes by.
	named(file string) bool
	// recognize returns the version of the tool's LLVM, if its banner is this driver's.
	recognize(t *Tool) (llvm string, ok bool)
	// classify fills in a call's jobs and its output.
	classify(c *Call)
	// loaders lists the ways to load the plugin, best first.
	loaders() []Loader
	// loadPlugin adds the option that loads a plugin.
	loadPlugin(t *Tool, line Line, plugin string) (Line, error)
	// printChanges adds the options that print the IR to standard error after each change.
	printChanges(t *Tool, line Line, wholeModule bool) (Line, error)
	// trial writes a tiny input into dir, and returns the arguments that run passes on it there.
	trial(t *Tool, dir, llvmConfig string) ([]string, error)
}

// drivers is in the order of recognition: a banner may name LLVM beside the tool.
var drivers = []struct {
	Kind
	driver
}{
	{Rustc, rustc{}}, {LDC, ldc{}}, {Flang, flang}, {Clang, clang}, {LLD, lld{}}, {Zig, zig{}}, {LLC, llc{}}, {Opt, opt{}},
}

// Loader is a way to get the plugin into a tool.
type Loader uint8

// The loaders.
const (
	// ByOption uses the tool's own option for pass plugins.
	ByOption Loader = iota
	// ByPreload has the dynamic linker put a stub in front of a shared libLLVM. It leaves the command line alone.
	ByPreload
)

// Line is a command, and what it needs added to its environment.
type Line struct{ Args, Env []string }

// With returns the line with more variables.
func (l Line) With(env ...string) Line { return Line{l.Args, slices.Concat(l.Env, env)} }

// inserting returns the line with more arguments before the at'th.
func (l Line) inserting(at int, args ...string) Line {
	return Line{slices.Insert(slices.Clone(l.Args), at, args...), l.Env}
}

// byOption is the loaders method of most drivers.
type byOption struct{}

func (byOption) loaders() []Loader { return []Loader{ByOption} }

// fileNames matches a tool's names, with a target before or a version after.
func fileNames(names string) func() *regexp.Regexp {
	return lazy.Regexp(`^(.*-)?(` + names + `)(-?[0-9][0-9.]*)?(\.exe)?$`)
}

func firstGroup(pattern func() *regexp.Regexp, text string) (string, bool) {
	if match := pattern().FindStringSubmatch(text); match != nil {
		return match[1], true
	}
	return "", false
}

// printFlags are LLVM's own options for printChanges.
func printFlags(wholeModule bool) []string {
	if wholeModule {
		return []string{"-print-changed", "-print-module-scope"}
	}
	return []string{"-print-changed"}
}

// prefixed puts a word before each of the others.
func prefixed(word string, others []string) (all []string) {
	for _, other := range others {
		all = append(all, word, other)
	}
	return all
}
