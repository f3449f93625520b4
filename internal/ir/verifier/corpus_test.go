package verifier_test

import (
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/verifier"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
)

func TestAcceptsWhatLLVMAccepts(t *testing.T) {
	for _, path := range overlaytest.Corpus(t, 1) {
		m := ir.NewModule()
		if err := asm.ReadFile(m, path); err != nil {
			t.Fatal(err)
		}
		if err := verifier.New(m).All(); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
