package check

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// A verdict's Test is testPrefix, the checker's arguments, versionMark, its version, limitMark and its time limit.
const (
	testPrefix  = "check "
	versionMark = " @ "
	limitMark   = " within "
	// revision goes up when a change here can change a verdict.
	revision = 1
	// timedOut is in the Detail of every unknown that more time might settle.
	timedOut = "timed out"
	// saveEvery is how much work an abrupt end can lose.
	saveEvery = time.Second
)

// newChecker names a checker by its arguments, and by the size and age of the programs and scripts among files.
func newChecker(arguments []string, timeout time.Duration, files ...string) *Checker {
	name := fmt.Sprint(testPrefix, phrase.ShellLine(arguments...), versionMark, revision)
	for i, file := range files {
		if path, err := exec.LookPath(file); err == nil && i == 0 {
			file = path
		}
		// A later file is taken for a script only right after its interpreter, since others may be logs.
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && (i < 2 || info.Mode()&0o111 != 0) {
			name += fmt.Sprintf(",%x-%x", info.Size(), info.ModTime().UnixNano())
		}
	}
	return &Checker{name: name, timeout: timeout, verdicts: map[store.Digest]func() (Verdict, error){}}
}

// ledger is one checker's verdicts in one store.
type ledger struct {
	history *history.History
	test    string
	byStep  map[int][]store.Verdict
	unsaved []store.Verdict
	savedAt time.Time
	warn    func(error)
	failed  bool
}

func (c *Checker) openLedger(h *history.History, o *Options) (*ledger, error) {
	l := &ledger{history: h, test: c.name + limitMark + c.timeout.String(), byStep: map[int][]store.Verdict{}, savedAt: time.Now(), warn: o.Warn}
	if o.Again {
		return l, nil
	}
	saved, err := h.Verdicts()
	saved = latest(slices.DeleteFunc(saved, func(v store.Verdict) bool { return !strings.HasPrefix(v.Test, c.name+limitMark) }))
	retry := map[int]bool{}
	for _, v := range saved {
		if Result(v.Result) == Unknown && strings.Contains(v.Detail, timedOut) {
			limit, _ := time.ParseDuration(v.Test[len(c.name+limitMark):]) // zero is no limit
			retry[v.Step] = retry[v.Step] || limit != 0 && (limit < c.timeout || c.timeout == 0)
		}
	}
	for _, v := range saved {
		if !retry[v.Step] {
			l.byStep[v.Step] = append(l.byStep[v.Step], v)
			c.verdicts[v.Subject] = func() (Verdict, error) { return Verdict{Result(v.Result), v.Detail}, nil }
		}
	}
	return l, err
}

// latest drops each verdict that a later one of the same checker, in whatever version, has replaced.
func latest(verdicts []store.Verdict) (kept []store.Verdict) {
	type key struct {
		checker, function string
		step              int
	}
	seen := map[key]bool{}
	for _, v := range slices.Backward(verdicts) {
		k := key{CheckerOf(v), v.Function, v.Step}
		if !seen[k] {
			seen[k], kept = true, append(kept, v)
		}
	}
	slices.Reverse(kept)
	return kept
}

// CheckerOf names the checker that gave a verdict, as "check --run" or "check alive-tv".
func CheckerOf(v store.Verdict) string {
	return v.Test[:max(strings.LastIndex(v.Test, versionMark), 0)]
}

func (l *ledger) add(verdicts []store.Verdict) {
	for _, v := range verdicts {
		v.Test = l.test
		l.unsaved = append(l.unsaved, v)
	}
	if time.Since(l.savedAt) > saveEvery {
		l.flush()
	}
}

// flush saves what it can. A check is worth finishing without.
func (l *ledger) flush() {
	verdicts := l.unsaved
	l.unsaved, l.savedAt = nil, time.Now()
	if l.failed || len(verdicts) == 0 {
		return
	}
	info, err := os.Stat(l.history.Path())
	if err == nil && info.Mode()&0o222 == 0 { // root could write all the same
		err = errors.New("the store is read-only")
	}
	if err == nil {
		err = l.history.SaveVerdicts(verdicts...)
	}
	l.failed = err != nil
	if l.failed && l.warn != nil {
		l.warn(err)
	}
}

// WrongSteps returns, by step, the verdicts of checkers whose last word on it is that it is wrong.
func WrongSteps(h *history.History) (map[int][]store.Verdict, error) {
	saved, err := h.Verdicts()
	wrong := map[int][]store.Verdict{}
	for _, v := range latest(slices.DeleteFunc(saved, func(v store.Verdict) bool { return !strings.HasPrefix(v.Test, testPrefix) })) {
		if Result(v.Result) == Wrong {
			wrong[v.Step] = append(wrong[v.Step], v)
		}
	}
	return wrong, err
}
