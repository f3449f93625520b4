package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

type infoRow struct {
	Store    string            `json:"store"`
	Format   int               `json:"format"`
	Tool     string            `json:"tool"`
	Command  []string          `json:"command"`
	Module   string            `json:"module"`
	Identity string            `json:"identity"`
	Partial  bool              `json:"partial"`
	Created  time.Time         `json:"created"`
	Steps    int               `json:"steps"`
	Events   int               `json:"events"`
	Branches int               `json:"branches"`
	Tags     int               `json:"tags"`
	Branch   string            `json:"branch"`
	Head     int               `json:"head"`
	Digest   string            `json:"digest"`
	Outcome  string            `json:"outcome"`
	ExitCode int               `json:"exit_code"`
	Signal   string            `json:"signal,omitempty"`
	FailedIn *failedIn         `json:"failed_in,omitempty"`
	Notes    map[string]string `json:"notes,omitempty"`
}

type failedIn struct {
	Pass     string `json:"pass"`
	Function string `json:"function"`
}

func newInfoCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info",
		Short:   "Say where a history came from, how it ended and how large it is",
		Example: "  sbstore info\n  sbstore -s crash.db info --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := app.open()
			if err != nil {
				return err
			}
			row, err := describeStore(h)
			if err != nil {
				return err
			}
			if app.json {
				return app.out.JSON(row)
			}
			return writeInfo(app.out, row, h)
		},
	}
	app.addJSONFlag(cmd)
	return cmd
}

func describeStore(h *history.History) (infoRow, error) {
	info, branch := h.Info(), h.Current()
	base, err := h.Step(0)
	if err != nil {
		return infoRow{}, err
	}
	head, err := h.Step(branch.Head)
	row := infoRow{
		Store: h.Path(), Format: h.Format(), Tool: info.Tool, Command: append([]string{}, info.Command...), Module: info.Module,
		Identity: info.Identity.String(), Partial: info.Partial, Created: base.Time().UTC(),
		Steps: h.NumSteps(), Events: h.NumEvents(), Branches: len(h.Branches()), Tags: len(h.Tags()),
		Branch: branch.Name, Head: branch.Head, Digest: head.Digest.String(),
		Outcome: history.OutcomeWord(branch), ExitCode: branch.Outcome.ExitCode, Signal: branch.Outcome.Signal, Notes: noteMap(info.Notes),
	}
	if run := branch.Outcome.FailedIn; run.Pass != "" {
		row.FailedIn = &failedIn{run.Pass, run.Function}
	}
	return row, err
}

func noteMap(notes []store.Note) map[string]string {
	byKey := make(map[string]string, len(notes))
	for _, note := range notes {
		byKey[note.Key] = note.Value
	}
	return byKey
}

func writeInfo(out *term.Output, row infoRow, h *history.History) error {
	table := out.Table()
	line := func(label, value string) {
		if value != "" {
			table.Row(label, value)
		}
	}
	line("store", fmt.Sprintf("%s (format %d)", row.Store, row.Format))
	line("tool", row.Tool)
	line("command", phrase.ShellLine(row.Command...))
	line("module", row.Module)
	line("created", row.Created.Format(time.RFC3339))
	line("outcome", history.OutcomeText(h.Current()))
	line("identity", row.Identity)
	if row.Partial {
		line("scope", "functions only; a whole module needs a dump made with -print-module-scope")
	}
	table.Row("steps", row.Steps)
	table.Row("events", row.Events)
	line("branch", fmt.Sprintf("%s, at step %d", row.Branch, row.Head))
	line("digest", row.Digest)
	for _, note := range h.Info().Notes {
		line(note.Key, note.Value)
	}
	for _, path := range record.Siblings(h.Store) {
		line("other module", path)
	}
	return table.Flush()
}
