package compare

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/compare/normal"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/base/lis"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/store"
)

// View is what one side's function looks like across a run.
type View struct {
	// Rows lead from before the run to after it.
	Rows []Row
	// Remarks are the pass's own, on that function.
	Remarks []store.Remark
}

// Row is a row of a side's diff.
type Row struct {
	diff.Row
	// Matters is set where the run treated the two sides differently: on a line that only this side
	// changed so, or on the counterpart of a line that only the other did.
	Matters bool
	// Differs is set if the line is there after the run, and the other side then has none like it.
	Differs bool

	// counterpart is the other side's node that stands for this one, or zero.
	counterpart events.ID
}

// formAt is a function in one state.
type formAt struct {
	normal.Form
	state    *stateReader
	function *ir.Node
}

func (c *Comparison) formsAt(name string, steps [2]int) (forms [2]*formAt, err error) {
	for side, s := range c.sides {
		f := &formAt{}
		if f.state, err = s.open(steps[side]); err != nil {
			return forms, err
		}
		if f.function = f.state.body(name); f.function != nil {
			if err := f.state.LoadFunction(f.function); err != nil {
				return forms, err
			}
		}
		f.state.read(f.function, &f.Form)
		forms[side] = f
	}
	return forms, nil
}

// pairItems returns the items of A and of B that stand for each other.
func pairItems(forms [2]*formAt) (pairs [][2]*normal.Item) {
	for i, partner := range match.Graphs(forms[A].Graph(), forms[B].Graph(), nil) {
		if partner.Confidence != match.Unpaired {
			pairs = append(pairs, [2]*normal.Item{&forms[A].Items[i], &forms[B].Items[partner.Index]})
		}
	}
	return pairs
}

type idSet = map[events.ID]bool

// Views returns both sides of a run.
func (c *Comparison) Views(run *Run) (views [2]View, err error) {
	before, err := c.formsAt(run.Function, run.Before)
	if err != nil {
		return views, err
	}
	after, err := c.formsAt(run.Function, run.After())
	if err != nil {
		return views, err
	}
	differs, matters := differingNodes(after), [2]idSet{}
	for side := range c.sides {
		if views[side], err = c.view(side, run); err != nil {
			return views, err
		}
		matters[side] = changedAlone(side, run, views[side].Rows, before[side], after[side])
	}
	if run.step() == nil {
		matters = differs
	} else if len(matters[A])+len(matters[B]) == 0 {
		matters = [2]idSet{changedNodes(views[A].Rows), changedNodes(views[B].Rows)}
	}
	counterparts := map[events.ID]events.ID{}
	beforePairs := pairItems(before)
	for _, pair := range slices.Concat(beforePairs, pairItems(after)) {
		if pair[A].Feature != 0 && pair[B].Feature != 0 {
			counterparts[pair[A].Node.ID()] = pair[B].Node.ID()
		}
	}
	for i := range views[A].Rows {
		views[A].Rows[i].counterpart = counterparts[views[A].Rows[i].node()]
	}
	for _, pair := range beforePairs {
		if a, b := pair[A].Node.ID(), pair[B].Node.ID(); pair[A].Feature != 0 && (matters[A][a] || matters[B][b]) {
			matters[A][a], matters[B][b] = true, true
		}
	}
	for side := range views {
		for i := range views[side].Rows {
			row := &views[side].Rows[i]
			row.Matters, row.Differs = matters[side][row.node()], row.InNew() && differs[side][row.node()]
		}
	}
	return views, nil
}

// SideBySide sets the rows of both views beside each other, so that counterparts are level where their order allows. Either of a pair may be nil.
func SideBySide(views [2]View) (pairs [][2]*Row) {
	a, b := views[A].Rows, views[B].Rows
	rowOf := map[events.ID]int{}
	for j := len(b) - 1; j >= 0; j-- {
		if b[j].Op != diff.MovedFrom && b[j].node() != 0 {
			rowOf[b[j].node()] = j
		}
	}
	var run lis.Run
	run.Reset(len(b))
	partner := map[int]int{}
	for i := range a {
		if j, ok := rowOf[a[i].counterpart]; ok && a[i].Op != diff.MovedFrom {
			delete(rowOf, a[i].counterpart)
			partner[j] = i
			run.Add(j, 1)
		}
	}
	partner[len(b)] = len(a)
	i, j := 0, 0
	for _, level := range append(slices.Sorted(run.Positions()), len(b)) {
		for i < partner[level] || j < level { // what lies between ends level, as the label before a block's first line should
			var pair [2]*Row
			restA, restB := partner[level]-i, level-j
			if restA >= restB {
				pair[A], i = &a[i], i+1
			}
			if restB >= restA {
				pair[B], j = &b[j], j+1
			}
			pairs = append(pairs, pair)
		}
		if level < len(b) {
			pairs, i, j = append(pairs, [2]*Row{&a[i], &b[j]}), i+1, j+1
		}
	}
	return pairs
}

func (r *Row) node() events.ID {
	if r.New != nil {
		return r.New.Node
	}
	return r.Old.Node
}

func (c *Comparison) view(side int, run *Run) (view View, err error) {
	s, own := c.sides[side], c.names[run.Function][side]
	if own == "" {
		return view, nil
	}
	from, to := history.Point{Step: run.Before[side]}, history.Point{Step: run.After()[side]}
	if v := run.versions[side]; v != nil && v.step != nil {
		from.Step = v.step.Parent
	}
	sections, err := diff.Compare(s.History, from, to, diff.Options{Function: &history.Function{Name: own, IDs: s.ids[run.Function]}, Renumber: true, Sources: true})
	if err != nil {
		return view, err
	}
	for _, section := range sections {
		for _, row := range section.Rows {
			if section.Old != 0 || section.New != 0 {
				view.Rows = append(view.Rows, Row{Row: row})
			}
		}
	}
	view.Remarks, err = c.remarks(side, run)
	return view, err
}

