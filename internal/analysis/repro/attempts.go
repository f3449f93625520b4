package repro

import (
	"context"
	"io"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/llvm/options"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// A pass uses some analyses only if an earlier pass has left them.
const (
	moduleAnalyses   = "require<globals-aa>,require<profile-summary>,"
	functionAnalyses = "function(require<domtree>,require<loops>,require<assumptions>,require<memoryssa>,require<scalar-evolution>,require<opt-remark-emit>),"
)

// maxRuns is how many runs of a pass are each tried as the one that was recorded.
const maxRuns = 3

// attempts yields commands that may reproduce the run, the simplest first.
func (r *reproducer) attempts(ctx context.Context, plain command) iter.Seq[command] {
	return func(yield func(command) bool) {
		forms := r.forms(ctx, plain)
		// The second round costs more, and makes a script that depends on the order of the functions.
		for _, narrowed := range [...]bool{false, true} {
			for _, c := range forms {
				var all []command
				for _, c.analyses = range [...]string{"", moduleAnalyses, moduleAnalyses + functionAnalyses} {
					if !c.backEnd || c.analyses == "" {
						all = append(all, c)
					}
				}
				if narrowed {
					all = r.narrowed(ctx, all)
				}
				for _, c := range all {
					if !yield(c) {
						return
					}
				}
			}
		}
	}
}

// forms returns the plain command, and those with the settings that the recording may have had but could not see.
func (r *reproducer) forms(ctx context.Context, plain command) []command {
	all := []command{plain}
	if r.report.Run.Stage == store.Codegen && shortName().MatchString(plain.pass) {
		llc := command{opt: r.tools("llc", nil)[0], pass: plain.pass, options: plain.options, backEnd: true}
		if _, err := exec.LookPath(llc.opt); err == nil {
			all = append(all, llc.with("-O"+strconv.Itoa(options.CodegenLevel(r.settings().line))))
		}
	}
	if r.report.Guessed {
		for _, spelling := range usualSpellings(ctx, plain.opt, plain.pass) {
			all = append(all, plain.withPass(spelling))
		}
	}
	for _, form := range passes.UnprintedOf(r.report.Run.Pass).Forms {
		c := plain.with(form.Options...)
		if form.Pass != "" {
			c = c.withPass(form.Pass)
		}
		all = append(all, c)
	}
	return all
}

// usualSpellings returns a pass's name with each set of parameters that it has in the default pipelines.
func usualSpellings(ctx context.Context, opt, name string) (all []string) {
	var visit func(*passes.Element)
	visit = func(e *passes.Element) {
		if spelling := e.Name + e.Parameters; e.Name == name && len(e.Parameters) > len("<>") && !slices.Contains(all, spelling) {
			all = append(all, spelling)
		}
		for _, inner := range e.Inner {
			visit(inner)
		}
	}
	visit(passes.ParsePipeline(ask(ctx, opt, "-passes=default<O2>,default<O3>", "-print-pipeline-passes", "-disable-output", os.DevNull)))
	return all
}

// narrowed returns commands that leave out the other runs of a loop or call-graph pass.
// opt runs a pass on every loop and component, and the later runs change the same functions.
func (r *reproducer) narrowed(ctx context.Context, commands []command) (all []command) {
	for _, run := range r.likelyRuns(ctx, commands[0]) {
		for _, c := range commands {
			all = append(all, c.with("-opt-bisect-limit="+run))
		}
		if strings.Contains(ask(ctx, commands[0].opt, "--help-hidden"), "--opt-bisect=") {
			all = append(all, commands[0].with("-opt-bisect="+run), commands[1].with("-opt-bisect="+run))
		}
	}
	return all
}

var bisectLine = lazy.Regexp(`^BISECT: running pass \((\d+)\) (\S+) on (.*)`)

// likelyRuns returns the numbers that -opt-bisect-limit gives the first runs of the pass that change its function.
func (r *reproducer) likelyRuns(ctx context.Context, c command) (numbers []string) {
	unit := passes.Lookup(r.report.Run.Pass).Unit
	function := r.report.Run.Function
	if unit != passes.CallGraph && unit != passes.Loop && r.scope == "" || r.Died != nil || c.backEnd {
		return nil
	} else if function == "" {
		function, _, _ = strings.Cut(strings.Trim(r.scope, "()"), ", ")
	}
	var log strings.Builder
	trace := c.with("-opt-bisect-limit=1000000000", "-print-changed=quiet", "-filter-print-funcs="+function, "-disable-output", "--", r.path(Before))
	_, _ = proc.Command{Args: trace.words(), Timeout: r.patience(), Stdout: io.Discard, Stderr: &log}.Run(ctx) // a failure leaves no runs to try
	last := ""
	for line := range strings.Lines(log.String()) {
		if match := bisectLine().FindStringSubmatch(line); match != nil {
			last = ""
			if match[2] == r.report.Run.Pass || match[2] == passes.InPipeline(c.pass) {
				last = match[1]
			}
		} else if last != "" && strings.Contains(line, "*** IR ") && len(numbers) < maxRuns {
			numbers, last = append(numbers, last), ""
		}
	}
	return numbers
}
