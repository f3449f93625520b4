package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type searchRow struct {
	audit.Stamp
	Function   string   `json:"function"`
	Change     string   `json:"change"`
	Text       string   `json:"text"`
	Value      string   `json:"value"`
	Other      string   `json:"other,omitempty"`
	Both       bool     `json:"both"`
	Outcome    string   `json:"outcome"`
	Variable   string   `json:"variable,omitempty"`
	Attributes []string `json:"attributes,omitempty"`
	debuginfo.Fields
	Origin *ancestryRow `json:"origin,omitempty"`
	origin
}

func newSearchCommand(app *app) *cobra.Command {
	var options audit.SearchOptions
	var ignoreCase, fixed bool
	var line string
	writer := hitWriter{app: app, short: shortNames{}}
	s := survey[audit.Hit]{app: app, write: writer.write}
	s.query = func(h *history.History, filter audit.Filter, emit func(audit.Hit) error) error {
		own := options
		own.Filter, own.Ancestry = filter, filter.Function != nil
		own.Earlier = s.span == "" && !build.IsFolder(app.storePath()) // a folder has the earlier stores anyway
		return audit.Search(h, own, emit)
	}
	cmd := &cobra.Command{
		Use:   "search REGEX [FOLDER]",
		Short: "Find the steps that added or removed matching code",
		Long: `Find the steps that added or removed an instruction that matches, as 'git log -G'
does. REGEX has Go's syntax, and is tried on the text as 'show' prints it.
It also finds debug records, by their text or their variable's name, and the
attributes that a function or a call gained or lost, as whole words.

A change in place removes the old text and adds the new. If both match, both are
listed; --net leaves those out, so that 'search --net nsw' lists only where the flag
came or went. New numbers for unnamed values are no change, and nor is a move.

Given a folder, here or with -s, it searches each store in it. A store made at
link time is searched after those that it follows, unless you give --range.`,
		Example: "  sbstore search poison --func main\n  sbstore search --net ' nsw '\n  sbstore search '<8 x float>' build/stores --json\n  sbstore search 'icmp.*null' --line main.c:12",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			gctune.ForQuery()
			if options.Pattern, err = compilePattern(args[0], fixed, ignoreCase); err != nil {
				return err
			}
			if options.Line, err = parseLineFlag(line); err != nil {
				return err
			}
			writer.pattern = options.Pattern
			if err = s.run(args[1:]); err == nil && writer.last.Step == 0 && !app.json {
				app.notef("no step added or removed anything that matches")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&options.Net, "net", false, "leave out changes that match both before and after")
	cmd.Flags().BoolVar(&options.Reverted, "reverted", false, "search what reverted steps tried, too")
	cmd.Flags().BoolVarP(&ignoreCase, "ignore-case", "i", false, "match either case")
	cmd.Flags().BoolVarP(&fixed, "fixed-strings", "F", false, "take REGEX as plain text")
	cmd.Flags().StringVar(&line, "line", "", "only the code of the source line `FILE:N`, and what was inlined at it")
	addMetadataFlag(cmd, &writer.metadata)
	s.addFlags(cmd)
	return cmd
}

func compilePattern(text string, fixed, ignoreCase bool) (*regexp.Regexp, error) {
	if fixed {
		text = regexp.QuoteMeta(text)
	}
	if ignoreCase {
		text = "(?i)" + text
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil, usagef("%v; give -F to search for plain text", err)
	}
	return pattern, nil
}

// hitWriter prints hits under a heading for each step and function.
type hitWriter struct {
	app   *app
	short shortNames
	last  audit.Hit
	from  origin

	pattern  *regexp.Regexp
	metadata bool
}

func (w *hitWriter) write(from origin, hit audit.Hit) error {
	out, change, sign, otherSign, style := w.app.out, "removed", "-", "now", term.Removed
	if hit.Added {
		change, sign, otherSign, style = "added", "+", "was", term.Added
	}
	if hit.In != nil {
		from = origin{Module: hit.In.Module(), Store: hit.In.Path, Stage: hit.In.Stage().String(), several: true}
	}
	heads := hit.Step != w.last.Step || hit.Function != w.last.Function || from != w.from
	w.last, w.from = hit, from
	if w.app.json {
		return out.JSON(searchRow{
			hit.Stamp, hit.Function, change, hit.Text, hit.Value.String(), hit.Other, hit.Both, outcomeOf(hit.Reverted),
			variableName(hit.Variable), hit.Attributes, hit.Source.Fields(), describeAncestry(hit.Ancestry), from,
		})
	}
	if heads {
		from.label(out)
		out.Paint(term.Revision, "%d %s", hit.Step, term.Cell(hit.Pass))
		out.Printf(" in %s", w.short.of(hit.Function))
		if hit.Reverted {
			out.Paint(term.Removed, " (reverted)")
		}
		out.Printf("\n")
	}
	from.label(out)
	text, attributes := brief(hit.Text, hit.Other, hit.Variable, w.metadata), strings.Join(hit.Attributes, " ")
	if hit.Header && attributes != "" && !w.metadata {
		out.Paint(style, "  %-7s %s %s", hit.Value, sign, attributes)
		endLine(out, "of the function", hit.Source.Short())
		return nil
	}
	if attributes != "" {
		attributes = "with " + attributes
	} else if !w.pattern.MatchString(text) && !w.pattern.MatchString("  "+text) { // what matched must show
		text = hit.Text
	}
	out.Paint(style, "  %-7s %s %s", hit.Value, sign, text)
	compiled := ""
	if a := hit.Ancestry; a != nil && !a.IsIn(hit.Function) {
		compiled = "from " + w.short.of(a.Function) + ofStore(a.In)
	}
	endLine(out, attributes, hit.Source.Short(), compiled)
	if hit.Other != "" && !hit.Both {
		from.label(out)
		out.Paint(term.Faint, "  %9s %s\n", otherSign, brief(hit.Other, hit.Text, hit.Variable, w.metadata))
	}
	return nil
}

func variableName(v *debuginfo.Variable) string {
	if v == nil {
		return ""
	}
	return v.Name
}

// parseLineFlag reads the value of --line, which may be empty.
func parseLineFlag(text string) (debuginfo.Line, error) {
	line, err := debuginfo.ParseLine(text)
	if err != nil && text != "" {
		return line, usageError{err}
	}
	return line, nil
}
