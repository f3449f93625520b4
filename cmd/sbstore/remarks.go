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
	Step     int           `json:"step"`
	Pass     string        `json:"pass"`
	Kind     string        `json:"kind"`
	Function string        `json:"function"`
	Message  string        `json:"message"`
	Idle     bool          `json:"idle"`
	Outcome  string        `json:"outcome"`
	Origin   string        `json:"origin,omitempty"`
	Name     string        `json:"name,omitempty"`
	File     string        `json:"file,omitempty"`
	Line     int           `json:"line,omitempty"`
	Column   int           `json:"column,omitempty"`
	Args     []argumentRow `json:"args"`
	origin
}

// argumentRow is one of a list, since a remark may have a key twice.
type argumentRow struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

var remarkStyles = map[store.RemarkKind]term.Style{store.Passed: term.Added, store.Missed: term.Removed, store.Analysis: term.Hunk}

type remarksCommand struct {
	app     *app
	filter  audit.RemarkFilter
	unfold  bool
	short   shortNames
	written bool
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
The text folds repeats; --json never does.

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
	if line != "" {
		if c.filter.Line, err = debuginfo.ParseLine(line); err != nil {
			return usageError{err}
		}
	}
	return nil
}

func (c *remarksCommand) query(h *history.History, filter audit.Filter, emit func(audit.Repeat) error) error {
	own := c.filter
	if own.Filter = filter; h.Info().Remarks {
		c.recorded.Store(true)
	}
	remarks, err := audit.Remarks(h, own)
	if err != nil {
		return err
	}
	if !c.app.json && !c.unfold {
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
	if c.written = true; c.app.json {
		row := remarkRow{
			Step: r.Step, Pass: r.Pass, Kind: r.Kind.String(), Function: r.Function, Message: r.Message, Idle: r.Idle, Outcome: outcomeOf(r.Reverted),
			Origin: r.Origin, Name: r.Name, File: r.File, Line: r.Line, Column: r.Column, Args: make([]argumentRow, len(r.Args)), origin: from,
		}
		for i, arg := range r.Args {
			row.Args[i] = argumentRow(arg)
		}
		return out.JSON(row)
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
		out.Printf(" at %s:%d:%d", term.Cell(r.File), r.Line, r.Column)
	}
	if out.Printf(": %s", term.Cell(r.Readable())); r.Reverted {
		out.Paint(term.Removed, " (reverted)")
	}
	if r.Count > 1 {
		out.Paint(term.Faint, " (%d times)", r.Count)
	}
	out.Printf("\n")
	return nil
}
