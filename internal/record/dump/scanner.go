package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/infer"
)

// content is what follows a banner.
type content uint8

const (
	nothing content = iota
	wholeModule
	someFunctions
	loopOnly
	machineCode
	diffOnly
)

// section is a banner and its IR.
type section struct {
	banner
	content content
	file    string
	// line is where text starts, or else the banner's.
	line int
	// text is good until the scanner moves on. Other lines within it are left blank.
	text string
	// update is text as read, if that was done ahead.
	update *infer.Update
	// last is set when the input ends with no other line after the IR.
	last bool
	// isFile is set for a file of plain IR, which has no banner.
	isFile bool
}

// place is where the scanner is within a section.
type place uint8

const (
	outside place = iota
	atBanner
	atTopLevel
	inBody
	inMetadata
	inSkipped // a loop or machine code
)

// scanner splits a log into sections and other text. It holds one section at a time.
type scanner struct {
	input *bufio.Reader
	file  string
	line  int
	// other hears of each line that is no part of a dump. A long line comes in pieces.
	other func(line []byte)

	current section
	open    bool
	place   place
	text    asm.Buffer
	// inAssembly is set after "module asm", whose strings LLVM 23 puts on lines of their own.
	inAssembly bool
}

// scan calls visit for each section.
func (s *scanner) scan(visit func(*section) error) error {
	kept, midLine := false, false
	for {
		line, err := s.input.ReadSlice('\n')
		if err != nil && err != io.EOF && !errors.Is(err, bufio.ErrBufferFull) {
			return fmt.Errorf("reading %s: %w", s.file, err)
		}
		switch {
		case len(line) == 0:
		case s.place == inBody && line[0] == ' ' && !midLine && kept: // most lines
			s.line++
			s.keep(line)
		case midLine && kept:
			s.keep(line)
		case midLine:
			s.other(line)
		default:
			s.line++
			if isBanner(line) {
				if b, rest, ok := parseBanner(string(line)); ok {
					if err := s.finish(visit); err != nil {
						return err
					}
					s.begin(b)
					line = []byte(rest)
				}
			}
			kept = s.take(line)
		}
		if s.text.Len() > asm.MaxSize {
			return fmt.Errorf("%s:%d: this dump is larger than %d MiB, the limit for one module", s.file, s.current.line, asm.MaxSize>>20)
		}
		midLine = err != nil
		if err == io.EOF {
			s.current.last = s.place != outside
			return s.finish(visit)
		}
	}
}

func (s *scanner) keep(text []byte) { _, _ = s.text.Write(text) } // it never fails

func (s *scanner) begin(b banner) {
	s.current, s.open = section{banner: b, file: s.file, line: s.line}, true
	s.text.Reset()
	switch {
	case b.kind > after:
		s.place = outside
	case b.machine:
		s.current.content, s.place = machineCode, inSkipped
	default:
		s.place = atBanner
	}
}

func (s *scanner) finish(visit func(*section) error) error {
	if !s.open {
		return nil
	}
	s.current.text, s.open = s.text.View(), false
	return visit(&s.current)
}

// take puts a line where it belongs, and reports whether that is the section's text.
func (s *scanner) take(line []byte) bool {
	if len(line) == 0 {
		return true
	}
	if s.place == atBanner {
		if hasPrefix(line, " (loop: ") || hasPrefix(line, " (function: ") { // the rest of the banner
			return true
		}
		s.recognise(line)
	}
	if (s.place == atBanner || s.current.content == loopOnly && s.place == inSkipped) && isDiffLine(line) {
		s.current.content = diffOnly
	}
	switch {
	case s.place == inSkipped && s.skips(line):
	case s.place != outside && s.place != inSkipped && s.holds(line):
		if s.text.Len() == 0 {
			s.current.line = s.line
		}
		s.keep(line)
		return true
	default:
		s.other(line)
		if s.place != outside && s.text.Len() > 0 {
			s.keep([]byte("\n"))
		}
	}
	return false
}

func hasPrefix(line []byte, prefix string) bool {
	return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix
}

