package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// isPlaceholder reports whether n is a global that is used and not declared.
func isPlaceholder(n *ir.Node) bool { return n.Shape().Text() == "" }

func (u *Update) sameName(n *ir.Node) *ir.Node {
	if n.IsGlobal() {
		return u.module.Global(n.Name())
	}
	return u.module.Named(n.Class(), n.Name())
}

func (u *Update) matchTopLevel() error {
	if u.Partial {
		return u.matchPartial()
	}
	taken := map[*ir.Node]bool{}
	var rest []*ir.Node
	for n := range u.parsed.Root().Children() {
		if n.Class() == events.Directive {
			continue
		}
		u.topLevel = append(u.topLevel, n)
		if old := u.sameName(n); old != nil && old.Class() == n.Class() && !taken[old] {
			u.pair(n, old)
			taken[old] = true
		} else {
			rest = append(rest, n)
		}
	}
	for _, fingerprint := range [...]func(*ir.Node) uint64{contentFingerprint, roleFingerprint} {
		rest = u.matchByFingerprint(rest, taken, fingerprint)
	}
	for _, n := range rest {
		u.pair(n, nil)
	}
	return nil
}

// matchByFingerprint pairs parsed nodes, in order, with the free nodes that have their
// fingerprint, unless that is zero. It returns the parsed nodes that are left.
func (u *Update) matchByFingerprint(parsedNodes []*ir.Node, taken map[*ir.Node]bool, fingerprint func(*ir.Node) uint64) (rest []*ir.Node) {
	if len(parsedNodes) == 0 {
		return nil
	}
	free := map[uint64][]*ir.Node{}
	for old := range u.module.Root().Children() {
		if !taken[old] {
			key := fingerprint(old)
			free[key] = append(free[key], old)
		}
	}
	for _, n := range parsedNodes {
		key := fingerprint(n)
		if alike := free[key]; key != 0 && len(alike) > 0 && alike[0].Class() == n.Class() {
			u.pair(n, alike[0])
			taken[alike[0]], free[key] = true, alike[1:]
		} else {
			rest = append(rest, n)
		}
	}
	return rest
}

// contentFingerprint matches globals that were renamed or renumbered. A named
// declaration gets none, since its name is its only identity.
func contentFingerprint(n *ir.Node) uint64 {
	defined := n.First() != nil || n.IsGlobal() && n.Class() != events.Function && n.NumOperands() > 0
	if n.Name() != "" && !defined {
		return 0
	}
	hash := mix(uint64(n.Class()), uint64(n.Shape().Serial()))
	for i := range n.NumOperands() {
		if operand := n.Operand(i); operand.Class() == events.Constant {
			hash = mix(hash, uint64(operand.Shape().Serial()))
		}
	}
	for part := range n.Descendants() {
		hash = mix(hash, uint64(part.Shape().Serial()))
	}
	return hash
}

// roleFingerprint matches headers and unnamed globals whose content changed.
func roleFingerprint(n *ir.Node) uint64 {
	switch {
	case n.Class() == events.Header:
		keywords, _, _ := strings.Cut(n.Shape().Text(), `"`)
		return hashString(keywords)
	case n.Name() == "":
		return uint64(n.Class())
	}
	return 0
}

// maxUnseenGlobals limits how many unnamed globals a function's text can imply by naming a later one.
const maxUnseenGlobals = 1 << 16

// matchPartial matches the globals of a partial text, which can only go by name or number.
func (u *Update) matchPartial() error {
	var unnamed []*ir.Node
	for n := range u.parsed.Root().Children() {
		old := u.sameName(n)
		switch {
		case n.Class() == events.Directive:
			continue
		case n.Class() == events.Header:
			old = u.sameHeader(n)
		case n.Name() != "":
		case n.Class() != events.Function:
			return fmt.Errorf("%s:%d: an unnamed %s can only be read as part of a whole module", u.File, u.FirstLine, n.Class())
		default:
			if unnamed == nil {
				unnamed = u.unnamedGlobals()
			}
			if n.Slot < 0 || int(n.Slot) > len(unnamed)+maxUnseenGlobals {
				return fmt.Errorf("%s:%d: @%d is far past the module's last unnamed global", u.File, u.FirstLine, n.Slot)
			}
			for len(unnamed) <= int(n.Slot) {
				placeholder := ir.Content{Shape: u.shape("")}
				unnamed = append(unnamed, u.module.Create(u.module.Reserve(events.Values), events.Function, u.module.Root(), nil, placeholder))
			}
			old = unnamed[n.Slot]
		}
		if old != nil && old.Class() != n.Class() && !isPlaceholder(n) {
			u.module.Rename(old, old.Name()+".replaced")
			old = nil
		}
		u.pair(n, old)
		u.topLevel = append(u.topLevel, n)
		if isPlaceholder(n) {
			u.matchAddressed(n)
		}
	}
	return nil
}

// sameHeader returns the module's header of the same kind, such as its target triple, or nil.
func (u *Update) sameHeader(header *ir.Node) *ir.Node {
	for old := range u.module.TopLevel(events.Header) {
		if old.Shape() == header.Shape() || header.Shape().Opcode() != "module" && roleFingerprint(old) == roleFingerprint(header) {
			if !slices.ContainsFunc(u.topLevel, func(n *ir.Node) bool { return u.target(n) == old }) {
				return old
			}
		}
	}
	return nil
}

// matchAddressed matches the blocks that a partial text names in a function that it does not show.
func (u *Update) matchAddressed(function *ir.Node) {
	for block := range function.Children() {
		asm.NewPrinter(u.module).Number(u.target(function))
		var found *ir.Node
		for old := range u.target(function).Children() {
			if old.Class() == events.Block && old.Name() == block.Name() && (old.Name() != "" || old.Slot == block.Slot) {
				found = old
			}
		}
		u.pair(block, found)
	}
}

// unnamedGlobals lists them as the printer numbers them.
func (u *Update) unnamedGlobals() (list []*ir.Node) {
	for _, class := range [...]events.Class{events.Variable, events.Alias, events.IFunc, events.Function} {
		for n := range u.module.TopLevel(class) {
			if n.Name() == "" {
				list = append(list, n)
			}
		}
	}
	return list
}
