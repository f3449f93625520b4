package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/storage/trust"
	"github.com/sbstore/sbstore/store"
)

// Writer turns the edits of a module into steps of one branch.
type Writer struct {
	*store.Writer
	// Module is whole, and logs its edits.
	Module *ir.Module
	// Warning is that of the store that was resumed.
	Warning string

	debts   replayDebts
	remarks []store.Remark
	tallies tallies
}

// Create makes a store whose base is m as it is now. With force it replaces one that is there.
// Unloaded are the bodies that the caller keeps out of m.
func Create(path string, m *ir.Module, info store.Info, force bool, unloaded ...store.Snapshot) (*Writer, error) {
	w := &Writer{Module: m, debts: replayDebts{}}
	m.ClearLog()
	base := w.change(nil, m.Units())
	base.Snapshots = append(base.Snapshots, unloaded...)
	var err error
	if w.Writer, err = store.Create(path, info, base, force); err != nil {
		return nil, err
	}
	m.SetLogging(true)
	return w, nil
}

// Resumption says where to carry on. Branch, Fork, Command and KeepCurrent are as in [store.Continuation].
type Resumption struct {
	// From is a revision. Empty means the head of the branch.
	From        string
	Branch      string
	Fork        bool
	Command     []string
	KeepCurrent bool
	// Existing refuses a Branch that the store does not have.
	Existing bool
}

func (h *History) checkBranch(name string) error {
	var names []string
	for _, branch := range h.Branches() {
		names = append(names, branch.Name)
	}
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("%s has no branch %q, only %s; to start a branch at a revision, fork", h.Path(), name, strings.Join(names, ", "))
}

// Resume loads the whole module at a revision, and returns a writer that carries
// on from there. From within a step, the events so far become a new branch's first step.
func Resume(path string, r Resumption) (*Writer, error) {
	h, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	if h.Info().Partial {
		return nil, ErrPartial
	}
	if r.Existing {
		if err := h.checkBranch(r.Branch); err != nil {
			return nil, err
		}
	}
	var cut store.Step // the step that From is within, if any
	var from Point
	c := store.Continuation{Branch: r.Branch, Fork: r.Fork, Command: r.Command, KeepCurrent: r.KeepCurrent}
	if r.From != "" {
		c.From = func() (_ int, err error) {
			if from, err = h.Resolve(r.From, nil); err == nil {
				cut, err = h.Step(from.Step)
			}
			if from.Event == 0 || from.Event == cut.Events && !cut.Reverted {
				from.Event = 0
				return from.Step, err
			}
			return cut.Parent, err
		}
	}
	w := &Writer{debts: replayDebts{}}
	if w.Writer, err = h.Continue(c); err != nil {
		return nil, err
	}
	w.Warning = h.Warning()
	if err := w.load(h, &cut, from.Event); err != nil {
		w.Abandon()
		return nil, err
	}
	return w, nil
}

func (w *Writer) load(h *History, cut *store.Step, count int) error {
	s, err := h.At(Point{Step: w.Branch().Head})
	if err == nil {
		err = s.LoadAll()
	}
	if err != nil {
		return err
	}
	for range s.Module.MachineFunctions() {
		return fmt.Errorf("revision %s holds machine code, which no pass can carry on from; choose one before the stage codegen", s.Point())
	}
	for unit, cost := range s.loaded {
		w.debts[unit] = replayDebt{cost: cost}
	}
	w.Module = s.Module
	w.Module.Advance(h.Counters())
	w.Module.SetLogging(true)
	if count > 0 {
		if err = s.play(cut, count, Hook{}); err == nil {
			reason := fmt.Sprintf("the first %d events of step %d", count, cut.Number)
			_, err = w.Commit(store.Step{Pass: cut.Pass, Function: cut.Function, Func: cut.Func, Scope: cut.Scope, Reason: reason})
		}
	}
	w.Module.Dictionary = nil
	return err
}

