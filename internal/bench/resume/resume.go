// Package resume measures how the cost of a Go session grows with its history.
package resume

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

// samples is how many times each store is resumed. The median counts.
const samples = 15

// Cost is that of a session with one length of history.
type Cost struct {
	// Resume is the wall time of [replay.Resume].
	Resume time.Duration
	// Writing is the live heap, in bytes, of the session that wrote the history,
	// at its end. Resumed is that of a session that has just resumed it.
	Writing, Resumed uint64
}

// Measure writes a history of each length, in events, on the module in a .ll
// file, and resumes each in turn. It keeps the stores below dir meanwhile.
func Measure(dir, module string, lengths ...int) ([]Cost, error) {
	dir, err := os.MkdirTemp(dir, "resume")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	costs, times := make([]Cost, len(lengths)), make([][]time.Duration, len(lengths))
	path := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)+".db") }
	for i, length := range lengths {
		if costs[i].Writing, err = write(path(i), module, length); err != nil {
			return nil, err
		}
	}
	for range samples {
		for i := range lengths {
			before, start := liveHeap(), time.Now()
			session, err := replay.Resume(path(i), "")
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start))
			costs[i].Resumed = liveHeap() - before
			if err := session.Close(); err != nil {
				return nil, err
			}
		}
	}
	for i := range costs {
		slices.Sort(times[i])
		costs[i].Resume = times[i][samples/2]
	}
	return costs, nil
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first leaves what is in pools
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// write makes a history of small transactions all over the module, which keeps
// its size. It returns the session's live heap at the end.
func write(path, module string, length int) (heap uint64, err error) {
	before := liveHeap()
	c, err := overlay.ReadFile(module)
	if err != nil {
		return 0, err
	}
	var operators []*overlay.Instruction
	for f := range c.Functions() {
		for i := range f.Instructions() {
			if i.IsBinaryOp() && (i.Operand(0).ID() != 0 || i.Operand(1).ID() != 0) { // or a copy would be folded
				operators = append(operators, i)
			}
		}
	}
	if len(operators) == 0 {
		return 0, errors.New(module + " has no binary operator to edit")
	}
	session, err := replay.Create(path, c)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	session.SetBatching(true)
	random := rand.New(rand.NewPCG(1, 2))
	for written := 0; written < length; {
		count, err := attempt(&operators[random.IntN(len(operators))], random.IntN(4) > 0)
		if err != nil {
			return 0, err
		}
		written += count
	}
	err = session.Flush()
	return liveHeap() - before, err
}

// attempt replaces an operator by a copy, keeps that or not, and returns how many events it took.
func attempt(operator **overlay.Instruction, keep bool) (count int, err error) {
	old := *operator
	tx := old.Context().Save("copy")
	fresh, err := overlay.Before(old).CreateBinaryWithCopiedFlags(old.Opcode(), old.Operand(0), old.Operand(1), old)
	if err == nil {
		err = errors.Join(old.ReplaceAllUsesWith(fresh), old.EraseFromParent())
	}
	count = len(overlayaccess.Module(old.Context()).Logged())
	if err != nil || !keep {
		return count, errors.Join(err, tx.Revert())
	}
	*operator = fresh.(*overlay.Instruction)
	return count, tx.Accept()
}
