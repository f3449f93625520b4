package web

import (
	"errors"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// sourceView is a function's source file, with its IR and its machine code linked to the file's lines.
type sourceView struct {
	File string `json:"file,omitempty"`
	// Line is where the function is declared.
	Line int      `json:"line,omitempty"`
	Text []string `json:"text"`
	// Warning says why Text is missing, or may not fit.
	Warning string     `json:"warning,omitempty"`
	IR      []codeLine `json:"ir"`
	// Assembly is of the state AssemblyAt: that of the IR once it has machine code, and before that the branch's last.
	Assembly   []codeLine `json:"assembly,omitempty"`
	AssemblyAt string     `json:"assembly_at,omitempty"`
}

type codeLine struct {
	Value   string      `json:"value"`
	Text    string      `json:"text"`
	Label   bool        `json:"label,omitempty"`
	Created audit.Stamp `json:"created"`
	Changed audit.Stamp `json:"changed"`
	// Lines are those of the file that the instruction is on or was inlined through, the innermost first.
	Lines []int `json:"lines,omitempty"`
	place
}

func describeSource(q *query) (*sourceView, error) {
	if q.function == nil {
		return nil, errors.New("source text is shown for one function; choose one")
	}
	c, err := q.comparison()
	if err != nil {
		return nil, err
	}
	code, err := audit.BlameIn(q.history, q.function, c.after, audit.BlameOptions{Dialect: audit.IR})
	if err != nil {
		return nil, err
	}
	view := &sourceView{Text: []string{}}
	if err := view.readFile(q, c.after); err != nil {
		return nil, err
	}
	view.IR = view.link(code)
	at := c.after
	if !code.HasMachineCode {
		at = history.Point{Step: q.branch.Head}
	}
	state, err := q.history.At(at)
	if err != nil || !state.Lookup(q.function).IsMachine() {
		return view, err
	}
	if code, err = audit.BlameIn(q.history, q.function, at, audit.BlameOptions{Dialect: audit.Machine}); err != nil {
		return nil, err
	}
	view.Assembly, view.AssemblyAt = view.link(code), at.String()
	return view, nil
}

func (v *sourceView) readFile(q *query, at history.Point) error {
	state, err := q.history.At(at)
	if err != nil {
		return err
	}
	function := state.Lookup(q.function)
	if function.IsMachine() {
		function = function.Attachment(ir.AttachedIR)
	}
	debug := q.history.DebugInfo(at.Step)
	declared := debug.Of(function)
	if len(declared) == 0 {
		v.Warning = "This function has no debug info. Compile with -g to see its source."
		return debug.Err()
	}
	v.File, v.Line = declared[0].File, declared[0].Line
	text, err := debuginfo.ReadSource(declared[0], debug.Checksum(debuginfo.LocationID(function)))
	if err != nil {
		v.Warning = err.Error()
	}
	v.Text = append(v.Text, text...)
	return debug.Err()
}

func (v *sourceView) link(code *audit.Blamed) []codeLine {
	lines := []codeLine{}
	for _, l := range code.Lines {
		if l.Class == events.Argument || l.Debug {
			continue
		}
		line := codeLine{
			Value: l.Value.String(), Text: debuginfo.HideAttachments(l.Text, ""), Label: l.Class == events.Block,
			Created: l.Created, Changed: l.Changed, place: placeOf(l.Source),
		}
		for _, p := range l.Source {
			if p.File == v.File && p.Line > 0 && !slices.Contains(line.Lines, p.Line) {
				line.Lines = append(line.Lines, p.Line)
			}
		}
		lines = append(lines, line)
	}
	return lines
}
