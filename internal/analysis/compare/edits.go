package compare

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/compare/normal"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// change is a feature that a step took away or added.
type change struct {
	feature, cost match.Hash
	// edit is the same for the changes of one step that are tied together by uses.
	edit  int32
	count int32 // negative if taken away
}

func byFeature(c *change) match.Hash { return c.feature }
func byCost(c *change) match.Hash    { return c.cost }

func allFeatures(form *normal.Form) (changes []change) {
	for i := range form.Items {
		if item := &form.Items[i]; item.Feature != 0 {
			changes = append(changes, change{feature: item.Feature, cost: item.Cost, count: 1})
		}
	}
	return changes
}

// difference returns how many more of each key a has than b.
func difference(a, b []change, key func(*change) match.Hash) map[match.Hash]int {
	more := map[match.Hash]int{}
	for i := range a {
		more[key(&a[i])] += int(a[i].count)
	}
	for i := range b {
		more[key(&b[i])] -= int(b[i].count)
	}
	return more
}

func distance(a, b []change, key func(*change) match.Hash) (sum int) {
	for _, more := range difference(a, b, key) {
		sum += abs(more)
	}
	return sum
}

// editFinder groups what a step changed into edits. It numbers the old items first, and then the new.
type editFinder struct {
	parent  []int32 // a union-find forest; unchanged for an item whose feature stays
	partner []int32 // for each old item, the new one of its node, or -1
}

const unchanged = -1

// between returns the changes from one form of a function to the next. Machine
// instructions have no uses to go by, so all that a step does to them is one edit.
func (e *editFinder) between(old, new *normal.Form, asOne bool) []change {
	offset := int32(len(old.Items))
	e.parent, e.partner = e.parent[:0], e.partner[:0]
	for i := range old.Items {
		e.parent = append(e.parent, startOf(&old.Items[i], int32(i)))
	}
	for j := range new.Items {
		e.parent = append(e.parent, startOf(&new.Items[j], offset+int32(j)))
		if new.Items[j].Feature != 0 {
			new.Items[j].Node.Slot = int32(j)
		}
	}
	for i := range old.Items {
		item := &old.Items[i]
		j := item.Node.Slot
		switch {
		case item.Feature == 0 || j < 0 || int(j) >= len(new.Items) || new.Items[j].Node != item.Node || new.Items[j].Feature == 0:
			j = -1
		case new.Items[j].Feature == item.Feature:
			e.parent[i], e.parent[offset+j] = unchanged, unchanged
		default:
			e.join(int32(i), offset+j)
		}
		e.partner = append(e.partner, j)
	}
	e.joinReplacements(old, new)
	e.joinOperands(old, 0)
	e.joinOperands(new, offset)
	changes := e.appendChanges(e.appendChanges(nil, old, 0, -1), new, offset, 1)
	if asOne {
		for i := range changes {
			changes[i].edit = 0
		}
	}
	return netChanges(changes)
}

func startOf(item *normal.Item, index int32) int32 {
	if item.Feature == 0 {
		return unchanged
	}
	return index
}

func (e *editFinder) root(i int32) int32 {
	for e.parent[i] != i {
		e.parent[i] = e.parent[e.parent[i]]
		i = e.parent[i]
	}
	return i
}

func (e *editFinder) join(i, j int32) {
	if e.parent[i] != unchanged && e.parent[j] != unchanged {
		e.parent[e.root(i)] = e.root(j)
	}
}

// joinReplacements joins an item to the one that has its place in a user.
func (e *editFinder) joinReplacements(old, new *normal.Form) {
	for i, j := range e.partner {
		if j < 0 {
			continue
		}
		was, now := old.Operands(&old.Items[i]), new.Operands(&new.Items[j])
		for at := range min(len(was), len(now)) {
			e.join(was[at].Item, int32(len(old.Items))+now[at].Item)
		}
	}
}

func (e *editFinder) joinOperands(form *normal.Form, offset int32) {
	for i := range form.Items {
		user := offset + int32(i)
		if e.parent[user] == unchanged {
			continue
		}
		for _, operand := range form.Operands(&form.Items[i]) {
			e.join(user, offset+operand.Item)
			if address := &form.Items[operand.Item]; address.Feature == 0 {
				for _, part := range form.Operands(address) {
					e.join(user, offset+part.Item)
				}
			}
		}
	}
}

func (e *editFinder) appendChanges(changes []change, form *normal.Form, offset, count int32) []change {
	for i := range form.Items {
		if at := offset + int32(i); e.parent[at] != unchanged {
			changes = append(changes, change{form.Items[i].Feature, form.Items[i].Cost, e.root(at), count})
		}
	}
	return changes
}

// netChanges leaves one change for each feature whose number differs, with an edit that moved it that way.
func netChanges(changes []change) []change {
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.feature, b.feature), cmp.Compare(a.count, b.count), cmp.Compare(a.edit, b.edit))
	})
	net := changes[:0]
	for start, end := 0, 0; start < len(changes); start = end {
		var sum int32
		for end = start; end < len(changes) && changes[end].feature == changes[start].feature; end++ {
			sum += changes[end].count
		}
		kept := changes[start]
		if sum > 0 {
			kept = changes[end-1]
		}
		if sum != 0 {
			kept.count = sum
			net = append(net, kept)
		}
	}
	return slices.Clone(net)
}
