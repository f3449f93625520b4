package infer

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

func (u *Update) planTopLevel() {
	for _, n := range u.topLevel {
		if u.Partial && isPlaceholder(n) && u.target(n).Live() {
			continue
		}
		if u.hasOwnBody(n) {
			u.planBody(n)
		}
		u.planContent(n)
	}
	u.planTopLevelOrder()
	for _, gone := range u.erased {
		if gone.replacement != nil {
			u.plan.Drop(gone.node, u.target(gone.replacement))
		} else {
			u.plan.Drop(gone.node, nil)
		}
	}
}

func (u *Update) planBody(function *ir.Node) {
	u.numbered.local = u.keepUndefined(function)
	u.planChildren(function)
	for n := range function.Descendants() {
		if n.Class() == events.Block {
			u.planChildren(n)
		}
		if n.Class() != events.Directive {
			u.planContent(n)
		}
	}
	u.numbered.local = nil
}

// skipDirectives passes over use-list orders, which belong to the base's text and are left alone.
func skipDirectives(n *ir.Node) *ir.Node {
	for n != nil && n.Class() == events.Directive {
		n = n.Next()
	}
	return n
}

func (u *Update) planChildren(parsed *ir.Node) {
	parent := u.target(parsed)
	want, have := skipDirectives(parsed.First()), skipDirectives(parent.First())
	for want != nil && u.target(want) == have {
		want, have = skipDirectives(want.Next()), skipDirectives(have.Next())
	}
	if want == nil && have == nil {
		return
	}
	u.operands = u.operands[:0]
	for n := skipDirectives(parsed.First()); n != nil; n = skipDirectives(n.Next()) {
		u.operands = append(u.operands, u.target(n))
	}
	u.plan.Order(parent, u.operands)
}

func (u *Update) planContent(parsed *ir.Node) { u.planContentOf(u.target(parsed), parsed) }

func (u *Update) planContentOf(target, parsed *ir.Node) {
	if u.equalsParsed(target, parsed) {
		return
	}
	u.operands = u.appendTargets(u.operands[:0], parsed)
	content := ir.Content{Name: strings.Clone(parsed.Name()), Shape: parsed.Shape(), Operands: u.operands}
	for _, a := range parsed.Attachments() {
		content.Attachments = append(content.Attachments, ir.Attachment{Kind: a.Kind, Node: u.target(a.Node)})
	}
	u.plan.Want(target, parsed.Class(), content)
}

// equalsParsed reports whether n already is what a parsed node says.
func (u *Update) equalsParsed(n, parsed *ir.Node) bool {
	have := n.Attachments()
	if n.Shape() != parsed.Shape() || n.Name() != parsed.Name() ||
		n.NumOperands() != parsed.NumOperands() || len(have) != len(parsed.Attachments()) {
		return false
	}
	for i := range n.NumOperands() {
		if n.Operand(i) != u.target(parsed.Operand(i)) {
			return false
		}
	}
	for i, a := range parsed.Attachments() {
		if have[i].Kind != a.Kind || have[i].Node != u.target(a.Node) {
			return false
		}
	}
	return true
}

// planTopLevelOrder orders each class as the text does. How the classes
// interleave is never printed, so that stays as it is.
func (u *Update) planTopLevelOrder() {
	root := u.module.Root()
	if u.Partial {
		for _, n := range u.topLevel {
			if target := u.target(n); !target.Live() {
				u.plan.Place(target, root, nil)
			}
		}
		return
	}
	var waiting [events.Module][]*ir.Node
	survives := make(map[*ir.Node]bool, len(u.topLevel))
	for _, n := range u.topLevel {
		waiting[n.Class()] = append(waiting[n.Class()], u.target(n))
		survives[u.target(n)] = true
	}
	order := make([]*ir.Node, 0, len(u.topLevel))
	for n := range root.Children() {
		switch queue := &waiting[n.Class()]; {
		case survives[n]:
			for placed := false; !placed; *queue = (*queue)[1:] {
				order, placed = append(order, (*queue)[0]), (*queue)[0].Live()
			}
		case n.Class() == events.Directive || u.Keep != nil:
			order = append(order, n)
		default:
			delete(u.bodies, n)
		}
	}
	for _, rest := range waiting {
		order = append(order, rest...)
	}
	u.plan.Order(root, order)
}
