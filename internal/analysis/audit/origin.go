package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
)

// Ancestry is the first instruction that a link-time one is known to come from, through inlining, importing and rewriting.
type Ancestry struct {
	// Stamp is the step that made it. Its In is nil if the way back ends at the link's input, for want of an earlier store.
	Stamp
	Function string
	Value    events.ID
}

// IsIn reports whether the ancestor was in a function, which linking may have renamed since.
func (a *Ancestry) IsIn(function string) bool { return plainName(a.Function) == plainName(function) }

// valueIn is a value with a function that it has been in.
type valueIn struct{ value, function events.ID }

// ancestries follows values back as far as they go. Those that link time made from nothing known have no entry.
func (s *stage) ancestries(values []valueIn) (map[events.ID]*Ancestry, error) {
	t, err := newTracer(s.History, s.end)
	if err != nil {
		return nil, err
	}
	roots, err := t.roots(values)
	if err != nil {
		return nil, err
	}
	found, stamps := map[events.ID]*Ancestry{}, stamps{history: s.History, known: map[int]Stamp{}}
	onward, next := map[*stage][]valueIn{}, map[events.ID]*join{}
	for value, root := range roots {
		if root.created > 0 && s.store == nil {
			continue
		}
		found[value] = &Ancestry{stamps.of(root.created), t.names[root.function], root.value}
		found[value].In = s.store
		if root.created > 0 {
			continue
		}
		j, err := s.joinOf(root.function)
		if err != nil {
			return nil, err
		}
		if j != nil && j.values[root.value] != 0 {
			onward[j.stage], next[value] = append(onward[j.stage], valueIn{j.values[root.value], j.id}), j
		}
	}
	for earlier, list := range onward {
		further, err := earlier.ancestries(list)
		if err != nil {
			return nil, err
		}
		for value, j := range next {
			if j.stage == earlier {
				found[value] = further[j.values[roots[value].value]]
			}
		}
	}
	return found, stamps.err
}

// root is where a chain of sources has got to.
type root struct {
	value events.ID
	dates
}

// roots follows each value's chief source, and that one's, to the base or to a value with none.
// It takes the latest first, so that each step is visited once.
func (t *tracer) roots(values []valueIn) (map[events.ID]root, error) {
	roots, waiting := map[events.ID]root{}, map[dates][]events.ID{}
	advance := func(asked events.ID, to valueIn) error {
		err := scanWithDonors(t.history, []events.ID{to.function}, t.index.end, t.index.done, t.index.note)
		if d := t.index.values[to.value]; d.function != 0 {
			roots[asked] = root{to.value, d}
			if d.created > 0 {
				waiting[d] = append(waiting[d], asked)
			}
		}
		return err
	}
	for _, v := range values {
		if err := advance(v.value, v); err != nil {
			return nil, err
		}
	}
	for len(waiting) > 0 {
		latest := slices.MaxFunc(slices.Collect(maps.Keys(waiting)), func(a, b dates) int { return cmp.Compare(a.created, b.created) })
		batch, made := waiting[latest], []events.ID(nil)
		delete(waiting, latest)
		for _, asked := range batch {
			made = append(made, roots[asked].value)
		}
		change, err := t.changeAt(latest.created, latest.function)
		if err != nil {
			return nil, err
		}
		sources := chiefSources(change.Links(made))
		for i, asked := range batch {
			if source := t.cursor.lookup(sources[made[i]].From); source != nil {
				if err := advance(asked, valueIn{source.ID(), source.Function().ID()}); err != nil {
					return nil, err
				}
			}
		}
	}
	return roots, cmp.Or(t.debug.Err(), t.cursor.err)
}

// chiefSources picks one link to each value: what it is a copy of, rather than what it replaced or absorbed.
// A value that only replaces several others, as a phi does the loads of a variable, comes from none of them.
func chiefSources(links []lineage.Link) map[events.ID]lineage.Link {
	rank := map[lineage.Relation]int{lineage.Folded: 1, lineage.Replaced: 2, lineage.Copied: 3, lineage.Vectorized: 3, lineage.Inlined: 4}
	chief, tied := map[events.ID]lineage.Link{}, map[events.ID]bool{}
	for _, l := range links {
		if other, ok := chief[l.To]; !ok || rank[l.Relation] > rank[other.Relation] {
			chief[l.To], tied[l.To] = l, false
		} else if l.Relation == lineage.Replaced && other.Relation == lineage.Replaced {
			tied[l.To] = true
		}
	}
	maps.DeleteFunc(chief, func(to events.ID, _ lineage.Link) bool { return tied[to] })
	return chief
}
