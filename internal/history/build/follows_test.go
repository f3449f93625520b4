package build

import (
	"testing"

	"github.com/sbstore/sbstore/store"
)

func TestALinkFollowsTheStoreOfItsInputAndNoOtherOfThatName(t *testing.T) {
	compile := func(path, output string) *Store {
		return &Store{Path: path, Info: store.Info{Module: "util.c", Dir: "/build", Output: output}}
	}
	linked, other := compile("a.db", "a/util.o"), compile("b.db", "b/util.o")
	link := &Store{Path: "link.db", Info: store.Info{
		Dir: "/build", Stages: []store.StageInfo{{Stage: store.Link}},
		Follows: []store.Predecessor{{Module: "util.c", Output: "a/util.o"}},
	}}
	b := &Build{Stores: []*Store{linked, other, link}}
	if later := b.Successors(linked); len(later) != 1 || later[0] != link {
		t.Errorf("the linked compile goes on in %v", later)
	}
	if later := b.Successors(other); len(later) != 0 {
		t.Errorf("the other compile goes on in %s", later[0].Path)
	}
}
