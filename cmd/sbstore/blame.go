package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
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
	debuginfo.Fields
}

type blameCommand struct {
	*app
	all, metadata, source bool
}

func newBlameCommand(app *app) *cobra.Command {
	c := blameCommand{app: app}
	cmd := &cobra.Command{
		Use:   "blame [REV] --func NAME",
		Short: "Show which pass made each instruction, and which last changed it",
		Long: `Print a function at a revision, or at the head. Beside each instruction stand its
stable ID, the step that made it, the last step that moved it or changed an operand
or a flag, and its source line. Give the ID to 'sbstore history' for the rest of its life.

A new name, new metadata, or a block that is moved, split or merged around an
instruction is no change, unless you give --all.

--source prints the function's source instead, with what became of each line.`,
		Example:           "  sbstore blame --func main\n  sbstore blame --source --func main\n  sbstore blame 'licm#1' --func main --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE:              func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	cmd.Flags().BoolVar(&c.source, "source", false, "show the source text, and what became of each line")
	cmd.Flags().BoolVar(&c.all, "all", false, "count every step that touched an instruction, or a source line")
	addMetadataFlag(cmd, &c.metadata)
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func addMetadataFlag(cmd *cobra.Command, metadata *bool) {
	cmd.Flags().BoolVar(metadata, "metadata", false, "show all attachments, such as !dbg")
}

func (c *blameCommand) run(args []string) error {
	if c.function == "" {
		return usagef("name a function with --func; 'sbstore funcs' lists them")
	}
	gctune.ForQuery()
	h, f, err := c.openWithin()
	if err != nil {
		return err
	}
	point, err := revisionArg(h, args, 0, f)
	if err != nil {
		return err
	}
	if c.source {
		return c.blameSource(h, f, point)
	}
	return c.blameCode(h, f, point)
}

func (c *blameCommand) blameCode(h *history.History, f *history.Function, point history.Point) error {
	blamed, err := audit.BlameIn(h, f, point, audit.IR)
	if err != nil {
		return err
	}
	for i := 0; c.all && i < len(blamed.Lines); i++ {
		blamed.Lines[i].Changed = blamed.Lines[i].Touched
	}
	if c.json {
		return c.writeJSON(f.Name, blamed)
	}
	c.writeText(f.Name, blamed)
	return nil
}

func (c *blameCommand) writeJSON(function string, blamed *audit.Blamed) error {
	block := ""
	for _, line := range blamed.Lines {
		switch line.Class {
		case events.Block:
			block = "%" + strings.TrimSuffix(line.Text, ":")
		case events.Instruction:
			if err := c.out.JSON(blameRow{line.Text, line.Value.String(), line.Created, line.Changed, block, function, line.Source.Fields()}); err != nil {
				return err
			}
		}
	}
	return nil
}

// stampSpeller spells each stamp once, and remembers those that may include other passes.
type stampSpeller struct {
	spelled map[audit.Stamp]string
	mixed   []audit.Stamp
}

func (s *stampSpeller) of(stamp audit.Stamp) string {
	text, known := s.spelled[stamp]
	if !known {
		text = fmt.Sprintf("%d %s", stamp.Step, term.Cell(stamp.Pass))
		if stamp.MayInclude != "" {
			text, s.mixed = text+"?", append(s.mixed, stamp)
		}
		s.spelled[stamp] = text
	}
	return text
}

func (s *stampSpeller) writeNotes(out *term.Output) {
	slices.SortFunc(s.mixed, func(a, b audit.Stamp) int { return a.Step - b.Step })
	for _, stamp := range s.mixed {
		out.Paint(term.Faint, "; step %d may include %s, which the dump does not show apart\n", stamp.Step, term.Cell(stamp.MayInclude))
	}
}

func (c *blameCommand) writeText(function string, blamed *audit.Blamed) {
	out, stamps := c.out, stampSpeller{spelled: map[audit.Stamp]string{}}
	lines := slices.DeleteFunc(blamed.Lines, func(line audit.BlameLine) bool { return line.Class == events.Argument || line.Debug && !c.metadata })
	lastChange := func(line *audit.BlameLine) string {
		if line.Changed == line.Created {
			return ""
		}
		return stamps.of(line.Changed)
	}
	value, created, changed := len("VALUE"), len("CREATED"), len("CHANGED")
	for i := range lines {
		if line := &lines[i]; line.Class == events.Instruction {
			value, created, changed = max(value, len(line.Value.String())), max(created, len(stamps.of(line.Created))), max(changed, len(lastChange(line)))
		}
	}
	if demangled := demangle.Demangle(function); demangled != function {
		out.Paint(term.Faint, "; %s\n", term.Cell(demangled))
	}
	out.Paint(term.Heading, "%-*s  %-*s  %-*s  %s\n", value, "VALUE", created, "CREATED", changed, "CHANGED", brief(blamed.Header, "", nil, c.metadata))
	for i := range lines {
		line := &lines[i]
		if line.Class == events.Block {
			out.Printf("%*s%s\n", value+created+changed+6, "", line.Text)
			continue
		}
		out.Paint(term.Faint, "%-*s", value, line.Value)
		out.Paint(term.Revision, "  %-*s  %-*s", created, stamps.of(line.Created), changed, lastChange(line))
		out.Printf("    %s", brief(line.Text, "", nil, c.metadata))
		endLine(out, line.Source.Short())
	}
	stamps.writeNotes(out)
}

// brief returns an instruction for a person to read: with only the attachments that differ from
// the other side of a change, and a debug record with its variable's name. With metadata it is exact.
func brief(text, other string, variable *debuginfo.Variable, metadata bool) string {
	switch {
	case metadata:
		return text
	case variable != nil && (other == "" || variable.Spell(text) != variable.Spell(other)):
		return variable.Spell(text)
	}
	return debuginfo.HideAttachments(text, other)
}

// endLine ends a line with a comment made of the notes that are not empty.
func endLine(out *term.Output, notes ...string) {
	if notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" }); len(notes) > 0 {
		out.Paint(term.Faint, "  ; %s", term.Cell(strings.Join(notes, ", ")))
	}
	out.Printf("\n")
}
