package history

import (
	"fmt"
	"math/big"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

var (
	numbered = lazy.Regexp(`^([0-9]{1,9})(?:\.([0-9]{1,9}))?$`)
	ancestor = lazy.Regexp(`^(.+)~([0-9]{0,9})$`)
	nthRun   = lazy.Regexp(`^(.+)#([0-9]{1,9})$`)
)

// Resolve returns the point that a revision names. Within, which may be nil, is
// the function in which a form such as licm#2 counts.
func (h *History) Resolve(revision string, within *Function) (Point, error) {
	if parts := ancestor().FindStringSubmatch(revision); parts != nil {
		return h.resolveAncestor(parts[1], parts[2], within)
	}
	switch revision {
	case "base":
		return Point{}, nil
	case "head", "HEAD":
		return h.Head(), nil
	}
	if parts := numbered().FindStringSubmatch(revision); parts != nil {
		return h.resolveNumbers(parts[1], parts[2])
	}
	if parts := nthRun().FindStringSubmatch(revision); parts != nil {
		n, _ := strconv.Atoi(parts[2])
		return h.resolveRun(parts[1], n, within)
	}
	if id, err := ulid.ParseStrict(revision); err == nil {
		return h.resolveID(id)
	}
	if when, err := time.Parse(time.RFC3339, revision); err == nil {
		return h.resolveTime(when)
	}
	return h.resolveName(revision)
}

func (h *History) resolveAncestor(revision, count string, within *Function) (Point, error) {
	p, err := h.Resolve(revision, within)
	back := 1
	if count != "" {
		back, _ = strconv.Atoi(count)
	}
	if err != nil || back == 0 {
		return p, err
	}
	line := h.Line(p.Step)
	if back > line.Len() {
		return Point{}, fmt.Errorf("%s~%d is before the base, which is %s~%d", revision, back, revision, line.Len())
	}
	return Point{Step: line.At(line.Len() - back)}, nil
}

func (h *History) resolveNumbers(stepNumber, eventNumber string) (p Point, err error) {
	p.Step, _ = strconv.Atoi(stepNumber)
	p.Event, _ = strconv.Atoi(eventNumber)
	step, err := h.Step(p.Step)
	if err == nil && eventNumber != "" && (p.Event == 0 || p.Event > step.Events) {
		err = noSuchEvent(&step, p.Event)
	}
	return p, err
}

func (h *History) resolveRun(pass string, n int, within *Function) (Point, error) {
	line := h.Line(h.Head().Step)
	numbers, err := h.StepsOf(within, line, 0)
	if err != nil {
		return Point{}, err
	}
	count := 0
	for step, err := range h.Steps(numbers) {
		if err != nil {
			return Point{}, err
		}
		if !step.Reverted && IsPass(&step, pass) {
			if count++; count == n {
				return Point{Step: step.Number}, nil
			}
		}
	}
	if err := h.CheckPass(pass); err != nil {
		return Point{}, err
	}
	where := ""
	if within != nil {
		where = " in " + within.Name
	}
	return Point{}, fmt.Errorf("there is no %s#%d: %d of its runs changed something%s, counted from 1", pass, n, count, where)
}

// firstStep returns the first of count steps that passes a test, or count. Number gives the i'th.
func (h *History) firstStep(count int, number func(i int) int, test func(*store.Step) bool) (index int, err error) {
	return sort.Search(count, func(i int) bool {
		step, stepErr := h.Step(number(i))
		if stepErr != nil {
			err = stepErr
		}
		return test(&step)
	}), err
}

func (h *History) resolveID(id ulid.ULID) (Point, error) {
	above, err := h.firstStep(h.NumSteps()+1, func(i int) int { return i }, func(s *store.Step) bool { return s.ID.Compare(id) > 0 })
	if err != nil {
		return Point{}, err
	}
	step, err := h.Step(max(above-1, 0))
	if err != nil {
		return Point{}, err
	}
	offset := new(big.Int).SetBytes(id[:])
	offset.Sub(offset, new(big.Int).SetBytes(step.ID[:]))
	if !offset.IsUint64() || offset.Uint64() > uint64(step.Events) {
		return Point{}, fmt.Errorf("no step or event has the ID %s; log --json and events list them", id)
	}
	return Point{step.Number, int(offset.Uint64())}, nil
}

func (h *History) resolveTime(when time.Time) (Point, error) {
	line := h.Line(h.Head().Step)
	later, err := h.firstStep(line.Len()+1, line.At, func(s *store.Step) bool { return s.Time().After(when) })
	if err != nil || later > 0 {
		return Point{Step: line.At(max(later-1, 0))}, err
	}
	base, err := h.Step(0)
	if err == nil {
		err = fmt.Errorf("the history starts later, at %s", base.Time().UTC().Format(time.RFC3339Nano))
	}
	return Point{}, err
}

func (h *History) resolveName(name string) (Point, error) {
	known := []string{"base", "head"}
	for _, tag := range h.Tags() {
		if known = append(known, tag.Name); tag.Name == name {
			return Point{tag.Step, tag.Event}, nil
		}
	}
	for _, branch := range h.Branches() {
		if known = append(known, branch.Name); branch.Name == name {
			return Point{Step: branch.Head}, nil
		}
	}
	return Point{}, fmt.Errorf("%q is not a revision; try %s, a step such as 37, an event such as 37.5, or a run such as licm#2",
		name, strings.Join(demangle.Nearest(name, known), ", "))
}
