package record

import (
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// reading turns what one call of a tool reports into stores, while the tool runs.
type reading struct {
	Options
	Call    driver.Call
	Route   Route
	Scratch string

	// resumed, if set, takes the first module.
	resumed *history.Writer
	stores  *stores
	// These are set before the log ends.
	outcome store.Outcome
	stopped time.Time
	report  report
}

// report is what a reading made.
type report struct {
	Recorded []Recorded
	Warnings []string
	// Error is the text of cause, which itself does not cross between processes.
	Error string
	cause error
}

func (r report) err() error {
	if r.cause == nil && r.Error != "" {
		return errors.New(r.Error)
	}
	return r.cause
}

// reader is a reading under way. With dumps, the tool's standard error is written to it.
type reader interface {
	io.Writer
	// finish is called once the tool has ended.
	finish(store.Outcome) report
}

func (r *reading) spoolDir() string { return filepath.Join(r.Scratch, "streams") }

// localReader is a reading in this process.
type localReader struct {
	*io.PipeWriter
	*reading
	done chan struct{}
}

// start begins to read. The tool's own messages among its dumps go to messages.
func (r *reading) start(messages io.Writer) (reader, error) {
	r.stores = newStores(r)
	log, logged := io.Pipe()
	local := &localReader{logged, r, make(chan struct{})}
	go func() {
		defer close(local.done)
		var err error
		if r.Route == Dump {
			err = r.readDumps(log, messages)
		} else {
			err = r.readSpools(log)
		}
		if r.report.cause = errors.Join(err, r.stores.promote(r.report.Recorded)); r.report.cause != nil {
			r.report.Error = r.report.cause.Error()
		}
	}()
	return local, nil
}

func (l *localReader) finish(outcome store.Outcome) report {
	l.outcome, l.stopped = outcome, time.Now()
	l.Close()
	<-l.done
	return l.report
}
