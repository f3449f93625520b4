package audit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// ErrNoLine matches the error for a source line that has no instruction.
var ErrNoLine = errors.New("no instruction is on the line")

type noLineError struct{ error }

func (e noLineError) Unwrap() []error { return []error{e.error, ErrNoLine} }

// LineHistory returns the lives of the instructions of a source line up to a
// step, oldest first: wherever they were inlined, and those that were inlined
// at the line. F, which may be nil, keeps to one function.
func LineHistory(h *history.History, f *history.Function, line debuginfo.Line, options HistoryOptions) ([]Entry, error) {
	if options.Earlier {
		s := newStage(h, options.End)
		defer s.close()
		return s.lineHistoryEarlier(f, line)
	}
	if h.Info().Partial {
		return nil, errNoMetadata
	}
	t, err := newTracer(h, options.End)
	if err != nil {
		return nil, err
	}
	onLine := map[events.ID]bool{} // by location
	err = scanModule(h, t.line, func(step *store.Step, e *events.Event) {
		location := debuginfo.LocationIn(e.Attachments)
		if location == 0 || e.Class != events.Instruction {
			return
		}
		holds, known := onLine[location]
		if !known {
			holds = slices.ContainsFunc(t.debug.Location(location), line.Holds)
			onLine[location] = holds
		}
		if holds && t.watched[e.Node] == nil && (f == nil || slices.Contains(f.IDs, e.Func)) {
			t.watch(e.Func, &watch{value: e.Node, role: Self, since: step.Number, ownChanges: true, forward: replacements})
		}
	})
	if err == nil && t.debug.Err() == nil && len(t.watched) == 0 {
		err = noLineError{explainAbsence(t.debug, line, f)}
	}
	if err == nil {
		err = t.followAll()
	}
	if err != nil {
		return nil, err
	}
	return t.result()
}

// explainAbsence says why no instruction is on a line, going by the locations that were read.
func explainAbsence(debug *debuginfo.Reader, line debuginfo.Line, f *history.Function) error {
	files := map[string]bool{}
	below, above := 0, 0
	for chain := range debug.Seen() {
		for _, p := range chain {
			files[p.File] = true
			switch {
			case !line.InFile(p) || p.Line == 0:
			case p.Line == line.Line:
				return fmt.Errorf("%s has no instruction of %s:%d, though other functions do; leave out --func", demangle.Short(f.Name), line.File, line.Line)
			case p.Line < line.Line:
				below = max(below, p.Line)
			case above == 0 || p.Line < above:
				above = p.Line
			}
		}
	}
	switch {
	case len(files) == 0:
		return errors.New("the module has no debug locations; compile it with -g or -gline-tables-only, and record again")
	case below == 0 && above == 0:
		return &demangle.NotFound{What: "source file", Query: line.File, Candidates: demangle.Nearest(line.File, slices.Sorted(maps.Keys(files)))}
	}
	nearest := ""
	for _, number := range [...]int{below, above} {
		if number > 0 {
			nearest += "\n  " + line.File + ":" + strconv.Itoa(number)
		}
	}
	return fmt.Errorf("no instruction has the line %s:%d; the nearest that have some are:%s", line.File, line.Line, nearest)
}
