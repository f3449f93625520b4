package history

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

const (
	// touchCost is what it costs, counted in events, to find one step's events of a unit.
	touchCost = 8
	// minDebt keeps small units from being stored whole after every few steps.
	minDebt = 256
	// machineDebtFactor spaces out the snapshots of machine functions, which several passes rewrite whole.
	machineDebtFactor = 4
)

// replayDebts decides when a unit is stored whole: once replaying it since its
// last snapshot costs as much as reading a new one. So loading a unit costs at
// most about twice its size (a machine function: five times), however long the history.
type replayDebts map[events.Unit]replayDebt

type replayDebt struct {
	cost int
	size int // of the unit when it was last counted
}

// charge adds a step's events to the debts, and returns the units to store whole.
func (d replayDebts) charge(m *ir.Module, logged []events.Event) (due []events.Unit) {
	costs := map[events.Unit]int{}
	for i := range logged {
		e := &logged[i]
		costs[e.Unit()]++
		if e.From != 0 { // neither function could be replayed alone across this
			due = append(due, events.Unit(e.From), e.Unit())
		}
	}
	for unit, cost := range costs {
		if d.add(m, unit, cost+touchCost) {
			due = append(due, unit)
		}
	}
	return d.settle(due)
}

// chargeReverted counts only the index entries, since replay passes over the
// events. No snapshot can be taken unless the module is at the branch's head.
func (d replayDebts) chargeReverted(m *ir.Module, tried []events.Event, atHead bool) (due []events.Unit) {
	seen := map[events.Unit]bool{}
	for i := range tried {
		if unit := tried[i].Unit(); !seen[unit] {
			if seen[unit] = true; d.add(m, unit, 1) && atHead {
				due = append(due, unit)
			}
		}
	}
	return d.settle(due)
}

func (d replayDebts) add(m *ir.Module, unit events.Unit, cost int) (due bool) {
	if isBody(unit) && m.Lookup(events.ID(unit)) == nil {
		delete(d, unit)
		return false
	}
	debt := d[unit]
	if debt.cost += cost; debt.cost >= max(minDebt, debt.size) {
		debt.size = 0
		for range m.Members(unit) {
			debt.size++
		}
		if m.Lookup(events.ID(unit)).IsMachine() {
			debt.size *= machineDebtFactor
		}
	}
	d[unit] = debt
	return debt.cost >= max(minDebt, debt.size)
}

func (d replayDebts) settle(due []events.Unit) []events.Unit {
	slices.Sort(due)
	for _, unit := range due {
		d[unit] = replayDebt{size: d[unit].size}
	}
	return slices.Compact(due)
}
