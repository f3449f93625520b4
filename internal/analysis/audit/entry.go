package audit

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// Kind says what an [Entry] tells. For a change to the value itself it is the
// name of an [events.Kind], such as "create" or "use-set".
type Kind string

// The kinds that are not events.
const (
	// Attempt is a change that a reverted step tried.
	Attempt Kind = "reverted"
	// Origin is the making of an ancestor that has no known ancestor itself.
	Origin Kind = "origin"
	// Dropped is the erasure of a successor that has no known successor itself.
	Dropped Kind = "dropped"
	// LinkedFrom joins a value of a link-time base to the same one at the end of its compile.
	LinkedFrom Kind = "linked-from"
	// Lost is the end of the last location of a source variable.
	Lost Kind = "lost"
)

// Role says how the value of an [Entry] is related to the one that was asked about.
type Role string

// The roles.
const (
	Self      Role = "self"
	Ancestor  Role = "ancestor"
	Successor Role = "successor"
)

// Entry is one thing that a step did to a value, or one link between two values.
type Entry struct {
	Stamp
	Kind Kind
	Role Role
	// Depth is how many links lie between Value and the value that was asked about.
	Depth int
	// Value is what Text spells. It is zero for a constant or a global.
	Value    events.ID
	Function string
	// Text and Block are as show prints them after the step; or before it, for
	// an erasure and for a link to an ancestor.
	Text, Block string
	// Was is the text before a change in place, or the block before a move.
	Was string
	// Source is where Value is in the source code, then each call that it was inlined through.
	Source debuginfo.Location
	// Variable is set if Value is a debug record, and Live if Text gives the variable a location.
	Variable *debuginfo.Variable
	Live     bool
	// Tried is what an Attempt would have done.
	Tried Kind
	// Reason is the step's own, if it gave one.
	Reason string
	// Link is set if the entry joins Value to another.
	Link *Link
	// Edge is set if Value came into the link from a compile that no store is found of.
	Edge bool

	function events.ID
}

// Link joins the value of an [Entry] to one that is nearer to the value that was asked about.
type Link struct {
	Of events.ID
	// In is the function in which the step made the link.
	In string
	// Observed is set if LLVM or the overlay reported the link. Otherwise it is inferred, and may be wrong.
	Observed bool
	// Basis says what an inferred link rests on.
	Basis string
	// Store is the one that Value is in, for [LinkedFrom].
	Store *build.Store
}

// linkKinds names each relation, looking back and looking forward.
var linkKinds = [...]struct{ back, forward Kind }{
	lineage.Replaced:   {"replaces", "replaced-by"},
	lineage.Folded:     {"folded-from", "folded-into"},
	lineage.Copied:     {"copied-from", "copied-to"},
	lineage.Inlined:    {"inlined-from", "inlined-to"},
	lineage.Selected:   {"selected-from", "selected-to"},
	lineage.Vectorized: {"vectorized-from", "vectorized-to"},
}
