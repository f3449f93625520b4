package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type sourceLineRow struct {
	File      string      `json:"file"`
	Line      int         `json:"line"`
	Text      string      `json:"text"`
	FirstSize int         `json:"first_size"`
	LastSize  int         `json:"last_size"`
	Effects   []effectRow `json:"effects"`
	Function  string      `json:"function"`
}

type effectRow struct {
	audit.Stamp
	Net map[string]int `json:"net"`
}

// How much of a line's fate and text is shown without --all.
const (
	maxEffects     = 2
	maxLabels      = 3
	maxSourceWidth = 60
)

func (c *blameCommand) blameSource(h *history.History, f *history.Function, point history.Point) error {
	if point.Event != 0 {
		return usagef("--source takes a whole step, not the event %s", point)
	}
	blamed, err := audit.BlameSource(h, f, point.Step)
	if err != nil {
		return err
	}
	text, err := debuginfo.ReadSource(blamed.Declared, blamed.Checksum)
	if errors.Is(err, debuginfo.ErrChanged) {
		c.notef("warning: %v, so its text may not fit the lines", err)
	} else if err != nil {
		c.notef("warning: the source text is left out: %v", err)
	}
	lines := withLinesBetween(blamed, text)
	if !c.json {
		c.writeSource(blamed.Declared, lines, text)
		return nil
	}
	for _, line := range lines {
		row := sourceLineRow{blamed.Declared.File, line.Line, lineOf(text, line.Line), line.First, line.Last, []effectRow{}, f.Name}
		for _, effect := range line.Effects {
			row.Effects = append(row.Effects, effectRow{effect.Stamp, effect.Net})
		}
		if err := c.out.JSON(row); err != nil {
			return err
		}
	}
	return nil
}

func lineOf(text []string, number int) string {
	if number < 1 || number > len(text) {
		return ""
	}
	return text[number-1]
}

// withLinesBetween adds the function's lines that never had code, where their text is known, and puts line 0 last.
func withLinesBetween(blamed *audit.SourceBlame, text []string) (lines []audit.SourceLine) {
	next, unplaced := blamed.Declared.Line, []audit.SourceLine(nil)
	for _, line := range blamed.Lines {
		if line.Line == 0 {
			unplaced = append(unplaced, line)
			continue
		}
		for ; next > 0 && next < line.Line && next <= len(text); next++ {
			lines = append(lines, audit.SourceLine{Line: next})
		}
		lines, next = append(lines, line), max(next, line.Line+1)
	}
	return append(lines, unplaced...)
}

func (c *blameCommand) writeSource(declared debuginfo.Position, lines []audit.SourceLine, text []string) {
	out, stamps := c.out, newStampSpeller()
	shown, width := make([]string, len(lines)), len(declared.File)
	for i, line := range lines {
		shown[i] = term.Cell(strings.ReplaceAll(lineOf(text, line.Line), "\t", "    "))
		if runes := []rune(shown[i]); len(runes) > maxSourceWidth && !c.all {
			shown[i] = string(runes[:maxSourceWidth-3]) + "..."
		}
		if line.Line == 0 {
			shown[i] = "(no line)"
		}
		width = max(width, len([]rune(shown[i])))
	}
	out.Paint(term.Heading, "%5s %5s %5s  %-*s  %s\n", "LINE", "BASE", "NOW", width, term.Cell(declared.File), "WHAT BECAME OF IT")
	for i, line := range lines {
		first, last, style := "", "", term.Plain
		if line.First+line.Last+len(line.Effects) > 0 {
			first, last = strconv.Itoa(line.First), strconv.Itoa(line.Last)
		}
		if last == "0" {
			style = term.Faint
		}
		out.Paint(term.Faint, "%5d %5s %5s  ", line.Line, first, last)
		if len(line.Effects) == 0 {
			out.Paint(style, "%s\n", shown[i])
			continue
		}
		separator := "; "
		if c.all {
			separator = fmt.Sprintf("\n%*s", len(" LINE  BASE   NOW    ")+width, "")
		}
		out.Paint(style, "%-*s  ", width, shown[i])
		out.Paint(term.Revision, "%s\n", strings.Join(c.spellEffects(line.Effects, stamps), separator))
	}
	stamps.writeNotes(out)
}

// spellEffects keeps the effects that say most, in order, unless all are wanted.
func (c *blameCommand) spellEffects(effects []audit.Effect, stamps *stampSpeller) (spelled []string) {
	shown := effects
	if !c.all {
		shown = audit.Notable(effects, maxEffects)
	}
	for _, effect := range shown {
		labels := slices.SortedFunc(maps.Keys(effect.Net), func(a, b string) int {
			return cmp.Or(cmp.Compare(audit.Weight(b), audit.Weight(a)), strings.Compare(a, b))
		})
		var parts []string
		for i, label := range labels {
			count := effect.Net[label]
			switch {
			case i == maxLabels && !c.all:
				parts = append(parts, "...")
			case i > maxLabels && !c.all:
			case count == 1 || count == -1:
				parts = append(parts, fmt.Sprintf("%+d", count)[:1]+term.Cell(label))
			default:
				parts = append(parts, fmt.Sprintf("%+d %s", count, term.Cell(label)))
			}
		}
		spelled = append(spelled, stamps.of(effect.Stamp)+" "+strings.Join(parts, " "))
	}
	if more := len(effects) - len(shown); more > 0 {
		spelled = append(spelled, fmt.Sprintf("%d more", more))
	}
	return spelled
}
