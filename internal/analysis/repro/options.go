package repro

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/llvm/options"
	"github.com/sbstore/sbstore/store"
)

var (
	// tuning is an option that can name no file or program: a switch, a number, a plain word or a target.
	tuning = lazy.Regexp(`^--?([a-z][a-z0-9-]*(=(-?[0-9.]+|true|false|on|off|always|never|none|all))?|(` + options.Words + `)=[\w.,+-]+)$`)
	// routine are the options that choose passes, or say what to print or write.
	routine = lazy.Regexp(`^--?(([opfS]|O.|passes|pgo-kind|opt-bisect|opt-bisect-limit|emit-llvm|verify-each|enable-new-pm|filetype|` +
		`(start|stop)-(before|after)|run-pass)(=|$)|time-|stats|debug|strip-|([^=]*-)?(print|dump|output|file|filename|remarks|view|dot|help|version)(-|=|$))`)
	// loading are those that load code.
	loading = lazy.Regexp(`^--?load(-pass-plugin)?(=|$)`)
)

// settings is what a recorded command told LLVM. A store is not trusted, so it
// may give options that tune a pass and a profile to read, and nothing to run or write.
type settings struct {
	line []string
	// kept are options for opt or llc. dropped are those that are unsafe to pass on, and response files.
	kept, dropped []string
	profile       string
}

// settings returns those of the command that made the step.
func (r *reproducer) settings() (s settings) {
	info, branches := r.history.Info(), r.history.Branches()
	line := info.Command
	if at := slices.IndexFunc(branches, func(b store.Branch) bool { return r.history.Line(b.Head).Contains(r.Step) }); r.Died != nil {
		line = r.Died.Command
	} else if at >= 0 && len(branches[at].Command) > 0 {
		line = branches[at].Command
	}
	if len(info.Job) > 0 && slices.Equal(line, info.Command) {
		line = info.Job
	}
	s.line = line
	for _, option := range options.Of(line) {
		s.add(option, info.Dir)
	}
	return s
}

func (s *settings) add(option, dir string) {
	switch {
	case strings.HasPrefix(option, options.Profile):
		s.profile = option[len(options.Profile):]
		if !filepath.IsAbs(s.profile) {
			s.profile = filepath.Join(dir, s.profile)
		}
	case routine().MatchString(option):
	case tuning().MatchString(option) && !loading().MatchString(option):
		// LLVM takes the last of an option that is given twice, but older releases refuse it.
		name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
		s.kept = slices.DeleteFunc(s.kept, func(old string) bool {
			return name != "mattr" && strings.HasPrefix(strings.TrimLeft(old, "-")+"=", name+"=")
		})
		s.kept = append(s.kept, option)
	default:
		s.dropped = append(s.dropped, option)
	}
}
