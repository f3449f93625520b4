package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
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
	Stages   []string          `json:"stages"`
	// Identities has an entry for each stage.
	Identities map[string]string `json:"identities"`
	Unrecorded []string          `json:"unrecorded,omitempty"`
	Follows    []followedRow     `json:"follows,omitempty"`
	Output     string            `json:"output,omitempty"`
	TimedOut   bool              `json:"timed_out,omitempty"`
}

// followedRow has a Store if the module's own is at hand.
type followedRow struct {
	Module string `json:"module"`
	Store  string `json:"store,omitempty"`
}

type failedIn struct {
	Pass     string `json:"pass"`
	Function string `json:"function"`
	Stage    string `json:"stage"`
}

func newInfoCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info",
		Short:   "Say where a history came from, how it ended and how large it is",
		Long:    "Say where a history came from, how it ended and how large it is. Of a folder, give a row for each store.",
		Example: "  sbstore info\n  sbstore -s crash.db info --json\n  sbstore -s stores info",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if build.IsFolder(app.storePath()) {
				return writeBuildInfo(app)
			}
			h, err := app.open()
			if err != nil {
				return err
			}
			around := &build.Build{}
			if len(h.Info().Follows) > 0 {
				around = build.Beside(h.Path())
			}
			row, err := describeStore(h, around)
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

func writeBuildInfo(app *app) error {
	b, err := build.Open(app.storePath())
	if err != nil {
		return err
	}
	table := app.out.Table()
	if !app.json {
		table.Row("STORE", "MODULE", "STAGES", "STEPS", "IDENTITY", "OUTCOME")
	}
	err = app.eachStore(func(h *history.History) error {
		row, err := describeStore(h, b)
		if err != nil {
			return err
		} else if app.json {
			return app.out.JSON(row)
		}
		table.Row(row.Store, build.ModuleName(h), strings.Join(row.Stages, ","), row.Steps, identityText(row), history.OutcomeText(h.Current()))
		return nil
	})
	return cmp.Or(table.Flush(), err)
}

// describeStore looks in around for the stores that h follows.
func describeStore(h *history.History, around *build.Build) (infoRow, error) {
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
		Identities: map[string]string{}, Output: info.Output, TimedOut: branch.Outcome.TimedOut,
	}
	if run := branch.Outcome.FailedIn; run.Pass != "" {
		row.FailedIn = &failedIn{run.Pass, run.Function, run.Stage.String()}
	}
	for _, s := range history.Stages(info) {
		row.Stages = append(row.Stages, s.Stage.String())
		row.Identities[s.Stage.String()] = s.Identity.String()
	}
	for _, stage := range info.Unrecorded {
		row.Unrecorded = append(row.Unrecorded, stage.String())
	}
	for _, p := range info.Follows {
		followed := followedRow{Module: cmp.Or(p.Module, p.Output)}
		if earlier := around.Resolve(p, &build.Store{Path: h.Path(), Info: info}); earlier != nil {
			followed.Store = earlier.Path
		}
		row.Follows = append(row.Follows, followed)
	}
	return row, err
}

// identityText is one word, unless the stages differ.
func identityText(row infoRow) string {
	var parts []string
	mixed := false
	for _, stage := range row.Stages {
		parts = append(parts, row.Identities[stage]+" in "+stage)
		mixed = mixed || row.Identities[stage] != row.Identity
	}
	if mixed {
		return strings.Join(parts, ", ")
	}
	return row.Identity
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
	line("stages", strings.Join(row.Stages, ", "))
	line("not here", linkEdge(h))
	for _, followed := range row.Follows {
		line("follows", followed.Module+" ("+cmp.Or(followed.Store, "no store of it is at hand")+")")
	}
	line("identity", identityText(row))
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
	for _, path := range build.Siblings(h.Store) {
		line("other module", path)
	}
	return table.Flush()
}
