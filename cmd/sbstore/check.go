package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/check"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/llvm/tools"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

// maxReasons is how many reasons the summary lists for unknown steps, and for skipped ones.
const maxReasons = 6

type checkRow struct {
	Step     int    `json:"step"`
	Pass     string `json:"pass"`
	Function string `json:"function"`
	Verdict  string `json:"verdict"`
	Detail   string `json:"detail"`
	origin
}

// checking is one run of the check command, over one store or several.
type checking struct {
	app *app
	// The flags and arguments.
	run, verify, verbose bool
	command              []string
	span                 string
	timeout              time.Duration
	options              check.Options

	checkers map[string]*check.Checker // by the program that they run
	steps    map[check.Result]int
	reasons  map[check.Result]map[string]int
	reused   int
	// absent has an error for each store of a folder that lacks the function or the pass.
	absent []*demangle.NotFound
}

func newCheckCommand(app *app) *cobra.Command {
	c := &checking{
		app: app, timeout: 10 * time.Second, checkers: map[string]*check.Checker{},
		steps: map[check.Result]int{}, reasons: map[check.Result]map[string]int{check.Unknown: {}, check.Skipped: {}},
	}
	cmd := &cobra.Command{
		Use:   "check [A..B] [--run | --verify | -- CMD {before} {after}]",
		Short: "Find unsound steps, with no test program",
		Long: `Judge each step by itself. The changed function goes to a checker as two small
modules, and the verdict is right, wrong or unknown. Steps that change several
functions together are skipped. The exit status is 1 if a step is wrong.

The checker is Alive2's alive-tv, unless you choose another:
  --run      executes both sides on generated inputs; it can only prove a step wrong
  --verify   gives each whole state to LLVM's verifier
  -- CMD     exits 0 for right, 125 for unknown, and otherwise for wrong

Verdicts are kept in the store, so a second run does only what is new.`,
		Example: `  sbstore check
  sbstore check --run --func parse
  sbstore check 120..180 --pass instcombine --timeout 1m
  sbstore check -s build/ -- my-checker {before} {after}`,
		ValidArgsFunction: app.completeRevision,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.takeArguments(args, cmd.ArgsLenAtDash()); err != nil {
				return err
			}
			return c.checkAll()
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.run, "run", false, "execute both sides on generated inputs")
	flags.BoolVar(&c.verify, "verify", false, "run LLVM's verifier on each state")
	flags.IntVarP(&c.options.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "check `N` steps at once")
	addTimeoutFlag(cmd, &c.timeout, "stop a checker after `TIME`, such as 5 or 1m30s; 0 is no limit (default 10s)")
	flags.BoolVar(&c.options.Again, "again", false, "set aside the verdicts that the store has")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "also list each unknown step, with the reason")
	app.addFuncFlag(cmd)
	app.addPassFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func (c *checking) takeArguments(args []string, dash int) error {
	if dash >= 0 {
		args, c.command = args[:dash], args[dash:]
	}
	line := strings.Join(c.command, " ")
	switch {
	case len(args) > 1:
		return usagef("give one range or step at most; a checker's command goes after --")
	case c.options.Jobs < 1:
		return usagef("--jobs must be at least 1")
	case c.run && c.verify || (c.run || c.verify) && dash >= 0:
		return usagef("choose one checker: --run, --verify, or a command after --")
	case dash >= 0 && !strings.Contains(line, check.BeforePlaceholder) && !strings.Contains(line, check.AfterPlaceholder):
		return usagef("the command needs {before} and {after}, which stand for the two .ll files, as in: -- my-checker {before} {after}")
	case len(c.command) == 1 && strings.Contains(line, " "):
		return usagef("the command is an argument list, not a shell line; drop the quotes, or put sh -c before it")
	case len(args) == 1:
		c.span = args[0]
	}
	if _, err := exec.LookPath("alive-tv"); err != nil && !c.run && !c.verify && dash < 0 {
		return errors.New("there is no alive-tv on PATH; build it from https://github.com/AliveToolkit/alive2, or use 'sbstore check --run', which needs nothing")
	}
	return nil
}

// checkerFor returns one checker for all the stores that it suits, so that their equal pairs are judged once.
func (c *checking) checkerFor(h *history.History) (_ *check.Checker, err error) {
	opt := ""
	if c.verify {
		opt = tools.Find("opt", h.Info().Tool)
	}
	switch {
	case c.checkers[opt] != nil:
	case c.verify:
		c.checkers[opt], err = check.Verifier(opt, c.timeout)
	case c.run:
		c.checkers[opt] = check.Runner(tools.Newest("lli"), c.timeout)
	case c.command != nil:
		c.checkers[opt] = check.Command(c.command, c.timeout)
	default:
		c.checkers[opt] = check.Alive("alive-tv", tools.Newest("lli"), c.timeout)
	}
	return c.checkers[opt], err
}

