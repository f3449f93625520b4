package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/sbstore/sbstore/events"
)

// writeRoot makes a root that counts what was found.
func (r *recovery) writeRoot(t *txn) error {
	old := cmp.Or(r.root, &root{current: MainBranch, branches: []Branch{{Name: MainBranch, Unfinished: true}}})
	next := &root{info: old.info, counters: old.counters, current: old.current, branches: old.branches, tags: old.tags}
	names := respelling{placeOf: map[int]int{}}
	for number := 0; number <= old.steps || r.loss.Refs; number++ {
		step := r.steps[number]
		if step == nil || step.Parent >= max(number, 1) {
			break
		}
		next.addRecovered(&step.Step, number > old.steps)
		names.relist(step)
		if err := t.putSteps(stepBundle{*step}); err != nil {
			return err
		}
	}
	if err := appendToLedger(t, next, namesLedger, names.list); err != nil {
		return err
	}
	r.loss.Steps = max(old.steps, next.steps)
	for i := range next.branches {
		if branch := &next.branches[i]; branch.Head > next.steps {
			line := old.line(branch.Head)
			step := r.steps[line.At(line.Index(next.steps+1)-1)]
			*branch = Branch{Name: branch.Name, Head: step.Number, Command: branch.Command, Cursor: step.Cursor, Unfinished: true}
		}
	}
	next.tags = slices.DeleteFunc(next.tags, func(tag Tag) bool { return tag.Step > next.steps })
	for _, l := range [...]ledger{remarksLedger, runsLedger, verdictsLedger} {
		if err := r.closeUpLedger(t, next, l, old.chunks[l]); err != nil {
			return err
		}
	}
	// The count only limits what a step may claim, and must not exceed what the file can hold.
	next.events = min(next.events, int(t.buckets[eventsBucket].Tx().Size())/len(next.base))
	return next.write(t)
}

// respelling makes a new list of names from those that steps spell.
type respelling struct {
	list    []Function
	placeOf map[int]int // from a place in the old list
}

func (n *respelling) relist(step *storedStep) {
	for i, old := range step.nameAt {
		if _, known := n.placeOf[old]; !known {
			n.placeOf[old] = len(n.list)
			n.list = append(n.list, Function{Name: step.spelled[i]})
		}
		step.nameAt[i] = n.placeOf[old]
	}
}

// addRecovered counts a step. One that is unlisted is later than the branches, and has to be put on one.
func (r *root) addRecovered(step *Step, unlisted bool) {
	if step.Number == 0 {
		r.base = step.ID
	} else if step.Parent != step.Number-1 {
		r.forks = append(r.forks, fork{step.Number, step.Parent})
	}
	r.steps, r.events = step.Number, r.events+min(step.Events, events.MaxIndex)
	r.counters[events.Terms] = min(max(r.counters[events.Terms], step.Terms), events.MaxIndex)
	if !unlisted {
		return
	}
	if r.branch(r.current).Head != step.Parent {
		r.current = r.freeName(step.Parent)
		r.branches = append(r.branches, Branch{Name: r.current})
	}
	branch := r.branch(r.current)
	branch.Head, branch.Cursor, branch.Unfinished, branch.Outcome = step.Number, step.Cursor, true, Outcome{}
}

// closeUpLedger renumbers the chunks that were found.
func (r *recovery) closeUpLedger(t *txn, next *root, l ledger, recorded int) error {
	var chunks [][]byte
	cursor := t.buckets[ledgersBucket].Cursor()
	for key, value := cursor.Seek(l.key(0)); len(key) == len(l.key(0)) && key[0] == byte(l); key, value = cursor.Next() {
		number := int(binary.BigEndian.Uint32(key[1:]))
		if number >= recorded && !r.loss.Refs {
			break
		}
		if data, err := unseal(ledgersBucket, key, value); err == nil {
			chunks = append(chunks, bytes.Clone(data))
		}
	}
	next.chunks[l] = len(chunks)
	r.loss.Ledgers = r.loss.Ledgers || len(chunks) < recorded
	for number, chunk := range chunks {
		if err := t.put(ledgersBucket, l.key(number), chunk); err != nil {
			return err
		}
	}
	return nil
}
