package pack

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/store"
)

// Errors of [Unpack] wrap one of these where it applies.
var (
	ErrNotPack = errors.New("not an sbstore pack; 'sbstore pack' makes one")
	ErrNewer   = errors.New("it was packed by a newer sbstore")
	ErrDamaged = errors.New("the pack is damaged")
)

// Unpack restores the pack at path as a store at target, or as a folder of stores
// if it was made of one, and returns their paths. They appear once all are whole.
// It replays every step to check it, and calls progress after each.
func Unpack(path, target string, replace bool, progress func()) (stores []string, err error) {
	err = readFile(path, func(c *coder) error {
		u := unpacker{coder: c, replace: replace, progress: progress}
		stores, err = u.readContent(target)
		return err
	})
	return stores, err
}

// HoldsFolder reports whether the file at path is a pack of a folder.
func HoldsFolder(path string) (folder bool) {
	_ = readFile(path, func(c *coder) error { // unpacking reports any fault
		folder = c.tag(0) == folderTag
		return nil
	})
	return folder
}

func readFile(path string, content func(*coder) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, boltread.Cause(err))
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; save the pack in one first", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := readFrame(file, info.Size(), content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

type unpacker struct {
	replace  bool
	progress func()
	// ignoreDigests lets a fuzzer reach what lies behind them.
	ignoreDigests bool

	*coder
	copy    *history.Copy
	digests hash.Hash
	// What has come since the last step. For the base, each unit starts at a place among the events.
	events []events.Event
	terms  []events.Term
	units  []unitStart
}

type unitStart struct {
	unit events.Unit
	at   int
}

func readFrame(file io.Reader, size int64, content func(*coder) error) error {
	var header [len(signature) + 2]byte
	if _, err := io.ReadFull(file, header[:]); err != nil || string(header[:len(signature)]) != signature {
		return ErrNotPack
	}
	format := int(binary.LittleEndian.Uint16(header[len(signature):]))
	if format > Format {
		return fmt.Errorf("%w, in format %d, and this one reads format %d; upgrade sbstore", ErrNewer, format, Format)
	} else if format < 1 {
		return ErrNotPack
	}
	in, err := zstd.NewReader(file, zstd.WithDecoderMaxWindow(window), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer in.Close()
	return content(newCoder(columns{in: bufio.NewReader(in), format: format, limit: freeWeight + weightPerByte*size}))
}

func (u *unpacker) readContent(target string) (stores []string, err error) {
	tag := u.tag(0)
	if tag == folderTag && u.format >= 2 {
		return u.readFolder(target)
	}
	if err := lockfile.CheckAbsent(target); err != nil && !u.replace {
		return nil, err
	}
	return []string{target}, u.readStore(tag, target, true)
}

// readStore starts after a store's first tag. If the store is the last, it sees the pack to its end before it installs that.
func (u *unpacker) readStore(tag int, target string, last bool) error {
	var info store.Info
	if tag != infoTag {
		u.fail("it does not start with its information")
	}
	u.startStore()
	u.info(&info)
	u.copy, u.digests = history.NewCopy(target, info, u.replace), sha256.New()
	defer u.copy.Abandon()
	if err := u.blame(u.readRecords()); err != nil {
		return err
	}
	var refs store.Refs
	digests := make([]byte, sha256.Size)
	if u.end(&refs, digests); last {
		_ = u.finish() // u.err keeps a failure
	}
	if !bytes.Equal(digests, u.digests.Sum(nil)) && !u.ignoreDigests {
		u.fail("its steps do not match their digests")
	}
	if u.err != nil {
		return u.blame(nil)
	}
	return u.blame(u.copy.Store().Finish(refs))
}

// blame returns the pack's own failure if it has one, and otherwise the store's
// error. What the store finds damaged came from the pack.
func (u *unpacker) blame(err error) error {
	if errors.Is(err, store.ErrDamaged) {
		u.fail("%s", strings.Replace(err.Error(), store.ErrDamaged.Error()+": ", "", 1))
	}
	if u.err != nil {
		return fmt.Errorf("%w: %w; ask for it again", ErrDamaged, u.err)
	}
	return err
}

// readRecords stops at the tag of the last.
func (u *unpacker) readRecords() (err error) {
	for err == nil && u.err == nil {
		switch tag := u.tag(0); {
		case tag >= bodyTags:
			u.readEvent(tag)
		case tag == enterTag:
			u.enter(0)
		case tag == unitTag && u.steps == 0:
			u.units = append(u.units, unitStart{at: len(u.events)})
			u.id(miscColumn, (*events.ID)(&u.units[len(u.units)-1].unit), 0)
		case tag == termTag:
			u.terms = append(u.terms, read(u.term))
		case tag == stepTag:
			err = u.readStep()
		case u.steps == 0 || len(u.events)+len(u.terms) > 0:
			u.fail("a step has no end")
		case tag == endTag:
			return nil
		default:
			err = u.readLedger(tag)
		}
	}
	return err
}

func read[T any](fields func(*T)) (record T) {
	fields(&record)
	return record
}

func (u *unpacker) readEvent(tag int) {
	fields, kind, class := u.event, tag>>classBits, tag&(1<<classBits-1)
	switch body := tag - bodyTags; {
	case u.format < 2:
	case body < int(events.Argument)<<kindBits && u.body.function != nil:
		fields, kind, class = u.bodyEvent, body&(1<<kindBits-1), body>>kindBits+1
	default:
		kind -= eventTags >> classBits
	}
	if kind < 1 || kind > int(events.Attach) || class < 1 || class > int(events.Attributes) || u.steps == 0 && len(u.units) == 0 {
		u.fail("an event is of an unknown sort, or out of place")
		return
	}
	e := events.Event{Kind: events.Kind(kind), Class: events.Class(class)}
	fields(&e)
	u.body.outline.follow(&e)
	u.events = append(u.events, e)
}

func (u *unpacker) readStep() error {
	terms := u.terms
	change := store.Change{Terms: func() ([]events.Term, events.Counters) { return terms, events.Counters{} }}
	if u.steps > 0 {
		change.Events = u.events
	}
	for i, start := range u.units {
		members := u.events[start.at:]
		if i+1 < len(u.units) {
			members = u.events[start.at:u.units[i+1].at]
		}
		change.Snapshots = append(change.Snapshots, store.Snapshot{Unit: start.unit, Events: func(yield func(*events.Event) bool) {
			for i := range members {
				if !yield(&members[i]) {
					return
				}
			}
		}})
	}
	var step store.Step
	if u.step(&step, len(change.Events)); u.err != nil {
		return nil
	}
	step, err := u.copy.Append(step, change)
	u.digests.Write(step.Digest[:])
	u.events, u.terms, u.units = nil, nil, nil
	u.progress()
	return err
}

func (u *unpacker) readLedger(tag int) (err error) {
	switch to := u.copy.Store(); tag {
	case remarkTag:
		err = to.AddLedgers([]store.Remark{read(u.remark)}, nil, nil)
	case runTag:
		err = to.AddLedgers(nil, []store.Run{read(u.run)}, nil)
	case verdictTag:
		err = to.AddLedgers(nil, nil, []store.Verdict{read(u.verdict)})
	default:
		u.fail("a record is of an unknown sort, or out of place")
	}
	return err
}
