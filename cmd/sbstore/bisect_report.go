package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

// maxSuspectsShown is how many of a range of skipped steps are listed.
const maxSuspectsShown = 10

const laterAdvice = `That state passes with optnone on each function and each instruction in a block of its own,
which means the same. So the fault is likely to come later, in the code generator that the test runs.
'sbstore bisect --build LINE -- TEST' searches code generation too.
`

type bisectionRow struct {
	// Step is null for a pass that the tool died in, since that made none, and if the good end fails later.
	Step        *int       `json:"step"`
	ID          string     `json:"id,omitempty"`
	Pass        string     `json:"pass"`
	Function    string     `json:"function"`
	Later       bool       `json:"later"`
	Unrecorded  []string   `json:"unrecorded,omitempty"`
	Stage       string     `json:"stage"`
	Pipeline    string     `json:"pipeline,omitempty"`
	BisectLimit *int       `json:"bisect_limit"`
	LastGood    *int       `json:"last_good"`
	Failure     string     `json:"failure"`
	Suspects    []int      `json:"suspects,omitempty"`
	InvalidFrom int        `json:"invalid_from,omitempty"`
	Tests       int        `json:"tests"`
	Reused      int        `json:"reused"`
	Flaky       bool       `json:"flaky"`
	Flips       []flipRow  `json:"flips"`
	Edits       []eventRow `json:"edits"`
	EditsNote   string     `json:"edits_note,omitempty"`
}

type flipRow struct {
	Step        int    `json:"step"`
	Pass        string `json:"pass"`
	Function    string `json:"function"`
	To          string `json:"to"`
	Detail      string `json:"detail"`
	BisectLimit *int   `json:"bisect_limit"`
	Suspects    []int  `json:"suspects,omitempty"`
}

// positive makes zero, which stands for none, a null.
func positive(n int) *int {
	if n == 0 {
		return nil
	}
	return &n
}

// suspects lists the steps that may have caused a flip, if there are several.
func suspects(flip *bisect.Flip) []int {
	if len(flip.Skipped) == 0 {
		return nil
	}
	return append(append([]int{}, flip.Skipped...), flip.Step.Number)
}

func describeBisection(h *history.History, r *bisect.Report, o *bisect.Options) bisectionRow {
	row := bisectionRow{Tests: r.Runs, Reused: r.Reused, Flaky: r.Flake != nil, Flips: []flipRow{}, Edits: []eventRow{}, Later: r.Later}
	for _, stage := range h.Info().Unrecorded {
		row.Unrecorded = append(row.Unrecorded, stage.String())
	}
	if died := r.Died; died != nil {
		row.Pass, row.Function, row.Pipeline, row.BisectLimit = died.Pass, died.Function, died.Pipeline, positive(died.BisectLimit)
		row.LastGood, row.Failure = &r.End, "the tool died"
		row.Stage = died.Stage.String()
		if r.Breakage != nil {
			row.InvalidFrom = r.Breakage.Step.Number
		}
		return row
	}
	if len(r.Flips) == 0 {
		row.Stage, row.Failure = store.Codegen.String(), r.GoodEnd.Detail
		return row
	}
	first := &r.Flips[0]
	step := &first.Step
	row.Stage = step.Stage.String()
	row.Step, row.ID, row.Pass, row.Function, row.Pipeline = &step.Number, step.ID.String(), step.Pass, step.Function, step.Pipeline
	row.BisectLimit, row.LastGood, row.Failure, row.Suspects = positive(step.BisectLimit), &first.From, first.Verdict.Detail, suspects(first)
	for _, f := range r.Flips {
		row.Flips = append(row.Flips, flipRow{
			f.Step.Number, f.Step.Pass, f.Step.Function, string(f.Verdict.Result), f.Verdict.Detail, positive(f.Step.BisectLimit), suspects(&f),
		})
	}
	if o.Edits {
		row.EditsNote = strings.ReplaceAll(editsNote(r.Edits, step), "\n", " ")
	}
	row.Edits = describeEdits(r.Edits, step)
	return row
}

