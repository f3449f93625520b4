package driver

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

var (
	ldcNames   = fileNames(`ldc2`)
	ldcVersion = lazy.Regexp(`(?s)^LDC - .*?LLVM (\d+\.\d+\.\d+)`)
	ldcQuery   = lazy.Regexp(`^--?(version|h|help.*|o-|run)$`)
)

type ldc struct{ byOption }

func (ldc) named(file string) bool { return ldcNames().MatchString(file) }

func (ldc) recognize(t *Tool) (string, bool) { return firstGroup(ldcVersion, t.Banner) }

func (ldc) classify(c *Call) {
	args := c.expanded(c.args(), splitWords)
	if slices.ContainsFunc(args, ldcQuery().MatchString) {
		return
	}
	output, _ := joinedValue(args, "-of=", "--of=", "-of", "--of")
	c.Output = c.abs(cmp.Or(output, valueOf(args, "-of"), valueOf(args, "--of")))
	job := Job{Command: c.Command, Output: c.Output, Bitcode: hasPrefixed(args, "-flto=", "--flto=")}
	job.MachineCode = !job.Bitcode
	for _, arg := range args {
		if arg == Stream || filepath.Ext(arg) == ".d" && !strings.HasPrefix(arg, "-") {
			job.Inputs = append(job.Inputs, c.abs(arg))
		}
	}
	if job.Inputs != nil {
		c.Jobs = []Job{job}
	}
}

func (ldc) loadPlugin(t *Tool, line Line, plugin string) (Line, error) {
	return line.inserting(len(t.Launch), "--plugin="+plugin), nil
}

// ldc does not ask its pass manager for -print-changed before LLVM 15.
func (ldc) printChanges(t *Tool, line Line, wholeModule bool) (Line, error) {
	flags := printFlags(wholeModule)
	if t.Major() < 15 {
		flags[0] = "-print-after-all"
	}
	return line.inserting(len(t.Launch), flags...), nil
}

func (ldc) trial(_ *Tool, dir, _ string) ([]string, error) {
	return trialInput(dir, "f.d", "extern(C) void f() {}\n", "-O1", "-betterC", "-c")
}
