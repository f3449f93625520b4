// Package query asks from Go what the commands diff, blame and bisect ask, and
// walks a history step by step. It only reads a store.
//
// Revisions are spelled as in package replay, and a function's name may be demangled.
package query

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

// History is an open store, as it was when it was opened. It is not safe for concurrent use.
type History struct{ inner *history.History }

// Open opens the store at path. A session may go on writing it meanwhile.
// If damage may have cost it its last commit, the error wraps [store.ErrDamaged].
func Open(path string) (*History, error) {
	h, err := history.Open(path)
	if err != nil {
		return nil, err
	}
	if warning := h.Warning(); warning != "" {
		h.Close()
		return nil, fmt.Errorf("%w: %s", store.ErrDamaged, warning)
	}
	return &History{h}, nil
}

// Close releases the store. Its cursors are of no use afterwards.
func (h *History) Close() error { return h.inner.Close() }

// module returns a context of its own for the state after a step.
func (h *History) module(step int) (*overlay.Context, error) {
	return replay.At(h.inner.Path(), strconv.Itoa(step))
}

// ChangeKind says how a line of IR differs between two states.
type ChangeKind string

// The kinds of [Change].
const (
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
	Changed ChangeKind = "changed"
	Moved   ChangeKind = "moved"
)

// Change is a line of IR that differs.
type Change struct {
	Kind ChangeKind
	// Function is the name of the function that it is in, or "" at the top level and for metadata.
	Function string
	// Value is what the line spells, in the later state if it is there.
	Value events.ID
	// Before and After are the line in each state, or "". Unnamed values are spelled by their IDs, as %v12.
	Before, After string
}

var changeKinds = map[diff.Op]ChangeKind{diff.Added: Added, diff.Removed: Removed, diff.Changed: Changed, diff.MovedTo: Moved}

// Diff returns the lines in which two revisions differ: those of one function, or all if the name is empty.
func (h *History) Diff(from, to, function string) (changes []Change, err error) {
	options := diff.Options{Exact: true, IDs: true}
	if function != "" {
		if options.Function, err = h.inner.FindFunction(function); err != nil {
			return nil, err
		}
	}
	span, err := h.span(from, to, options.Function)
	if err != nil {
		return nil, err
	}
	sections, err := diff.Compare(h.inner, span.From, span.To, options)
	for _, section := range sections {
		for _, row := range section.Rows {
			if kind, differs := changeKinds[row.Op]; differs {
				changes = append(changes, newChange(kind, section.Name, row))
			}
		}
	}
	return changes, err
}

func newChange(kind ChangeKind, section string, row diff.Row) Change {
	c := Change{Kind: kind}
	if name, ok := strings.CutPrefix(section, "@"); ok {
		c.Function = name
	}
	if row.Old != nil {
		c.Value, c.Before = row.Old.Node, strings.TrimSpace(row.Old.Text)
	}
	if row.New != nil {
		c.Value, c.After = row.New.Node, strings.TrimSpace(row.New.Text)
	}
	return c
}

func (h *History) span(from, to string, within *history.Function) (span history.Span, err error) {
	span.From, err = h.inner.Resolve(from, within)
	if err == nil {
		span.To, err = h.inner.Resolve(to, within)
	}
	return span, err
}

// Origin names a step and its pass. Step zero is the base.
type Origin struct {
	Step int
	Pass string
}

// BlameLine is an instruction, with the steps that made it what it is.
type BlameLine struct {
	Value events.ID
	Text  string
	// Changed is the last step to make it, move it, or change an operand or a flag.
	Created, Changed Origin
}

// Blame returns the IR instructions of a function at a revision, in order. It looks no further back than this store's base.
func (h *History) Blame(revision, function string) (lines []BlameLine, err error) {
	f, err := h.inner.FindFunction(function)
	if err != nil {
		return nil, err
	}
	point, err := h.inner.Resolve(revision, f)
	if err != nil {
		return nil, err
	}
	blamed, err := audit.BlameIn(h.inner, f, point, audit.BlameOptions{Dialect: audit.IR})
	if err != nil {
		return nil, err
	}
	for _, l := range blamed.Lines {
		if l.Class == events.Instruction {
			lines = append(lines, BlameLine{l.Value, l.Text, Origin{l.Created.Step, l.Created.Pass}, Origin{l.Changed.Step, l.Changed.Pass}})
		}
	}
	return lines, nil
}
