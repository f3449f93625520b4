package dump

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

var fence = lazy.Regexp("^[ \t>]*(?:[-*+] +|\\d+[.)] +)?(?:```|~~~)")

// isMarkdown goes by the file's name, or by a code fence that comes before any of LLVM's text.
func isMarkdown(name string, head []byte) bool {
	for line := range bytes.Lines(head) {
		if fence().Match(line) {
			return true
		} else if at := landmark().FindIndex(line[:min(len(line), 4<<10)]); at != nil && at[0] == 0 {
			break
		}
	}
	return strings.EqualFold(filepath.Ext(name), ".md")
}

// codeBlock is a block of Markdown that holds IR or a dump.
type codeBlock struct {
	line int
	text string
}

// codeBlocks returns those that hold IR or a dump. It returns none if a banner
// stands outside them, since the text is then a log that happens to have a fence.
func codeBlocks(markdown []byte) (blocks []codeBlock) {
	banners, line, counted := 0, 1, 0
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(markdown)), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it never fails
		if !entering || n.Kind() != ast.KindFencedCodeBlock && n.Kind() != ast.KindCodeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		start := n.Lines().At(0).Start
		line, counted = line+bytes.Count(markdown[counted:start], []byte("\n")), start
		block := codeBlock{line, string(n.Lines().Value(markdown))}
		for strings.HasPrefix(block.text, "$ ") { // the command that printed the rest
			_, block.text, _ = strings.Cut(block.text, "\n")
			block.line++
		}
		if holdsIR(block.text) {
			blocks, banners = append(blocks, block), banners+len(bannerLine().FindAllStringIndex(block.text, -1))
		}
		return ast.WalkSkipChildren, nil
	})
	if banners < len(bannerLine().FindAllIndex(markdown, -1)) {
		return nil
	}
	return blocks
}

var bannerLine = lazy.Regexp(`\*\*\* IR Dump [AB].* \*\*\*[^\x60\n]*(?:\n|$)`)

// holdsIR passes over source code, commands, and lone instructions that a report quotes.
func holdsIR(code string) bool {
	l := asm.NewLexer(code)
	return l.Kind != asm.Local && asm.StartsModule(l) || landmark().MatchString(code)
}

// chooseBlocks returns the blocks with the given numbers, from 1, or else the only one.
func chooseBlocks(name string, blocks []codeBlock, numbers []int) (chosen []codeBlock, err error) {
	if len(numbers) == 0 && len(blocks) > 1 {
		lines := make([]string, len(blocks))
		for i, block := range blocks {
			lines[i] = fmt.Sprint(block.line)
		}
		return nil, fmt.Errorf("%s:%d: %d code blocks hold IR, at lines %s, and nothing says how they relate; take one with --block 1, or several as states in order with --block 1,2",
			name, blocks[1].line, len(blocks), strings.Join(lines, ", "))
	} else if len(numbers) == 0 {
		return blocks, nil
	}
	for _, number := range numbers {
		if number < 1 || number > len(blocks) {
			return nil, fmt.Errorf("%s has %s of IR, so there is no block %d", name, phrase.Count(len(blocks), "code block"), number)
		}
		chosen = append(chosen, blocks[number-1])
	}
	return chosen, nil
}
