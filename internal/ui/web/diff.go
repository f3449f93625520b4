package web

import (
	"cmp"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// maxRows is how many rows a comparison of the whole module sends. Later functions come as counts alone.
const maxRows = 30_000

// foldContext is how many rows stay around a change, as in assets/rows.js.
const foldContext = 4

type diffView struct {
	Rev       string `json:"rev"`
	Before    string `json:"before"`
	After     string `json:"after"`
	Branch    string `json:"branch"`
	Function  string `json:"function,omitempty"`
	Demangled string `json:"demangled,omitempty"`
	// Absent says why the function is in neither state.
	Absent   string     `json:"absent,omitempty"`
	Step     stepDetail `json:"step"`
	Remarks  []remark   `json:"remarks"`
	Sections []section  `json:"sections"`
}

type section struct {
	Title    string `json:"title"`
	Function string `json:"function,omitempty"`
	Added    int    `json:"added"`
	Removed  int    `json:"removed"`
	Changed  int    `json:"changed"`
	Moved    int    `json:"moved"`
	Rows     []row  `json:"rows,omitempty"`
}

type row struct {
	Change string `json:"change"`
	Before *line  `json:"before,omitempty"`
	After  *line  `json:"after,omitempty"`
	// Partner is the index of a move's other row.
	Partner *int `json:"partner,omitempty"`
	// Folded, if set, is how many unchanged lines this row stands for. Before and After are then the last label among them.
	Folded int `json:"folded,omitempty"`
}

type line struct {
	Value   string   `json:"value,omitempty"`
	Text    string   `json:"text"`
	Marks   [][2]int `json:"marks,omitempty"`
	Comment string   `json:"comment,omitempty"`
	// Arguments are those of a function's header: the ID of each, by its name.
	Arguments map[string]string `json:"arguments,omitempty"`
}

func (s *Server) describeDiff(q *query) (*diffView, error) {
	c, err := q.comparison()
	if err != nil {
		return nil, err
	}
	view := &diffView{Rev: c.at.String(), Before: c.before.String(), After: c.after.String(), Branch: q.branch.Name}
	if view.Step, view.Remarks, err = s.describeStep(q, c.at.Step); err != nil {
		return nil, err
	}
	options := diff.Options{Function: q.function, Walk: &s.walk, Exact: q.params.Get("brief") == ""}
	if q.params.Get("fold") != "" && q.function != nil {
		options.Context = foldContext
	}
	sections, err := diff.Compare(q.history, c.before, c.after, options)
	if err != nil {
		return nil, err
	}
	if view.Sections, err = describeSections(q, sections); err != nil {
		return nil, err
	}
	if f := q.function; f != nil {
		view.Function, view.Demangled = funcParam(f.Name), demangle.Demangle(f.Name)
		if len(sections) == 0 {
			view.Absent, err = whyAbsent(q.history, c.after, f)
		}
	}
	return view, err
}

func whyAbsent(h *history.History, p history.Point, f *history.Function) (string, error) {
	state, err := h.At(p)
	if err != nil {
		return "", err
	}
	if _, err := state.Function(f); err != nil {
		return err.Error(), nil
	}
	return "", nil
}

func describeSections(q *query, sections []diff.Section) ([]section, error) {
	listed, err := q.history.Functions()
	if err != nil {
		return nil, err
	}
	nameOf := map[events.ID]string{}
	for _, f := range listed {
		nameOf[f.ID] = cmp.Or(f.Name, f.ID.String())
	}
	described, room := make([]section, len(sections)), maxRows
	for i, s := range sections {
		d := &described[i]
		d.Title = s.Name
		if id := max(s.New, s.Old); id != 0 {
			d.Title, d.Function = demangle.Demangle(nameOf[id]), funcParam(nameOf[id])
		}
		d.count(s.Rows)
		if room > 0 || d.Function == "" {
			d.Rows, room = describeRows(&s), room-len(s.Rows)
		}
	}
	return described, nil
}

func (s *section) count(rows []diff.Row) {
	for _, r := range rows {
		switch r.Op {
		case diff.Added:
			s.Added++
		case diff.Removed:
			s.Removed++
		case diff.Changed:
			s.Changed++
		case diff.MovedTo:
			s.Moved++
		}
	}
}

// describeRows folds those that are not near a change, if the comparison says which are.
func describeRows(s *diff.Section) (described []row) {
	firstEnd := map[*diff.Line]int{} // of each move, by its old line
	near := s.Near
	for at, r := range s.Rows {
		if len(near) > 0 && at == near[0].End {
			near = near[1:]
			if len(near) == 0 || at < near[0].Start {
				described = append(described, row{Change: diff.Same.String()})
			}
		}
		if s.Near != nil && (len(near) == 0 || at < near[0].Start) {
			gap := &described[len(described)-1]
			gap.Folded++
			if r.New.Class == events.Block {
				gap.Before, gap.After = describeLine(r.Old), describeLine(r.New)
			}
			continue
		}
		i := len(described)
		described = append(described, row{})
		d := &described[i]
		d.Change = r.Op.String()
		if r.InOld() {
			d.Before = describeLine(r.Old)
		}
		if r.InNew() {
			d.After = describeLine(r.New)
		}
		if other, seen := firstEnd[r.Old]; seen {
			d.Partner, described[other].Partner = &other, new(i)
		} else if r.Op == diff.MovedFrom || r.Op == diff.MovedTo {
			firstEnd[r.Old] = i
		}
	}
	return described
}

// describeLine keeps byte offsets, which are also characters': the printer escapes all but ASCII.
func describeLine(l *diff.Line) *line {
	described := &line{Value: valueOf(l), Text: l.Text, Comment: l.Comment}
	if len(l.Arguments) > 0 {
		described.Arguments = map[string]string{}
	}
	for _, argument := range l.Arguments {
		described.Arguments[argument.Name] = argument.Node.String()
	}
	for _, span := range l.Marks {
		described.Marks = append(described.Marks, [2]int{span.Start, span.End})
	}
	return described
}

// valueOf returns the ID of a line that has a life to look into, and otherwise "".
func valueOf(l *diff.Line) string {
	if l.Class != events.Instruction && l.Class != events.Block {
		return ""
	}
	return l.Node.String()
}
