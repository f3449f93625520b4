package match_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
)

func read(t *testing.T, m *ir.Module, text string) *ir.Module {
	t.Helper()
	if err := asm.Read(m, "test.ll", text, asm.Options{}); err != nil {
		t.Fatal(err)
	}
	return m
}

const sample = `%t = type { i8 }
define i32 @f(i32 %a, i32 %b) #0 {
  %c = add nsw i32 %a, %b, !k !0
  ret i32 %c
}
attributes #0 = { cold }
!0 = !{i32 1}
`

func TestEachDifferenceIsSeen(t *testing.T) {
	for _, c := range []struct {
		edits               []string
		identical, sameHash bool
	}{
		{[]string{"!0", "!7", "#0", "#3"}, true, true},
		{[]string{"%c", "%d"}, false, true},
		{[]string{"i8", "i9"}, false, true},
		{edits: []string{"nsw ", ""}},
		{edits: []string{"%a, %b,", "%b, %a,"}},
		{edits: []string{"i32 1}", "i32 2}"}},
		{edits: []string{"cold", "hot"}},
		{edits: []string{", !k !0", ""}},
		{edits: []string{"  ret", "  fence acquire\n  ret"}},
	} {
		m := read(t, ir.NewModule(), sample)
		other := read(t, m.Scratch(), strings.NewReplacer(c.edits...).Replace(sample))
		if _, err := match.Identical(other, m, true); (err == nil) != c.identical {
			t.Errorf("with %q, Identical says %v", c.edits, err)
		}
		if same := maps.Equal(match.Globals(m), match.Globals(other)); same != c.sameHash {
			t.Errorf("with %q, the hashes are equal: %v", c.edits, same)
		}
	}
}

// randomBody returns a function's lines. The matcher ignores names, so they are the truth to hold it against.
func randomBody(r *rand.Rand) (lines []string) {
	const blocks = 12
	values := []string{"%x", "%y"}
	for block := range blocks {
		lines = append(lines, fmt.Sprintf("b%d:", block))
		for range 2 + r.IntN(8) {
			pick := func() string { return values[max(0, len(values)-1-r.IntN(6))] }
			name := fmt.Sprintf("%%v%d", len(values))
			lines = append(lines, fmt.Sprintf("%s = %s i1 %s, %s", name, []string{"add", "xor", "mul"}[r.IntN(3)], pick(), pick()))
			values = append(values, name)
		}
		lines = append(lines, fmt.Sprintf("br i1 %s, label %%b%d, label %%b%d", values[len(values)-1], (block+1)%blocks, r.IntN(blocks)))
	}
	return lines
}

func function(t *testing.T, lines []string) *ir.Node {
	t.Helper()
	return read(t, ir.NewModule(), "define void @f(i1 %x, i1 %y) {\n"+strings.Join(lines, "\n")+"\n}\n").Global("f")
}

func TestEqualFunctionsAreCertain(t *testing.T) {
	lines := randomBody(rand.New(rand.NewPCG(1, 1)))
	pairs := match.Functions(function(t, lines), function(t, lines), match.Options{})
	if len(pairs) != len(lines)+2 || slices.ContainsFunc(pairs, func(p match.Pair) bool { return p.Confidence != match.Certain || p.A.Name() != p.B.Name() }) {
		t.Errorf("got %v", pairs)
	}
}

func TestEditedFunctionsArePaired(t *testing.T) {
	var all, right, likely, likelyWrong int
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		lines := randomBody(r)
		edited := slices.Clone(lines)
		for i := range 4 {
			at := 1 + r.IntN(len(edited)-1)
			edited[at] = strings.Replace(edited[at], "add", "add nsw", 1)
			if !strings.HasSuffix(edited[at], ":") {
				edited = slices.Insert(edited, at, fmt.Sprintf("%%new%d = xor i1 %%x, %%y", i))
			}
		}
		all += len(lines) + 2
		seen := map[*ir.Node]bool{}
		for _, p := range match.Functions(function(t, lines), function(t, edited), match.Options{}) {
			if seen[p.B] || p.A.Class() != p.B.Class() || p.Confidence == match.Certain && len(edited) != len(lines) {
				t.Fatalf("seed %d: %s and %s are a %s pair", seed, p.A.Name(), p.B.Name(), p.Confidence)
			}
			seen[p.B] = true
			same := p.A.Name() == p.B.Name() && p.A.Parent().Name() == p.B.Parent().Name()
			if same {
				right++
			}
			if p.Confidence == match.Likely {
				likely++
				if !same {
					likelyWrong++
				}
			}
		}
	}
	t.Logf("%d of %d right; %d of %d likely pairs wrong", right, all, likelyWrong, likely)
	if right < all*97/100 || likely < all*8/10 || likelyWrong > likely/100 {
		t.Fail()
	}
}
