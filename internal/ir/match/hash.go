package match

import (
	"hash/fnv"
	"io"
	"math/bits"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Hash stands for some content. It means the same in every module and every process.
type Hash uint64

// HashOf returns the hash of a text.
func HashOf(text string) Hash {
	h := fnv.New64a()
	_, _ = io.WriteString(h, text) // a hash takes all
	return Hash(h.Sum64())
}

// With returns the hash of h followed by next.
func (h Hash) With(next Hash) Hash {
	high, low := bits.Mul64(bits.RotateLeft64(uint64(h), 23)^uint64(next)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return Hash(high ^ low)
}

// Hasher hashes what the nodes of one state say, leaving out what two runs of a pass
// may spell differently: local names, and the numbers of metadata and attribute groups.
// The state must not change while it is in use. The zero value follows no metadata.
type Hasher struct {
	// Depth is how many levels of metadata and attribute groups count. Metadata
	// has cycles, and debug info reaches the whole module.
	Depth int
	// Known, if set, may give its own hash for a global, a metadata node or an attribute group.
	Known func(*ir.Node) (_ Hash, ok bool)

	shapes   map[*ir.Shape]Hash
	numbered map[numberedKey]Hash
	locals   map[*ir.Node]int // if set, local operands count by their positions
}

type numberedKey struct {
	node  *ir.Node
	depth int
}

// Operand hashes a constant, a global by its name, a metadata node or an attribute group.
func (h *Hasher) Operand(n *ir.Node) Hash { return h.operand(n, h.Depth) }

// Content hashes a node's shape, attachments and operands. All local values hash alike.
func (h *Hasher) Content(n *ir.Node) Hash { return h.content(n, h.Depth) }

// Global hashes a global and its body, which must be loaded.
func (h *Hasher) Global(global *ir.Node) Hash {
	h.locals = map[*ir.Node]int{}
	for n := range global.Descendants() {
		h.locals[n] = len(h.locals) + 1
	}
	sum := h.Content(global)
	for n := range global.Descendants() {
		sum = sum.With(h.Content(n))
	}
	h.locals = nil
	return sum
}

// Globals hashes each global of a whole module, by its name with the sigil. It leaves
// out intrinsics, since LLVM gives them their attributes anew when it reads them.
func Globals(m *ir.Module) map[string]Hash {
	printer, hashes := asm.NewPrinter(m), map[string]Hash{}
	h := Hasher{Depth: 3, Known: func(n *ir.Node) (Hash, bool) {
		if !n.IsGlobal() || n.Name() != "" {
			return 0, false
		}
		return HashOf(string(printer.AppendOperand(nil, n))), true
	}}
	for n := range m.Root().Children() {
		if n.IsGlobal() && (n.Class() != events.Function || !strings.HasPrefix(n.Name(), "llvm.")) {
			hashes[string(printer.AppendOperand(nil, n))] = h.Global(n)
		}
	}
	return hashes
}

func (h *Hasher) shape(s *ir.Shape) Hash {
	sum, ok := h.shapes[s]
	if !ok && s != nil {
		if h.shapes == nil {
			h.shapes = map[*ir.Shape]Hash{}
		}
		sum = HashOf(s.Text())
		h.shapes[s] = sum
	}
	return sum
}

func (h *Hasher) content(n *ir.Node, depth int) Hash {
	sum := h.shape(n.Shape()).With(Hash(n.Class()))
	if n.Class() == events.Instruction && n.Shape().Opcode() == "phi" {
		// A pass adds a phi's entries in the order of a block's uses, which text does not keep.
		var entries Hash
		for i := 0; i+1 < n.NumOperands(); i += 2 {
			entries += h.operand(n.Operand(i), depth).With(h.operand(n.Operand(i+1), depth))
		}
		sum = sum.With(entries)
	} else {
		for i := range n.NumOperands() {
			sum = sum.With(h.operand(n.Operand(i), depth))
		}
	}
	if depth > 0 {
		for _, a := range n.Attachments() {
			sum = sum.With(HashOf(a.Kind)).With(h.operand(a.Node, depth))
		}
	}
	return sum
}

func (h *Hasher) operand(n *ir.Node, depth int) Hash {
	if n.Class() == events.Constant {
		return h.content(n, depth)
	}
	if isLocal(n) {
		return Hash(h.locals[n])
	}
	if h.Known != nil {
		if sum, ok := h.Known(n); ok {
			return sum
		}
	}
	if n.IsGlobal() {
		return HashOf(n.Name())
	}
	if depth == 0 {
		return 0
	}
	key := numberedKey{n, depth}
	sum, ok := h.numbered[key]
	if !ok {
		if h.numbered == nil {
			h.numbered = map[numberedKey]Hash{}
		}
		sum = h.content(n, depth-1)
		h.numbered[key] = sum
	}
	return sum
}

func isLocal(n *ir.Node) bool { return n.ID() != 0 && n.ID().Space() == events.Values && !n.IsGlobal() }
