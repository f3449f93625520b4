package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// headSize is how much of a file is looked at to tell a dump from plain IR.
const headSize = 1 << 20

// ReadFiles reads each file as what it turns out to be: a dump, IR or bitcode.
func (im *Importer) ReadFiles(files []string) error {
	buffer := bufio.NewReaderSize(nil, headSize)
	for i, path := range files {
		if err := im.readFile(path, buffer, i == len(files)-1); err != nil {
			return err
		}
	}
	return nil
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
	var input io.Reader = file
	if im.options.Progress != nil {
		input = io.TeeReader(file, im.options.Progress)
	}
	buffer.Reset(asm.Decoded(input))
	head, err := buffer.Peek(headSize)
	whole := errors.Is(err, io.EOF)
	if err != nil && !whole {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	var text string
	switch start := string(head[:min(len(head), 4)]); {
	case asm.IsBitcode(start):
		text, err = disassemble(name, buffer)
	case compression(start) != "":
		return fmt.Errorf("%s is compressed; pipe it in with '%s -dc FILE | sbstore import -'", name, compression(start))
	case isBanner(head) && bytes.Count(head, []byte("\r")) > 2 && !bytes.Contains(head, []byte("\n")):
		return fmt.Errorf(`%s:1: its lines end in a carriage return alone; convert them with tr '\r' '\n'`, name)
	case isDumpFile(name) || isDump(name, head, whole):
		return im.readDump(name, buffer, final)
	case len(bytes.TrimSpace(head)) == 0 && path == "-":
		return errors.New("standard input is empty; LLVM writes dumps to standard error, so add 2>&1 before the pipe")
	default:
		size := int64(0)
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
		text, err = asm.ReadText(name, buffer, size)
	}
	if err != nil {
		return err
	}
	return im.readIR(name, text)
}

func compression(start string) string {
	for magic, tool := range map[string]string{"\x1F\x8B": "gzip", "\x28\xB5\x2F\xFD": "zstd", "\xFD7zX": "xz"} {
		if strings.HasPrefix(start, magic) {
			return tool
		}
	}
	return ""
}

// readIR makes a state of a whole file. Its step is named after the file.
func (im *Importer) readIR(name, text string) error {
	if err := im.reportUnreadable(); err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		im.emptyFile = name
	}
	s := section{
		banner:  banner{kind: after, unit: unstated, pass: filepath.Base(name)},
		content: wholeModule, file: name, line: 1, text: text, isFile: true,
	}
	if h := im.route(&s); h != nil {
		return h.add(&s)
	}
	return errors.New("--module is for dumps, and " + name + " is plain IR")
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
