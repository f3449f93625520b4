package audit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// This file carries each query from a link-time store back into the stores that it follows.

// firstJoin returns the join of a function, or nil if the base lacks it or no earlier store has it.
func (s *stage) firstJoin(f *history.Function) (*join, error) {
	for _, id := range f.IDs {
		if j, err := s.joinOf(id); j != nil || err != nil {
			return j, err
		}
	}
	return nil, nil
}

// blameEarlier gives the lines that the base already had their steps from the compile.
func (s *stage) blameEarlier(f *history.Function, all bool, blamed *Blamed) error {
	j, err := s.firstJoin(f)
	if j == nil || err != nil {
		return err
	}
	earlier, err := BlameIn(j.History, j.function, history.Point{Step: j.end}, BlameOptions{Dialect: IR, All: all})
	if err == nil {
		err = j.blameEarlier(j.function, all, earlier)
	}
	if err != nil {
		return err
	}
	byValue := earlier.byValue()
	for i := range blamed.Lines {
		line := &blamed.Lines[i]
		was := byValue[j.values[line.Value]]
		if was == nil {
			continue
		}
		for _, pair := range [...][2]*Stamp{{&line.Created, &was.Created}, {&line.Changed, &was.Changed}} {
			if pair[0].Step == 0 {
				*pair[0] = *pair[1]
				pair[0].In = cmp.Or(pair[0].In, j.store)
			}
		}
	}
	blamed.Joined = j.basis()
	return nil
}

// addAncestries says where each instruction was compiled.
func (s *stage) addAncestries(function events.ID, blamed *Blamed) error {
	var values []valueIn
	for _, line := range blamed.Lines {
		if line.Class == events.Instruction && !line.Debug {
			values = append(values, valueIn{line.Value, function})
		}
	}
	found, err := s.ancestries(values)
	for i := range blamed.Lines {
		blamed.Lines[i].Ancestry = found[blamed.Lines[i].Value]
	}
	return err
}

// historyEarlier puts before some entries the past of each value that they have from the base.
func (s *stage) historyEarlier(entries []Entry, full bool) ([]Entry, error) {
	var past []Entry
	for i := range entries {
		e := &entries[i]
		if e.Step > 0 || e.Link != nil || !StartsAtLink(s.History) {
			continue
		}
		j, err := s.joinOf(e.function)
		if err != nil {
			return nil, err
		}
		if j == nil || j.values[e.Value] == 0 {
			e.Edge = true
			continue
		}
		value := j.values[e.Value]
		own, err := History(j.History, j.function, value, HistoryOptions{End: j.end, Full: full, noSuccessors: true})
		if err == nil {
			own, err = j.historyEarlier(own, full)
		}
		if err != nil {
			return nil, err
		}
		past = append(past, asPastOf(e, own, j.store, full)...)
		e.Kind, e.Value, e.Link = LinkedFrom, value, &Link{Of: e.Value, In: e.Function, Basis: j.basis(), Store: j.store}
	}
	// Several values may go back to one store, and there to one ancestor.
	first := map[*build.Store]int{}
	for i, e := range slices.Backward(past) {
		first[e.In] = i
	}
	slices.SortStableFunc(past, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.In.Stage(), b.In.Stage()), cmp.Compare(first[a.In], first[b.In]), cmp.Compare(a.Step, b.Step))
	})
	return append(withoutRepeats(past), entries...), nil
}

// asPastOf makes a value's own history in an earlier store into that of the entry which continues it.
func asPastOf(later *Entry, own []Entry, in *build.Store, full bool) (past []Entry) {
	hasSource := slices.ContainsFunc(own, func(e Entry) bool { return e.Role == Ancestor && e.In == nil })
	for _, e := range own {
		e.In, e.Depth = cmp.Or(e.In, in), e.Depth+later.Depth
		if e.Role == Self && later.Role == Ancestor {
			e.Role = Ancestor
			isStart := e.Kind == Kind(events.Create.String())
			if !full && e.Link == nil && (!isStart || hasSource) {
				continue
			} else if !full && isStart {
				e.Kind = Origin
			}
		}
		past = append(past, e)
	}
	return past
}

