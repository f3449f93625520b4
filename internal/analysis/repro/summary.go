package repro

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// metadataDepth is how far metadata is followed. It has cycles, and debug info reaches the whole module.
const metadataDepth = 3

type digest [sha256.Size]byte

// summary has a digest of each global, by its name with the sigil. It leaves out what
// two runs of one pass may spell differently: local names, the order of a phi's entries,
// and the numbers of metadata and attributes.
type summary map[string]digest

func summarise(name string, text []byte) (summary, error) {
	m := ir.NewModule()
	if err := asm.Read(m, name, string(text), asm.Options{}); err != nil {
		return nil, err
	}
	d, globals := digester{printer: asm.NewPrinter(m), numbered: map[numberedKey]digest{}}, summary{}
	for n := range m.Root().Children() {
		// LLVM gives an intrinsic its attributes anew on reading it.
		if n.IsGlobal() && (n.Class() != events.Function || !strings.HasPrefix(n.Name(), "llvm.")) {
			globals[string(d.printer.AppendOperand(nil, n))] = d.global(n)
		}
	}
	return globals, nil
}

func (s summary) has(name string) bool {
	_, ok := s[name]
	return ok
}

// differences returns, in order, the globals that are not alike in both.
func (s summary) differences(other summary) []string {
	all := maps.Clone(s)
	maps.Copy(all, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return s[name] == other[name] })
}

type digester struct {
	printer  *asm.Printer
	locals   map[*ir.Node]int
	numbered map[numberedKey]digest
}

type numberedKey struct {
	node  *ir.Node
	depth int
}

func (d *digester) global(global *ir.Node) digest {
	d.locals = map[*ir.Node]int{}
	for n := range global.Descendants() {
		d.locals[n] = len(d.locals) + 1
	}
	text := d.appendContent(nil, global, metadataDepth)
	for n := range global.Descendants() {
		text = d.appendContent(text, n, metadataDepth)
	}
	return sha256.Sum256(text)
}

func (d *digester) appendContent(dst []byte, n *ir.Node, depth int) []byte {
	dst = append(append(dst, '\n'), n.Shape().Text()...)
	if n.Shape().Opcode() == "phi" {
		dst = d.appendPhiEntries(dst, n, depth)
	} else {
		for i := range n.NumOperands() {
			dst = d.appendOperand(append(dst, 0), n.Operand(i), depth)
		}
	}
	for _, a := range n.Attachments() {
		dst = d.appendOperand(append(dst, a.Kind...), a.Node, depth)
	}
	return dst
}

// appendPhiEntries sorts them, since a pass adds them in the order of a block's uses, which text does not keep.
func (d *digester) appendPhiEntries(dst []byte, phi *ir.Node, depth int) []byte {
	entries := make([][]byte, (phi.NumOperands()+1)/2)
	for i := range phi.NumOperands() {
		entries[i/2] = d.appendOperand(append(entries[i/2], 0), phi.Operand(i), depth)
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(dst, slices.Concat(entries...)...)
}

func (d *digester) appendOperand(dst []byte, n *ir.Node, depth int) []byte {
	switch class := n.Class(); {
	case n.IsGlobal():
		return d.printer.AppendOperand(dst, n)
	case class == events.Constant:
		return d.appendContent(dst, n, depth)
	case class != events.Metadata && class != events.Attributes:
		return strconv.AppendInt(dst, int64(d.locals[n]), 10)
	case depth == 0:
		return dst
	}
	key := numberedKey{n, depth}
	sum, ok := d.numbered[key]
	if !ok {
		sum = sha256.Sum256(d.appendContent(nil, n, depth-1))
		d.numbered[key] = sum
	}
	return append(dst, sum[:]...)
}
