package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/migrations"
)

func TestFormat1IsReadAsItIsAndRaisedByAWrite(t *testing.T) {
	path, released := tempPath(t), must(os.ReadFile(testenv.Root(t, "testdata", "formats", "format1.db")))
	check(os.WriteFile(path, released, 0o666))
	s := open(t, path)
	check(checkAll(s))
	equal(t, "format", s.Format(), 1)
	equal(t, "unchanged", bytes.Equal(must(os.ReadFile(path)), released), true)

	verdict := Verdict{Test: "alive-tv", Step: 1, Result: "wrong", Function: "f", Subject: Digest{1}}
	check(s.SaveVerdicts(verdict))
	check(checkAll(s))
	equal(t, "format", s.Format(), migrations.Current)
	equal(t, "verdict", must(s.Verdicts())[1], verdict)

	// Records of both formats then stand side by side, and an index record has entries of both.
	function := must(s.Functions())[0].ID
	w := must(s.Continue(Continuation{}))
	rename := events.Event{Kind: events.Rename, Class: events.Function, Node: function, Func: function, Name: "g"}
	step := must(w.Append(Step{Pass: "Rename"}, Change{Events: []events.Event{rename}}))
	check(errors.Join(w.AddRuns(Run{Pass: "Idle", Runs: 2}), w.Close(Outcome{})))
	check(checkAll(s))
	equal(t, "the new step", must(s.Step(step.Number)), step)
	equal(t, "runs", len(must(s.Runs())), 2)
}

func TestUnknownOptionalFieldsAreSkipped(t *testing.T) {
	want := stepBundle{{Step: Step{Stage: Codegen, Place: 7}}}
	later := 300
	record := codec.Append(nil, func(c *codec.Codec) {
		want.columns(c)
		codec.OptionalNumber(c, 90, &later)
		c.Optional(91, true, (&Note{"a", "b"}).fields)
	})
	got := make(stepBundle, 1)
	check(codec.Decode(record, got.columns))
	equal(t, "step", got, want)
}

func TestAFileSavedWithoutItsFreeListIsSound(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	db := must(bbolt.Open(path, 0, &bbolt.Options{NoFreelistSync: true}))
	check(db.Update(func(*bbolt.Tx) error { return nil }))
	check(db.Close())
	s := open(t, path)
	info := s.Info()
	equal(t, "warning", s.Warning(), "")
	check(checkAll(s))
	check(s.SetTag(Tag{Name: "kept", Step: 1}, false))
	check(checkAll(s))
	equal(t, "info after a write", s.Info(), info)
	equal(t, "warning after a write", s.Warning(), "")
}

func TestCompressedRecordsCannotAskForMuchMemory(t *testing.T) {
	zeros := make([]byte, 1<<20)
	equal(t, "zeros", must(decompress(termsBucket, compress(zeros))), zeros)
	if _, err := decompress(termsBucket, zstdEncoder().EncodeAll(zeros, nil)); !errors.Is(err, ErrDamaged) {
		t.Errorf("a bomb: %v", err)
	}
	honest := compress(bytes.Repeat([]byte("some text, "), 100))
	if _, err := decompress(termsBucket, zstdEncoder().EncodeAll(zeros, honest)); !errors.Is(err, ErrDamaged) {
		t.Errorf("a bomb in a second frame: %v", err)
	}
}

func TestAHugeTermIsWrittenOnce(t *testing.T) {
	noise := make([]byte, 12*termPieceSize)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	path, base := tempPath(t), testBase()
	terms := []events.Term{{Text: "define"}, {Text: string(noise), Type: "[0 x i8]"}, {Text: "0", Type: "i32"}}
	base.Terms = termsOf(terms...)
	w := must(Create(path, Info{}, base, false))
	grow(w, 40)
	check(w.Close(Outcome{}))
	s := open(t, path)
	check(checkAll(s))
	for i, want := range terms {
		equal(t, "a term is as written", must(s.Term(events.Terms.ID(uint64(i)))).Text == want.Text, true)
	}
	if size := must(os.Stat(path)).Size(); size > int64(len(noise))*3/2 {
		t.Errorf("%d bytes hold a term of %d", size, len(noise))
	}
	edit(path, func(tx *bbolt.Tx) error { return tx.Bucket([]byte("terms")).Delete(pieceKey(numberKey(1), 0, 13)) })
	if _, err := open(t, path).Term(events.Terms.ID(1)); !errors.Is(err, ErrDamaged) {
		t.Errorf("without its first piece: %v", err)
	}
}
