package buildsearch

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/bisect/rebuild"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

// crash records the calls that failed in the ordinary build, and reports the pass that one dies in, if any.
func (s *searcher) crash(on *rebuild.Result) error {
	for _, key := range slices.Sorted(maps.Keys(on.Calls)) {
		if call := on.Calls[key]; !call.Failed || len(call.Units) == 0 {
			continue
		}
		result, err := s.build("recording the call that fails", rebuild.Plan{Limit: gate.All, Record: key, Codegen: true})
		if err != nil {
			return err
		}
		if result.Calls[key] == nil {
			continue
		}
		died := slices.DeleteFunc(result.Calls[key].Recorded, func(made record.Recorded) bool { return made.FailedIn.Pass == "" })
		// Of several threads with a pass in flight, LLVM's stack dump shows the one that crashed.
		dump := strings.Join(runningPass.FindAllString(result.Log, -1), "\n")
		crashed := slices.DeleteFunc(slices.Clone(died), func(made record.Recorded) bool {
			return !strings.Contains(dump, cmp.Or(made.FailedIn.Function, made.Module))
		})
		if len(crashed) > 0 {
			died = crashed
		}
		if len(died) == 1 {
			return s.diedIn(key, &died[0])
		}
		for _, made := range died {
			s.report.Suspects = append(s.report.Suspects, inFlight(&made, "it was running on one of the compiler's threads when that died"))
		}
		if len(died) > 0 {
			break
		}
	}
	return nil
}

var runningPass = regexp.MustCompile(`Running pass .*`)

func inFlight(died *record.Recorded, why string) Suspect {
	run := died.FailedIn
	return Suspect{died.Module, died.Path, run.Stage, 0, run.Pass, run.Pipeline, run.Function, why, true}
}

// diedIn names the pass in flight, and any earlier one that gave it invalid code.
func (s *searcher) diedIn(call string, died *record.Recorded) error {
	run, victim := died.FailedIn, inFlight(died, "the compiler dies in it")
	s.report.Suspects, s.report.Sure = []Suspect{victim}, true
	h, err := history.Open(died.Path)
	if err != nil {
		return err
	}
	defer h.Close()
	broken, err := bisect.FindBreakage(h)
	if err != nil {
		return err
	}
	if broken != nil {
		step := &broken.Step
		breaker := Suspect{died.Module, died.Path, step.Stage, step.Number, step.Pass, step.Pipeline, step.Function, "it leaves invalid IR: " + broken.Problem, false}
		if passes.Lookup(run.Pass).Has(passes.OnlyReads) { // the verifier only finds the fault
			s.report.Suspects[0] = breaker
		} else {
			s.report.Suspects, s.report.Sure = []Suspect{victim, breaker}, false
		}
		return nil
	}
	if run.Stage != store.Codegen {
		return nil
	}
	var verified setting
	verifyMachineCode(&verified)
	result, err := s.build("with the machine verifier", rebuild.Plan{Limit: gate.All, Calls: map[string]gate.Settings{call: {Limit: gate.All, Options: verified.options}}})
	if err != nil {
		return err
	}
	r := &recording{unit: unit{Unit: gate.Unit{BackEnd: true}}, path: died.Path, module: died.Module}
	if err := r.readSteps(h); err != nil {
		return err
	}
	if step, why := r.rejected(result.Log, run.Function); step != nil && step.Pass != run.Pass {
		s.report.Suspects, s.report.Sure = []Suspect{victim, r.suspect(step, why)}, false
	}
	return nil
}
