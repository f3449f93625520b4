package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// This file undoes what terminals, build tools and CI add to each line.
// Every line keeps its number, so errors point into the user's file.

var (
	escape = lazy.Regexp(`\x1B(?:\[[0-?]*[ -/]*[@-~]|\(B)`)
	// colouredLine has an escape that cannot be part of a string in the IR.
	colouredLine = lazy.Regexp(`(?m)^[^"\n]*\x1B\[`)

	// landmark is text that LLVM prints only at the start of a line.
	landmark = lazy.Regexp(`(?:[;#] )?\*\*\* IR (?:Dump|Pass|Deleted) |; ModuleID = |source_filename = "|target (?:datalayout|triple) = "|define\s[^@]*@.*\(`)
	digits   = lazy.Regexp(` *\d+`)
	// cargoLine is cargo's own progress, or the output of another crate's build script.
	cargoLine = lazy.Regexp(`^ +(?:Compiling|Checking|Running|Fresh|Dirty|Finished|Downloaded|Downloading|Updating|Locking) |^\[[\w-]+ \d+\.\d+\S*\] `)
)

func isColoured(head []byte) bool {
	return bytes.IndexByte(head, 0x1B) >= 0 && colouredLine().Match(head)
}

func withoutColours(piece []byte, _ bool) []byte {
	if bytes.IndexByte(piece, 0x1B) < 0 {
		return piece
	}
	return escape().ReplaceAll(piece, nil)
}

// linePrefix returns what stands before the first landmark in head, such as a
// timestamp. It returns "" if the lines are as LLVM printed them.
func linePrefix(head []byte) (prefix string) {
	for line := range bytes.Lines(head) {
		at := landmark().FindIndex(line[:min(len(line), 4<<10)])
		switch {
		case at == nil || bytes.HasPrefix(bytes.TrimSpace(line[:at[0]]), []byte(";")):
		case at[0] == 0:
			return ""
		case prefix == "" && (isBanner(line[at[0]:]) || !asm.StartsModule(asm.NewLexer(view(head)))):
			prefix = string(line[:at[0]])
		}
	}
	return prefix
}

// withoutPrefix returns an edit that removes prefixes like sample, whatever their numbers.
func withoutPrefix(sample string) lineEdit {
	text := strings.TrimRight(sample, " \t")
	pattern := digits().ReplaceAllLiteralString(regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")), ` *\d+`)
	prefix := regexp.MustCompile(fmt.Sprintf(`^%s[ \t]{0,%d}`, pattern, min(len(sample)-len(text), 1000)))
	return func(piece []byte, startsLine bool) []byte {
		if !startsLine {
			return piece
		}
		if at := prefix.FindIndex(piece); at != nil {
			return piece[at[1]:]
		}
		if cargoLine().Match(piece) && bytes.HasSuffix(piece, []byte("\n")) {
			return piece[len(piece)-1:]
		}
		return piece // it may be the rest of a wrapped line, so the reader must see it
	}
}

// lineEdit rewrites a line, or one piece of a long line.
type lineEdit func(piece []byte, startsLine bool) []byte

// editedLines is a reader that applies an edit to each line of its input.
type editedLines struct {
	input   *bufio.Reader
	edit    lineEdit
	rest    []byte
	midLine bool
	err     error
}

func (e *editedLines) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(e.rest) > 0 || e.err == nil) {
		if len(e.rest) == 0 {
			piece, err := e.input.ReadSlice('\n')
			e.rest = e.edit(piece, !e.midLine)
			e.midLine = errors.Is(err, bufio.ErrBufferFull)
			if !e.midLine {
				e.err = err
			}
		}
		copied := copy(p[n:], e.rest)
		n, e.rest = n+copied, e.rest[copied:]
	}
	if n > 0 {
		return n, nil
	}
	return 0, e.err
}
