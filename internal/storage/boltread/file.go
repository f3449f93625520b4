// Package boltread reads a bbolt file without trusting it. bbolt follows page
// pointers unchecked through a memory map, so one bad byte can make it fault,
// spin or overflow the stack, and its readers lock its writer out. Here every
// page is checked as it is read, and no lock is taken.
//
// A writer may reuse a page while a [Snapshot] still points to it. What is read
// must therefore carry its own checksum; [File.Read] tries again when a check
// fails and the file has moved on.
package boltread

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Size is the page size of every store.
const Size = 4096

// Errors of this package wrap one of these, unless the system failed a read.
var (
	ErrDamaged = errors.New("the store is damaged")
	ErrForeign = errors.New("not an sbstore file")
	ErrFolder  = fmt.Errorf("%w: it is a folder", ErrForeign)
)

// Damaged returns an error that wraps [ErrDamaged].
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

const (
	magic, layoutVersion = 0xED0CDAED, 2
	metaSize             = 64
	// maxAge is how long a snapshot serves before the meta pages are read again.
	maxAge = 100 * time.Millisecond
	// maxTries ends the rereading of a damaged file that is also being written.
	maxTries = 200
)

var order = binary.NativeEndian

// File is an open bbolt file. It is safe for concurrent use.
type File struct {
	file *os.File

	mu     sync.Mutex
	latest *Snapshot
	readAt time.Time
}

// Snapshot is a file as of one commit.
type Snapshot struct {
	meta
	// Fallback is set when one of the two meta pages is damaged or stale. It may have held a later commit.
	Fallback bool

	file  *os.File
	cache [2048]atomic.Pointer[page]
}

type meta struct {
	// Commit is bbolt's transaction ID.
	Commit               uint64
	root, freeList, used uint64
}

// Bytes returns how much of the file is in use.
func (s *Snapshot) Bytes() int64 { return int64(s.used) * Size }

// Open opens a file for reading. An error does not name it.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, Cause(err)
	}
	if info.IsDir() {
		return nil, ErrFolder
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w: it is not a regular file", ErrForeign)
	}
	if info.Size() == 0 {
		return nil, fmt.Errorf("%w: it is empty", ErrForeign)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, Cause(err)
	}
	return &File{file: file}, nil
}

// Cause strips the path from a system error, for a caller that names the file itself.
func Cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// Close lets go of the file.
func (f *File) Close() error { return f.file.Close() }

// IsAt reports whether path still names this file.
func (f *File) IsAt(path string) bool {
	held, err := f.file.Stat()
	named, namedErr := os.Stat(path)
	return err == nil && namedErr == nil && os.SameFile(held, named)
}

// Read calls read with a recent snapshot; and again with a later one, for as
// long as it fails and there is one.
func (f *File) Read(read func(*Snapshot) error) error {
	s, err := f.snapshot(maxAge)
	for try := 1; err == nil; try++ {
		failure, tried := read(s), s
		if failure == nil || try == maxTries {
			return failure
		}
		if s, err = f.Latest(); s == tried {
			return failure
		}
	}
	return err
}

// Latest returns the last commit. It returns the same pointer until there is another.
func (f *File) Latest() (*Snapshot, error) { return f.snapshot(0) }

func (f *File) snapshot(age time.Duration) (*Snapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest != nil && time.Since(f.readAt) < age {
		return f.latest, nil
	}
	m, fallback, err := f.readMeta()
	// A meta page that is being written looks damaged for a moment.
	for try := 0; try < 3 && fallback && (f.latest == nil || !f.latest.Fallback); try++ {
		time.Sleep(time.Millisecond << try)
		m, fallback, err = f.readMeta()
	}
	if err != nil {
		return nil, err
	}
	if f.latest == nil || f.latest.meta != m || f.latest.Fallback != fallback {
		if err := f.checkLength(m); err != nil {
			return nil, err
		}
		f.latest = &Snapshot{meta: m, Fallback: fallback, file: f.file}
	}
	f.readAt = time.Now()
	return f.latest, nil
}

func (f *File) checkLength(m meta) error {
	info, err := f.file.Stat()
	if err == nil && uint64(info.Size())/Size < m.used {
		return Damaged("it is cut short, at %d of %d bytes", info.Size(), m.used*Size)
	}
	return Cause(err)
}

func (f *File) readMeta() (latest meta, fallback bool, err error) {
	var data [Size + headerSize + metaSize]byte
	if _, err := f.file.ReadAt(data[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return meta{}, false, Cause(err)
	}
	valid, ours := 0, false
	for _, record := range [...][]byte{data[headerSize:], data[Size+headerSize:]} {
		if order.Uint32(record) != magic || order.Uint32(record[4:]) != layoutVersion || order.Uint32(record[8:]) != Size {
			continue
		}
		ours = true
		sum := fnv.New64a()
		if sum.Write(record[:metaSize-8]); sum.Sum64() != order.Uint64(record[metaSize-8:]) {
			continue
		}
		m := meta{root: order.Uint64(record[16:]), freeList: order.Uint64(record[32:]), used: order.Uint64(record[40:]), Commit: order.Uint64(record[48:])}
		// The two are of consecutive commits, unless the disk lost a write.
		fallback = valid == 0 || max(m.Commit, latest.Commit)-min(m.Commit, latest.Commit) != 1
		if valid++; valid == 1 || m.Commit > latest.Commit {
			latest = m
		}
	}
	switch {
	case !ours:
		err = ErrForeign
	case valid == 0:
		err = Damaged("its first two pages fail their checksums")
	}
	return latest, fallback, err
}
