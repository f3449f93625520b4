package main

import (
	"fmt"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

// remarkWindow is how many steps' remarks are read at once.
const remarkWindow = 1024

// reasons writes why steps were made: their own reasons and notes, and the optimizer's remarks.
type reasons struct {
	history *history.History
	window  int
	remarks map[int][]store.Remark
}

func newReasons(h *history.History) *reasons { return &reasons{history: h, window: -1} }

func (r *reasons) remarksOf(step int) ([]store.Remark, error) {
	if window := step / remarkWindow; window != r.window {
		all, err := r.history.Remarks(window*remarkWindow, (window+1)*remarkWindow-1)
		if err != nil {
			return nil, err
		}
		r.window, r.remarks = window, map[int][]store.Remark{}
		for _, remark := range all {
			if !remark.Idle {
				r.remarks[remark.Step] = append(r.remarks[remark.Step], remark)
			}
		}
	}
	return r.remarks[step], nil
}

// write prints a line for each reason, with repeats folded.
func (r *reasons) write(out *term.Output, step *store.Step, prefix string) error {
	var lines []string
	counts := map[string]int{}
	add := func(label, text string) {
		if line := label + ": " + text; text != "" {
			counts[line]++
			if counts[line] == 1 {
				lines = append(lines, line)
			}
		}
	}
	if step.Scope != "("+step.Function+")" { // a component of one function says nothing new
		add("on", step.Scope)
	}
	add("reason", step.Reason)
	for _, note := range step.Notes {
		add(note.Key, note.Value)
	}
	remarks, err := r.remarksOf(step.Number)
	for _, remark := range remarks {
		if remark.File != "" {
			remark.Message = fmt.Sprintf("%s:%d:%d: %s", remark.File, remark.Line, remark.Column, remark.Message)
		}
		add(remark.Kind.String(), remark.Message)
	}
	for _, line := range lines {
		out.Printf("%s%s", prefix, term.Cell(line))
		if counts[line] > 1 {
			out.Paint(term.Faint, " (%d times)", counts[line])
		}
		out.Printf("\n")
	}
	return err
}
