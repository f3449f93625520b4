package buildsearch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/bisect/rebuild"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/record/gate"
	"github.com/sbstore/sbstore/store"
)

// recording is what one unit did in one probe.
type recording struct {
	unit unit
	// path and module are the store's. The path is empty if the unit left none.
	path, module string
	// steps are those of the unit's stage, and runs its optional pass runs, whether or not they made a step.
	steps []store.Step
	runs  []gate.Run
	// unrecorded says why there is no store.
	unrecorded string
}

// in finds a unit in a run of the build.
func (u unit) in(result *rebuild.Result) (*rebuild.Call, gate.Seen, error) {
	call := cmp.Or(result.Calls[u.call], &rebuild.Call{})
	for _, seen := range call.Units {
		if seen.Unit == u.Unit {
			return call, seen, nil
		}
	}
	return nil, gate.Seen{}, fmt.Errorf("the fault is in %s, but the search cannot go on: %s", u,
		cmp.Or(call.Ungated, "the build did not come to it again, and the line must do the same each time"))
}

// record runs a probe, and records the call of one unit.
func (s *searcher) record(p probe, index int) (*recording, error) {
	u := s.units[index]
	plan := s.plan(p.with(func(s *setting) { s.Trace = true }, index))
	plan.Record, plan.Codegen = u.call, u.BackEnd
	result, err := s.build("recording "+u.String(), plan)
	if err != nil {
		return nil, err
	}
	call, seen, err := u.in(result)
	if err != nil {
		return nil, err
	}
	r := &recording{unit: u, module: seen.Name, runs: seen.Runs, unrecorded: cmp.Or(call.Ungated, "the plugin wrote no history")}
	at := slices.IndexFunc(call.Recorded, func(made record.Recorded) bool { return made.Module == r.module && made.Stage == u.Pipeline })
	if at < 0 {
		return r, nil
	}
	r.path = call.Recorded[at].Path
	h, err := history.Open(r.path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return r, r.readSteps(h)
}

func (r *recording) readSteps(h *history.History) error {
	for step, err := range h.Steps(h.Line(h.Head().Step).After(0)) {
		if err != nil {
			return err
		}
		if step.Stage == r.unit.Stage() {
			r.steps = append(r.steps, step)
		}
	}
	return nil
}

func (r *recording) suspect(step *store.Step, why string) Suspect {
	return Suspect{r.module, r.path, r.unit.Stage(), step.Number, step.Pass, step.Pipeline, step.Function, why, false}
}

// saveAnswer marks the suspects' steps in their stores.
func (s *searcher) saveAnswer() error {
	name, result := bisect.SearchName(phrase.ShellLine("--build", s.Line)+" "+s.Test.String()), bisect.Suspect
	if s.report.Sure {
		result = bisect.Culprit
	}
	for _, suspect := range s.report.Suspects {
		if suspect.Step == 0 || s.report.Flake != nil {
			continue
		}
		h, err := history.Open(suspect.Store)
		if err != nil {
			return err
		}
		err = h.SaveVerdicts(store.Verdict{Test: name, Step: suspect.Step, Result: result, Detail: suspect.Why})
		h.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// keepStores copies the suspects' stores out of the work folder. That waits for
// the end, since the line may remove all that it does not know from the tree.
func keepStores(suspects []Suspect, folder string) error {
	kept, taken := map[string]string{"": ""}, map[string]int{}
	for i := range suspects {
		path := suspects[i].Store
		if _, done := kept[path]; !done {
			name := filepath.Base(path)
			taken[name]++
			if n := taken[name]; n > 1 {
				name = fmt.Sprintf("%s.%d.db", strings.TrimSuffix(name, ".db"), n)
			}
			kept[path] = filepath.Join(folder, name)
			if err := os.MkdirAll(folder, 0o777); err != nil {
				return err
			}
			if err := rebuild.CopyFile(path, kept[path]); err != nil {
				return err
			}
		}
		suspects[i].Store = kept[path]
	}
	return nil
}
