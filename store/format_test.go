package store

import (
	"bytes"
	"os"
	"testing"

	"go.etcd.io/bbolt"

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
}

func TestUnknownOptionalFieldsAreSkipped(t *testing.T) {
	want := storedStep{Step: Step{Stage: Codegen, Place: 7}}
	later := 300
	record := codec.Append(nil, func(c *codec.Codec) {
		want.fields(c)
		codec.OptionalNumber(c, 90, &later)
		c.Optional(91, true, (&Note{"a", "b"}).fields)
	})
	var got storedStep
	check(codec.Decode(record, got.fields))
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
