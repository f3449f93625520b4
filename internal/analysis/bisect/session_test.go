package bisect_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

const rounds = 24

// hashProgram prints a hash to which every instruction of every round matters.
func hashProgram() string {
	var text strings.Builder
	text.WriteString("@cell = global i32 0\n@format = constant [4 x i8] c\"%u\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n" +
		"define i32 @main() {\nentry:\n  %x0 = add i32 12345, 2\n")
	for i := range rounds {
		fmt.Fprintf(&text, `  %%scaled%[1]d = mul i32 %%x%[1]d, 8
  %%sum%[1]d = add i32 %%x%[1]d, %%scaled%[1]d
  %%first%[1]d = add i32 %%sum%[1]d, 1000
  %%second%[1]d = add i32 %%first%[1]d, 77
  store i32 %%second%[1]d, ptr @cell
  %%loaded%[1]d = load i32, ptr @cell
  %%x%[2]d = sub i32 %[2]d, %%loaded%[1]d
`, i, i+1)
	}
	fmt.Fprintf(&text, "  %%printed = call i32 (ptr, ...) @printf(ptr @format, i32 %%x%d)\n  ret i32 0\n}\n", rounds)
	return text.String()
}

// round is the instructions of one round of hashProgram, as they are now.
type round struct {
	t                                              *testing.T
	c                                              *overlay.Context
	scaled, sum, first, second, store, loaded, out *overlay.Instruction
	addend                                         int64 // of first
}

func (r *round) constant(value int64) overlay.Value { return r.c.ConstInt(r.c.IntType(32), value) }

func (r *round) create(before *overlay.Instruction, format string, args ...any) *overlay.Instruction {
	made, err := overlay.Before(before).CreateFromText(fmt.Sprintf(format, args...))
	check(r.t, err)
	return made
}

func (r *round) rescale(shift int) {
	made := r.create(r.scaled, "shl i32 %s, %d", r.scaled.Operand(0).Ident(), shift)
	check(r.t, r.scaled.ReplaceAllUsesWith(made))
	check(r.t, r.scaled.EraseFromParent())
	r.scaled = made
}

// improve makes a correct rewrite. Half of most of these would be a wrong one.
func (r *round) improve(random *rand.Rand) {
	switch random.IntN(6) {
	case 0:
		r.rescale(3)
	case 1:
		check(r.t, r.sum.SwapOperands())
	case 2:
		r.addend++
		check(r.t, r.first.SetOperand(1, r.constant(r.addend)))
		check(r.t, r.second.SetOperand(1, r.constant(1077-r.addend)))
	case 3:
		made := r.create(r.loaded, "store volatile i32 %s, ptr @cell", r.second.Ident())
		check(r.t, r.store.EraseFromParent())
		r.store = made
	case 4:
		_, err := r.sum.Parent().SplitBefore(r.sum, "part")
		check(r.t, err)
	case 5:
		check(r.t, r.create(r.out, "xor i32 %s, 1", r.loaded.Ident()).EraseFromParent())
		check(r.t, r.loaded.SetVolatile(!r.loaded.IsVolatile()))
	}
}

// spoil makes a wrong edit, and returns the values that its events are about.
func (r *round) spoil(kind int) []events.ID {
	switch kind % 4 {
	case 0:
		check(r.t, r.out.SetOperand(0, r.constant(999)))
		return []events.ID{r.out.ID()}
	case 1:
		old := r.scaled.ID()
		r.rescale(4)
		return []events.ID{old, r.scaled.ID(), r.sum.ID()}
	case 2:
		left, right := r.out.Operand(0), r.out.Operand(1)
		check(r.t, r.out.SetOperand(0, right))
		check(r.t, r.out.SetOperand(1, left))
		return []events.ID{r.out.ID()}
	}
	erased := r.store.ID()
	check(r.t, r.store.EraseFromParent())
	return []events.ID{erased}
}

func roundsOf(t *testing.T, c *overlay.Context) (all []*round) {
	for body := slices.Collect(c.Function("main").Instructions())[1:]; len(all) < rounds; body = body[7:] {
		all = append(all, &round{t, c, body[0], body[1], body[2], body[3], body[4], body[5], body[6], 1000})
	}
	return all
}

// plant writes a session of correct rewrites and reverted wrong ones, with one wrong edit among the former.
func plant(t *testing.T, path string, seed uint64, steps int) (step int, values []events.ID) {
	random := rand.New(rand.NewPCG(seed, 0))
	c, err := overlay.Parse(hashProgram())
	check(t, err)
	session, err := replay.Create(path, c)
	check(t, err)
	session.SetBatching(true)
	all, guilty := roundsOf(t, c), random.IntN(steps)
	for i := range steps {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		if random.IntN(3) == 0 {
			tx := c.Save("attempt")
			all[0].spoil(0)
			check(t, tx.Revert())
		}
		tx, count := c.Save("improve"), 1+random.IntN(3)
		if i == guilty {
			count = 16
		}
		spoilt := random.IntN(count)
		for j, r := range all[:count] {
			if i == guilty && j == spoilt {
				values = r.spoil(int(seed))
			} else {
				r.improve(random)
			}
		}
		if check(t, tx.Accept()); i == guilty {
			step, all = session.Head(), slices.Delete(all, spoilt, spoilt+1)
		}
	}
	check(t, session.Close())
	return step, values
}

func TestFindsAPlantedEdit(t *testing.T) {
	lli, seeds := testenv.Tool(t, "lli-22"), 4
	if testenv.Thorough() {
		seeds = 60
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			path, complaints := filepath.Join(t.TempDir(), "s.db"), filepath.Join(t.TempDir(), "complaints")
			step, want := plant(t, path, seed, 1000)
			h := historytest.Open(t, path)
			test := oracle.Test{Command: []string{"sh", "-c", `"$0" -O0 "$1" 2>>"$2"`, lli, "{}", complaints}, SameOutput: true}
			report, err := bisect.Run(t.Context(), h, bisect.Options{Test: test, Bad: h.Head(), Edits: true})
			check(t, err)
			if got := report.Flips[0].Step.Number; got != step {
				t.Fatalf("found step %d, want %d", got, step)
			}
			var got []events.ID
			for _, edit := range report.Edits.Events {
				got = append(got, edit.Node)
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(slices.Compact(got), want) || !report.Edits.Sufficient {
				t.Errorf("found %+v, want edits of %v", report.Edits, want)
			}
			if text, err := os.ReadFile(complaints); err != nil || len(text) > 0 {
				t.Errorf("lli verifies each module, and said: %s %v", text, err)
			}
		})
	}
}