// Commit makes a step of the edits logged since the last, and returns it as
// written. With no edits it tallies an idle run instead, and the Number is zero.
func (w *Writer) Commit(step store.Step) (store.Step, error) {
	logged := w.Module.Logged()
	if len(logged) == 0 {
		w.Tally(step.Pass, step.Function, 1, step.Duration)
		err := w.placeRemarks(step.Pass, 0)
		if err == nil && step.Cursor != nil {
			err = w.SetCursor(step.Cursor)
		}
		return step, err
	}
	step, err := w.Append(step, w.change(logged, w.debts.charge(w.Module, logged)))
	if w.Module.ClearLog(); err != nil {
		return step, err
	}
	return step, w.placeRemarks(step.Pass, step.Number)
}

// OuterEventsNote is the key of the note that [OuterEvents] reads.
const OuterEventsNote = "outer-events"

// OuterEvents counts the first events of a reverted inner transaction that are
// no part of what it tried: they repeat the outer edits that it builds on.
func OuterEvents(step *store.Step) int {
	if last := len(step.Notes) - 1; step.Reverted && last >= 0 && step.Notes[last].Key == OuterEventsNote {
		if count, err := strconv.Atoi(step.Notes[last].Value); err == nil && count > 0 && count < step.Events {
			return count
		}
	}
	return 0
}

// CommitReverted keeps an attempt that is undone. Its events must apply to the
// branch's head, so those of a nested attempt may start with [OuterEvents].
// It may be called before the undo; after it, it can also bound replay.
func (w *Writer) CommitReverted(step store.Step, tried []events.Event) (store.Step, error) {
	step.Reverted = true
	atHead := len(w.Module.Logged()) == 0
	step, err := w.Append(step, w.change(tried, w.debts.chargeReverted(w.Module, tried, atHead)))
	if err != nil {
		return step, err
	}
	return step, w.placeRemarks(step.Pass, step.Number)
}

func (w *Writer) change(logged []events.Event, snapshots []events.Unit) store.Change {
	c := store.Change{Events: logged, Terms: func() ([]events.Term, events.Counters) { return w.Module.TakeTerms(), w.Module.Counters() }}
	trust.Grant(&c)
	for _, unit := range snapshots {
		c.Snapshots = append(c.Snapshots, store.Snapshot{Unit: unit, Events: w.Module.Snapshot(unit)})
	}
	return c
}

// Remark keeps a remark of the run that the next Commit ends. That fills in its
// Step and Idle, and its Pass if it has none.
func (w *Writer) Remark(r store.Remark) { w.remarks = append(w.remarks, r) }

// placeRemarks ties the waiting remarks to a step; or, for zero, to an idle run at the head.
func (w *Writer) placeRemarks(pass string, step int) error {
	if w.tallies.count >= maxTallies {
		if err := w.writeTallies(); err != nil {
			return err
		}
	}
	if len(w.remarks) == 0 {
		return nil
	}
	head := w.Branch().Head
	for i := range w.remarks {
		r := &w.remarks[i]
		r.Step, r.Idle, r.Pass = head, step == 0, cmp.Or(r.Pass, pass)
	}
	defer func() { w.remarks = w.remarks[:0] }()
	return w.AddRemarks(w.remarks...)
}

// Close writes the tallies and remarks that wait, and then is [store.Writer.Close].
// Edits that were not committed are dropped.
func (w *Writer) Close(outcome store.Outcome) error {
	err := errors.Join(w.placeRemarks(outcome.FailedIn.Pass, 0), w.writeTallies())
	return cmp.Or(w.Writer.Close(outcome), err)
}

// BranchWithin starts a branch at a point within a step, as [Resume] would. The current branch stays as it is.
func (h *History) BranchWithin(name string, p Point) error {
	if slices.ContainsFunc(h.Branches(), func(b store.Branch) bool { return b.Name == name }) {
		return fmt.Errorf("branch %s %w", name, store.ErrExists)
	}
	w, err := Resume(h.Path(), Resumption{From: p.String(), Branch: name, KeepCurrent: true})
	if err != nil {
		return err
	}
	return cmp.Or(w.Close(store.Outcome{}), h.Refresh())
}
