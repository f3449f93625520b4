package bisect

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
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
	prefix := o.Test.String() + startedAt
	if o.Test.SameOutput {
		prefix = fmt.Sprintf("--good %d %s", o.Good.Step, prefix)
	}
	j := &journal{history: h, name: prefix + time.Now().UTC().Format(time.RFC3339Nano), notef: o.Notef}
	if !o.Resume {
		return j, nil, nil
	}
	saved, err := h.Verdicts()
	if err != nil {
		return nil, nil, err
	}
	for _, v := range slices.Backward(saved) {
		if strings.HasPrefix(v.Test, prefix) {
			j.name = v.Test
			return j, slices.DeleteFunc(saved, func(v store.Verdict) bool { return v.Test != j.name }), nil
		}
	}
	o.Notef("no verdicts are saved for this command and its options, so the search starts afresh")
	return j, nil, nil
}

// save keeps a verdict if it can. A search is worth finishing without.
func (j *journal) save(step int, v oracle.Verdict) {
	if j.off {
		return
	}
	info, err := os.Stat(j.history.Path())
	if err == nil && info.Mode()&0o222 == 0 { // root could write all the same
		err = errors.New("the store is read-only")
	}
	if err == nil {
		err = j.history.SaveVerdicts(store.Verdict{Test: j.name, Step: step, Result: string(v.Result), Detail: v.Detail})
	}
	if err != nil {
		j.off = true
		j.notef("verdicts will not be saved for --resume: %v", err)
	}
}

// LastTest returns the arguments of the last search that saved a verdict, or "".
// They are the store's word, so they are for showing and never for running.
func LastTest(h *history.History) (string, error) {
	saved, err := h.Verdicts()
	if len(saved) == 0 {
		return "", err
	}
	name := saved[len(saved)-1].Test
	if at := strings.LastIndex(name, startedAt); at >= 0 {
		name = name[:at]
	}
	return name, err
}
