package buildsearch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/bisect/rebuild"
	"github.com/sbstore/sbstore/internal/analysis/bisect/search"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/record/gate"
)

// unit is one stage of one module, in one call of the build.
type unit struct {
	gate.Unit
	call, output string
	links        bool
}

func (u unit) compare(other unit) int {
	if u.links != other.links {
		if u.links {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(u.output, other.output), cmp.Compare(u.call, other.call), u.Compare(other.Unit))
}

func (u unit) String() string {
	if u.output == "" {
		return fmt.Sprintf("%s (%s)", u.Module, u.Stage())
	}
	return fmt.Sprintf("%s in %s (%s)", u.Module, filepath.Base(u.output), u.Stage())
}

// setting is how one unit runs in a probe. Options and omit hold for its whole call.
type setting struct {
	gate.Rule
	options []string
	omit    string
}

// probe has a setting for each unit. Its methods return changed copies.
type probe []setting

func (s *searcher) everything() probe {
	return slices.Repeat(probe{{Rule: gate.Rule{Limit: gate.All}}}, len(s.units))
}

// upTo skips the optional passes of a unit and of all after it.
func (p probe) upTo(unit int) probe {
	p = slices.Clone(p)
	for i := unit; i < len(p); i++ {
		p[i] = setting{}
	}
	return p
}

// through skips what comes after one run of a unit.
func (p probe) through(unit, run int) probe {
	return p.upTo(unit+1).with(func(s *setting) { s.Limit = run }, unit)
}

func (p probe) with(change func(*setting), units ...int) probe {
	p = slices.Clone(p)
	for _, unit := range units {
		change(&p[unit])
	}
	return p
}

// without skips a pass in some units, from one of their runs on.
func (p probe) without(pass string, from int, units ...int) probe {
	return p.with(func(s *setting) {
		if len(s.Without) == 0 || from < s.WithoutFrom {
			s.WithoutFrom = from
		}
		s.Without = append(slices.Clone(s.Without), pass)
	}, units...)
}

// plan spells a probe call by call. A call with all of its passes or none gets no rules, so that its outputs can be reused.
func (s *searcher) plan(p probe) rebuild.Plan {
	calls := maps.Clone(s.pinned)
	for i, u := range s.units {
		settings, known := calls[u.call]
		if !known {
			settings.Rules = map[gate.Unit]gate.Rule{}
			if p[i].Limit == gate.All {
				settings.Limit = gate.All
			}
		}
		if p[i].String() != (gate.Rule{Limit: settings.Limit}).String() {
			settings.Rules[u.Unit] = p[i].Rule
		}
		settings.Omit = cmp.Or(settings.Omit, p[i].omit)
		if len(p[i].options) > 0 {
			settings.Options = p[i].options
		}
		calls[u.call] = settings
	}
	return rebuild.Plan{Limit: gate.All, Calls: calls}
}

func (s *searcher) build(what string, plan rebuild.Plan) (*rebuild.Result, error) {
	s.Progress(what)
	s.altered = plan.Limit != gate.All || len(plan.Calls) > 0
	return s.builder.Run(s.ctx, plan)
}

// try builds and judges. Unless again is set, a build that makes the same files as an earlier one gets its verdict.
func (s *searcher) try(what string, plan rebuild.Plan, again bool) (*rebuild.Result, oracle.Verdict, error) {
	result, err := s.build(what, plan)
	switch {
	case err != nil:
		return nil, oracle.Verdict{}, err
	case result.Status != 0 && s.buildFault:
		return result, buildFailure(result, oracle.Bad), nil
	case result.Status != 0:
		return result, buildFailure(result, oracle.Skip), nil
	case s.buildFault || len(s.Test.Command) == 0:
		return result, oracle.Verdict{Result: oracle.Good}, nil
	}
	first, known := s.work.verdicts[result.Digest]
	if known && !again {
		s.work.use(result.Digest)
		return result, first, nil
	}
	v, err := s.oracle.Judge(s.ctx)
	switch {
	case err != nil:
	case !known:
		s.work.save(result.Digest, v)
	case v.Result != first.Result && s.report.Flake == nil:
		s.report.Flake = &bisect.Flake{State: "the build " + what, First: first, Second: v}
	}
	return result, v, err
}

func (s *searcher) judge(what string, p probe) (oracle.Verdict, error) {
	_, v, err := s.try(what, s.plan(p), false)
	return v, err
}

func (s *searcher) passes(what string, p probe) (bool, error) {
	v, err := s.judge(what, p)
	return v.Result == oracle.Good, err
}

// recheck runs the test again on a probe whose result the answer rests on.
func (s *searcher) recheck(what string, p probe, want oracle.Result) error {
	_, v, err := s.try(what, s.plan(p), true)
	if err == nil && v.Result != want && s.report.Flake == nil {
		s.report.Flake = &bisect.Flake{State: "the build " + what, First: oracle.Verdict{Result: want, Detail: "going by the builds before it"}, Second: v}
	}
	return err
}

// narrow searches a row of probes, of which the first is known to be good and the last bad. With sweep it tries them all.
func (s *searcher) narrow(count int, sweep bool, at func(place int) (what string, _ probe)) (search.Change, error) {
	line := search.Line{Verdicts: make([]oracle.Verdict, count), Prepare: func(place int) (oracle.Trial, error) {
		return func(context.Context) (oracle.Verdict, error) { return s.judge(at(place)) }, nil
	}}
	line.Verdicts[0].Result, line.Verdicts[count-1].Result = oracle.Good, oracle.Bad
	if sweep {
		if _, err := line.Sweep(s.ctx); err != nil {
			return search.Change{}, err
		}
	}
	return line.Narrow(s.ctx)
}
