package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/bisect/buildsearch"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

// defaultBisectFolder gets the suspects' stores, unless -s names a folder.
const defaultBisectFolder = "sbstore.bisect"

type suspectRow struct {
	Module string `json:"module"`
	Store  string `json:"store"`
	Stage  string `json:"stage"`
	// Step is null for a run that made none.
	Step     *int   `json:"step"`
	Pass     string `json:"pass"`
	Pipeline string `json:"pipeline"`
	Function string `json:"function"`
	Why      string `json:"why"`
}

type buildBisectionRow struct {
	suspectRow
	Sure      bool         `json:"sure"`
	Suspects  []suspectRow `json:"suspects,omitempty"`
	Failure   string       `json:"failure"`
	Tests     int          `json:"tests"`
	Builds    int          `json:"builds"`
	Reused    int          `json:"reused"`
	Flaky     bool         `json:"flaky"`
	Edits     []eventRow   `json:"edits"`
	EditsNote string       `json:"edits_note,omitempty"`
}

// buildOptions checks the command line of bisect --build.
func buildOptions(app *app, cmd *cobra.Command, line string, shared *bisect.Options) (buildsearch.Options, error) {
	o := buildsearch.Options{Line: line, Test: shared.Test, Folder: defaultBisectFolder, All: shared.All, Edits: shared.Edits, Resume: shared.Resume}
	for _, flag := range [...]string{"good", "bad", "jobs"} {
		if cmd.Flags().Changed(flag) {
			return o, usagef("--%s does not go with --build, whose ends are the build with no optional passes and with all, in one tree", flag)
		}
	}
	switch command := o.Test.Command; {
	case strings.TrimSpace(line) == "":
		return o, usagef("give --build a shell line that builds from clean, as in: --build 'make clean all'")
	case slices.Contains(command, oracle.Placeholder):
		return o, usagef("with --build the test judges what the line has built, and takes no {}")
	case len(command) == 1 && strings.Contains(command[0], " "):
		if _, err := os.Stat(command[0]); err != nil {
			return o, errShellLine
		}
	}
	if app.store != "" {
		if info, err := os.Stat(app.store); err == nil && !info.IsDir() {
			return o, usagef("with --build, -s names a folder for the suspects' stores, and %s is a file", app.store)
		}
		o.Folder = filepath.Join(app.store, "bisect")
	}
	return o, nil
}

func runBuildBisect(app *app, o buildsearch.Options) error {
	ctx, stop := untilInterrupted()
	progress := term.Progress("building", -1, "builds")
	o.Notef = app.notef
	o.Progress = func(what string) {
		progress.Describe(what)
		_ = progress.Add(1) // a terminal that cannot be written to stops no search
	}
	report, err := buildsearch.Run(ctx, o)
	stop()
	_ = progress.Finish()
	if errors.Is(err, context.Canceled) {
		app.notef("interrupted; give --resume with the same line and test to carry on.\nThe tree may hold objects that were built with passes skipped; run the line before you use it.")
		return interrupted
	} else if err != nil {
		return err
	}
	var step store.Step
	if first := &report.Suspects[0]; first.Step != 0 {
		app.history, err = history.Open(first.Store)
		if err == nil {
			step, err = app.history.Step(first.Step)
		}
		if err != nil {
			return err
		}
	}
	if app.json {
		err = app.out.JSON(describeBuildBisection(report, &o, &step))
	} else {
		err = writeBuildBisection(app, report, &o, &step)
	}
	if err != nil {
		return err
	}
	return flakeError(report.Flake)
}

func describeBuildBisection(r *buildsearch.Report, o *buildsearch.Options, step *store.Step) buildBisectionRow {
	row := buildBisectionRow{Sure: r.Sure, Failure: r.Failure.Detail, Tests: r.Runs, Builds: r.Builds, Reused: r.Reused, Flaky: r.Flake != nil}
	for _, s := range r.Suspects {
		row.Suspects = append(row.Suspects, suspectRow{s.Module, s.Store, s.Stage.String(), positive(s.Step), s.Pass, s.Pipeline, s.Function, s.Why})
	}
	row.suspectRow = row.Suspects[0]
	if r.Sure {
		row.Suspects = nil
	}
	row.Edits = describeEdits(r.Edits, step)
	if o.Edits {
		row.EditsNote = strings.ReplaceAll(buildEditsNote(r, step), "\n", " ")
	}
	return row
}

func buildEditsNote(r *buildsearch.Report, step *store.Step) string {
	if r.Edits == nil && r.Sure {
		return "The edits were not searched: that takes a step of the optimizer, whose states the compiler can be given."
	}
	return editsNote(r.Edits, step)
}

func writeBuildBisection(app *app, r *buildsearch.Report, o *buildsearch.Options, step *store.Step) error {
	out, first := app.out, &r.Suspects[0]
	name := term.Cell(bisect.RunName(first.Pass, first.Function))
	switch {
	case r.Flake != nil:
		out.Paint(term.Heading, "The test is flaky. The search ended at %s.", name)
	case r.Sure:
		out.Paint(term.Heading, "The fault is in %s.", name)
	case len(r.Suspects) == 1:
		out.Paint(term.Heading, "The evidence points at %s, but does not settle it.", name)
	default:
		out.Paint(term.Heading, "The evidence leaves %d suspects, the likeliest first.", len(r.Suspects))
	}
	out.Printf("\n")
	for _, s := range r.Suspects {
		where := fmt.Sprintf("stage %s of %s", s.Stage, s.Module)
		if s.Step != 0 {
			where += fmt.Sprintf(", step %d", s.Step)
		}
		if s.Store != "" {
			where += " in " + s.Store
		}
		out.Printf("\n  %s\n    %s\n", term.Cell(bisect.RunName(s.Pass, s.Function)), term.Cell(where))
		for clause := range strings.SplitSeq(s.Why, "; ") {
			out.Printf("    %s\n", term.Cell(clause))
		}
	}
	out.Printf("\nThe ordinary build is bad (%s), and the tree holds it now.\n", term.Cell(r.Failure.Detail))
	writeStderr(out, r.Failure.Stderr)
	writeCost(out, fmt.Sprintf("%s and %s over %s", phrase.Count(r.Builds, "build"), phrase.Count(r.Runs, "test run"), phrase.Count(r.Modules, "module")), r.Reused)
	if first.Store == "" {
		return nil
	}
	if first.Stage == store.Codegen && !first.Died {
		out.Printf("The store is of the first bad probe, so it lacks the later optional passes.\n")
	}
	revision := "head"
	if first.Step != 0 {
		revision = fmt.Sprint(first.Step)
	}
	if first.Step != 0 || first.Died {
		out.Printf("'sbstore -s %s repro %s -o DIR' writes a reproducer.\n", term.Cell(phrase.ShellLine(first.Store)), revision)
	}
	if first.Step == 0 || !r.Sure {
		return nil
	}
	if !o.Edits && first.Stage != store.Codegen {
		out.Printf("With --resume --edits the search goes on into the step.\n")
	}
	out.Printf("\n")
	span := history.Span{From: history.Point{Step: step.Parent}, To: history.Point{Step: step.Number}}
	if err := writeDiff(app, app.history, span, diff.Options{}, defaultContext); err != nil || !o.Edits {
		return err
	}
	return writeEdits(app, r.Edits, step, buildEditsNote(r, step))
}