func describeEdits(edits *bisect.Edits, step *store.Step) []eventRow {
	rows := []eventRow{}
	if edits != nil {
		for _, edit := range edits.Events {
			rows = append(rows, describeEvent(step, edit))
		}
	}
	return rows
}

func writeBisection(app *app, r *bisect.Report, o *bisect.Options) error {
	out := app.out
	if died := r.Died; died != nil {
		out.Paint(term.Heading, "The tool died in %s.", term.Cell(bisect.RunName(died.Pass, died.Function)))
		tested := "That pass's input"
		if died.Stage == store.Codegen {
			tested = "The input of code generation"
		}
		out.Printf("\n%s, step %d, passes the test.\n", tested, r.End)
		if b := r.Breakage; b != nil {
			out.Printf("But it has been invalid IR since step %d, %s: %s\n", b.Step.Number, term.Cell(bisect.RunName(b.Step.Pass, b.Step.Function)), term.Cell(b.Problem))
			writeLimit(out, b.Step.BisectLimit)
			out.Printf("'sbstore repro %d -o DIR' writes that step.\n", b.Step.Number)
			return nil
		}
		writeLimit(out, died.BisectLimit)
		out.Printf("'sbstore repro head -o DIR' writes the input, and a script that runs the pass.\n")
		return nil
	}
	if len(r.Flips) == 0 {
		out.Paint(term.Heading, "No step is to blame: the evidence points past the IR.")
		out.Printf("\nThe good end (step %d) fails the test already (%s).\n", r.Start, term.Cell(r.GoodEnd.Detail))
		writeStderr(out, r.GoodEnd.Stderr)
		out.Printf("%s", laterAdvice)
		return nil
	}
	first := &r.Flips[0]
	if err := writeAnswer(app, r, o); err != nil {
		return err
	}
	if o.All {
		if err := writeFlips(out, r.Flips); err != nil {
			return err
		}
	}
	out.Printf("\n")
	if len(first.Skipped) == 0 {
		if err := newReasons(app.history).write(out, &first.Step, "# "); err != nil {
			return err
		}
	}
	span := history.Span{From: history.Point{Step: first.From}, To: history.Point{Step: first.Step.Number}}
	if err := writeDiff(app, app.history, span, diff.Options{}, defaultContext); err != nil || !o.Edits {
		return err
	}
	return writeEdits(app, r.Edits, &first.Step, editsNote(r.Edits, &first.Step))
}

func writeAnswer(app *app, r *bisect.Report, o *bisect.Options) error {
	out, first := app.out, &r.Flips[0]
	step, name := &first.Step, term.Cell(bisect.RunName(first.Step.Pass, first.Step.Function))
	switch {
	case r.Flake != nil:
		out.Paint(term.Heading, "The test is flaky. The search ended at step %d: %s", step.Number, name)
	case len(first.Skipped) > 0:
		out.Paint(term.Heading, "The first bad step is one of %d, since the test skips the states between them:", len(first.Skipped)+1)
	case r.Later:
		out.Paint(term.Heading, "Step %d is the first bad step, but it may be innocent: %s", step.Number, name)
	default:
		out.Paint(term.Heading, "Step %d is the first bad step: %s", step.Number, name)
	}
	out.Printf("\n")
	if err := writeSuspects(app, suspects(first)); err != nil {
		return err
	}
	out.Printf("Step %d is bad (%s), and step %d is good.\n", step.Number, term.Cell(first.Verdict.Detail), first.From)
	writeStderr(out, first.Verdict.Stderr)
	if r.Later {
		out.Printf("%s", laterAdvice)
	}
	if len(first.Skipped) == 0 {
		writeLimit(out, step.BisectLimit)
	}
	writeCost(out, fmt.Sprintf("%s over %s", phrase.Count(r.Runs, "test run"), phrase.Count(r.Steps, "step")), r.Reused)
	if !o.All && r.BadEnd.Detail != first.Verdict.Detail {
		out.Printf("The bad end fails in another way (%s), so there may be a second fault.\n", term.Cell(r.BadEnd.Detail))
	}
	if !o.All && first.From != o.Good.Step {
		out.Printf("A fault that came and went before this step would not be seen; --all tests every state.\n")
	}
	return nil
}

