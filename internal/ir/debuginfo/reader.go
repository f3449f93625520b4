package debuginfo

import (
	"cmp"
	"iter"
	"maps"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// maxDepth bounds walks over metadata, which may have cycles.
const maxDepth = 4096

// Reader reads debug metadata by ID, and remembers what it has read. The nodes
// that it is asked about may be of any state of the history that it reads from.
// It is not safe for concurrent use.
type Reader struct {
	load      func(events.ID) (*ir.Node, error)
	locations map[events.ID]Location
	files     map[*ir.Node]Position // by scope
	variables map[events.ID]*Variable
	err       error
}

// NewReader returns a reader that gets each metadata node from load. That returns nil or a stub for one that is not defined.
func NewReader(load func(events.ID) (*ir.Node, error)) *Reader {
	return &Reader{load: load, locations: map[events.ID]Location{}, files: map[*ir.Node]Position{}, variables: map[events.ID]*Variable{}}
}

// Err returns the first failure to load. After one, all answers are empty.
func (r *Reader) Err() error { return r.err }

// LocationID returns the DILocation of an instruction or a debug record, or the DISubprogram of a function, or zero.
func LocationID(n *ir.Node) events.ID {
	if n.Class() == events.DebugRecord && n.NumOperands() > 0 && !n.IsMachine() {
		return n.Operand(n.NumOperands() - 1).ID()
	}
	return n.Attachment("dbg").ID()
}

// LocationIn returns the !dbg among an event's attachments, or zero.
func LocationIn(attachments []events.Attachment) events.ID {
	for _, a := range attachments {
		if a.Kind == "dbg" {
			return a.Node
		}
	}
	return 0
}

// Of returns the location of an instruction or a debug record, or where a function is declared.
func (r *Reader) Of(n *ir.Node) Location { return r.Location(LocationID(n)) }

// Location returns the location with an ID. The caller must not change it.
func (r *Reader) Location(id events.ID) Location {
	chain, known := r.locations[id]
	if known || id.Space() != events.MetadataNodes {
		return chain
	}
	for n := r.node(id); n != nil && len(chain) < maxDepth; n = r.field(n, "inlinedAt") {
		chain = append(chain, r.position(n))
	}
	r.locations[id] = chain
	return chain
}

// Seen yields the locations that have been read so far, in no order.
func (r *Reader) Seen() iter.Seq[Location] { return maps.Values(r.locations) }

// position reads the line and column of a location, a variable or a subprogram.
func (r *Reader) position(n *ir.Node) Position {
	scope := n
	if n.Shape().Opcode() == "!DILocation" {
		scope = r.field(n, "scope")
	}
	p := r.fileOf(scope)
	p.Line, _ = strconv.Atoi(textField(n, "line"))
	p.Column, _ = strconv.Atoi(textField(n, "column"))
	return p
}

func (r *Reader) fileOf(scope *ir.Node) Position {
	p, known := r.files[scope]
	if known {
		return p
	}
	if file := r.enclosing(scope, "!DIFile", "file"); file != nil {
		p = Position{File: textField(file, "filename"), Directory: textField(file, "directory")}
	}
	r.files[scope] = p
	return p
}

// Checksum is the digest that a source file had when it was compiled. Kind is CSK_MD5, CSK_SHA1 or CSK_SHA256, or empty if it has none.
type Checksum struct{ Kind, Hex string }

// Checksum returns that of a scope's file.
func (r *Reader) Checksum(scope events.ID) Checksum {
	if file := r.enclosing(r.node(scope), "!DIFile", "file"); file != nil {
		return Checksum{textField(file, "checksumkind"), textField(file, "checksum")}
	}
	return Checksum{}
}

// enclosing returns the first node of a kind on the way from n up its scopes. A shortcut field is taken where a node has it.
func (r *Reader) enclosing(n *ir.Node, kind, shortcut string) *ir.Node {
	for depth := 0; n != nil && depth < maxDepth; depth++ {
		if n.Shape().Opcode() == kind {
			return n
		}
		n = r.defined(cmp.Or(operandField(n, shortcut), operandField(n, "scope")))
	}
	return nil
}

// node returns a metadata node, or nil if it is not defined, as in a function-scope dump.
func (r *Reader) node(id events.ID) *ir.Node {
	if r.err != nil || id.Space() != events.MetadataNodes {
		return nil
	}
	var n *ir.Node
	if n, r.err = r.load(id); r.err != nil || n == nil || n.Class() == 0 {
		return nil
	}
	return n
}

// defined loads n if it is a stub. Metadata that is written in place has no ID, and needs no loading.
func (r *Reader) defined(n *ir.Node) *ir.Node {
	if n == nil || n.Class() != 0 {
		return n
	}
	return r.node(n.ID())
}

func (r *Reader) field(n *ir.Node, name string) *ir.Node { return r.defined(operandField(n, name)) }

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