// remarks returns those of a side's step. Where it has none, the run is known only to lie between two steps of the function.
func (c *Comparison) remarks(side int, run *Run) ([]store.Remark, error) {
	s, made := c.sides[side], run.step()
	if made == nil || run.Lacking[side] {
		return nil, nil
	}
	low, high := run.Steps[side], run.Steps[side]
	if low == 0 {
		low, high = run.Before[side], s.nextChange(run.Function, run.Before[side])-1
	}
	all, err := s.History.Remarks(low, high)
	line := s.History.Line(s.Head)
	return slices.DeleteFunc(all, func(r store.Remark) bool {
		return r.Idle != (run.Steps[side] == 0) || !line.Contains(r.Step) || passKey(r.Pass) != made.key || r.Function != "" && s.sharedName(r.Function) != run.Function
	}), err
}

// differingNodes returns those of each side whose features the other has too few of. Among equal ones, it takes those that pair with no equal.
func differingNodes(forms [2]*formAt) [2]idSet {
	more := difference(allFeatures(&forms[A].Form), allFeatures(&forms[B].Form), byFeature)
	paired := map[*normal.Item]bool{}
	for _, pair := range pairItems(forms) {
		if pair[A].Feature == pair[B].Feature {
			paired[pair[A]], paired[pair[B]] = true, true
		}
	}
	nodes := [2]idSet{{}, {}}
	for side, form := range forms {
		for i := range form.Items {
			if item := &form.Items[i]; more[item.Feature]*signOf[side] > 0 && !paired[item] {
				nodes[side][item.Node.ID()] = true
			}
		}
	}
	return nodes
}

func changedNodes(rows []Row) idSet {
	nodes := idSet{}
	for i := range rows {
		if !rows[i].ReadsSame() {
			nodes[rows[i].node()] = true
		}
	}
	return nodes
}

// changedAlone returns the nodes that a side changed in a run, in a way that the other side did not.
func changedAlone(side int, run *Run, rows []Row, before, after *formAt) idSet {
	var changes [2][]change
	for i, v := range run.versions {
		if v != nil {
			changes[i] = v.changes
		}
	}
	more, changed, nodes := difference(changes[side], changes[1-side], byFeature), changedNodes(rows), idSet{}
	for sign, form := range map[int]*formAt{-1: before, 1: after} {
		for i := range form.Items {
			if item := &form.Items[i]; more[item.Feature]*sign > 0 && changed[item.Node.ID()] {
				nodes[item.Node.ID()] = true
			}
		}
	}
	return nodes
}

// Spelling returns pairs of lines that are the same code and have other flags, attributes or metadata.
// They are from the input if the cause is there, and otherwise from before its run. Those that lasted
// until that run come first. Between releases it looks at flags alone, since all else differs everywhere.
func (c *Comparison) Spelling(cause *Cause) (lines [][2]string, err error) {
	before, err := c.formsAt(cause.Function, cause.Before)
	forms := before
	if cause.Input && err == nil {
		forms, err = c.formsAt(cause.Function, [2]int{})
	}
	if err != nil || forms[A].function == nil || forms[B].function == nil {
		return nil, err
	}
	pairs := slices.DeleteFunc(pairItems(forms), func(pair [2]*normal.Item) bool {
		a, b := pair[A].Node, pair[B].Node
		switch {
		case a.Class() != events.Instruction || b.Class() != events.Instruction:
			return true
		case pair[A].Label != pair[B].Label:
			return !cause.Input
		case c.sameRelease:
			return forms[A].state.hasher.Content(a) == forms[B].state.hasher.Content(b)
		}
		return forms[A].state.forms.Flags(a) == forms[B].state.forms.Flags(b)
	})
	rank := func(pair [2]*normal.Item) int {
		if before[A].state.Module.Lookup(pair[A].Node.ID()) == nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(pairs, func(x, y [2]*normal.Item) int { return rank(x) - rank(y) })
	if c.sameRelease {
		lines = differingAttributes(forms)
	}
	printers := [2]func(*ir.Node) string{forms[A].printer(), forms[B].printer()}
	for _, pair := range pairs {
		a, b := printers[A](pair[A].Node), printers[B](pair[B].Node)
		if pair[A].Node.Shape().Text() != pair[B].Node.Shape().Text() || pair[A].Label != pair[B].Label {
			a, b = debuginfo.HideAttachments(a, ""), debuginfo.HideAttachments(b, "")
		} else if location().MatchString(a) && location().MatchString(b) {
			a, b = location().ReplaceAllString(a, ""), location().ReplaceAllString(b, "")
		}
		lines = append(lines, [2]string{a, b})
	}
	return lines, nil
}

var location = lazy.Regexp(`, !dbg !\d+`)

func (f *formAt) printer() func(*ir.Node) string {
	p := f.state.Printer()
	p.Number(f.function)
	return p.Text
}

// differingAttributes returns, as one pair of lines or none, the function attributes that only one side has.
func differingAttributes(forms [2]*formAt) [][2]string {
	var lists [2][]string
	for side, form := range forms {
		for _, operand := range form.function.AppendOperands(nil) {
			if operand.Class() == events.Attributes {
				lists[side] = diff.Attributes(operand)
			}
		}
	}
	if slices.Equal(lists[A], lists[B]) {
		return nil
	}
	var pair [2]string
	for side, list := range lists {
		only := slices.DeleteFunc(slices.Clone(list), func(attribute string) bool { return slices.Contains(lists[1-side], attribute) })
		pair[side] = "attributes { " + strings.Join(append(only, "..."), " ") + " }"
	}
	return [][2]string{pair}
}
