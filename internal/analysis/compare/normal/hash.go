package normal

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir/match"
)

// hashCode hashes each item with all that it depends on. Across a loop's back edge it takes the hash of the
// round before, and it goes on for as long as another round tells more phis apart.
func (r *Reader) hashCode() {
	f := r.form
	var allocas, phis []int32
	for i := range f.Items {
		switch item := &f.Items[i]; item.kind {
		case alloca:
			allocas = append(allocas, int32(i))
		case phi:
			phis = append(phis, int32(i))
			for at := item.first; at < item.last; at++ {
				f.operands[at].role = r.weightInto(item.block, f.operands[at].from)
			}
		}
	}
	slices.SortFunc(allocas, func(a, b int32) int { return int(f.Items[a].order - f.Items[b].order) })
	for position, i := range allocas {
		f.Items[i].order = int32(position)
	}
	for i := range r.hashes {
		r.hashes[i] = append(r.hashes[i][:0], make([]match.Hash, len(f.Items))...)
	}
	const maxRounds = 6
	for round, distinct := 1, 0; ; round++ {
		var sum match.Hash
		for i := range f.Items {
			if hash := r.hashItem(int32(i)); f.Items[i].kind != floating {
				sum += hash
			}
		}
		before := distinct
		distinct = countDistinct(phis, r.hashes[0])
		if len(r.backEdges) == 0 || round > 1 && distinct == before || round == maxRounds {
			f.Code += sum
			return
		}
		r.hashes[0], r.hashes[1] = r.hashes[1], r.hashes[0]
		clear(r.hashes[0])
	}
}

func countDistinct(items []int32, hashes []match.Hash) int {
	list := make([]match.Hash, len(items))
	for i, item := range items {
		list[i] = hashes[item]
	}
	slices.Sort(list)
	return len(slices.Compact(list))
}

func (r *Reader) hashItem(i int32) match.Hash {
	if known := r.hashes[0][i]; known != 0 {
		return known
	}
	item := &r.form.Items[i]
	r.hashes[0][i] = 1 // for a cycle in broken IR
	var operands match.Hash
	for _, operand := range r.form.Operands(item) {
		var hash match.Hash
		if item.kind == phi && r.blocks[operand.from].closesLoop && r.blocks[item.block].number <= r.latestEntry(operand.from) {
			hash = r.hashes[1][operand.Item].With(r.form.Items[operand.Item].Label)
		} else {
			hash = r.hashItem(operand.Item)
		}
		operands += operand.role * (hash | 1) // a product, so that one entry for two edges equals an entry for each
	}
	sum := item.Label.With(operands)
	block := &r.blocks[item.block]
	switch item.kind {
	case pure, phi:
		sum = sum.With(match.Hash(block.number))
	case reads, effect, terminator:
		sum = sum.With(match.Hash(block.number)).With(match.Hash(block.effectsBefore + item.order))
	case alloca:
		sum = sum.With(match.Hash(item.order))
	case floating:
		if r.raw(item.Node).shape == nil { // an argument
			sum = sum.With(match.Hash(item.order))
		}
	}
	r.hashes[0][i] = sum | 2
	return sum | 2
}

// latestEntry returns a block's number. An empty block has none, and if it closes a loop it counts as after all.
func (r *Reader) latestEntry(index int32) int32 {
	if r.blocks[index].isEmpty {
		return r.chains
	}
	return r.blocks[index].number
}

func (r *Reader) hashFeatures() {
	f := r.form
	withOperands := func(item *Item, labelOf func(*Item) match.Hash) match.Hash {
		var sum match.Hash
		for _, operand := range f.Operands(item) {
			if item.kind == phi { // the numbers of blocks change with any edit
				operand.role = 0
			}
			sum += operand.role.With(labelOf(&f.Items[operand.Item]))
		}
		return item.Label.With(sum)
	}
	ownLabel := func(item *Item) match.Hash { return item.Label }
	labelWithAddress := func(item *Item) match.Hash {
		if item.kind == floating {
			return withOperands(item, ownLabel)
		}
		return item.Label
	}
	for i := range f.Items {
		if item := &f.Items[i]; item.kind != floating {
			depth := match.Hash(r.blocks[item.block].loopDepth)
			item.Feature, item.Cost = withOperands(item, labelWithAddress).With(depth)|1, item.Cost.With(depth)
		}
	}
}