func startsWithWord(line []byte, words ...string) bool {
	for _, word := range words {
		if hasPrefix(line, word) && (len(line) == len(word) || line[len(word)] <= ' ') {
			return true
		}
	}
	return false
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }

const moduleComment = "; ModuleID = "

// recognise decides what a section holds, if this line tells.
func (s *scanner) recognise(line []byte) {
	switch c := &s.current; {
	case hasPrefix(line, moduleComment) || startsWithWord(line, "source_filename", "target"):
		c.content, s.place = wholeModule, atTopLevel
	case startsWithWord(line, "define", "declare"):
		c.content, s.place = someFunctions, atTopLevel
	case hasPrefix(line, "; Preheader:") || hasPrefix(line, "; Loop:") || isLabel(line):
		c.content, s.place = loopOnly, inSkipped
	case hasPrefix(line, "# Machine code for") || hasPrefix(line, "---"):
		c.content, s.place = machineCode, inSkipped
	}
}

// view is the bytes as a string, for a reader that keeps no part of it. Sections are too large and many to copy.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func isLabel(line []byte) bool {
	l := asm.NewLexer(view(line))
	rest := bytes.TrimSpace(line[l.Start+len(l.Text):])
	return l.Kind == asm.Label && (len(rest) == 0 || rest[0] == ';')
}

func isDiffLine(line []byte) bool {
	return hasPrefix(line, "+  ") || hasPrefix(line, "-  ") || hasPrefix(line, "\x1B[31m-") || hasPrefix(line, "\x1B[32m+")
}

// diagnostic is a line of a compiler's message, or of the source that it quotes.
var diagnostic = lazy.Regexp(`^(?:\S+: )?(?:warning|error|note|remark)(?:\[\w+\])?: [^;]|^ *\d* +\|`)

func isDiagnostic(line []byte) bool { return diagnostic().Match(line) }

func fitsBody(line []byte) bool { return line[0] <= ' ' || line[0] == ';' || isLabel(line) }

// skips reports whether a line belongs to the loop or the machine code.
func (s *scanner) skips(line []byte) bool {
	if s.current.content == machineCode {
		if hasPrefix(line, "# End machine code") || hasPrefix(line, "...") {
			s.place = atBanner // which takes the blank line that follows
		}
		return !isCrashLine(line)
	}
	if !fitsBody(line) || hasPrefix(line, moduleComment) || hasPrefix(line, " Running pass") {
		s.place = outside
	}
	return s.place != outside
}

// holds reports whether a line is part of the section's IR.
func (s *scanner) holds(line []byte) bool {
	if s.place == inBody {
		if line[0] == '}' {
			s.place = atTopLevel
			return true
		}
		if isCrashLine(line) {
			s.place = outside
			return false
		}
		// Any other line is left to the reader, since to drop one in error would make a wrong state.
		return len(line) < 3 || isLabel(line) || !isDiagnostic(line)
	}
	whole := s.current.content == wholeModule
	s.inAssembly = whole && (startsWithWord(line, "module") || s.inAssembly && (isBlank(line) || hasPrefix(bytes.TrimSpace(line), `"`)))
	switch c := line[0]; {
	case hasPrefix(line, moduleComment) && strings.Contains(s.text.View(), "\n") && strings.TrimSpace(s.text.View()) != "",
		hasPrefix(line, "; *** Dump of IR"): // the tool's own output, or what -print-on-crash repeats
		s.place = outside
		return false
	case c == ';' || c <= ' ' && isBlank(line) || s.inAssembly:
		return true
	case s.place == atBanner:
		return false
	case whole && c == '!':
		if len(line) > 1 && '0' <= line[1] && line[1] <= '9' {
			s.place = inMetadata
		}
		return true
	case startsWithWord(line, "define"):
		s.place = inBody
		return true
	case startsWithWord(line, "declare"),
		whole && (strings.IndexByte("@%$^", c) >= 0 || startsWithWord(line, "attributes", "target", "source_filename", "uselistorder", "uselistorder_bb")):
		return true
	}
	// After text that may quote IR, only a module that has not reached its last part goes on.
	if (!whole || s.place == inMetadata) && !isDiagnostic(line) || isCrashLine(line) {
		s.place = outside
	}
	return false
}
