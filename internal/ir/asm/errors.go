package asm

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SyntaxError says where and why text is not IR.
type SyntaxError struct {
	File string
	// Line and Column count from 1. Column counts bytes.
	Line, Column int
	Message      string
	// Source is the line itself.
	Source string
}

// Error gives the place and the message, then the line with a caret under the column.
func (e *SyntaxError) Error() string {
	const context = 100
	column := min(e.Column-1, len(e.Source))
	before, after := e.Source[:column], e.Source[column:]
	if len(before) > context {
		before = "..." + before[len(before)-context:]
	}
	if len(after) > context {
		after = after[:context] + "..."
	}
	before = printable(before)
	return fmt.Sprintf("%s:%d:%d: %s\n%s%s\n%*s", e.File, e.Line, e.Column, e.Message,
		before, printable(after), len([]rune(before))+1, "^")
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' {
			return ' '
		} else if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

// failAt abandons the parse; [parser.run] turns the panic into an error.
func (p *parser) failAt(offset int, format string, args ...any) {
	if offset >= len(p.source) {
		offset = len(strings.TrimRight(p.source, " \t\r\n"))
	}
	start := strings.LastIndexByte(p.source[:offset], '\n') + 1
	line, _, _ := strings.Cut(p.source[start:], "\n")
	panic(&SyntaxError{
		File:    p.file,
		Line:    p.firstLine + strings.Count(p.source[:start], "\n"),
		Column:  offset - start + 1,
		Message: fmt.Sprintf(format, args...),
		Source:  strings.Clone(strings.TrimSuffix(line, "\r")),
	})
}

func (p *parser) expected(what string) {
	switch p.Kind {
	case End:
		p.failAt(p.Start, "expected %s, but the text ends here; is it cut short?", what)
	case Unclosed:
		p.failAt(p.Start, "this string or comment never ends; is the text cut short?")
	case Invalid:
		if r, size := utf8.DecodeRuneInString(p.source[p.Start:]); size > 1 {
			p.failAt(p.Start, "expected %s, found %q (%U), which IR allows only in quotes or a comment", what, r, r)
		}
	}
	p.failAt(p.Start, "expected %s, found %.40q", what, p.Text)
}

func (p *parser) run(parse func()) (err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *SyntaxError:
			err = failure
		default:
			panic(failure)
		}
	}()
	parse()
	return nil
}
