package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// The plugin writes each module's stream to a file of its own, so the tool never
// waits for us. The file starts with the plugin's buffer; see plugin/stream.h.
const (
	spoolBufferSize = 64 << 10
	spoolHeaderSize = 24
	// The wait between two looks grows with the time since the last news, within these bounds.
	minPause, maxPause = 8 * time.Millisecond, 500 * time.Millisecond
)

// watchSpools calls follow, each time in a goroutine of its own, with the stream
// of every file that appears in dir. It returns when ended is closed and the calls have returned.
func watchSpools(dir string, ended <-chan struct{}, follow func(io.Reader)) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	seen := map[string]bool{}
	for last, news := false, time.Now(); !last; {
		last = pause(ended, news)
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if seen[entry.Name()] {
				continue
			}
			seen[entry.Name()], news = true, time.Now()
			file, err := os.Open(filepath.Join(dir, entry.Name()))
			if err != nil {
				return err
			}
			followers.Go(func() {
				defer file.Close()
				follow(&spool{file: file, ended: ended})
			})
		}
	}
	return nil
}

// pause waits a moment, and reports whether ended is closed. News is when something last turned up.
func pause(ended <-chan struct{}, news time.Time) bool {
	select {
	case <-ended:
		return true
	case <-time.After(min(max(time.Since(news)/3, minPause), maxPause)):
		return false
	}
}

// spool reads a stream as it grows, until the tool has ended.
type spool struct {
	file   *os.File
	ended  <-chan struct{}
	offset int64
}

func (s *spool) Read(p []byte) (int, error) {
	for last, news := false, time.Now(); ; last = pause(s.ended, news) {
		n, err := s.file.ReadAt(p, spoolBufferSize+s.offset)
		if n == 0 && last && errors.Is(err, io.EOF) {
			n, err = s.readBuffered(p)
		}
		if s.offset += int64(n); n > 0 {
			return n, nil
		} else if last || !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
}

// readBuffered reads what a tool that died had not yet appended.
func (s *spool) readBuffered(p []byte) (int, error) {
	var header struct{ Start, Length, Error int64 }
	if info, err := s.file.Stat(); err != nil || info.Size() < spoolBufferSize {
		return 0, fmt.Errorf("the plugin could not write to %s; free some space there, or set TMPDIR", os.TempDir())
	} else if err := binary.Read(io.NewSectionReader(s.file, 0, spoolHeaderSize), binary.NativeEndian, &header); err != nil {
		return 0, err
	} else if header.Error != 0 {
		return 0, fmt.Errorf("the plugin could not write to %s: %w; free some space there, or set TMPDIR", os.TempDir(), syscall.Errno(header.Error))
	}
	return io.NewSectionReader(s.file, spoolHeaderSize, header.Length).ReadAt(p, s.offset-header.Start)
}
