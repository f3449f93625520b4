// Package pack turns a store, or a folder of them, into one small zstd archive, and back. A pack
// holds nothing that can be worked out: no index, no digests, and no snapshot
// but the base. docs/format.md describes it.
package pack

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/store"
)

// Format is the version of the packs that this build writes. It reads all earlier ones.
const Format = 2

// IsPack reports whether the file at path starts as a pack does.
func IsPack(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(signature))))
	return string(start) == signature
}

const (
	// skippable starts a frame that zstd passes over. One holds the signature, and one any padding.
	skippable = "\x5b\x2a\x4d\x18"
	signature = skippable + "\x08\x00\x00\x00sbpack"
	window    = 32 << 20

	// A pack's content may weigh this much, so that a small file cannot ask for much memory.
	freeWeight    = 16 << 20
	weightPerByte = 256
)

// Write packs s into a file at path, which appears whole or not at all, and
// returns its size. It calls progress after each step.
func Write(s *store.Store, path string, replace bool, progress func()) (size int64, err error) {
	return writeFile(path, replace, func(c *coder) error { return writeStore(c, s, progress) })
}

func writeFile(path string, replace bool, records func(*coder) error) (size int64, err error) {
	lock, err := lockfile.Acquire(path)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	defer lock.Release()
	if err := lockfile.CheckAbsent(path); err != nil && !replace {
		return 0, err
	}
	file, err := os.Create(lock.TempPath())
	if err == nil {
		size, err = write(file, records)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = lock.Install()
	}
	if err != nil {
		return 0, fmt.Errorf("writing %s: %w", path, boltread.Cause(err))
	}
	return size, nil
}

// write frames what records writes.
func write(file io.WriteSeeker, records func(*coder) error) (size int64, err error) {
	if _, err := file.Write(binary.LittleEndian.AppendUint16([]byte(signature), Format)); err != nil {
		return 0, err
	}
	out, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return 0, err
	}
	c := newCoder(columns{out: out, format: Format})
	if err = records(c); err == nil {
		err = c.finish()
	}
	if err = errors.Join(err, out.Close()); err != nil {
		return 0, err
	}
	if size, err = file.Seek(0, io.SeekCurrent); err != nil {
		return 0, err
	}
	// A history that repeats itself can shrink below what a reader will accept.
	if short := (max(c.weight, c.peak)+c.volume-freeWeight)/weightPerByte + 1 - size; short > 0 {
		padding := append(binary.LittleEndian.AppendUint32([]byte(skippable), uint32(short)), make([]byte, short)...)
		_, err = file.Write(padding)
		size += int64(len(padding))
	}
	return size, err
}

func writeStore(c *coder, s *store.Store, progress func()) error {
	info, refs, digests := s.Info(), s.Refs(), sha256.New()
	c.tag(infoTag)
	c.startStore()
	c.info(&info)
	err := s.Walk(func(step *store.Step, change store.Change) error {
		writeStep(c, step, change)
		digests.Write(step.Digest[:])
		progress()
		return c.err
	})
	if err != nil {
		return err
	}
	remarks, remarksErr := s.Remarks(0, math.MaxInt)
	runs, runsErr := s.Runs()
	verdicts, verdictsErr := s.Verdicts()
	writeAll(c, remarkTag, remarks, c.remark)
	writeAll(c, runTag, runs, c.run)
	writeAll(c, verdictTag, verdicts, c.verdict)
	c.tag(endTag)
	c.end(&refs, digests.Sum(nil))
	return errors.Join(remarksErr, runsErr, verdictsErr)
}

func writeStep(c *coder, step *store.Step, change store.Change) {
	terms, _ := change.Terms()
	writeAll(c, termTag, terms, c.term)
	for _, snapshot := range change.Snapshots {
		c.tag(unitTag)
		c.id(miscColumn, (*events.ID)(&snapshot.Unit), 0)
		for e := range snapshot.Events {
			writeEvent(c, e)
		}
	}
	for i := range change.Events {
		writeEvent(c, &change.Events[i])
	}
	c.tag(stepTag)
	c.step(step, len(change.Events))
}

func writeEvent(c *coder, e *events.Event) {
	if c.body.fitsBody(e) {
		if c.body.function == nil || c.body.function.id != e.Func {
			c.tag(enterTag)
			c.enter(e.Func)
		}
		c.tag(bodyTags + (int(e.Class-1)<<kindBits | int(e.Kind)))
		c.bodyEvent(e)
	} else {
		c.tag(eventTags + (int(e.Kind)<<classBits | int(e.Class)))
		c.event(e)
	}
	c.body.outline.follow(e)
}

func writeAll[T any](c *coder, tag int, records []T, fields func(*T)) {
	for i := range records {
		c.tag(tag)
		fields(&records[i])
	}
}
