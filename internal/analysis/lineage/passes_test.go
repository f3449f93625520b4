package lineage

import (
	"testing"

	"github.com/sbstore/sbstore/store"
)

func TestTheInlinerIsNotKnownByAPartOfItsName(t *testing.T) {
	for pass, want := range map[string]bool{
		"InlinerPass": true, "AlwaysInlinerPass": true, "SampleProfileLoaderPass": true, "StripInlineAsmPass": false, "MarkNoInlinePass": false,
	} {
		if step := (&store.Step{Pass: pass}); IsInliner(step) != want || CopiesAcross(step) != want || CopiesWithin(step) == want {
			t.Errorf("%s: IsInliner is %t", pass, IsInliner(step))
		}
	}
}
