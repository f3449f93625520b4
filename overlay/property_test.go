package overlay_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

// replica follows a context through its events alone.
type replica struct {
	*ir.Module
	live  *ir.Module
	terms map[events.ID]events.Term
}

func newReplica(c *overlay.Context, text string) *replica {
	r := &replica{overlayaccess.Module(must(overlay.Parse(text))), overlayaccess.Module(c), map[events.ID]events.Term{}}
	r.Dictionary = func(id events.ID) (events.Term, error) { return r.terms[id], nil }
	r.live.SetLogging(true)
	return r
}

func (r *replica) catchUp() error {
	terms := r.live.TakeTerms()
	for k, term := range terms {
		r.terms[events.Terms.ID(r.live.Counters()[events.Terms]-uint64(len(terms)-k))] = term
	}
	defer r.live.ClearLog()
	for _, e := range r.live.Logged() {
		if err := r.Apply(&e); err != nil {
			return err
		}
	}
	return nil
}

// useOrder lists the uses of all values, by ID.
func useOrder(m *ir.Module) string {
	var text strings.Builder
	for n := range m.Root().Descendants() {
		if v := overlayaccess.Value(n); v != nil {
			for use := range v.Uses() {
				text.WriteString(spell(all(v.ID(), use.User().ID(), use.OperandNo(), "\n")))
			}
		}
	}
	return text.String()
}

// editAtRandom checks that a refusal changes nothing, a revert restores everything, and a replay gives the live state.
func editAtRandom(t *testing.T, text string, seed uint64, transactions int) map[string]int {
	c := must(overlay.Parse(text))
	r, e, last := newReplica(c, text), overlaytest.NewEditor(c, seed), state(c)
	e.AfterEdit = func(name string, refusal error) {
		now := state(c)
		if refusal != nil && now != last {
			t.Fatalf("seed %d: %s was refused (%v), and changed the module", seed, name, refusal)
		}
		last = now
	}
	e.OnSave = func() func(bool) {
		before := last
		return func(accepted bool) {
			if last = state(c); !accepted && last != before {
				t.Fatalf("seed %d: after a revert:\n%s\nbefore:\n%s", seed, last, before)
			}
		}
	}
	for range transactions {
		must(e.Transaction(2))
		if err := r.catchUp(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if asm.Sprint(r.Module) != c.String() || useOrder(r.Module) != useOrder(r.live) {
			t.Fatalf("seed %d: replayed:\n%s\nlive:\n%s", seed, asm.Sprint(r.Module), c)
		}
		_ = c.Verify() // must not panic, however broken the IR
	}
	return e.Made
}

func seeds(quick, thorough uint64) uint64 {
	if testenv.Thorough() {
		return thorough
	}
	return quick
}

func TestRandomEditsOfEveryKindRevertAndReplay(t *testing.T) {
	missing := overlaytest.Kinds()
	for seed := range seeds(30, 1000) {
		made := editAtRandom(t, overlaytest.Sample, seed, 20)
		missing = slices.DeleteFunc(missing, func(name string) bool { return made[name] > 0 })
	}
	if len(missing) > 0 {
		t.Errorf("never made: %v", missing)
	}
}

// eachRealModule runs a test on those of LLVM's modules that define a function and are not huge.
func eachRealModule(t *testing.T, every int, test func(f fixture, release string, seed uint64)) {
	for k, path := range overlaytest.Corpus(t, every) {
		c := must(overlay.ReadFile(path))
		defines := slices.ContainsFunc(slices.Collect(c.Functions()), func(f *overlay.Function) bool { return !f.IsDeclaration() })
		if defines && len(c.String()) < 30_000 {
			t.Run(filepath.Base(path), func(t *testing.T) { test(fixture{c, t}, filepath.Base(filepath.Dir(path)), uint64(k)) })
		}
	}
}

func TestRandomEditsOnRealModules(t *testing.T) {
	eachRealModule(t, 4, func(f fixture, _ string, seed uint64) { editAtRandom(f.t, f.String(), seed, 6) })
}

func TestLLVMAcceptsTheRandomEditsThatVerifyAccepts(t *testing.T) {
	for seed := range seeds(10, 300) {
		f := parse(t, overlaytest.Sample)
		e := overlaytest.NewEditor(f.Context, seed)
		e.KeepValid = true
		for range 300 {
			e.Edit()
		}
		f.valid("22")
	}
}
