package dump_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/store"
)

// BenchmarkImport imports the dump that SBSTORE_DUMP names.
func BenchmarkImport(b *testing.B) {
	path := os.Getenv("SBSTORE_DUMP")
	if path == "" {
		b.Skip("set SBSTORE_DUMP to a dump")
	}
	files, size, err := dump.List([]string{path})
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(size)
	for b.Loop() {
		im := dump.New(dump.Options{StoreFor: dump.OneStore(filepath.Join(b.TempDir(), "h.db"), "")})
		if err := im.ReadFiles(files); err != nil {
			b.Fatal(err)
		}
		if _, err := im.Close(store.Outcome{}); err != nil {
			b.Fatal(err)
		}
	}
}