func writeCost(out *term.Output, runs string, reused int) {
	if reused > 0 {
		runs += ", with " + phrase.Count(reused, "saved verdict")
	}
	out.Printf("%s.\n", runs)
}

func writeStderr(out *term.Output, text string) {
	if text != "" {
		out.Paint(term.Faint, "%s", proc.Quoted(text))
		out.Printf("\n")
	}
}

func writeLimit(out *term.Output, limit int) {
	if limit > 0 {
		out.Printf("The pass runs under -opt-bisect-limit=%d, and not under %d.\n", limit, limit-1)
	}
}

func writeSuspects(app *app, numbers []int) error {
	for i, number := range numbers {
		if hidden := len(numbers) - maxSuspectsShown; i >= maxSuspectsShown-1 && i < len(numbers)-1 {
			if i == maxSuspectsShown-1 {
				app.out.Printf("%6s  and %d more\n", "", hidden)
			}
			continue
		}
		step, err := app.history.Step(number)
		if err != nil {
			return err
		}
		writeStepLine(app.out, &step, nil)
	}
	return nil
}

func writeFlips(out *term.Output, flips []bisect.Flip) error {
	out.Printf("\nThe verdict changes %s:\n", phrase.Count(len(flips), "time"))
	table := out.Table("STEP", "TO", "PASS", "LIMIT", "TEST")
	for _, f := range flips {
		step, limit := strconv.Itoa(f.Step.Number), "-"
		if len(f.Skipped) > 0 {
			step = fmt.Sprintf("%d to %s (skips)", f.Skipped[0], step)
		}
		if f.Step.BisectLimit > 0 {
			limit = strconv.Itoa(f.Step.BisectLimit)
		}
		table.Row(step, f.Verdict.Result, bisect.RunName(f.Step.Pass, f.Step.Function), limit, f.Verdict.Detail)
	}
	return table.Flush()
}

func writeEdits(app *app, edits *bisect.Edits, step *store.Step, note string) error {
	app.out.Printf("\n%s\n", note)
	if edits == nil || edits.Unsplit != "" {
		return nil
	}
	for _, edit := range edits.Events {
		if err := writeEvent(app, step, edit); err != nil {
			return err
		}
	}
	return nil
}

// editsNote says what the list of edits does and does not show.
func editsNote(edits *bisect.Edits, step *store.Step) string {
	if edits == nil {
		return "The edits were not searched, since the guilty step is in doubt."
	}
	const caveat = "That is evidence, not proof: a correct edit can expose an older fault."
	share := fmt.Sprintf("%d of the step's %s", len(edits.Events), phrase.Count(step.Events, "event"))
	switch {
	case edits.Unsplit != "":
		return "The step cannot be split: " + edits.Unsplit + "."
	case edits.Invalid != "":
		return fmt.Sprintf("The step leaves invalid IR: %s\nNo part of it was given to the test. The smallest failing set, by that check, is %s.\n%s", edits.Invalid, share, caveat)
	}
	note := fmt.Sprintf("The smallest failing set is %s, which fall into %d groups.\n", share, edits.Groups)
	switch {
	case len(edits.Events) == step.Events:
		note += "No smaller part fails, so the step cannot be split further."
	case edits.Sufficient:
		note += "Applied to the last good state it fails the test, and the rest of the step passes."
	default:
		note += "Applied to the last good state it fails the test, but the rest of the step does not pass either."
	}
	return note + "\n" + caveat
}
