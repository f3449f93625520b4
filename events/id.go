package events

import (
	"fmt"
	"strconv"
	"strings"
)

// ID names one thing in a history for good: it is never reused, on any branch.
// Its low two bits are its [Space] and the rest its index. Zero means none.
type ID uint64

// Space is one of the four ranges from which IDs are drawn.
type Space uint8

// The numbers are on disk; do not renumber.
const (
	// Values holds all that has a place in the module: globals, arguments,
	// blocks, instructions, debug records and top-level lines.
	Values Space = 0
	// MetadataNodes holds numbered metadata. Index N is printed as !N.
	MetadataNodes Space = 1
	// AttributeGroups holds attribute groups. Index N is printed as #N.
	AttributeGroups Space = 2
	// Terms holds the shapes and constants of a store's dictionary.
	Terms Space = 3
)

// MaxIndex is the largest index of an ID in any space.
const MaxIndex = 1<<31 - 1

// ModuleID is the module itself, the parent of all that is top-level.
const ModuleID ID = 1 << 2

// ID returns the ID with the given index in s.
func (s Space) ID(index uint64) ID { return ID(index<<2 | uint64(s)) }

// Space returns the range that id was drawn from.
func (id ID) Space() Space { return Space(id & 3) }

// Index returns the position of id within its space.
func (id ID) Index() uint64 { return uint64(id >> 2) }

const spacePrefixes = "v!#t"

// String spells id as v12, !12, #12 or t12, by its space.
func (id ID) String() string {
	return spacePrefixes[id.Space():id.Space()+1] + strconv.FormatUint(id.Index(), 10)
}

// ParseID is the inverse of [ID.String].
func ParseID(text string) (ID, error) {
	if text != "" {
		space := strings.IndexByte(spacePrefixes, text[0])
		index, err := strconv.ParseUint(text[1:], 10, 31)
		if space >= 0 && err == nil {
			return Space(space).ID(index), nil
		}
	}
	return 0, fmt.Errorf("%q is not an ID such as v12", text)
}

// Counters holds the first unused index of each [Space].
type Counters [4]uint64

// Unit is a part of a module that can be replayed without the rest: the top
// level ([ModuleID]), one function's body (the function's ID), or a page of
// metadata nodes or attribute groups (the first ID of the page).
type Unit ID

// TopLevel is the unit of globals, function headers and all else at the top level.
const TopLevel = Unit(ModuleID)

// PageSize is how many metadata nodes or attribute groups share a [Unit].
const PageSize = 1024

// PageOf returns the unit that holds a metadata node or an attribute group.
func PageOf(id ID) Unit { return Unit(id.Space().ID(id.Index() &^ (PageSize - 1))) }
