package bisect

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// startedAt comes between a test's spelling and the time at which its search
// began. The time keeps a search apart from an earlier one whose script has since changed.
const startedAt = " # "

// journal keeps one search's verdicts in the store.
type journal struct {
	history *history.History
	name    string
	notef   func(format string, args ...any)
	off     bool
}

// openJournal starts a search; or, to resume, returns the verdicts of the last one with the same test.
func openJournal(h *history.History, o *Options) (*journal, []store.Verdict, error) {
	arguments := o.Test.String()
	if o.Test.SameOutput {
		arguments = fmt.Sprintf("--good %d %s", o.Good.Step, arguments)
	}
	j := &journal{history: h, name: SearchName(arguments), notef: o.Notef}
	if !o.Resume {
		return j, nil, nil
	}
	saved, err := h.Verdicts()
	if err != nil {
		return nil, nil, err
	}
	for _, v := range slices.Backward(saved) {
		if strings.HasPrefix(v.Test, arguments+startedAt) {
			j.name = v.Test
			return j, slices.DeleteFunc(saved, func(v store.Verdict) bool { return v.Test != j.name }), nil
		}
	}
	o.Notef("no verdicts are saved for this command and its options, so the search starts afresh")
	return j, nil, nil
}

// The results under which a finished search saves its answer, for the viewer.
const (
	Culprit = "culprit"
	Suspect = "suspect"
)

// SearchName returns a name for the verdicts of a search that begins now, given its arguments.
func SearchName(arguments string) string {
	return arguments + startedAt + time.Now().UTC().Format(time.RFC3339Nano)
}

// save keeps a verdict if it can. A search is worth finishing without.
func (j *journal) save(step int, result, detail string) {
	if j.off {
		return
	}
	info, err := os.Stat(j.history.Path())
	if err == nil && info.Mode()&0o222 == 0 { // root could write all the same
		err = errors.New("the store is read-only")
	}
	if err == nil {
		err = j.history.SaveVerdicts(store.Verdict{Test: j.name, Step: step, Result: result, Detail: detail})
	}
	if err != nil {
		j.off = true
		j.notef("verdicts will not be saved for --resume: %v", err)
	}
}

func (j *journal) saveAnswer(first *Flip, later bool) {
	result, detail := Suspect, "The first bad step is this one, or another whose state the test skips."
	switch {
	case later:
		detail = "The first bad step, but the evidence points past the IR, at code generation."
	case len(first.Skipped) == 0:
		result, detail = Culprit, fmt.Sprintf("The first bad step (%s).", first.Verdict.Detail)
	}
	for _, step := range append(slices.Clone(first.Skipped), first.Step.Number) {
		j.save(step, result, detail)
	}
}

// LastTest returns the arguments of the last search that saved a verdict, or "".
// They are the store's word, so they are for showing and never for running.
func LastTest(h *history.History) (string, error) {
	saved, err := h.Verdicts()
	for _, v := range slices.Backward(saved) {
		// Other commands save verdicts too, under their own names.
		if at := strings.LastIndex(v.Test, startedAt); at >= 0 && strings.HasPrefix(v.Test, "--") {
			return v.Test[:at], err
		}
	}
	return "", err
}
