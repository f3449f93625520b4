package bisect

import (
	"io"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/bisect/search"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
)

// stepSearch is one bisection of a store. Its line has a place for each of its states.
type stepSearch struct {
	Options
	history *history.History
	oracle  *oracle.Oracle
	journal *journal
	line    search.Line
	states  []int // step numbers, from the good end to the bad
	text    *history.ModuleText
	report  Report
}

func newStepSearch(h *history.History, o Options) (*stepSearch, error) {
	o.Jobs = max(o.Jobs, 1)
	if o.Notef == nil {
		o.Notef = func(string, ...any) {}
	}
	if o.Progress == nil {
		o.Progress = func(string, oracle.Verdict) {}
	}
	states, err := statesBetween(h, &o)
	if err != nil {
		return nil, err
	}
	journal, saved, err := openJournal(h, &o)
	if err != nil {
		return nil, err
	}
	s := &stepSearch{Options: o, history: h, journal: journal, states: states, text: h.NewModuleText(), report: Report{Steps: len(states) - 1}}
	s.line = search.Line{
		Verdicts: make([]oracle.Verdict, len(states)),
		Jobs:     o.Jobs,
		Prepare:  func(place int) (oracle.Trial, error) { return s.oracle.Prepare(oracle.Module(s.printer(place))) },
		Judged: func(place int, v oracle.Verdict, news bool) {
			if news {
				journal.save(states[place], string(v.Result), v.Detail)
			}
			o.Progress(stateName(states[place]), v)
		},
	}
	for _, v := range saved {
		place, found := slices.BinarySearch(states, v.Step)
		if result := oracle.Result(v.Result); found && slices.Contains([]oracle.Result{oracle.Good, oracle.Bad, oracle.Skip}, result) {
			s.line.Learn(place, oracle.Verdict{Result: result, Detail: v.Detail})
			s.report.Reused++
		}
	}
	s.oracle, err = oracle.New(o.Test)
	return s, err
}

// printer returns what prints the state at a place.
func (s *stepSearch) printer(place int) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := s.text.Write(w, s.states[place])
		return err
	}
}
