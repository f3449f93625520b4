package overlay

import (
	"cmp"
	"slices"
)

// CostModel says what an instruction costs. Nil gives each a cost of one.
type CostModel func(*Instruction) int

// Region is a set of instructions of one function that follows edits, and knows
// what they have cost. An instruction that is created in the function joins it,
// one that is erased leaves it, and a revert takes back both.
type Region struct {
	function  *Function
	cost      CostModel
	callbacks [2]CallbackID

	joined  []*Instruction // in order, with those that have left since
	members map[*Instruction]bool
	// original holds the cost of each instruction that the edits did not create, once it has joined or been erased.
	original map[*Instruction]int
	created  map[*Instruction]bool
}

// NewRegion returns an empty region of the function. Close it when it need no longer follow edits.
func (f *Function) NewRegion(cost CostModel) *Region {
	if cost == nil {
		cost = func(*Instruction) int { return 1 }
	}
	r := &Region{function: f, cost: cost, members: map[*Instruction]bool{}, original: map[*Instruction]int{}, created: map[*Instruction]bool{}}
	r.callbacks = [2]CallbackID{f.context().OnCreate(r.onCreate), f.context().OnErase(r.noteOriginal)}
	return r
}

func (r *Region) onCreate(i *Instruction) {
	if _, comesBack := r.original[i]; !comesBack && !r.created[i] && i.Function() == r.function {
		r.created[i] = true
		r.join(i)
	}
}

func (r *Region) noteOriginal(i *Instruction) {
	if _, known := r.original[i]; !known && !r.created[i] && i.Function() == r.function {
		r.original[i] = r.cost(i)
	}
}

func (r *Region) join(i *Instruction) {
	if _, listed := r.members[i]; !listed {
		r.joined = append(r.joined, i)
	}
	r.members[i] = true
}

// Close stops the region from following edits. Later calls do nothing.
func (r *Region) Close() {
	for _, id := range r.callbacks {
		_ = r.function.context().RemoveCallback(id) // fails only if it is gone already
	}
}

// Function returns the function that the region is of.
func (r *Region) Function() *Function { return r.function }

// Add makes instructions of the function members. That is no edit, so a revert leaves it.
func (r *Region) Add(instructions ...*Instruction) error {
	for _, i := range instructions {
		if err := r.function.context().checkOperand(i.node(), &r.function.n); err != nil {
			return err
		}
	}
	for _, i := range instructions {
		r.noteOriginal(i)
		r.join(i)
	}
	return nil
}

// Remove takes an instruction out of the region, and leaves it in the function.
func (r *Region) Remove(i *Instruction) {
	if r.members[i] {
		r.members[i] = false
	}
}

// Contains reports whether an instruction is a member.
func (r *Region) Contains(i *Instruction) bool { return r.members[i] && !i.IsErased() }

// Instructions returns the members, in the order in which they joined.
func (r *Region) Instructions() []*Instruction {
	return slices.DeleteFunc(slices.Clone(r.joined), func(i *Instruction) bool { return !r.Contains(i) })
}

// Cost compares the code before and after the edits. Before is the cost of the
// members that were added, as they were then, and of whatever else has been erased
// from the function. After is that of the members now.
func (r *Region) Cost() (before, after int) {
	for i, cost := range r.original {
		if r.members[i] || i.IsErased() {
			before += cost
		}
	}
	for _, i := range r.Instructions() {
		after += r.cost(i)
	}
	return before, after
}

// AcceptIfCheaper ends a transaction: it accepts it if the region's cost has
// fallen, and else reverts it. The two costs become its notes.
func (r *Region) AcceptIfCheaper(tx *Tx) (accepted bool, err error) {
	if tx == nil {
		return false, misuse(ErrArgument, "the transaction is nil")
	}
	before, after := r.Cost()
	tx.Note("cost-before", before)
	tx.Note("cost-after", after)
	if after >= before {
		tx.info.Reason = cmp.Or(tx.info.Reason, "it is no cheaper")
		return false, tx.Revert()
	}
	err = tx.Accept()
	return err == nil, err
}

// RegionsFromMetadata returns a region for each node that is attached under a
// kind, such as "sandboxvec", with the instructions that have it. Close each.
func (f *Function) RegionsFromMetadata(kind string, cost CostModel) (regions []*Region) {
	byNode := map[*Opaque]*Region{}
	for i := range f.Instructions() {
		node := i.Metadata(kind)
		if node == nil {
			continue
		}
		if byNode[node] == nil {
			byNode[node] = f.NewRegion(cost)
			regions = append(regions, byNode[node])
		}
		byNode[node].noteOriginal(i)
		byNode[node].join(i)
	}
	return regions
}