func withoutRepeats(entries []Entry) []Entry {
	type key struct {
		in        *build.Store
		step      int
		kind      Kind
		value, of events.ID
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(entries, func(e Entry) bool {
		k := key{e.In, e.Step, e.Kind, e.Value, cmp.Or(e.Link, &Link{}).Of}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

// eachPast calls visit for the earlier stores, oldest first: with f's counterpart, in those that have one; or, if f is nil, in all.
func (s *stage) eachPast(f *history.Function, visit func(*stage, *history.Function) error) error {
	if f == nil {
		return s.eachEarlier(map[*build.Store]bool{}, func(earlier *stage) error { return visit(earlier, nil) })
	}
	j, err := s.firstJoin(f)
	if j == nil || err != nil {
		return err
	}
	if err := j.eachPast(j.function, visit); err != nil {
		return err
	}
	return visit(j.stage, j.function)
}

func inStore(entries []Entry, in *build.Store) []Entry {
	for i := range entries {
		entries[i].In = in
	}
	return entries
}

// lineHistoryEarlier is [LineHistory] over the earlier stores and then this one. The line need only be in one.
func (s *stage) lineHistoryEarlier(f *history.Function, line debuginfo.Line) (all []Entry, err error) {
	var absence error
	visit := func(at *stage, f *history.Function) error {
		entries, err := LineHistory(at.History, f, line, HistoryOptions{End: at.end})
		if errors.Is(err, ErrNoLine) {
			absence, err = err, nil
		}
		all = append(all, inStore(entries, at.store)...)
		return err
	}
	if err = errors.Join(s.eachPast(f, visit), visit(s, f)); err == nil && len(all) == 0 {
		err = absence
	}
	return all, err
}

// variableEarlier puts a variable's entries from the earlier stores before its own.
func (s *stage) variableEarlier(f *history.Function, name string, life *VariableLife) error {
	var past []Entry
	err := s.eachPast(f, func(at *stage, f *history.Function) error {
		earlier, err := VariableHistory(at.History, f, name, HistoryOptions{End: at.end})
		if missing := new(demangle.NotFound); errors.As(err, &missing) || errors.Is(err, errNoVariables) {
			return nil // it came with a function that was inlined at link time
		} else if err == nil {
			past = append(past, inStore(earlier.Entries, at.store)...)
		}
		return err
	})
	life.Entries = append(past, life.Entries...)
	return err
}

// searchEarlier is [Search] over the earlier stores, if asked, and then this one, whose hits get their ancestries if asked.
func (s *stage) searchEarlier(options SearchOptions, visit func(Hit) error) error {
	plain, passRan := options, false
	plain.Earlier, plain.Ancestry = false, false
	var noPass error
	search := func(at *stage, own SearchOptions, visit func(Hit) error) error {
		err := Search(at.History, own, visit)
		if missing := new(demangle.NotFound); errors.As(err, &missing) {
			noPass = err
			return nil
		}
		passRan = true
		return err
	}
	var err error
	if options.Earlier {
		err = s.eachPast(options.Function, func(at *stage, f *history.Function) error {
			own := plain
			own.Function, own.Span = f, history.Span{To: history.Point{Step: at.end}}
			return search(at, own, func(hit Hit) error {
				hit.In = at.store
				return visit(hit)
			})
		})
	}
	if err == nil && !options.Ancestry {
		err = search(s, plain, visit)
	} else if err == nil {
		var hits []Hit
		err = search(s, plain, func(hit Hit) error {
			hits = append(hits, hit)
			return nil
		})
		err = errors.Join(err, s.visitWithAncestries(hits, visit))
	}
	if err == nil && !passRan {
		return noPass
	}
	return err
}

func (s *stage) visitWithAncestries(hits []Hit, visit func(Hit) error) error {
	var values []valueIn
	for _, hit := range hits {
		if !hit.Header && hit.Variable == nil {
			values = append(values, valueIn{hit.Value, hit.function})
		}
	}
	found, err := s.ancestries(values)
	for i := 0; i < len(hits) && err == nil; i++ {
		hits[i].Ancestry = found[hits[i].Value]
		err = visit(hits[i])
	}
	return err
}
