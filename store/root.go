package store

import (
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
)

// MainBranch is the branch that a store starts with.
const MainBranch = "main"

var rootKey = []byte("root")

// root is the one record that changes in place. It counts all the others, so
// that one which has gone missing is noticed.
type root struct {
	base, last ulid.ULID // the lowest and the highest key given out
	info       Info
	steps      int // the number of the last one
	events     int
	counters   events.Counters
	forks      []fork
	pages      []events.Unit // of metadata and attribute groups, sorted
	chunks     [ledgerCount]int
	indexed    [groupCount]int // how many index entries each group of units has
	current    string
	branches   []Branch
	tags       []Tag

	format   int  // not stored here, but in the file's stamp
	doubtful bool // not stored: a later commit may have been lost
}

// fork is a step whose parent is not the step numbered just below it.
type fork struct{ step, parent int }

func (r *root) fields(c *codec.Codec) {
	c.Fixed(r.base[:])
	c.Fixed(r.last[:])
	r.info.fields(c)
	codec.Number(c, &r.steps)
	codec.Number(c, &r.events)
	for i := range r.counters {
		codec.Number(c, &r.counters[i])
	}
	codec.List(c, &r.forks, func(f *fork, c *codec.Codec) {
		codec.Number(c, &f.step)
		codec.Number(c, &f.parent)
	})
	codec.Numbers(c, &r.pages)
	for i := range r.chunks {
		codec.Number(c, &r.chunks[i])
	}
	for i := range r.indexed {
		codec.Number(c, &r.indexed[i])
	}
	c.String(&r.current)
	codec.List(c, &r.branches, (*Branch).fields)
	codec.List(c, &r.tags, (*Tag).fields)
	r.info.optional(c)
	codec.OptionalEach(c, 32, r.branches, (*Branch).optional)
	c.EndOptional()
}

func readRoot(v *view) (*root, error) {
	r := &root{format: v.stamp.Format, doubtful: v.snapshot.MayHaveLostCommit(v.stamp)}
	if err := v.decode(metaBucket, rootKey, r.fields); err != nil {
		return nil, err
	}
	// A step or an event takes more than its key, so callers may allocate by these counts.
	if !r.consistent() || int64(max(r.steps, r.events)) > v.snapshot.Bytes()/int64(len(r.base)) {
		return nil, damaged("its root record contradicts itself")
	}
	return r, nil
}

func (r *root) consistent() bool {
	previous := 0
	for _, f := range r.forks {
		if f.step <= previous || f.parent >= f.step || f.step > r.steps {
			return false
		}
		previous = f.step
	}
	return r.branch(r.current) != nil && slices.Max(r.counters[:]) <= events.MaxIndex &&
		!slices.ContainsFunc(r.branches, func(b Branch) bool { return b.Head > r.steps }) &&
		!slices.ContainsFunc(r.tags, func(t Tag) bool { return t.Step > r.steps })
}

// notedInfo keeps word of a lost commit, since the next commit or a copy removes the signs of it.
func (r *root) notedInfo() Info {
	info := r.info
	if r.doubtful {
		info.Notes = append(slices.Clip(info.Notes), Note{"damage", fmt.Sprintf("a commit after step %d may have been lost", r.steps)})
	}
	return info
}

// parent returns the step before one on its branch.
func (r *root) parent(step int) int {
	if at, found := slices.BinarySearchFunc(r.forks, step, func(f fork, step int) int { return f.step - step }); found {
		return r.forks[at].parent
	}
	return max(step-1, 0)
}

func (r *root) write(t *txn) error { return t.put(metaBucket, rootKey, codec.Append(nil, r.fields)) }

func (r *root) branch(name string) *Branch {
	if i := slices.IndexFunc(r.branches, func(b Branch) bool { return b.Name == name }); i >= 0 {
		return &r.branches[i]
	}
	return nil
}

func (r *root) tag(name string) *Tag {
	if i := slices.IndexFunc(r.tags, func(t Tag) bool { return t.Name == name }); i >= 0 {
		return &r.tags[i]
	}
	return nil
}
