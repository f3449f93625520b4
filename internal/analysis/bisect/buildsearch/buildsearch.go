// Package buildsearch finds the pass that breaks a whole build.
//
// A unit is one stage of one module. Units are in one order: by compiler call, with
// the links last, and within a call by stage. A probe is a run of the build in which
// all before some point takes place, and the optional passes after it are skipped.
// The search narrows to a call, a unit and a pass run, and then tries to prove itself wrong.
package buildsearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/bisect/rebuild"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

// maxSuspects is how many passes are named, unless the test skips the builds that would tell more apart.
const maxSuspects = 3

// Options say what to search, and how.
type Options struct {
	// Line is a shell line that builds from clean.
	Line string
	// Test judges the result. With no command, only a build that fails is bad.
	Test oracle.Test
	// Folder gets the stores of the suspects.
	Folder string
	// All tests every step of the guilty module. Edits goes on into the guilty step. Resume trusts the saved verdicts.
	All, Edits, Resume bool
	// Notef is told what the user should know before the search ends, and Progress what is under way.
	Notef    func(format string, args ...any)
	Progress func(what string)
}

// Suspect is a pass run that may be at fault.
type Suspect struct {
	Module, Store string
	Stage         store.Stage
	// Step is zero if the run made none, as when the compiler died in it.
	Step                     int
	Pass, Pipeline, Function string
	// Why is the evidence against it, as a clause.
	Why string
	// Died is set if the compiler died in it.
	Died bool
}

// Report is what a search found.
type Report struct {
	// Suspects has the likeliest first. It has one if Sure is set.
	Suspects []Suspect
	Sure     bool
	// Failure is the verdict on the ordinary build.
	Failure oracle.Verdict
	// Modules counts those that were in question, Builds the runs of the line, Runs those of the test, and Reused the saved verdicts.
	Modules, Builds, Runs, Reused int
	// Flake is set if the test contradicted itself. The rest is then not to be trusted.
	Flake *bisect.Flake
	// Edits is set if Options.Edits was, and the answer is a sure step of the optimizer.
	Edits *bisect.Edits
}

// searcher is one search.
type searcher struct {
	Options
	ctx     context.Context
	work    *workFolder
	builder *rebuild.Builder
	oracle  *oracle.Oracle
	units   []unit
	// pinned are the calls that fail without their passes, and so always keep them.
	pinned map[string]gate.Settings
	// buildFault is set if the fault that is looked for is that the build fails.
	buildFault bool
	// altered is set while the tree may hold what was built with passes skipped.
	altered bool
	// guilty is the unit of the last step that the search came to.
	guilty int
	report Report
}

