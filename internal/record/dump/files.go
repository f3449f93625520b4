package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// headSize is how much of a file is looked at to tell a dump from plain IR.
const headSize = 1 << 20

// ReadFiles reads each file as what it turns out to be: a dump, IR or bitcode.
// Text may be in Markdown, or have colours or a prefix on each line.
func (im *Importer) ReadFiles(files []string) error {
	buffer := bufio.NewReaderSize(nil, headSize)
	for i, path := range files {
		if err := im.readFile(path, buffer, i == len(files)-1); err != nil {
			return err
		}
	}
	return nil
}

// input is a file, or a code block in one.
type input struct {
	*bufio.Reader
	// name is for errors, and step names the step if the input is plain IR.
	name, step string
	// size is zero if it is not known.
	size int64
	// final is set for the last input.
	final bool
	// head is the start of what is left to read, and all of it if whole is set.
	head  []byte
	whole bool
}

// peek fills in head and whole.
func (in *input) peek() (err error) {
	in.head, err = in.Peek(headSize)
	in.whole = errors.Is(err, io.EOF)
	if err != nil && !in.whole {
		return fmt.Errorf("reading %s: %w", in.name, err)
	}
	return nil
}

// readFrom replaces what is left to read.
func (in *input) readFrom(r io.Reader) error {
	in.Reader = bufio.NewReaderSize(r, headSize)
	return in.peek()
}

func (im *Importer) readFile(path string, buffer *bufio.Reader, final bool) error {
	file, name := os.Stdin, "<stdin>"
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return err
		}
		defer opened.Close()
		file, name = opened, path
	}
	var raw io.Reader = file
	if im.options.Progress != nil {
		raw = io.TeeReader(file, im.options.Progress)
	}
	buffer.Reset(asm.Decoded(raw))
	in := input{Reader: buffer, name: name, step: filepath.Base(name), final: final}
	if info, err := file.Stat(); err == nil {
		in.size = info.Size()
	}
	if err := in.peek(); err != nil {
		return err
	}
	switch start := string(in.head[:min(len(in.head), 4)]); {
	case asm.IsBitcode(start):
		text, err := disassemble(name, buffer)
		if err != nil {
			return err
		}
		return im.readIR(in, text)
	case compression(start) != "":
		return fmt.Errorf("%s is compressed; pipe it in with '%s -dc FILE | sbstore import -'", name, compression(start))
	case (isBanner(in.head) || fence().Match(in.head)) && bytes.Count(in.head, []byte("\r")) > 2 && !bytes.Contains(in.head, []byte("\n")):
		return fmt.Errorf(`%s:1: its lines end in a carriage return alone; convert them with tr '\r' '\n'`, name)
	case len(bytes.TrimSpace(in.head)) == 0 && path == "-":
		return errors.New("standard input is empty; LLVM writes dumps to standard error, so add 2>&1 before the pipe")
	case isColoured(in.head):
		if err := in.readFrom(&editedLines{input: in.Reader, edit: withoutColours}); err != nil {
			return err
		}
	}
	if isMarkdown(name, in.head) {
		return im.readMarkdown(in)
	}
	return im.readText(in)
}

func (im *Importer) readMarkdown(in input) error {
	markdown, err := asm.ReadText(in.name, in, in.size)
	if err != nil {
		return err
	}
	blocks, err := chooseBlocks(in.name, codeBlocks([]byte(markdown)), im.options.Blocks)
	if err != nil {
		return err
	}
	if len(blocks) == 0 {
		if !landmark().MatchString(markdown) {
			return fmt.Errorf("%s:1: %w: no code block holds a module, a function's definition or a dump", in.name, ErrNoIR)
		}
		blocks = []codeBlock{{line: 1, text: markdown}}
	}
	for i, block := range blocks {
		part := input{name: in.name, step: in.step, final: in.final && i == len(blocks)-1}
		if len(blocks) > 1 {
			part.step += fmt.Sprint(":", block.line)
		}
		if err := part.readFrom(strings.NewReader(strings.Repeat("\n", block.line-1) + block.text)); err != nil {
			return err
		}
		if err := im.readText(part); err != nil {
			return err
		}
	}
	return nil
}

// readText reads a dump or plain IR.
func (im *Importer) readText(in input) error {
	if prefix := linePrefix(in.head); prefix != "" {
		if err := in.readFrom(&editedLines{input: in.Reader, edit: withoutPrefix(prefix)}); err != nil {
			return err
		}
	}
	if isDumpFile(in.name) || isDump(in.name, in.head, in.whole) {
		return im.readDump(in.name, in.Reader, in.final)
	}
	text, err := asm.ReadText(in.name, in, in.size)
	if err != nil {
		return err
	}
	return im.readIR(in, text)
}

func compression(start string) string {
	for magic, tool := range map[string]string{"\x1F\x8B": "gzip", "\x28\xB5\x2F\xFD": "zstd", "\xFD7zX": "xz"} {
		if strings.HasPrefix(start, magic) {
			return tool
		}
	}
	return ""
}

// moduleHeader is a line that only a whole module has. Such a text that lacks a definition is cut or broken.
var moduleHeader = lazy.Regexp(`(?m)^\s*(?:; ModuleID =|source_filename\b)`)

// readIR makes a state of plain IR. If that uses what it does not define, it is
// taken for an excerpt, like the dump of one function.
func (im *Importer) readIR(in input, text string) error {
	if err := im.reportUnreadable(); err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		im.emptyFile = in.name
	}
	s := section{
		banner:  banner{kind: after, unit: unstated, pass: in.step},
		content: wholeModule, file: in.name, line: 1, text: text, isFile: true,
	}
	h := im.route(&s)
	if h == nil {
		return errors.New("--module is for dumps, and " + in.name + " is plain IR")
	}
	mayBeExcerpt := !moduleHeader().MatchString(text[:min(len(text), 64<<10)])
	if !mayBeExcerpt || h.excerpt == "" || h.sawWhole {
		err := h.add(&s)
		asWhole, isSyntax := errors.AsType[*asm.SyntaxError](err)
		if !isSyntax || !mayBeExcerpt {
			return err
		}
		h.excerpt = cmp.Or(h.excerpt, fmt.Sprintf("%s:%d: %s", asWhole.File, asWhole.Line, asWhole.Message))
		h.pending.takeAll()
	}
	s.content = someFunctions
	return h.add(&s)
}

// isDump judges by the head of a file. A banner that is a comment can also stand in plain IR.
func isDump(name string, head []byte, whole bool) bool {
	banners, first, offset := 0, len(head), 0
	for line := range bytes.Lines(head) {
		if isBanner(line) {
			if line[0] != ';' {
				return true
			}
			banners, first = banners+1, min(first, offset)
		}
		offset += len(line)
	}
	l := asm.NewLexer(string(head[:min(first, 64<<10)]))
	irFirst := asm.StartsModule(l)
	switch {
	case banners == 0:
		return !whole && !irFirst && l.Kind != asm.End
	case !whole:
		return !irFirst
	case banners == 1 || irFirst || filepath.Ext(name) == ".ll":
		return asm.Read(ir.NewModule(), name, string(head), asm.Options{}) != nil && !irFirst
	}
	return true
}
