// Package demo holds a small real history: clang's own log of optimizing brighten.c at -O2.
package demo

import (
	"bytes"
	_ "embed" // for the log

	"github.com/klauspost/compress/zstd"

	"github.com/sbstore/sbstore/internal/record/dump"
)

//go:generate sh -c "cd log && clang-22 -O2 -gline-tables-only -fno-discard-value-names -fdebug-compilation-dir=. -fno-ident -S -emit-llvm -o /dev/null brighten.c -mllvm -print-changed -mllvm -print-before-changed -mllvm -print-module-scope 2>&1 | zstd -19 -q -f -o brighten.log.zst"

// Source is the program that was compiled.
//
//go:embed log/brighten.c
var Source string

//go:embed log/brighten.log.zst
var compressedLog []byte

// Read gives the log to an importer.
func Read(im *dump.Importer) error {
	log, err := zstd.NewReader(bytes.NewReader(compressedLog))
	if err != nil {
		return err
	}
	defer log.Close()
	return im.ReadDump("brighten.log", log)
}

// Question is something to ask of the history, and the arguments of sbstore that answer it.
type Question struct {
	Text      string
	Arguments []string
}

// Questions each have an answer in the history.
var Questions = []Question{
	{"Which passes changed brighten?", []string{"log", "--func", "brighten"}},
	{"What did LICM hoist out of the loop?", []string{"diff", "licm#1", "--func", "brighten"}},
	{"What did the function look like just before it was vectorised?", []string{"show", "loop-vectorize#1~1", "--func", "brighten"}},
	{"Which pass made each instruction of the result?", []string{"blame", "--func", "brighten"}},
	{"Who turned clamp's branch into a minimum?", []string{"search", "llvm.smin.i32"}},
	{"What became of line 9?", []string{"history", "--line", "brighten.c:9"}},
	{"Which passes did the most?", []string{"stats"}},
}
