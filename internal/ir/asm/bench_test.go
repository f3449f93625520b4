package asm_test

import (
	"os"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// BenchmarkRead reads the module that SBSTORE_MODULE names.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("SBSTORE_MODULE")
	info, err := os.Stat(path)
	if err != nil {
		b.Skip("set SBSTORE_MODULE to a .ll file")
	}
	b.SetBytes(info.Size())
	for b.Loop() {
		if err := asm.ReadFile(ir.NewModule(), path); err != nil {
			b.Fatal(err)
		}
	}
}
