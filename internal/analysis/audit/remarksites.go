package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// A remark names only the innermost position of its code, which for a loop over a container is in a
// library's header. The calls that it was inlined through are read from the state that the pass saw.

// siteFinder finds the instructions that remarks are about.
type siteFinder struct {
	cursor cursor
	debug  *debuginfo.Reader
	// sites are those of one function in one state, by innermost position.
	sites    map[debuginfo.Position][]site
	function string
	step     int
}

// site is one inlined copy of a position, with an instruction that has it.
type site struct {
	location debuginfo.Location
	text     string
}

func (r *Remark) position() debuginfo.Position {
	return debuginfo.Position{File: r.File, Line: r.Line, Column: r.Column}
}

func withoutDirectory(p debuginfo.Position) debuginfo.Position {
	p.Directory = ""
	return p
}

func (f *siteFinder) sitesOf(r *Remark) ([]site, error) {
	if r.Line == 0 || f.sites != nil && f.function == r.Function && f.step == r.Saw {
		return f.sites[r.position()], nil
	}
	f.sites, f.function, f.step = map[debuginfo.Position][]site{}, r.Function, r.Saw
	if err := f.cursor.seek(r.Saw); err != nil {
		return nil, err
	}
	function := f.cursor.state.Module.Global(r.Function)
	if function == nil {
		return nil, nil
	}
	if err := f.cursor.state.Load(events.Unit(function.ID())); err != nil {
		return nil, err
	}
	for n := range function.Descendants() {
		if n.Class() != events.Instruction || debuginfo.IsRecord(n) || !f.debug.Of(n).HasLine() {
			continue
		}
		location := f.debug.Of(n)
		key := withoutDirectory(location[0])
		at := slices.IndexFunc(f.sites[key], func(s site) bool { return slices.Equal(s.location, location) })
		if at < 0 {
			at, f.sites[key] = len(f.sites[key]), append(f.sites[key], site{location: location})
		}
		if opcode := n.Shape().Opcode(); (opcode == "call" || opcode == "invoke") && labelOf(n) != "" {
			f.sites[key][at].text = f.cursor.stateOf(n).text
		}
	}
	return f.sites[r.position()], cmp.Or(f.debug.Err(), f.cursor.err)
}

// locate fills in where a remark's code was inlined. It reports whether that is at a line, if one is given.
func (f *siteFinder) locate(r *Remark, line debuginfo.Line) (atLine bool, err error) {
	sites, err := f.sitesOf(r)
	atLine = line.Holds(r.position())
	at := slices.IndexFunc(sites, func(s site) bool { return slices.ContainsFunc(s.location, line.Holds) })
	switch {
	case len(sites) == 1:
		r.InlinedAt, r.Call = sites[0].location[1:], sites[0].text
	case at >= 0 && !atLine:
		r.InlinedAt, r.Call = sites[at].location[1:], sites[at].text
		r.Ambiguous = slices.ContainsFunc(sites, func(s site) bool { return !slices.ContainsFunc(s.location, line.Holds) })
	}
	return atLine || at >= 0, err
}

// locateRemarks fills in where the remarks' code was inlined. Given a line, it keeps only those
// at it or inlined at it, and the analyses that lead up to one of them that is missed.
func locateRemarks(h *history.History, remarks []Remark, line debuginfo.Line, end int) ([]Remark, error) {
	finder := siteFinder{cursor: cursor{history: h}, debug: h.DebugInfo(end)}
	inlined, err := finder.inlinedAt(line, end)
	kept := make([]bool, len(remarks))
	for i := 0; i < len(remarks) && err == nil; i++ {
		r := &remarks[i]
		if line.Line == 0 || inlined[r.position()] || line.Holds(r.position()) {
			kept[i], err = finder.locate(r, line)
		}
		for j := i - 1; line.Line > 0 && kept[i] && r.Kind == store.Missed && j >= 0 && remarks[j].Kind == store.Analysis && remarks[j].SameRun(r) && err == nil; j-- {
			if !kept[j] {
				kept[j] = true
				_, err = finder.locate(&remarks[j], line)
			}
		}
	}
	var found []Remark
	for i, r := range remarks {
		if kept[i] || line.Line == 0 {
			found = append(found, r)
		}
	}
	return found, err
}

// inlinedAt returns the positions whose code was ever inlined at a line.
func (f *siteFinder) inlinedAt(line debuginfo.Line, end int) (map[debuginfo.Position]bool, error) {
	positions, h := map[debuginfo.Position]bool{}, f.cursor.history
	if line.Line == 0 || h.Info().Partial {
		return nil, nil
	}
	err := scanModule(h, h.Line(end), func(_ *store.Step, e *events.Event) {
		if location := f.debug.Location(debuginfo.LocationIn(e.Attachments)); len(location) > 1 && slices.ContainsFunc(location[1:], line.Holds) {
			positions[withoutDirectory(location[0])] = true
		}
	})
	return positions, cmp.Or(err, f.debug.Err())
}
