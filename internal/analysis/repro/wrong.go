package repro

import (
	"fmt"
	"slices"

	checking "github.com/sbstore/sbstore/internal/analysis/check"
	"github.com/sbstore/sbstore/store"
)

// The files that a reproducer also has if a checker found its step wrong.
const (
	FunctionBefore = "function-before.ll"
	FunctionAfter  = "function-after.ll"
	Counterexample = "counterexample.txt"
)

// writeWrongPair writes what a checker said of the step, and the two modules that it saw.
func (r *reproducer) writeWrongPair() error {
	wrong, err := checking.WrongSteps(r.history)
	verdicts := wrong[r.Step]
	if err != nil || r.Died != nil || len(verdicts) == 0 {
		return err
	}
	var text []byte
	for _, v := range verdicts {
		text = fmt.Appendf(text, "%s, on %s:\n%s\n\n", checking.CheckerOf(v), v.Function, v.Detail)
	}
	if err := r.create(Counterexample, 0o666, writerOf(text[:len(text)-1])); err != nil {
		return err
	}
	pairs, err := checking.Pairs(r.history, r.Step)
	at := slices.IndexFunc(pairs, func(p *checking.Pair) bool {
		return slices.ContainsFunc(verdicts, func(v store.Verdict) bool { return v.Function == p.Function })
	})
	if at < 0 {
		return err
	}
	if err := r.create(FunctionBefore, 0o666, writerOf([]byte(pairs[at].Before))); err != nil {
		return err
	}
	return r.create(FunctionAfter, 0o666, writerOf([]byte(pairs[at].After)))
}
