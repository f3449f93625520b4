package repro

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

var (
	llvmRelease = regexp.MustCompile(`\(LLVM ([0-9]{1,3})\.`)
	// pipelineText cannot drive the terminal of someone who reads the script, or opt's complaint about it.
	pipelineText = regexp.MustCompile(`^[ -~]+$`)
	// tuning is an option that can name no file or program: a switch, a number or a target.
	tuning = regexp.MustCompile(`^--?([a-z][a-z0-9-]*(=(-?[0-9.]+|true|false))?|(mtriple|march|mcpu|mattr|vector-library|aa-pipeline)=[\w.,+-]+)$`)
	// routine are the options that choose passes, or say what to print or write.
	routine = regexp.MustCompile(`^--?(([opfS]|O.|passes|opt-bisect-limit|emit-llvm|verify-each|enable-new-pm)(=|$)|time-|stats|debug|strip-|` +
		`([^=]*-)?(print|dump|output|file|filename|remarks|view|dot|help|version)(-|=|$))`)
	// loading are those that load code.
	loading = regexp.MustCompile(`^--?load(-pass-plugin)?(=|$)`)
	// lateValue is a word after an option that is its value, and not the input.
	lateValue = regexp.MustCompile(`^([0-9]+|true|false)$`)
	// wordOption takes a word as its value.
	wordOption = regexp.MustCompile(`^--?(mtriple|march|mcpu|mattr|vector-library|aa-pipeline)$`)
)

// chooseCommand works out how to run the pass. The store is not trusted, so it
// gives the release of opt but never a path, and only options that tune a pass.
func (r *reproducer) chooseCommand(ctx context.Context) {
	opt, pipeline := r.chooseOpt(), r.report.Run.Pipeline
	if pipeline == "" && r.history.Info().Identity == store.Inferred { // a dump gives class names alone
		pipeline = passOfClass(ctx, opt, r.report.Run.Pass)
		r.report.Guessed = pipeline != ""
	}
	if !pipelineText.MatchString(pipeline) {
		return
	}
	r.report.Command = []string{opt, "-passes=" + pipeline}
	words := r.recordedOptions()
	for i, option := range words {
		if i+1 < len(words) && !strings.Contains(option, "=") && (lateValue.MatchString(words[i+1]) || wordOption.MatchString(option)) {
			option += "=" + words[i+1]
		}
		switch {
		case !strings.HasPrefix(option, "-") || len(option) < 2 || routine.MatchString(option):
		case tuning.MatchString(option) && !loading.MatchString(option):
			r.report.Command = append(r.report.Command, option)
		default:
			r.report.Dropped = append(r.report.Dropped, option)
		}
	}
}

// spareVerifier lets the script print invalid IR, if the pass leaves that and opt would die of it.
func (r *reproducer) spareVerifier(ctx context.Context) (bool, error) {
	unverified := append(slices.Clip(r.report.Command), "-disable-verify")
	ending, err := proc.Run(ctx, slices.Concat(unverified, []string{"-disable-output", "--", r.path(Before)}), 0, nil)
	if err != nil || ending.Status != 0 {
		return false, err
	}
	r.report.Command = unverified
	return true, nil
}

func (r *reproducer) chooseOpt() string {
	if r.Opt != "" {
		if absolute, err := filepath.Abs(r.Opt); err == nil && filepath.Base(r.Opt) != r.Opt {
			return absolute // the script may be run from anywhere
		}
		return r.Opt
	}
	candidates := []string{"opt", "opt-22", "opt-21", "opt-20", "opt-19", "opt-18", "opt-17", "opt-16", "opt-15", "opt-14"}
	if match := llvmRelease.FindStringSubmatch(r.history.Info().Tool); match != nil {
		candidates = []string{"opt-" + match[1], "opt"}
	}
	for _, name := range candidates {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return candidates[0]
}

// passOfClass asks opt for its passes, and returns the name of the one with a class name, or "".
func passOfClass(ctx context.Context, opt, class string) string {
	var list strings.Builder
	if _, err := proc.Run(ctx, []string{opt, "-print-passes"}, 0, &list); err != nil {
		return ""
	}
	for line := range strings.Lines(list.String()) {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), "<"); strings.HasPrefix(line, " ") && passes.Matches(name, class) {
			return name
		}
	}
	return ""
}

// recordedOptions returns what the command that made the step passed to LLVM.
func (r *reproducer) recordedOptions() (options []string) {
	branches := r.history.Branches()
	command := r.history.Info().Command
	if at := slices.IndexFunc(branches, func(b store.Branch) bool { return r.history.Line(b.Head).Contains(r.Step) }); r.Died != nil {
		command = r.Died.Command
	} else if at >= 0 && len(branches[at].Command) > 0 {
		command = branches[at].Command
	}
	if len(command) > 0 && strings.Contains(filepath.Base(command[0]), "opt") {
		return command[1:]
	}
	for i, word := range command {
		if _, list, ok := strings.Cut(word, "llvm-args="); ok {
			options = append(options, strings.Fields(list)...)
		} else if i > 0 && command[i-1] == "-mllvm" {
			options = append(options, word)
		}
	}
	return options
}
