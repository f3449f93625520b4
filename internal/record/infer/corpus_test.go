package infer_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/infer"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// TestAnyModuleCanFollowAnyOther goes through the public files, related or not.
func TestAnyModuleCanFollowAnyOther(t *testing.T) {
	paths, err := filepath.Glob(testenv.Shared(t, "llvm-tests") + "/*/*.ll")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files: %v", err)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	tr := track(t, "")
	for i, path := range paths[:testenv.Share(60, len(paths))] {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			tr.tb = t
			tr.update(infer.Text{Source: string(text)})
			for _, same := range []string{string(text), asm.Sprint(tr.module)} {
				if edits := tr.update(infer.Text{Source: same}); edits != "" {
					t.Errorf("the same module again made the edits %.200s", edits)
				}
			}
			if testenv.Thorough() || i%6 == 0 {
				optimized := testenv.Run(t, string(text), "opt-"+filepath.Base(filepath.Dir(path)), "-O2", "-S")
				tr.update(infer.Text{Source: optimized, Pass: "InstCombinePass"})
				tr.update(infer.Text{Source: string(text), Pass: "LoopRotatePass"})
			}
		})
	}
}

// FuzzUpdate checks that whatever two modules are given, the first becomes the second.
func FuzzUpdate(f *testing.F) {
	f.Add(loop, strings.NewReplacer("mul", "shl", "!1 = distinct", "!1 =", "@0", "@s", "@1", "@0").Replace(loop), "LoopRotatePass")
	f.Add("define void @f() {\n br label %a\na:\n ret void\n}\n@p = global ptr blockaddress(@f, %a)", loop, "InstCombinePass")
	f.Fuzz(func(t *testing.T, first, second, pass string) {
		if !readable(first) || !readable(second) {
			return
		}
		tr := track(t, first)
		for _, text := range []string{second, first, second} {
			tr.update(infer.Text{Source: text, Pass: pass})
		}
	})
}

// readable leaves out strings that hold what [irtext.Canonical] would take for a reference.
func readable(text string) bool {
	m := ir.NewModule()
	return asm.Read(m, "", text, asm.Options{}) == nil && !numberInString.MatchString(asm.Sprint(m))
}

var numberInString = regexp.MustCompile(`".*[!#]\d.*"`)
