package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type blameRow struct {
	Text     string      `json:"text"`
	Value    string      `json:"value"`
	Created  audit.Stamp `json:"created"`
	Changed  audit.Stamp `json:"changed"`
	Block    string      `json:"block"`
	Function string      `json:"function"`
}

func newBlameCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blame [REV] --func NAME",
		Short: "Show which pass made each instruction, and which last changed it",
		Long: `Print a function at a revision, or at the head. Beside each instruction stand its
stable ID, the step that made it, and the last step that moved it or changed an
operand or a flag. A new name or new metadata is no change. Give the ID to
'sbstore history' for the rest of its life.`,
		Example:           "  sbstore blame --func main\n  sbstore blame 'licm#1' --func main --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			if app.function == "" {
				return usagef("name a function with --func; 'sbstore stats --by function' lists them")
			}
			gctune.ForQuery()
			h, f, err := app.openWithin()
			if err != nil {
				return err
			}
			point, err := revisionArg(h, args, 0, f)
			if err != nil {
				return err
			}
			blamed, err := audit.Blame(h, f, point)
			if err != nil {
				return err
			}
			if app.json {
				return writeBlameJSON(app.out, f.Name, blamed)
			}
			writeBlame(app.out, f.Name, blamed)
			return nil
		},
	}
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func writeBlameJSON(out *term.Output, function string, blamed *audit.Blamed) error {
	block := ""
	for _, line := range blamed.Lines {
		switch line.Class {
		case events.Block:
			block = "%" + strings.TrimSuffix(line.Text, ":")
		case events.Instruction:
			if err := out.JSON(blameRow{line.Text, line.Value.String(), line.Created, line.Changed, block, function}); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeBlame(out *term.Output, function string, blamed *audit.Blamed) {
	spelled := map[audit.Stamp]string{}
	var mixed []audit.Stamp
	width := func(widest *int, stamp audit.Stamp) {
		if spelled[stamp] == "" {
			if spelled[stamp] = fmt.Sprintf("%d %s", stamp.Step, term.Cell(stamp.Pass)); stamp.MayInclude != "" {
				spelled[stamp] += "?"
				mixed = append(mixed, stamp)
			}
		}
		*widest = max(*widest, len(spelled[stamp]))
	}
	value, created, changed := len("VALUE"), len("CREATED"), len("CHANGED")
	for _, line := range blamed.Lines {
		if value = max(value, len(line.Value.String())); line.Class == events.Instruction {
			if width(&created, line.Created); line.Changed != line.Created {
				width(&changed, line.Changed)
			}
		}
	}
	if demangled := demangle.Demangle(function); demangled != function {
		out.Paint(term.Faint, "; %s\n", term.Cell(demangled))
	}
	out.Paint(term.Heading, "%-*s  %-*s  %-*s  %s\n", value, "VALUE", created, "CREATED", changed, "CHANGED", blamed.Header)
	for _, line := range blamed.Lines {
		switch line.Class {
		case events.Block:
			out.Printf("%*s%s\n", value+created+changed+6, "", line.Text)
		case events.Instruction:
			last := ""
			if line.Changed != line.Created {
				last = spelled[line.Changed]
			}
			out.Paint(term.Faint, "%-*s", value, line.Value)
			out.Paint(term.Revision, "  %-*s  %-*s", created, spelled[line.Created], changed, last)
			out.Printf("    %s\n", line.Text)
		}
	}
	slices.SortFunc(mixed, func(a, b audit.Stamp) int { return a.Step - b.Step })
	for _, stamp := range mixed {
		out.Paint(term.Faint, "; step %d may include %s, which the dump does not show apart\n", stamp.Step, term.Cell(stamp.MayInclude))
	}
}
