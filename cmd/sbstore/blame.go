package main

import (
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
	Text     string   `json:"text"`
	Value    string   `json:"value"`
	Created  stampRow `json:"created"`
	Changed  stampRow `json:"changed"`
	Block    string   `json:"block"`
	Function string   `json:"function"`
	debuginfo.Fields
	Origin *ancestryRow `json:"origin,omitempty"`
	machineFields
}

type blameCommand struct {
	*app
	all, metadata, source, asm bool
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

In a store made at link time, it goes on into the stores that this one follows: each
instruction has the function and the module that it was compiled in.

--source prints the function's source instead, with what became of each line.

--asm prints its machine code, each instruction with the IR instruction that it was
selected from, and each spill with the value that it holds. Those links are inferred.`,
		Example:           "  sbstore blame --func main\n  sbstore blame --source --func main\n  sbstore blame --asm --func main\n  sbstore blame 'licm#1' --func main --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE:              func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	cmd.Flags().BoolVar(&c.source, "source", false, "show the source text, and what became of each line")
	cmd.Flags().BoolVar(&c.asm, "asm", false, "show the machine code, which 'record --codegen' keeps")
	cmd.MarkFlagsMutuallyExclusive("source", "asm")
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
	options := audit.BlameOptions{Dialect: audit.IR, All: c.all, Earlier: true}
	if c.asm {
		options.Dialect = audit.Machine
	}
	blamed, err := audit.BlameIn(h, f, point, options)
	if err != nil {
		return err
	}
	if c.json {
		err = c.writeJSON(f.Name, blamed)
	} else {
		c.writeText(f.Name, blamed)
	}
	var unrecorded []string
	for _, line := range blamed.Lines {
		if line.Ancestry != nil && line.Ancestry.In == nil {
			unrecorded = append(unrecorded, line.Ancestry.Function)
		}
	}
	c.noteLinkInput(h, unrecorded)
	if blamed.HasMachineCode && !c.asm && !c.json {
		c.notef("this is the IR that instruction selection took; --asm shows the machine code")
	}
	return err
}

func (c *blameCommand) writeJSON(function string, blamed *audit.Blamed) error {
	block := ""
	for _, line := range blamed.Lines {
		switch line.Class {
		case events.Block:
			block = "%" + strings.TrimSuffix(line.Text, ":")
			if c.asm {
				block, _, _ = strings.Cut(block, " ")
			}
		case events.Instruction:
			row := blameRow{
				line.Text, line.Value.String(), describeStamp(line.Created), describeStamp(line.Changed), block, function,
				line.Source.Fields(), describeAncestry(line.Ancestry), describeMachine(line.Machine),
			}
			if err := c.out.JSON(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// shownLine is a line with its columns spelled.
type shownLine struct {
	*audit.BlameLine
	value, created, changed string
}

func (c *blameCommand) writeText(function string, blamed *audit.Blamed) {
	out, stamps := c.out, newStampSpeller()
	lines := make([]shownLine, 0, len(blamed.Lines))
	value, created, changed := len("VALUE"), len("CREATED"), len("CHANGED")
	for i := range blamed.Lines {
		line := shownLine{BlameLine: &blamed.Lines[i]}
		if line.Class == events.Argument || line.Debug && !c.metadata {
			continue
		}
		if line.Class == events.Instruction {
			line.value, line.created = line.Value.String(), stamps.of(line.Created)
			if line.Changed != line.Created {
				line.changed = stamps.of(line.Changed)
			}
		}
		value, created, changed = max(value, len(line.value)), max(created, len(line.created)), max(changed, len(line.changed))
		lines = append(lines, line)
	}
	spaces := strings.Repeat(" ", value+created+changed+6)
	if demangled := demangle.Demangle(function); demangled != function {
		out.Paint(term.Faint, "; %s\n", term.Cell(demangled))
	}
	out.Paint(term.Heading, "%-*s  %-*s  %-*s  %s\n", value, "VALUE", created, "CREATED", changed, "CHANGED", brief(blamed.Header, "", nil, c.metadata))
	for _, line := range lines {
		if line.Class == events.Block {
			out.Printf("%s%s\n", spaces, line.Text)
			continue
		}
		out.Paint(term.Faint, "%s%s", line.value, spaces[:value-len(line.value)])
		out.Paint(term.Revision, "  %s%s  %s%s", line.created, spaces[:created-len(line.created)], line.changed, spaces[:changed-len(line.changed)])
		out.Printf("    %s", brief(line.Text, "", nil, c.metadata))
		notes := append([]string{line.Source.Short()}, machineNotes(line.BlameLine, stamps)...)
		endLine(out, append(notes, stamps.ancestry(line.Ancestry, function))...)
	}
	if c.asm {
		out.Paint(term.Faint, "; ~ marks what is inferred: LLVM keeps no link from a machine instruction to what it stands for\n")
	}
	stamps.writeNotes(out)
	if blamed.Joined != "" && blamed.Joined != audit.IdenticalCode {
		out.Paint(term.Faint, "; the function was found in its compile by %s\n", blamed.Joined)
	}
}

// brief returns an instruction for a person to read: with only the attachments that differ from
// the other side of a change, and a debug record with its variable's name. With metadata it is exact.
func brief(text, other string, variable *debuginfo.Variable, metadata bool) string {
	switch {
	case metadata:
		return text
	case hasMachineNoise(text):
		return briefMachine(text, other)
	case variable != nil && (other == "" || other == text || variable.Spell(text) != variable.Spell(other)):
		return variable.Spell(text)
	}
	return debuginfo.HideAttachments(text, other)
}

// endLine ends a line with a comment made of the notes that are not empty.
func endLine(out *term.Output, notes ...string) {
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	if len(notes) > 0 {
		out.Paint(term.Faint, "  ; %s", term.Cell(strings.Join(notes, ", ")))
	}
	out.Printf("\n")
}