func (c *checking) checkAll() error {
	ctx, stop := untilInterrupted()
	defer stop()
	several, stores := build.IsFolder(c.app.storePath()), 0
	err := c.app.eachStore(func(h *history.History) error {
		if ctx.Err() != nil {
			return nil
		}
		stores++
		err := c.checkStore(ctx, h, originOf(h, several))
		if missing, is := errors.AsType[*demangle.NotFound](err); is && several && !missing.Ambiguous {
			c.absent = append(c.absent, missing)
			return nil
		}
		return err
	})
	if len(c.absent) == stores && stores > 0 {
		return nowhere(c.absent)
	}
	if err == nil || len(c.steps) > 0 {
		c.summarize()
	}
	switch {
	case ctx.Err() != nil:
		c.app.notef("interrupted; the same command carries on from here")
		return interrupted
	case err == nil && c.steps[check.Wrong] > 0:
		return exitStatus(1)
	}
	return err
}

// chooseSteps resolves --func and the range. A lone revision is that one step.
func (c *checking) chooseSteps(h *history.History) (o check.Options, err error) {
	o = c.options
	o.Span, o.Pass = history.Span{To: h.Head()}, c.app.pass
	if c.app.function != "" {
		o.Function, err = h.FindFunction(c.app.function)
	}
	if err != nil || c.span == "" {
		return o, err
	}
	var isRange bool
	o.Span, isRange, err = h.ResolveSpan(c.span, o.Function)
	isBranch := slices.ContainsFunc(h.Branches(), func(b store.Branch) bool { return b.Name == c.span })
	if err == nil && !isRange && !isBranch {
		o.Span.From, _, err = h.Change(history.Point{Step: o.Span.To.Step})
	}
	return o, err
}

func (c *checking) checkStore(ctx context.Context, h *history.History, from origin) error {
	options, err := c.chooseSteps(h)
	if err != nil {
		return err
	}
	checker, err := c.checkerFor(h)
	if err != nil {
		return err
	}
	progress := term.Progress("checking "+term.Cell(from.Module), 1, "steps")
	options.Progress = func(done, total int) {
		progress.ChangeMax(total)
		_ = progress.Set(done) // a terminal that cannot be written to stops no check
	}
	options.Warn = func(err error) { c.app.notef("verdicts will not be saved in %s: %v", h.Path(), err) }
	report, err := checker.Run(ctx, h, options)
	_ = progress.Finish()
	if report == nil {
		return err
	}
	c.reused += report.Reused
	for result, count := range report.Steps {
		c.steps[result] += count
	}
	for _, f := range report.Findings {
		if err := c.write(from, f); err != nil {
			return err
		}
	}
	return c.app.out.Flush()
}

func (c *checking) write(from origin, f check.Finding) error {
	out := c.app.out
	reason, rest, _ := strings.Cut(f.Detail, "\n")
	if counts := c.reasons[f.Result]; counts != nil {
		counts[reason]++
	}
	switch {
	case f.Result == check.Right || f.Result == check.Skipped:
	case c.app.json:
		return out.JSON(checkRow{f.Step, f.Pass, f.Function, string(f.Result), f.Detail, from})
	case f.Result == check.Wrong || c.verbose:
		from.label(out)
		out.Paint(term.Heading, "Step %d is %s: %s", f.Step, f.Result, term.Cell(bisect.RunName(f.Pass, f.Function)))
		out.Printf("\n  %s\n", reason)
		for line := range strings.Lines(rest) {
			out.Printf("%s\n", strings.TrimRight("    "+line, " \n"))
		}
		out.Printf("\n")
	}
	return nil
}

// summarize goes to standard error with --json, whose rows are all findings.
func (c *checking) summarize() {
	total := 0
	for _, count := range c.steps {
		total += count
	}
	summary := fmt.Sprintf("%s: %d right, %d wrong, %d unknown, %d skipped", phrase.Count(total, "step"),
		c.steps[check.Right], c.steps[check.Wrong], c.steps[check.Unknown], c.steps[check.Skipped])
	if c.reused > 0 {
		summary += fmt.Sprintf(" (%d from earlier runs)", c.reused)
	}
	if c.app.json {
		c.app.notef("%s", summary)
		return
	}
	out := c.app.out
	out.Paint(term.Heading, "%s\n", summary)
	for _, kind := range [...]struct {
		result check.Result
		word   string
	}{{check.Unknown, "unknown"}, {check.Skipped, "skipped"}} {
		counts := c.reasons[kind.result]
		reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		for _, reason := range reasons[:min(len(reasons), maxReasons)] {
			out.Printf("%7d %s: %s\n", counts[reason], kind.word, term.Cell(reason))
		}
		if more := len(reasons) - maxReasons; more > 0 {
			out.Printf("        and %s\n", phrase.Count(more, "rarer reason"))
		}
	}
	if c.steps[check.Wrong] > 0 {
		out.Printf("'sbstore diff STEP' shows a step, and 'sbstore repro STEP -o DIR' writes it as files.\n")
	}
}
