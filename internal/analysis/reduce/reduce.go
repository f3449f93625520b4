// Package reduce shrinks a state of a history while a test finds it interesting.
// Each attempt is a transaction of a session, so a reduction can be read with
// log and diff, and carried on after a kill.
//
// It edits and stores IR through the public packages alone.
package reduce

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

// branchName is that of a store's first reduction. Later ones get a number.
const branchName = "reduce"

// The notes of an attempt's step.
const (
	candidateNote   = "candidate"
	interestingNote = "interesting"
)

// Options say what to reduce, and how.
type Options struct {
	// Store is the path of the store, and Start the state to reduce, as a step such as "37" or an event such as "37.5".
	Store, Start string
	// Test exits 0 for a module that is interesting.
	Test oracle.Test
	// Suspects are the steps that may be at fault, the likeliest first, and Function
	// the one that the compiler died in. What they did not touch is tried first.
	Suspects []int
	Function string
	// Jobs is how many tests may run at once. The result does not depend on it.
	Jobs int
	// Resume carries on with the last reduction of this state by this command, if there is one.
	Resume bool
	// Save is called with the module at the start, and each time that it shrinks.
	Save func(module string) error
	// Progress, if set, is called after each test.
	Progress func(Report)
}

// Report says how far a reduction has come.
type Report struct {
	Branch  string
	Resumed bool
	// Initial and Instructions count those of the state and of what is left of it.
	Initial, Instructions int
	// Tests counts this run's. Reused counts the verdicts that an earlier run had stored, and those of candidates that came up again.
	Tests, Reused int
}

// checkpoint is the session's cursor. It moves when an attempt is kept: those
// that failed since are found again, and their verdicts are in their steps.
type checkpoint struct {
	// Branch tells this reduction's own cursor from one that its first step inherited.
	Branch, Start, Command string
	Initial                int
	Position               position
}

type reducer struct {
	Options
	oracle  *oracle.Oracle
	session *replay.Session
	// Candidates are made and printed in scratch, which no store follows. Only one that was tested is made again in stored.
	scratch, stored *module
	saved           checkpoint
	// verdicts says which candidates are interesting, by their digests. The states that the reduction has been at are not.
	verdicts map[string]bool
	current  string // the digest of the state that it is at
	report   Report
}

// Run reduces a state until no attempt is left. If ctx ends first, the report says how far it came.
func Run(ctx context.Context, o Options) (Report, error) {
	test, err := oracle.New(o.Test)
	if err != nil {
		return Report{}, err
	}
	defer test.Close()
	r := &reducer{Options: o, oracle: test, verdicts: map[string]bool{}}
	if err := r.open(ctx); err != nil {
		return r.report, err
	}
	err = r.Save(r.scratch.String())
	if err == nil {
		err = r.search(ctx)
	}
	if err != nil {
		return r.report, errors.Join(err, r.session.Abandon())
	}
	return r.report, r.session.Close()
}

func (r *reducer) open(ctx context.Context) error {
	s, err := store.Open(r.Store)
	if err != nil {
		return err
	}
	defer s.Close()
	from := r.chooseBranch(s)
	c, err := replay.At(r.Store, from)
	if err != nil {
		return err
	}
	suspects, err := readSuspects(s, r.Suspects, c.Function(r.Function))
	if err != nil {
		return err
	}
	r.scratch = &module{Context: c, suspects: suspects}
	r.report.Branch, r.report.Instructions = r.saved.Branch, r.scratch.countInstructions()
	if r.report.Resumed {
		err = r.readVerdicts(s, from)
	} else {
		r.saved.Initial = r.report.Instructions
		err = r.checkStart(ctx)
	}
	if err != nil {
		return err
	}
	r.report.Initial, r.current = r.saved.Initial, digest(c.String())
	r.verdicts[r.current] = false
	if r.session, err = replay.ForkAside(r.Store, from, r.saved.Branch); err != nil {
		return err
	}
	r.stored = &module{Context: r.session.Context(), suspects: suspects}
	r.setCursor()
	if err := r.session.Flush(); err != nil {
		return errors.Join(err, r.session.Abandon())
	}
	return nil
}

// chooseBranch finds the branch to resume or names a new one, and returns the revision to go on from.
func (r *reducer) chooseBranch(s *store.Store) (from string) {
	command := oracle.Test{Command: r.Test.Command}.String()
	taken := map[string]bool{}
	for _, branch := range slices.Backward(s.Branches()) {
		taken[branch.Name] = true
		var saved checkpoint
		if r.Resume && json.Unmarshal(branch.Cursor, &saved) == nil && saved.Branch == branch.Name &&
			saved.Start == r.Start && saved.Command == digest(command) && saved.Position.isValid() {
			r.saved, r.report.Resumed = saved, true
			return branch.Name
		}
	}
	for _, tag := range s.Tags() {
		taken[tag.Name] = true
	}
	r.saved = checkpoint{Branch: branchName, Start: r.Start, Command: digest(command)}
	for n := 2; taken[r.saved.Branch]; n++ {
		r.saved.Branch = fmt.Sprintf("%s-%d", branchName, n)
	}
	return r.Start
}

func (r *reducer) checkStart(ctx context.Context) error {
	if err := r.scratch.Verify(); err != nil {
		return fmt.Errorf("revision %s cannot be reduced: %w; reduce the state before the step that broke it, with a test that runs the pass", r.Start, err)
	}
	verdict, err := r.oracle.Judge(ctx, fileOf(r.scratch.String()))
	if err != nil {
		return err
	}
	r.report.Tests++
	if verdict.Result != oracle.Good {
		return fmt.Errorf("the test must exit 0 for a module that is interesting, and for revision %s it ended with: %s",
			r.Start, strings.TrimSpace(verdict.Detail+"\n"+verdict.Stderr))
	}
	return nil
}

// readVerdicts goes back through the steps of a reduction that is resumed.
func (r *reducer) readVerdicts(s *store.Store, name string) error {
	branches := s.Branches()
	number := branches[slices.IndexFunc(branches, func(b store.Branch) bool { return b.Name == name })].Head
	for number > 0 {
		step, err := s.Step(number)
		if err != nil {
			return err
		}
		var saved checkpoint
		if json.Unmarshal(step.Cursor, &saved) != nil || saved.Branch != name {
			break
		}
		candidate := noteOf(&step, candidateNote)
		if _, later := r.verdicts[candidate]; !later {
			r.verdicts[candidate] = step.Reverted && noteOf(&step, interestingNote) == "true"
			r.report.Reused++
		}
		number = step.Parent
	}
	return nil
}

func noteOf(step *store.Step, key string) string {
	for _, note := range step.Notes {
		if note.Key == key {
			return note.Value
		}
	}
	return ""
}

func (r *reducer) setCursor() {
	cursor, _ := json.Marshal(r.saved) // strings and numbers cannot fail
	r.session.SetCursor(cursor)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

func fileOf(text string) oracle.File {
	return oracle.Module(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
