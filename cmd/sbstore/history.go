package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

type historyRow struct {
	stampRow
	Kind     audit.Kind `json:"kind"`
	Text     string     `json:"text"`
	Value    string     `json:"value,omitempty"`
	Role     audit.Role `json:"role"`
	Depth    int        `json:"depth"`
	Function string     `json:"function"`
	Block    string     `json:"block,omitempty"`
	Was      string     `json:"was,omitempty"`
	Link     string     `json:"link,omitempty"`
	Of       string     `json:"of,omitempty"`
	Basis    string     `json:"basis,omitempty"`
	debuginfo.Fields
	Variable   string     `json:"variable,omitempty"`
	Live       *bool      `json:"live,omitempty"`
	Tried      audit.Kind `json:"tried,omitempty"`
	Edge       bool       `json:"edge,omitempty"`
	ValueStore string     `json:"value_store,omitempty"`
	Reason     string     `json:"reason,omitempty"`
}

type historyCommand struct {
	*app
	at, branch, line, variable string
	metadata                   bool
	audit.HistoryOptions
}

func newHistoryCommand(app *app) *cobra.Command {
	c := historyCommand{app: app, HistoryOptions: audit.HistoryOptions{Earlier: true}}
	cmd := &cobra.Command{
		Use:   "history {VALUE --func NAME | --var NAME --func NAME | --line FILE:N}",
		Short: "Show the life of an instruction, a variable or a source line",
		Long: `Show each step that made, changed, moved or erased a value, with what it was made
from and what became of it. A link is observed if LLVM or the overlay reported it.
Otherwise it is inferred, and may be wrong.

VALUE is an ID from blame, such as v12; or %name or %7, as 'show' prints the function
at --at or at the head. A name that is gone by then means the last value to have had it.

--line follows all instructions of a source line, wherever they are inlined, and those
that are inlined at it. It needs debug info.

--var follows the locations of a source variable, and names the step that lost the
last one. It needs -g.

From a store made at link time, all three go on into the stores that it follows.`,
		Example:           "  sbstore history v812 --func main\n  sbstore history %7 --func main --at 37\n  sbstore history --line main.c:12\n  sbstore history --var count --func main",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	cmd.Flags().StringVar(&c.at, "at", "", "read VALUE as it is spelled at `REV`, and follow a branch that has REV")
	cmd.Flags().StringVar(&c.branch, "branch", "", "follow the branch `NAME`")
	cmd.Flags().StringVar(&c.line, "line", "", "follow the source line `FILE:N`")
	cmd.Flags().StringVar(&c.variable, "var", "", "follow the source variable `NAME`")
	addMetadataFlag(cmd, &c.metadata)
	cmd.Flags().BoolVar(&c.Full, "full", false, "show the changes of each ancestor and successor too")
	cmd.Flags().BoolVar(&c.Callers, "callers", false, "look for inlined copies even if the function lives on (slower)")
	_ = cmd.RegisterFlagCompletionFunc("at", app.completeRevision)
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func (c *historyCommand) run(args []string) error {
	if len(args)+min(len(c.line), 1)+min(len(c.variable), 1) != 1 {
		return usagef("give one of a value, --var NAME and --line FILE:N")
	}
	if c.variable != "" && c.function == "" {
		return usagef("name the variable's function with --func")
	}
	line, err := parseLineFlag(c.line)
	if err != nil {
		return err
	}
	gctune.ForQuery()
	if c.line != "" && c.function+c.at+c.branch == "" && build.IsFolder(c.storePath()) {
		return c.followLineInBuild(line)
	}
	h, f, err := c.openWithin()
	if err != nil {
		return err
	}
	at, err := c.resolve(h, f)
	if err != nil {
		return err
	}
	var entries []audit.Entry
	switch {
	case c.variable != "":
		return c.followVariable(h, f)
	case c.line != "":
		entries, err = audit.LineHistory(h, f, line, c.HistoryOptions)
	default:
		entries, err = c.followValue(h, f, args[0], at)
	}
	if err != nil {
		return err
	}
	var unrecorded []string
	for _, e := range entries {
		if e.Edge {
			unrecorded = append(unrecorded, e.Function)
		}
	}
	defer c.noteLinkInput(h, unrecorded)
	return c.write(entries)
}

// followLineInBuild follows a source line through each store of a folder that has it.
func (c *historyCommand) followLineInBuild(line debuginfo.Line) error {
	b, err := c.openBuild()
	if err != nil {
		return err
	}
	var all []audit.Entry
	var absence error
	i := 0
	for answer := range build.Each(b.Paths(), func(h *history.History) ([]audit.Entry, error) {
		return audit.LineHistory(h, nil, line, audit.HistoryOptions{End: h.Head().Step})
	}) {
		switch missing := new(demangle.NotFound); {
		case answer.Err == nil:
		case !errors.Is(answer.Err, audit.ErrNoLine):
			return errors.New(withPath(answer.Path, answer.Err))
		case absence == nil || !errors.As(answer.Err, &missing): // a store that has the file knows more
			absence = answer.Err
		}
		for _, e := range answer.Result {
			e.In = b.Stores[i]
			all = append(all, e)
		}
		i++
	}
	if len(all) == 0 {
		return absence
	}
	return c.write(all)
}

// resolve returns where the value is spelled, and sets where its history ends.
func (c *historyCommand) resolve(h *history.History, f *history.Function) (at history.Point, err error) {
	branches := h.Branches()
	named := slices.IndexFunc(branches, func(b store.Branch) bool { return b.Name == cmp.Or(c.branch, c.at) })
	if named < 0 && c.branch != "" {
		return at, fmt.Errorf("there is no branch %s; 'sbstore branch' lists them", c.branch)
	}
	view, err := h.OnBranch(c.branch)
	if err == nil {
		at, err = view.Resolve(cmp.Or(c.at, "head"), f)
	}
	if err != nil {
		return at, err
	}
	c.End = audit.EndFor(h, at)
	if named >= 0 {
		c.End = branches[named].Head
	}
	if !h.Line(c.End).Contains(at.Step) {
		return at, fmt.Errorf("revision %s is not on the branch %s; leave out --branch", c.at, c.branch)
	}
	return at, nil
}

func (c *historyCommand) followValue(h *history.History, f *history.Function, query string, at history.Point) ([]audit.Entry, error) {
	value, err := audit.FindValue(h, f, query, at)
	if err != nil {
		return nil, err
	}
	return audit.History(h, f, value, c.HistoryOptions)
}

func (c *historyCommand) followVariable(h *history.History, f *history.Function) error {
	life, err := audit.VariableHistory(h, f, c.variable, c.HistoryOptions)
	if err == nil {
		err = c.write(life.Entries)
	}
	if err == nil && !c.json {
		c.out.Paint(term.Heading, "%s %s\n", term.Cell(c.variable), variableVerdict(life))
	}
	return err
}

// variableVerdict ends a sentence that starts with the variable's name.
func variableVerdict(life *audit.VariableLife) string {
	var lost *audit.Entry
	for i := range life.Entries {
		if life.Entries[i].Kind == audit.Lost {
			lost = &life.Entries[i]
		}
	}
	where := func(e *audit.Entry) string { return term.Cell(e.Source.Short()) }
	when := func(e *audit.Entry) string { return fmt.Sprintf("in step %d%s", e.Step, ofStore(e.In)) }
	left := "still has " + phrase.Count(life.Live, "location")
	switch {
	case life.Live == 0 && lost != nil:
		return fmt.Sprintf("(%s) is optimized out: %s lost its last location %s", where(lost), term.Cell(lost.Pass), when(lost))
	case lost != nil:
		return fmt.Sprintf("%s, but the one at %s is optimized out: %s lost its last location %s", left, where(lost), term.Cell(lost.Pass), when(lost))
	case life.Live > 0 && len(life.Killed) > 0:
		killed := &life.Killed[len(life.Killed)-1]
		return fmt.Sprintf("(%s) %s, but is optimized out after the record %s, which %s left with no value %s",
			where(killed), left, killed.Value, term.Cell(killed.Pass), when(killed))
	case life.Live > 0:
		return left + " at the end of the IR's history; code generation may lose more"
	case !slices.ContainsFunc(life.Entries, func(e audit.Entry) bool { return e.Live }):
		return "has no location in any record here: it came without one from the front end, an earlier stage or a callee"
	}
	last := &life.Entries[len(life.Entries)-1]
	return fmt.Sprintf("went with its function's body, which %s erased %s", term.Cell(last.Pass), when(last))
}

func ofStore(in *build.Store) string {
	if in == nil {
		return ""
	}
	return " of " + term.Cell(in.Path)
}

func (c *historyCommand) write(entries []audit.Entry) (err error) {
	if !c.json {
		c.writeText(entries)
	}
	for i := 0; c.json && i < len(entries) && err == nil; i++ {
		err = c.out.JSON(describeEntry(&entries[i]))
	}
	return err
}

func describeEntry(e *audit.Entry) historyRow {
	row := historyRow{
		stampRow: describeStamp(e.Stamp), Edge: e.Edge, Kind: e.Kind, Text: e.Text, Role: e.Role, Depth: e.Depth, Function: e.Function, Block: e.Block, Was: e.Was,
		Fields: e.Source.Fields(), Variable: variableName(e.Variable), Tried: e.Tried, Reason: e.Reason,
	}
	if e.Variable != nil {
		row.Live = &e.Live
	}
	if e.Value != 0 {
		row.Value = e.Value.String()
	}
	if e.Link != nil {
		row.Link, row.Of, row.Basis = "inferred", e.Link.Of.String(), e.Link.Basis
		row.ValueStore = storeFieldsOf(e.Link.Store).Store
		if e.Link.Observed {
			row.Link = "observed"
		}
	}
	return row
}

// writeText prints a heading for each step, and under it a sentence for each entry.
func (c *historyCommand) writeText(entries []audit.Entry) {
	out, short, width := c.out, shortNames{}, 0
	for i := range entries {
		width = max(width, len(sentence(describeEntry(&entries[i]))))
	}
	function := ""
	for i := range entries {
		e := &entries[i]
		row := describeEntry(e)
		if i == 0 || row.Step != entries[i-1].Step || e.In != entries[i-1].In || workedIn(e) != function {
			function = workedIn(e)
			out.Paint(term.Revision, "%d %s", row.Step, term.Cell(row.Pass))
			out.Printf(" in %s", short.of(function))
			if e.In != nil {
				out.Paint(term.MovedFrom, " [%s, %s]", term.Cell(row.Module), term.Cell(row.Store))
			}
			if row.Reason != "" {
				out.Printf(": %s", term.Cell(row.Reason))
			}
			out.Printf("\n")
		}
		was := row.Was
		if isMove(row) {
			was = ""
		}
		out.Printf("  %-*s  %s", width, sentence(row), brief(row.Text, was, e.Variable, c.metadata))
		endLine(out, asides(e, row, function, short)...)
		if was != "" {
			out.Paint(term.Faint, "  %*s  %s\n", width, "was", brief(was, row.Text, e.Variable, c.metadata))
		}
	}
}

// workedIn returns the function that an entry's step worked in. What it inlined is elsewhere.
func workedIn(e *audit.Entry) string {
	if e.Link != nil {
		return e.Link.In
	}
	return e.Function
}

func isMove(row historyRow) bool { return cmp.Or(row.Tried, row.Kind) == "move" }

// sentence says what happened to which value: "v12 use-set", or "v12 replaced-by v30".
func sentence(row historyRow) string {
	switch {
	case row.Link != "":
		return strings.TrimSpace(row.Of + " " + string(row.Kind) + " " + row.Value)
	case row.Tried != "":
		return row.Value + " " + string(row.Tried) + " (reverted)"
	}
	return row.Value + " " + string(row.Kind)
}

func asides(e *audit.Entry, row historyRow, function string, short shortNames) (notes []string) {
	switch {
	case row.Basis != "":
		notes = append(notes, row.Link+" from "+row.Basis)
	case row.Link != "":
		notes = append(notes, row.Link)
	case isMove(row) && row.Was == row.Block:
		notes = append(notes, "within "+row.Block)
	case isMove(row):
		notes = append(notes, "from "+cmp.Or(row.Was, "no block")+" to "+cmp.Or(row.Block, "no block"))
	}
	if row.Function != function {
		notes = append(notes, "in "+short.of(row.Function))
	}
	if row.Source != "" && (row.Kind == "create" || row.Kind == "attach" || row.Kind == audit.Origin || row.Kind == audit.Lost) {
		notes = append(notes, e.Source.Short())
	}
	return notes
}
