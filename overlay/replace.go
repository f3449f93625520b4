package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// ReplaceAllUsesWith makes every user of the value use a replacement of the same
// type. Debug information and other metadata follow, and so do the phis that
// name a replaced block.
//
// Constants do not change. Where the value is inside one, that constant's users
// get the constant with the replacement in it, which may be one that existed.
func (v *value) ReplaceAllUsesWith(replacement Value) error {
	c, old, n := v.context(), &v.n, nodeOf(replacement)
	if err := c.checkReplacement(old, n); err != nil || old == n {
		return err
	}
	c.holes = appendHoles(c.holes[:0], old)
	holes := c.holes
	if c.callbacks.count > 0 {
		c.holes = nil // a callback may come here too
	}
	if err := c.checkHoles(holes, old, n); err != nil {
		return err
	}
	rewrites, err := c.planRewrites(old, n, nil)
	if err != nil {
		return err
	}
	return c.edit(func() {
		c.fillAll(holes, n, rewrites)
		if len(c.hooks) > 0 && old.Class() == events.Instruction && len(holes) > 0 {
			c.replaced[old] = n
		}
	})
}

// ReplaceUsesWithIf replaces the uses for which should returns true. It is asked
// about each before any changes, and may not edit. Debug information stays as it
// is. If it picks a use by a constant, all of that constant's uses of the value change.
func (v *value) ReplaceUsesWithIf(replacement Value, should func(Use) bool) error {
	if should == nil {
		return errNilFunc
	}
	c, old, n := v.context(), &v.n, nodeOf(replacement)
	if err := c.checkReplacement(old, n); err != nil || old == n {
		return err
	}
	var holes []hole
	picked := map[*ir.Node]bool{}
	for _, use := range c.sortedUses(old) {
		switch {
		case !c.callbacks.ask(func() bool { return should(use) }):
		case use.user.Class() == events.Constant:
			picked[use.user] = true
		default:
			holes = append(holes, hole{use.user, c.layouts.Of(use.user).Operand(use.index).Hole})
		}
	}
	if err := c.checkHoles(holes, old, n); err != nil {
		return err
	}
	rewrites, err := c.planRewrites(old, n, picked)
	if err != nil || len(holes)+len(rewrites) == 0 {
		return err
	}
	return c.edit(func() { c.fillAll(holes, n, rewrites) })
}

func (c *Context) checkReplacement(old, n *ir.Node) error {
	if err := firstError(c.checkLive(old), c.checkLive(n)); err != nil {
		return err
	}
	if isLocal(old) {
		if err := c.checkOperand(n, old.Function()); err != nil {
			return err
		}
	} else if !old.IsGlobal() && (old.Class() != events.Constant || old.NumOperands() == 0 || isOpaque(old)) {
		return misuse(ErrUnsupported, "%s keeps no list of its uses; call ReplaceUsesOfWith on each user", old)
	}
	if _, ok := wrap(n).(*Opaque); ok {
		return misuse(ErrType, "%s cannot stand for another value", n)
	}
	return c.checkFits(n, c.layouts.TypeOf(old))
}

// checkHoles checks what equal types do not settle.
func (c *Context) checkHoles(holes []hole, old, n *ir.Node) error {
	if isLocal(old) && c.layouts.Of(old).Result != nil {
		return nil
	}
	for _, h := range holes {
		if h.user.Class() == events.Constant {
			continue
		}
		if err := firstError(c.checkOperand(n, scopeOf(h.user)), c.checkFits(n, c.layouts.Of(h.user).TypeAt(h.index))); err != nil {
			return err
		}
	}
	return nil
}

// rewrite says what takes the place of a constant that holds a replaced value.
type rewrite struct{ old, replacement *ir.Node }

// planRewrites returns a rewrite for each constant in use that holds old. If
// picked is not nil, old is replaced only where one of those holds it directly.
func (c *Context) planRewrites(old, n *ir.Node, picked map[*ir.Node]bool) ([]rewrite, error) {
	anchor := old
	if old.Class() == events.Constant {
		anchor = old.Operand(0)
	} else if !old.IsGlobal() && !isBlock(old) {
		return nil, nil
	}
	var rewrites []rewrite
	holders := slices.CompactFunc(appendHoles(nil, anchor), func(a, b hole) bool { return a.user == b.user })
	for _, h := range holders {
		holder := h.user
		if holder.Class() != events.Constant || holder == old || holder.FirstUse() == nil {
			continue
		}
		before := c.constants.Canonical(holder)
		after := c.rewritten(before, old, n, picked)
		if after == before {
			continue
		}
		if err := c.checkRewrite(holder, after, old, n); err != nil {
			return nil, err
		}
		rewrites = append(rewrites, rewrite{holder, after})
	}
	return rewrites, nil
}

func (c *Context) rewritten(holder, old, n *ir.Node, picked map[*ir.Node]bool) *ir.Node {
	if holder == old && picked == nil {
		return n
	} else if !isOpaque(holder) {
		return c.constants.Replace(holder, old, n, func(direct *ir.Node) bool { return picked == nil || picked[direct] })
	}
	for i := holder.NumOperands() - 1; i >= 0 && picked == nil; i-- {
		if holder.Operand(i) == old {
			text, operands := constant.Fill(holder, i, n)
			holder = c.module.Constant("metadata", text, operands...)
		}
	}
	return holder
}

func (c *Context) checkRewrite(holder, after, old, n *ir.Node) error {
	if isLocal(n) && !isBlock(n) {
		return misuse(ErrForeign, "%s is inside the constant %s, which cannot hold %s", old, holder, n)
	}
	if !c.constants.NamesGlobals(after) {
		return misuse(ErrType, "%s is inside the constant %s, where %s cannot stand", old, holder, n)
	}
	return nil
}

// fillAll puts n in the holes, and carries out the rewrites. It is part of an edit.
func (c *Context) fillAll(holes []hole, n *ir.Node, rewrites []rewrite) {
	// Gathered first, since the result of one rewrite may be the subject of another.
	var users [][]hole
	for _, r := range rewrites {
		users = append(users, appendHoles(nil, r.old))
	}
	for _, h := range holes {
		if h.user.Class() == events.Constant {
			continue
		}
		if c.callbacks.count > 0 {
			if index := c.layouts.Of(h.user).OperandAt(h.index); index != opinfo.NoOperand {
				c.callbacks.settingUse(Use{h.user, index}, n)
			}
		}
		c.fill(h, n)
	}
	for i, r := range rewrites {
		c.fillAll(users[i], r.replacement, nil)
	}
}

// forgetInMetadata leaves poison where debug information names an instruction that is being erased.
func (c *Context) forgetInMetadata(n *ir.Node) {
	for _, h := range appendHoles(nil, n) {
		if l := c.layouts.Of(h.user); l.TypeAt(h.index).IsFirstClass() && l.OperandAt(h.index) == opinfo.NoOperand {
			c.fill(h, c.poison(l.TypeAt(h.index)))
		}
	}
}
