package repro

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/llvm/tools"
	"github.com/sbstore/sbstore/store"
)

var (
	toolRelease   = lazy.Regexp(`\(LLVM ([0-9]{1,3})\.`)
	moduleRelease = lazy.Regexp(`!"[^"\n]*(?:clang|flang) version ([0-9]{1,3})\.`)
	// printable text cannot drive the terminal of someone who reads the script, or opt's complaint about it.
	printable = lazy.Regexp(`^[ -~]+$`)
)

// command is one way to have opt run a pass.
type command struct {
	opt string
	// pass has its adaptors. analyses run ahead of it.
	analyses, pass string
	options        []string
	// backEnd is set if the program is llc, which runs a pass on IR as code generation does.
	backEnd bool
}

func (c command) words() []string {
	if c.backEnd {
		return append([]string{c.opt, "-start-before=" + c.pass, "-stop-after=" + c.pass}, c.options...)
	}
	return append([]string{c.opt, "-passes=" + c.analyses + c.pass}, c.options...)
}

func (c command) with(options ...string) command {
	c.options = slices.Concat(c.options, options)
	return c
}

// withPass puts another spelling of the pass within the same adaptors.
func (c command) withPass(spelling string) command {
	depth := strings.Count(c.pass, "(")
	c.pass = c.pass[:strings.LastIndexByte(c.pass, '(')+1] + spelling + strings.Repeat(")", depth)
	return c
}

// OptCommand returns the command that runs a pass as it ran on the branch of a
// step, given an input. It is nil if no pipeline is known for the pass.
func OptCommand(ctx context.Context, h *history.History, step int, run store.PassRun) []string {
	r := &reproducer{Options: Options{Step: step}, history: h, report: Report{Run: run}}
	if c, ok := r.plainCommand(ctx, r.tools("opt", nil)[0]); ok {
		return c.words()
	}
	return nil
}

// plainCommand returns the command that the store gives for the pass.
func (r *reproducer) plainCommand(ctx context.Context, opt string) (_ command, ok bool) {
	run, s := &r.report.Run, r.settings()
	c := command{opt: opt, pass: passes.Respell(run.Pipeline), options: s.kept}
	if c.pass == "" && r.history.Info().Identity == store.Inferred { // a dump gives class names alone
		c.pass = passOfClass(ctx, opt, run.Pass)
		r.report.Guessed = c.pass != ""
	}
	if !printable().MatchString(c.pass) {
		return c, false
	}
	r.report.Dropped = s.dropped
	option := map[string]string{"pgo-instr-use": "-pgo-test-profile-file=", "sample-profile": "-sample-profile-file="}[c.pass]
	if option != "" && printable().MatchString(s.profile) {
		if file, err := os.Stat(s.profile); err == nil && file.IsDir() {
			s.profile = filepath.Join(s.profile, "default.profdata")
		}
		c = c.with(option + s.profile)
	}
	return c, true
}

// tools returns the programs that may be the opt or llc of the store's LLVM, the likeliest first.
// A store never gives a path. Where it does not give the release either, the module may.
func (r *reproducer) tools(name string, module []byte) []string {
	if r.Opt != "" {
		dir, file := filepath.Split(r.Opt)
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" {
			dir = absolute // the script may be run from anywhere
		}
		return []string{filepath.Join(dir, strings.Replace(file, "opt", name, 1))}
	}
	missing := func(program string) bool {
		_, err := exec.LookPath(program)
		return err != nil
	}
	if match := toolRelease().FindStringSubmatch(r.history.Info().Tool); match != nil {
		if versioned := name + "-" + match[1]; !missing(versioned) || missing(name) {
			return []string{versioned}
		}
		return []string{name}
	}
	all := slices.DeleteFunc(tools.Names(name), missing)
	if match := moduleRelease().FindSubmatch(module); match != nil {
		if at := slices.Index(all, name+"-"+string(match[1])); at >= 0 {
			all[0], all[at] = all[at], all[0]
		}
	}
	if len(all) == 0 {
		return []string{name}
	}
	return all
}

// passOfClass returns the name of the pass with a class name, or "". It asks opt about those that the table lacks.
func passOfClass(ctx context.Context, opt, class string) string {
	if known := passes.Lookup(class); known.Has(passes.RunsOthers) {
		return ""
	} else if known.Name != "" {
		return known.Name
	}
	for line := range strings.Lines(ask(ctx, opt, "-print-passes")) {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), "<"); strings.HasPrefix(line, " ") && passes.Matches(name, class) {
			return name
		}
	}
	return ""
}

// ask returns what a program prints, or nothing if it cannot be run.
func ask(ctx context.Context, command ...string) string {
	var answer strings.Builder
	_, _ = proc.Run(ctx, command, defaultTimeout, &answer)
	return answer.String()
}
