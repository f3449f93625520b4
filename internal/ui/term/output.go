// Package term writes to the terminal: text that cannot drive it, colour, tables,
// JSON Lines and progress.
package term

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"
)

// Output is a buffered stream on which control characters are spelled out, since
// what we print comes from stores and IR that others wrote. A write error shows in Flush.
type Output struct{ w *bufio.Writer }

// NewOutput returns an Output on w.
func NewOutput(w io.Writer) *Output { return &Output{bufio.NewWriterSize(w, 64<<10)} }

// Flush writes what is buffered.
func (o *Output) Flush() error { return o.w.Flush() }

// Write writes text, with each control character but newline and tab escaped as LLVM does: \1B.
func (o *Output) Write(text []byte) (int, error) {
	start := 0
	for at := 0; at < len(text); {
		if isPlain[text[at]] {
			at++
			continue
		}
		r, size := utf8.DecodeRune(text[at:])
		if drivesTerminal(r) || r == utf8.RuneError && size == 1 {
			_, _ = o.w.Write(text[start:at])
			for _, b := range text[at : at+size] {
				fmt.Fprintf(o.w, `\%02X`, b)
			}
			start = at + size
		}
		at += size
	}
	_, err := o.w.Write(text[start:])
	return len(text), err
}

// isPlain marks the ASCII that is written as it is. Most output is that, and a table is the quickest test.
var isPlain = func() (table [256]bool) {
	for b := range table {
		table[b] = b >= ' ' && b < 0x7f || b == '\n' || b == '\t'
	}
	return table
}()

func drivesTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Printf is [fmt.Fprintf] on o.
func (o *Output) Printf(format string, args ...any) { fmt.Fprintf(o, format, args...) }

// Style is a look for text. [ColorMode] decides whether it shows.
type Style []color.Attribute

// The styles of all commands.
var (
	Plain     Style
	Heading   = Style{color.Bold}
	Faint     = Style{color.Faint}
	Revision  = Style{color.FgYellow}
	Hunk      = Style{color.FgCyan}
	Added     = Style{color.FgGreen}
	Removed   = Style{color.FgRed}
	MovedTo   = Style{color.FgHiCyan}
	MovedFrom = Style{color.FgMagenta}
)

// Marked returns s reversed, for the part of a line that changed.
func (s Style) Marked() Style { return append(Style{color.ReverseVideo}, s...) }

// Paint is [Output.Printf] in a style.
func (o *Output) Paint(style Style, format string, args ...any) {
	if len(style) > 0 && !color.NoColor {
		c := color.New(style...)
		c.EnableColor() // --color=always overrides NO_COLOR
		c.SetWriter(o.w)
		defer c.UnsetWriter(o.w)
	}
	o.Printf(format, args...)
}

// JSON writes one value as a line of JSON.
func (o *Output) JSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := line.Bytes()
	for { // JSON lets some control characters stand as they are
		at := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && drivesTerminal(r) })
		if at < 0 {
			_, err := o.w.Write(text)
			return err
		}
		r, size := utf8.DecodeRune(text[at:])
		fmt.Fprintf(o.w, `%s\u%04x`, text[:at], r)
		text = text[at+size:]
	}
}

var lineBreaks = strings.NewReplacer("\n", `\0A`, "\t", `\09`, "\v", `\0B`, "\f", `\0C`, "\xff", `\FF`)

// Cell returns text that stays on one line and in one column.
func Cell(text string) string { return lineBreaks.Replace(text) }

// Table aligns rows in columns. It holds them until Flush.
type Table struct{ w *tabwriter.Writer }

// Table starts a table, with a header row if one is given.
func (o *Output) Table(header ...any) *Table {
	t := &Table{tabwriter.NewWriter(o, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		t.Row(header...)
	}
	return t
}

// Row adds a row, each cell printed as by [fmt.Sprint].
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = Cell(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

// Flush writes the table to its Output.
func (t *Table) Flush() error { return t.w.Flush() }