// Run searches. Unless ctx ends, it leaves the tree as an ordinary run of the line does.
func Run(ctx context.Context, o Options) (*Report, error) {
	work, err := openWorkFolder(&o)
	if err != nil {
		return nil, err
	}
	s := &searcher{Options: o, ctx: ctx, work: work, builder: rebuild.New(o.Line, work.builds(), o.Progress), pinned: map[string]gate.Settings{}}
	s.oracle, err = oracle.New(o.Test)
	if err != nil {
		return nil, err
	}
	defer s.oracle.Close()
	err = s.search()
	if s.altered && ctx.Err() == nil {
		o.Progress("restoring the ordinary build")
		_, unrestored := s.builder.Run(ctx, rebuild.Plan{Limit: gate.All})
		if unrestored != nil {
			err = errors.Join(err, fmt.Errorf("the tree may hold objects that were built with passes skipped: %w", unrestored))
		} else if err != nil {
			err = fmt.Errorf("%w\nThe tree holds the ordinary build again.", err) //nolint:staticcheck // a sentence of advice
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	defer work.removeBuilds()
	if err != nil {
		return nil, err
	}
	s.report.Builds, s.report.Runs, s.report.Reused = s.builder.Runs, s.oracle.Runs(), work.reused
	s.report.Sure = s.report.Sure && s.report.Flake == nil
	if err := s.saveAnswer(); err != nil {
		return nil, err
	}
	return &s.report, keepStores(s.report.Suspects, o.Folder)
}

func (s *searcher) search() error {
	// The good end comes first, since --same-output takes what is right from it.
	off, good, err := s.goodEnd()
	if err != nil {
		return err
	}
	on, bad, err := s.try("the ordinary build", rebuild.Plan{Limit: gate.All}, false)
	if err != nil {
		return err
	}
	s.report.Failure, s.buildFault = bad, on.Status != 0
	s.oracle.SkipSlowRuns()
	if err := s.listUnits(off, on); err != nil {
		return err
	}
	switch {
	case s.buildFault:
		s.report.Failure = buildFailure(on, oracle.Bad)
		if err := s.crash(on); err != nil || len(s.report.Suspects) > 0 {
			return err
		}
		if off.Status != 0 {
			return explain("the build fails with every optional pass skipped too, and no compiler dies in a pass", s.report.Failure, "Check that the line works by itself.")
		}
	case len(s.Test.Command) == 0:
		return errors.New("the build does not fail; to look for wrong code, give a test after --")
	case bad.Result != oracle.Bad:
		return explain("the ordinary build is not bad", bad, "The test must exit with another status than 0 or 125 on the fault; --same-output compares what it prints.")
	case good.Result == oracle.Skip:
		return explain("the build cannot be judged with every optional pass skipped, so there is no good end", good, "A program that links only when optimized, as with a C inline function that has no external definition, cannot be searched.")
	case good.Result == oracle.Bad:
		return s.failsWithoutPasses(good)
	}
	if err := s.checkNewCalls(off, on); err != nil {
		return err
	}
	s.report.Suspects, s.report.Sure, err = s.locate(s.everything(), maxSuspects)
	if err != nil || !s.Edits || !s.report.Sure || s.report.Flake != nil {
		return err
	}
	return s.findEdits()
}

// goodEnd builds with every optional pass skipped, but for those of the calls that then fail to compile.
// It runs the test even on resuming, since the expected output and the time of a good run are not saved.
func (s *searcher) goodEnd() (*rebuild.Result, oracle.Verdict, error) {
	for {
		result, v, err := s.try("the build with no optional passes", rebuild.Plan{Calls: s.pinned}, true)
		if err != nil {
			return nil, v, err
		}
		before := len(s.pinned)
		for key, call := range result.Calls {
			if call.Failed && len(call.Units) > 0 && result.Status != 0 {
				s.pinned[key] = gate.Settings{Limit: gate.All}
			}
		}
		if len(s.pinned) == before {
			return result, v, nil
		}
	}
}

// listUnits finds what there is to search, from the builds at both ends.
func (s *searcher) listUnits(off, on *rebuild.Result) error {
	var ungated []string
	for key, call := range off.Calls {
		again, recurs := on.Calls[key]
		switch _, pinned := s.pinned[key]; {
		case pinned && !s.buildFault:
			s.Notef("%s cannot be made with its passes skipped, so it is left out of the search", call.Output)
		case len(call.Units) == 0 && !call.Failed:
			ungated = append(ungated, fmt.Sprintf("%s (%s)", call.Output, cmp.Or(call.Ungated, "the plugin saw no pipeline")))
		case !pinned && (recurs || s.buildFault):
			for _, seen := range slices.Concat(call.Units, cmp.Or(again, call).Units) {
				s.units = append(s.units, unit{seen.Unit, key, call.Output, call.Links})
			}
		}
	}
	slices.SortFunc(s.units, unit.compare)
	s.units = slices.Compact(s.units)
	for _, call := range on.Calls {
		for _, seen := range call.Units {
			if !seen.BackEnd {
				s.report.Modules++
			}
		}
	}
	if len(ungated) > 0 {
		s.Notef("the passes of %s cannot be skipped, and are left out of the search; the first is %s", phrase.Count(len(ungated), "call"), slices.Min(ungated))
	}
	switch {
	case s.buildFault:
	case len(off.Calls) == 0:
		return errors.New("the line starts no compiler that uses LLVM; it must build from clean, as 'make clean all' does, with clang or rustc")
	case len(on.Calls) == 0 || len(on.Calls) < len(off.Calls) && off.Status == 0:
		for _, call := range off.Calls {
			if info, err := os.Lstat(call.Output); err == nil && info.Mode().IsRegular() {
				s.altered = os.Remove(call.Output) == nil || s.altered // it was built with passes skipped, and would stay
			}
		}
		return fmt.Errorf("the line made %s at first and %d the second time; it must build from clean, as 'make clean all' does", phrase.Count(len(off.Calls), "compiler call"), len(on.Calls))
	case len(s.units) == 0 && len(ungated)+len(s.pinned) == 0:
		return errors.New("the build's compiler calls name other files each time, so none can be followed; build in a folder with a fixed name")
	case len(s.units) == 0:
		return errors.New("no pass of the build can be skipped")
	}
	return nil
}

// checkNewCalls fails if the fault is in a call that only the second build made. Such calls keep their passes in every probe.
func (s *searcher) checkNewCalls(off, on *rebuild.Result) error {
	for _, key := range slices.Sorted(maps.Keys(on.Calls)) {
		if off.Calls[key] != nil {
			continue
		}
		v, err := s.judge("with the passes of the known calls skipped", s.everything().upTo(0))
		if err == nil && v.Result != oracle.Good {
			err = fmt.Errorf("the fault is in a call that names other files in each build, such as the one that made %s; build in a folder with a fixed name", on.Calls[key].Output)
		}
		return err
	}
	return nil
}

// failsWithoutPasses looks among what cannot be skipped.
func (s *searcher) failsWithoutPasses(good oracle.Verdict) (err error) {
	none := s.everything().upTo(0)
	var backEnds []int
	for i, u := range s.units {
		if u.BackEnd {
			backEnds = append(backEnds, i)
		}
	}
	s.report.Suspects, err = s.byElimination(none, backEnds)
	if err == nil && len(s.report.Suspects) == 0 {
		return explain("the test fails with every optional pass skipped, and with the simplest code generation too", good,
			"So the fault is in the test, the source, the front end, a file that the line does not rebuild, or a pass that always runs, such as a sanitizer's.")
	}
	return err
}

// locate finds the first run that breaks a probe, within what the probe allows.
func (s *searcher) locate(within probe, room int) (_ []Suspect, sure bool, _ error) {
	starts := []int{} // of each call's units
	for i, u := range s.units {
		if i == 0 || u.call != s.units[i-1].call {
			starts = append(starts, i)
		}
	}
	from, to, err := s.narrowUnits(within, append(starts, len(s.units)))
	if err != nil {
		return nil, false, err
	}
	places := make([]int, to-from+1)
	for i := range places {
		places[i] = from + i
	}
	from, to, err = s.narrowUnits(within, places)
	switch {
	case err != nil:
		return nil, false, err
	case to-from > 1:
		names := map[string]bool{}
		for _, u := range s.units[from:to] {
			names[u.String()] = true
		}
		return nil, false, fmt.Errorf("the builds that would tell these apart fail, or are skipped by the test; the fault is in one of them:\n  %s",
			strings.Join(slices.Sorted(maps.Keys(names)), "\n  "))
	case s.units[from].BackEnd:
		return s.inBackEnd(within, from, room)
	}
	return s.inOptimizer(within, from, room)
}

// narrowUnits returns two of places between which the verdict turns bad. At a place, the units before it run.
func (s *searcher) narrowUnits(within probe, places []int) (from, to int, err error) {
	change, err := s.narrow(len(places), false, func(i int) (string, probe) {
		return "up to " + s.units[places[i]].String(), within.upTo(places[i])
	})
	return places[change.From], places[change.To], err
}

var complaint = regexp.MustCompile(`(?i)error(\[\w+\])?:|^Stack dump:`)

// buildFailure quotes a build that failed from its first complaint, or else its last lines.
func buildFailure(result *rebuild.Result, as oracle.Result) oracle.Verdict {
	const shown = 6
	lines := strings.Split(strings.TrimSpace(result.Log), "\n")
	first := slices.IndexFunc(lines, complaint.MatchString)
	if first < 0 {
		first = max(0, len(lines)-shown)
	}
	return oracle.Verdict{
		Result: as, Detail: fmt.Sprintf("the build ends with exit status %d", result.Status),
		Stderr: strings.Join(lines[first:min(first+shown, len(lines))], "\n"),
	}
}

func explain(what string, v oracle.Verdict, advice string) error {
	if v.Stderr != "" {
		advice = proc.Quoted(v.Stderr) + "\n" + advice
	}
	return fmt.Errorf("%s (%s)\n%s", what, v.Detail, advice)
}
