package driver

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/store"
)

// clangLike is a compiler that is built on clang's driver.
type clangLike struct {
	names, version func() *regexp.Regexp
	// frontEnd is the first argument of its compile jobs.
	frontEnd              string
	trialName, trialInput string
}

var (
	clang = clangLike{
		names: fileNames(`clang|clang\+\+|clang-cl`), version: lazy.Regexp(`clang version (\d+\.\d+\.\d+)`),
		frontEnd: "-cc1", trialName: "f.c", trialInput: "void f(void) {}\n",
	}
	flang = clangLike{
		names: fileNames(`flang|flang-new`), version: lazy.Regexp(`flang(?:-new)? version (\d+\.\d+\.\d+)`),
		frontEnd: "-fc1", trialName: "f.f90", trialInput: "subroutine f\nend\n",
	}
)

func (d clangLike) named(file string) bool { return d.names().MatchString(file) }

func (d clangLike) recognize(t *Tool) (string, bool) { return firstGroup(d.version, t.Banner) }

func (d clangLike) isFrontEnd(args []string) bool { return len(args) > 0 && args[0] == d.frontEnd }

// classify asks the driver for the commands that it would run.
func (d clangLike) classify(c *Call) {
	if d.isFrontEnd(c.args()) {
		d.addCompile(c, c.Command, c.expanded(c.args(), splitWords))
		return
	}
	if hasPrefixed(c.args(), "-###", "-cc1", "@/dev/", "@/proc/") {
		return // no work of ours, or a response file that can be read only once
	}
	listing, _ := c.cmd(slices.Concat([]string{"-###"}, c.args())...).CombinedOutput()
	var temporary []string
	for line := range strings.Lines(string(listing)) {
		command := splitWords(line)
		if !strings.HasPrefix(line, ` "`) || len(command) < 2 {
			continue
		}
		if output := valueOf(command, "-o"); temporaryName().MatchString(output) && !slices.Contains(c.args(), output) {
			temporary = append(temporary, c.abs(output))
		}
		switch {
		case d.isFrontEnd(command[1:]):
			d.addCompile(c, command, command[1:])
		case command[1] == "-cc1as":
			c.Output = c.abs(valueOf(command, "-o"))
		case linkerNames().MatchString(filepath.Base(command[0])):
			if addLink(c, command, command[1:]) {
				c.Linker = command[0]
			}
		}
	}
	for i := range c.Jobs {
		job := &c.Jobs[i]
		job.Inputs = slices.DeleteFunc(job.Inputs, func(input string) bool { return slices.Contains(temporary, input) })
		if slices.Contains(temporary, job.Output) {
			job.Output = ""
		}
	}
	if slices.Contains(temporary, c.Output) {
		c.Output = ""
	}
}

var (
	// temporaryName matches the files between a driver's jobs, which have other names in each run.
	temporaryName = lazy.Regexp(`-[0-9a-f]{6}\.\w+$`)
	linkerNames   = fileNames(`ld|ld\.\w+|ld64\.\w+|lld|lld-link|link|mold`)
)

// addCompile adds the job of a front end's command, if that runs passes.
func (clangLike) addCompile(c *Call, command, args []string) {
	dir, _ := joinedValue(args, "-working-directory=")
	if dir == "" {
		dir = valueOf(args, "-working-directory")
	}
	resolve := func(path string) string {
		if dir != "" && path != "" && path != Stream && !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return c.abs(path)
	}
	input := args[len(args)-1]
	c.Output = resolve(valueOf(args, "-o"))
	endsInIR := hasAny(args, "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-only")
	if !endsInIR && !hasAny(args, "-emit-obj", "-S", "-emit-codegen-only") {
		return
	}
	if hasAny(args, "-disable-llvm-passes") && hasPrefixed(args, "-save-temps") && hasAny(args, "-emit-llvm-uselists") {
		c.FrontEndOnly = append(c.FrontEndOnly, filepath.Base(input), valueOf(args, "-main-file-name"))
		return
	}
	job := Job{
		Command: command, Inputs: []string{resolve(input)}, Output: c.Output,
		Bitcode: hasPrefixed(args, "-flto=") || hasAny(args, "-flto"), MachineCode: !endsInIR,
	}
	if hasPrefixed(args, "-fthinlto-index=") {
		job.Stage, job.Bitcode = store.Link, false
	}
	c.KeepsCommand = c.KeepsCommand || hasAny(args, "-record-command-line", "-dwarf-debug-flags", "-gcodeview") || hasPrefixed(args, "-fembed-bitcode=all")
	c.Jobs = append(c.Jobs, job)
}

func (clangLike) loaders() []Loader { return []Loader{ByOption} }

// adding puts options where they disturb no others, and draw no warning from a job that has no use for them.
func (d clangLike) adding(t *Tool, line Line, options ...string) Line {
	at := len(t.Launch)
	switch {
	case d.isFrontEnd(line.Args[at:]):
		at++
	case t.Kind == Clang:
		options = slices.Concat([]string{"--start-no-unused-arguments"}, options, []string{"--end-no-unused-arguments"})
	}
	return line.inserting(at, options...)
}

func (d clangLike) loadPlugin(t *Tool, line Line, plugin string) (Line, error) {
	if t.Kind == Flang || d.isFrontEnd(line.Args[len(t.Launch):]) {
		return d.adding(t, line, "-fpass-plugin="+plugin), nil
	}
	// clang-cl takes the option only in this way; and the driver would hand its own option on to the linker.
	return d.adding(t, line, "-Xclang", "-fpass-plugin="+plugin), nil
}

func (d clangLike) printChanges(t *Tool, line Line, wholeModule bool) (Line, error) {
	return d.adding(t, line, prefixed("-mllvm", printFlags(wholeModule))...), nil
}

func (d clangLike) trial(_ *Tool, dir, _ string) ([]string, error) {
	return trialInput(dir, d.trialName, d.trialInput, "-O1", "-c")
}

// LoadLinkerPlugin returns the line with a plugin loaded into the call's Linker, which must be lld.
func (c *Call) LoadLinkerPlugin(line Line, p Plugin) Line {
	return line.inserting(len(c.Launch), "-Xlinker", lldOption+p.Path)
}
