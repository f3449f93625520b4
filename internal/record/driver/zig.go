package driver

import (
	"errors"
	"path/filepath"
	"strings"
)

var zigNames = fileNames(`zig`)

// zig is the compiler of Zig itself. Its C compiler is run as zig clang, which is clang.
type zig struct{}

func (zig) named(file string) bool { return zigNames().MatchString(file) }

// zig has no --version, but the clang within it has.
func (z zig) recognize(t *Tool) (string, bool) {
	if !z.named(filepath.Base(t.Launch[0])) {
		return "", false
	}
	return firstGroup(clang.version, t.Ask("clang", "--version"))
}

func (zig) classify(c *Call) {
	args := c.expanded(c.args(), splitWords)
	if len(args) == 0 || !strings.HasPrefix(args[0], "build-") || hasAny(args, "-h", "--help", "-fno-llvm") {
		return
	}
	output, _ := joinedValue(args, "-femit-bin=")
	c.Output = c.abs(output)
	job := Job{Command: c.Command, Output: c.Output, MachineCode: true}
	for _, arg := range args {
		if filepath.Ext(arg) == ".zig" {
			job.Inputs = append(job.Inputs, c.abs(arg[strings.IndexByte(arg, '=')+1:])) // also -Mroot=main.zig
		}
	}
	if job.Inputs != nil {
		c.Jobs = []Job{job}
	}
}

func (zig) loaders() []Loader { return []Loader{ByPreload} }

func (zig) loadPlugin(_ *Tool, line Line, _ string) (Line, error) {
	return line, errors.New("zig has no option for plugins")
}

func (zig) printChanges(_ *Tool, line Line, _ bool) (Line, error) {
	return line, errors.New("zig prints no dumps; have it write its IR with --verbose-llvm-ir=FILE, and record opt on that")
}

func (zig) trial(_ *Tool, dir, _ string) ([]string, error) {
	return trialInput(dir, "f.zig", "export fn f() void {}\n", "build-obj", "-OReleaseFast", "-fllvm")
}
