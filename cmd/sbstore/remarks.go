package main

import (
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

type remarkRow struct {
	Step      int           `json:"step"`
	Pass      string        `json:"pass"`
	Kind      string        `json:"kind"`
	Function  string        `json:"function"`
	Message   string        `json:"message"`
	Idle      bool          `json:"idle"`
	Outcome   string        `json:"outcome"`
	Origin    string        `json:"origin,omitempty"`
	Name      string        `json:"name,omitempty"`
	File      string        `json:"file,omitempty"`
	Line      int           `json:"line,omitempty"`
	Column    int           `json:"column,omitempty"`
	Args      []argumentRow `json:"args"`
	State     int           `json:"state"`
	Count     int           `json:"count"`
	InlinedAt []string      `json:"inlined_at,omitempty"`
	Ambiguous bool          `json:"ambiguous,omitempty"`
	Call      string        `json:"call,omitempty"`
	origin
}

// argumentRow is one of a list, since a remark may have a key twice.
type argumentRow struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

var remarkStyles = map[store.RemarkKind]term.Style{store.Passed: term.Added, store.Missed: term.Removed, store.Analysis: term.Hunk}

type remarksCommand struct {
	app          *app
	filter       audit.RemarkFilter
	fold, unfold bool
	short        shortNames
	written      bool
	// attempt counts the runs that have had a heading, of which last is the latest.
	attempt int
	last    placed[audit.Remark]
	// recorded is set once a store is seen to have been asked for remarks.
	recorded atomic.Bool
}

func newRemarksCommand(app *app) *cobra.Command {
	var kinds []string
	var line string
	c := &remarksCommand{app: app, short: shortNames{}}
	s := survey[audit.Repeat]{app: app, query: c.query, write: c.write}
	cmd := &cobra.Command{
		Use:   "remarks [FOLDER]",
		Short: "List the optimizer's reasons, tied to steps",
		Long: `List LLVM's optimization remarks, which 'record --remarks' keeps. A remark from a run
that changed nothing has the step before that run, marked with "+". The reason of a Go
transaction is a remark too: passed if it was accepted, and missed if it was reverted.
The text folds repeats; --json does so only with --fold.

--line also finds the remarks about code that was inlined at the line, such as a loop
in a library's header, and the reasons that come with a missed one. With --line or
--pass, each attempt has a heading with the revision that the pass saw, for 'show'.

Given a folder, here or with -s, it reads each store in it.`,
		Example: "  sbstore remarks --kind missed --pass inline\n  sbstore remarks --line main.c:12\n  sbstore remarks build/stores --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := c.parseFilter(kinds, line); err != nil {
				return err
			}
			err := s.run(args)
			if err == nil && !c.written {
				c.explainSilence()
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "only these `KINDS`: passed, missed, analysis")
	cmd.Flags().StringVar(&line, "line", "", "only those at the source line `FILE:N`")
	cmd.Flags().BoolVar(&c.unfold, "no-fold", false, "print every repeat")
	cmd.Flags().BoolVar(&c.fold, "fold", false, "fold repeats in JSON too")
	cmd.MarkFlagsMutuallyExclusive("fold", "no-fold")
	s.addFlags(cmd)
	return cmd
}

func (c *remarksCommand) parseFilter(kinds []string, line string) (err error) {
	known := []store.RemarkKind{store.Passed, store.Missed, store.Analysis}
	for _, name := range kinds {
		at := slices.IndexFunc(known, func(k store.RemarkKind) bool { return k.String() == name })
		if at < 0 {
			return usagef("--kind takes passed, missed or analysis, not %q", name)
		}
		c.filter.Kinds = append(c.filter.Kinds, known[at])
	}
	c.filter.Line, err = parseLineFlag(line)
	return err
}

func (c *remarksCommand) query(h *history.History, filter audit.Filter, emit func(audit.Repeat) error) error {
	own := c.filter
	own.Filter = filter
	if h.Info().Remarks {
		c.recorded.Store(true)
	}
	remarks, err := audit.Remarks(h, own)
	if err != nil {
		return err
	}
	if c.fold || !c.app.json && !c.unfold {
		for _, repeat := range audit.Fold(remarks) {
			if err := emit(repeat); err != nil {
				return err
			}
		}
		return nil
	}
	for i := 0; i < len(remarks) && err == nil; i++ {
		err = emit(audit.Repeat{Remark: remarks[i], Count: 1})
	}
	return err
}

func (c *remarksCommand) explainSilence() {
	switch {
	case !c.recorded.Load():
		c.app.notef("there are no such remarks; LLVM's are kept only by 'sbstore record --remarks'")
	case c.filter.Line.Line > 0:
		c.app.notef("no remark is at that line; a remark has a line only if the module has debug info")
	case !c.app.json:
		c.app.notef("there are no such remarks")
	}
}

func (c *remarksCommand) write(from origin, r audit.Repeat) error {
	out := c.app.out
	c.written = true
	if c.app.json {
		row := remarkRow{
			Step: r.Step, Pass: r.Pass, Kind: r.Kind.String(), Function: r.Function, Message: r.Message, Idle: r.Idle, Outcome: outcomeOf(r.Reverted),
			Origin: r.Origin, Name: r.Name, File: r.File, Line: r.Line, Column: r.Column, Args: make([]argumentRow, len(r.Args)), origin: from,
			State: r.Saw, Count: r.Count, Ambiguous: r.Ambiguous, Call: r.Call,
		}
		for _, call := range r.InlinedAt {
			row.InlinedAt = append(row.InlinedAt, call.String())
		}
		for i, arg := range r.Args {
			row.Args[i] = argumentRow(arg)
		}
		return out.JSON(row)
	}
	if c.filter.Line.Line > 0 || c.app.pass != "" {
		c.writeHeading(from, &r.Remark)
	}
	from.label(out)
	idle := " "
	if r.Idle {
		idle = "+"
	}
	out.Paint(term.Revision, "%5d%s", r.Step, idle)
	out.Paint(remarkStyles[r.Kind], " %-8s", r.Kind)
	out.Printf(" %s in %s", term.Cell(r.Pass), c.short.of(r.Function))
	if r.File != "" {
		out.Printf(" at %s", term.Cell(append(debuginfo.Location{{File: r.File, Line: r.Line, Column: r.Column}}, r.InlinedAt...).Short()))
	}
	if r.Ambiguous {
		out.Printf(" (or at another copy)")
	}
	out.Printf(": %s", term.Cell(r.Readable()))
	if r.Reverted {
		out.Paint(term.Removed, " (reverted)")
	}
	if r.Count > 1 {
		out.Paint(term.Faint, " (%d times)", r.Count)
	}
	out.Printf("\n")
	return nil
}

// writeHeading starts an attempt, unless a remark is of the same run as the last.
func (c *remarksCommand) writeHeading(from origin, r *audit.Remark) {
	if c.attempt > 0 && c.last.from == from && c.last.row.SameRun(r) {
		return
	}
	c.attempt++
	c.last = placed[audit.Remark]{from, *r}
	from.label(c.app.out)
	c.app.out.Paint(term.Heading, "attempt %d: %s saw %s as it is at revision %d\n", c.attempt, term.Cell(r.Pass), c.short.of(r.Function), r.Saw)
}
