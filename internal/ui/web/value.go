package web

import (
	"errors"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

type valueView struct {
	Value string `json:"value"`
	// At is the state that Text, Operands, Users and the blame are of. It is empty if the value is in neither.
	At       string       `json:"at,omitempty"`
	Text     string       `json:"text,omitempty"`
	Operands []relative   `json:"operands"`
	Users    []relative   `json:"users"`
	Created  *audit.Stamp `json:"created,omitempty"`
	Changed  *audit.Stamp `json:"changed,omitempty"`
	Life     []lifeEntry  `json:"life"`
	place
}

// place is a source location, whole and as a narrow pane has room for it.
type place struct {
	debuginfo.Fields
	Where string `json:"where,omitempty"`
}

func placeOf(l debuginfo.Location) place { return place{l.Fields(), l.Short()} }

// relative is an operand or a user. A constant or a global has no Value.
type relative struct {
	Value string `json:"value,omitempty"`
	Text  string `json:"text"`
}

type lifeEntry struct {
	audit.Stamp
	Kind     audit.Kind `json:"kind"`
	Role     audit.Role `json:"role"`
	Value    string     `json:"value,omitempty"`
	Function string     `json:"function,omitempty"`
	Text     string     `json:"text"`
	Block    string     `json:"block,omitempty"`
	Was      string     `json:"was,omitempty"`
	place
	// Inferred is what a link that was not observed rests on.
	Inferred string `json:"inferred,omitempty"`
}

// life is a value's, as far as a step. The last is kept: it can take long to trace, and each step of a selected value asks for it.
type life struct {
	store   *store.Store
	value   events.ID
	end     int
	entries []lifeEntry
}

func (s *Server) describeValue(q *query) (*valueView, error) {
	if q.function == nil || q.params.Get("value") == "" {
		return nil, errors.New("name a value with value, and its function with func")
	}
	c, err := q.comparison()
	if err != nil {
		return nil, err
	}
	id, err := audit.FindValue(q.history, q.function, q.params.Get("value"), c.after)
	if err != nil {
		return nil, err
	}
	view := &valueView{Value: id.String(), Operands: []relative{}, Users: []relative{}, Life: []lifeEntry{}}
	for _, p := range [...]history.Point{c.after, c.before} {
		if view.At == "" {
			if err := view.lookAt(q, id, p); err != nil {
				return nil, err
			}
		}
	}
	if view.Created != nil {
		// A value that a reverted step made has no life beyond that step.
		if step, err := q.history.Step(view.Created.Step); err != nil || step.Reverted {
			return view, err
		}
	}
	end := q.branch.Head
	if view.At == c.before.String() && !q.line().Contains(c.before.Step) {
		end = audit.EndFor(q.history, c.before)
	}
	view.Life, err = s.lifeOf(q, id, end)
	return view, err
}

// lookAt fills in what one state says of the value, if it has it.
func (v *valueView) lookAt(q *query, id events.ID, p history.Point) error {
	state, err := q.history.At(p)
	if err != nil || state.Lookup(q.function) == nil {
		return err
	}
	function, err := state.Function(q.function)
	if err != nil {
		return err
	}
	n := state.Module.Lookup(id)
	if n == nil || n == function || n.Function() != function {
		return nil
	}
	printer := state.Printer()
	printer.Number(function)
	describe := func(n *ir.Node) relative {
		if n.Live() && n.Function() == function && n != function {
			return relative{n.ID().String(), printer.Text(n)}
		}
		return relative{Text: string(printer.AppendOperand(nil, n))}
	}
	v.At, v.Text = p.String(), printer.Text(n)
	v.place = placeOf(q.history.DebugInfo(p.Step).Of(n))
	for _, operand := range n.AppendOperands(nil) {
		if operand.ID().Space() != events.AttributeGroups {
			v.Operands = append(v.Operands, describe(operand))
		}
	}
	var operands []*ir.Node
	for user := range function.Descendants() { // in the order of the text, which a use list is not
		if operands = user.AppendOperands(operands[:0]); user.Class() == events.Instruction && slices.Contains(operands, n) {
			v.Users = append(v.Users, describe(user))
		}
	}
	return v.blame(q, id, p)
}

func (v *valueView) blame(q *query, id events.ID, p history.Point) error {
	blamed, err := audit.Blame(q.history, q.function, p)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(blamed.Lines, func(l audit.BlameLine) bool { return l.Value == id }); i >= 0 {
		v.Created, v.Changed = &blamed.Lines[i].Created, &blamed.Lines[i].Changed
	}
	return nil
}

func (s *Server) lifeOf(q *query, id events.ID, end int) ([]lifeEntry, error) {
	if last := s.lastLife.Load(); last != nil && last.store == q.history.Store && last.value == id && last.end == end {
		return last.entries, nil
	}
	entries, err := audit.History(q.history, q.function, id, audit.HistoryOptions{End: end})
	if err != nil {
		return nil, err
	}
	described := make([]lifeEntry, len(entries))
	for i := range entries {
		described[i] = describeEntry(&entries[i])
	}
	s.lastLife.Store(&life{q.history.Store, id, end, described})
	return described, nil
}

func describeEntry(e *audit.Entry) lifeEntry {
	described := lifeEntry{Stamp: e.Stamp, Kind: e.Kind, Role: e.Role, Function: funcParam(e.Function), Text: e.Text, Block: e.Block, Was: e.Was}
	if e.Value != 0 {
		described.Value = e.Value.String()
	}
	described.place = placeOf(e.Source)
	if e.Link != nil && !e.Link.Observed {
		described.Inferred = e.Link.Basis
	}
	return described
}
