package audit

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Position is a place in source code.
type Position struct {
	File         string
	Line, Column int
	// directory is what a relative File is relative to, if that is known.
	directory string
}

// String spells p as FILE:LINE:COLUMN.
func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// SourceLine is a line as a user names it. File may be just the end of a path.
type SourceLine struct {
	File string
	Line int
}

// ParseSourceLine reads FILE:N. A column after that, as compilers print, is ignored.
func ParseSourceLine(text string) (SourceLine, error) {
	file, line := cutNumber(text)
	if shorter, earlier := cutNumber(file); earlier > 0 {
		file, line = shorter, earlier
	}
	if file == "" || line <= 0 {
		return SourceLine{}, fmt.Errorf("%q is not a source line; write it as FILE:N, such as main.c:12", text)
	}
	return SourceLine{file, line}, nil
}

func cutNumber(text string) (before string, number int) {
	at := strings.LastIndexByte(text, ':')
	if number, err := strconv.Atoi(text[at+1:]); at >= 0 && err == nil {
		return text[:at], number
	}
	return text, 0
}

func (l SourceLine) holds(p Position) bool { return p.Line == l.Line && l.inFile(p) }

func (l SourceLine) inFile(p Position) bool {
	want, file := rooted(l.File), rooted(p.File)
	if p.directory == "" { // as in a remark, whose file is as the compiler was given it
		return strings.HasSuffix(file, want) || path.IsAbs(l.File) && !path.IsAbs(p.File) && strings.HasSuffix(want, file)
	}
	return strings.HasSuffix(file, want) || strings.HasSuffix(rooted(p.directory+"/"+p.File), want)
}

// rooted starts a path with a slash, so that a suffix is made of whole elements.
func rooted(file string) string { return path.Clean("/" + strings.ReplaceAll(file, `\`, "/")) }

// maxScopeDepth bounds walks over metadata, which may have cycles.
const maxScopeDepth = 4096

// sourceMap turns debug locations into positions. It reads them in a state of
// its own at the end of a line, since a location never changes or goes away.
type sourceMap struct {
	history *history.History
	end     int
	state   *history.State
	known   map[events.ID][]Position
	files   map[*ir.Node]Position // by scope
	err     error
}

func newSourceMap(h *history.History, end int) *sourceMap {
	return &sourceMap{history: h, end: end, known: map[events.ID][]Position{}, files: map[*ir.Node]Position{}}
}

// positions returns where a location is, then each call that it was inlined through.
func (m *sourceMap) positions(location events.ID) []Position {
	chain, ok := m.known[location]
	if ok || location.Space() != events.MetadataNodes {
		return chain
	}
	if m.state == nil && m.err == nil {
		m.state, m.err = m.history.At(history.Point{Step: m.end})
	}
	if m.err != nil {
		return nil
	}
	for n := m.state.Module.Ref(location); m.load(n) && len(chain) < maxScopeDepth; n = operandField(n, "inlinedAt") {
		p := m.fileOf(operandField(n, "scope"))
		p.Line, _ = strconv.Atoi(textField(n, "line"))
		p.Column, _ = strconv.Atoi(textField(n, "column"))
		chain = append(chain, p)
	}
	m.known[location] = chain
	return chain
}

// load reports whether n is defined. A function-scope dump defines no metadata.
func (m *sourceMap) load(n *ir.Node) bool {
	if n == nil {
		return false
	}
	m.err = cmp.Or(m.err, m.state.LoadNode(n))
	return m.err == nil && n.Class() != 0
}

func (m *sourceMap) fileOf(scope *ir.Node) Position {
	p, ok := m.files[scope]
	for n, depth := scope, 0; !ok && m.load(n) && depth < maxScopeDepth; depth++ {
		if ok = strings.Contains(n.Shape().Text(), "!DIFile("); ok {
			p = Position{File: textField(n, "filename"), directory: textField(n, "directory")}
		}
		n = cmp.Or(operandField(n, "file"), operandField(n, "scope"))
	}
	m.files[scope] = p
	return p
}

// fieldAt returns where the value of a metadata node's field starts in its shape, or -1.
func fieldAt(shape, name string) int {
	quoted := false
	for at := 1; at < len(shape); at++ {
		if shape[at] == '"' {
			quoted = !quoted
		} else if !quoted && (shape[at-1] == '(' || shape[at-1] == ' ') && strings.HasPrefix(shape[at:], name) && strings.HasPrefix(shape[at+len(name):], ": ") {
			return at + len(name) + len(": ")
		}
	}
	return -1
}

func textField(n *ir.Node, name string) string {
	shape := n.Shape().Text()
	at := fieldAt(shape, name)
	if at < 0 {
		return ""
	}
	token := asm.NewLexer(shape[at:]).Token
	if token.Kind == asm.String {
		return asm.Unquote(token.Text)
	}
	return token.Text
}

func operandField(n *ir.Node, name string) *ir.Node {
	shape := n.Shape().Text()
	at := fieldAt(shape, name)
	if at < 0 || !strings.HasPrefix(shape[at:], ir.Hole) {
		return nil
	}
	if index := strings.Count(shape[:at], ir.Hole); index < n.NumOperands() {
		return n.Operand(index)
	}
	return nil
}
