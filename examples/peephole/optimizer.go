package main

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

// cycles is a rough latency. Any other instruction takes one.
var cycles = map[overlay.Opcode]int{overlay.OpMul: 3, overlay.OpLoad: 4, overlay.OpUDiv: 20, overlay.OpURem: 20}

type optimizer struct {
	session            *replay.Session
	added, removed     int // the cost of what the current attempt has created and erased
	accepted, reverted int
}

func newOptimizer(session *replay.Session) *optimizer {
	o := &optimizer{session: session}
	session.Context().OnCreate(func(i *overlay.Instruction) { o.added += cmp.Or(cycles[i.Opcode()], 1) })
	session.Context().OnErase(func(i *overlay.Instruction) { o.removed += cmp.Or(cycles[i.Opcode()], 1) })
	return o
}

// run tries every rule on every instruction. The cursor counts the pairs that are done.
func (o *optimizer) run(work []events.ID) error {
	done, err := strconv.Atoi(cmp.Or(string(o.session.Cursor()), "0"))
	if err != nil || done < 0 {
		return fmt.Errorf("the cursor %q is another program's; name another store", o.session.Cursor())
	}
	for k := done; k < len(work)*len(rules); k++ {
		i, alive := o.session.Context().Value(work[k/len(rules)]).(*overlay.Instruction)
		if !alive {
			continue
		}
		if err := o.try(rules[k%len(rules)], i, strconv.Itoa(k+1)); err != nil {
			return err
		}
	}
	return nil
}

func (o *optimizer) try(r rule, i *overlay.Instruction, cursor string) error {
	tx := i.Context().Save(r.name)
	defer func() { _ = tx.Revert() }() // does nothing once it has ended
	o.added, o.removed = 0, 0
	replacement, err := r.build(i)
	if replacement == nil || replacement == overlay.Value(i) || err != nil { // unreachable code may use itself
		return err
	}
	if err := cmp.Or(i.ReplaceAllUsesWith(replacement), eraseWithDeadOperands(i)); err != nil {
		return err
	}

	// The step and the cursor reach the disk together, or neither does.
	o.session.SetCursor([]byte(cursor))
	tx.Note("cost-before", o.removed)
	tx.Note("cost-after", o.added)
	if o.added >= o.removed {
		o.reverted++
		tx.SetReason("it is no cheaper")
		return tx.Revert()
	}
	o.accepted++
	tx.SetReason("it is cheaper")
	return tx.Accept()
}

func eraseWithDeadOperands(i *overlay.Instruction) error {
	var operands []*overlay.Instruction
	for _, v := range i.Operands() {
		if operand, ok := v.(*overlay.Instruction); ok {
			operands = append(operands, operand)
		}
	}
	err := i.EraseFromParent()
	for _, operand := range operands {
		if err == nil && !operand.IsErased() && operand.HasNUses(0) && (operand.IsBinaryOp() || operand.IsCast()) {
			err = eraseWithDeadOperands(operand)
		}
	}
	return err
}
