package driver

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/store"
)

var (
	optNames, llcNames = lazy.Regexp(`^opt(-[0-9.]+)?(\.exe)?$`), lazy.Regexp(`^llc(-[0-9.]+)?(\.exe)?$`)
	llvmVersion        = lazy.Regexp(`LLVM version:? (\d+\.\d+\.\d+)`)
	optQuery           = lazy.Regexp(`^--?(version|help.*|print-passes)$`)
)

const emptyFunction = "define void @f() {\n  ret void\n}\n"

type opt struct{ byOption }

func (opt) named(file string) bool { return optNames().MatchString(file) }

// All of LLVM's own tools have one banner, so only the help tells them apart.
func (opt) recognize(t *Tool) (string, bool) {
	llvm, ok := firstGroup(llvmVersion, t.Banner)
	return llvm, ok && strings.Contains(t.Ask("--help"), "modular optimizer")
}

func (opt) classify(c *Call) { classifyLLVMTool(c, Job{Stage: store.Optimize}) }

func (opt) loadPlugin(t *Tool, line Line, plugin string) (Line, error) {
	return line.inserting(len(t.Launch), "-load-pass-plugin="+plugin), nil
}

func (opt) printChanges(t *Tool, line Line, wholeModule bool) (Line, error) {
	return line.inserting(len(t.Launch), printFlags(wholeModule)...), nil
}

func (opt) trial(_ *Tool, dir, _ string) ([]string, error) {
	return trialInput(dir, "f.ll", emptyFunction, "-passes=default<O1>", "-disable-output")
}

type llc struct{ byOption }

func (llc) named(file string) bool { return llcNames().MatchString(file) }

func (llc) recognize(t *Tool) (string, bool) {
	llvm, ok := firstGroup(llvmVersion, t.Banner)
	return llvm, ok && strings.Contains(t.Ask("--help"), "llvm system compiler")
}

func (llc) classify(c *Call) { classifyLLVMTool(c, Job{Stage: store.Codegen, MachineCode: true}) }

func (llc) loadPlugin(t *Tool, line Line, plugin string) (Line, error) {
	return line.inserting(len(t.Launch), "-load="+plugin), nil
}

func (llc) printChanges(_ *Tool, line Line, _ bool) (Line, error) {
	return line, errors.New("code generation is recorded only through the plugin")
}

func (llc) trial(_ *Tool, dir, _ string) ([]string, error) {
	return trialInput(dir, "f.ll", emptyFunction, "-O1")
}

// classifyLLVMTool reads the line of a tool with one input. Any option may take
// the next word as its value, so the input is the word that names a file.
func classifyLLVMTool(c *Call, job Job) {
	args := c.expanded(c.args(), splitWords)
	if slices.ContainsFunc(args, optQuery().MatchString) {
		return
	}
	joined, _ := joinedValue(args, "-o=", "--o=")
	output := cmp.Or(valueOf(args, "-o"), joined)
	words := 0
	for i, arg := range args {
		if i > 0 && args[i-1] == "-o" || arg != Stream && strings.HasPrefix(arg, "-") {
			continue
		}
		words++
		if _, err := os.Stat(c.abs(arg)); err == nil || arg == Stream {
			job.Inputs = append(job.Inputs, c.abs(arg))
		}
	}
	if words == 0 {
		job.Inputs = []string{Stream}
	}
	if output == "" && c.Kind == Opt && !hasAny(args, "-disable-output", "--disable-output") {
		output = Stream
	}
	c.Output = c.abs(output)
	job.Command, job.Output = c.Command, c.Output
	c.Jobs = []Job{job}
}
