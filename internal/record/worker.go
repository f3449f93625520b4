package record

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/store"
)

// Under Dir a reading has a process of its own, the worker. Go cannot survive
// running out of memory, and that must not end the process whose status the build sees.

// packet is what passes to and from a worker: the tool's standard error, and at last how it or the reading ended.
type packet struct {
	Text    []byte
	Last    bool
	Outcome store.Outcome
	Report  report
}

// packetWriter drops what it cannot send, so that a tool never learns that its reader has died.
type packetWriter struct{ *gob.Encoder }

func (w packetWriter) Write(text []byte) (int, error) {
	_ = w.Encode(packet{Text: text})
	return len(text), nil
}

// receive copies the packets' text to w, and returns the last.
func receive(from *gob.Decoder, w io.Writer) (p packet, err error) {
	for !p.Last && err == nil {
		p = packet{}
		if err = from.Decode(&p); len(p.Text) > 0 && w != nil {
			_, _ = w.Write(p.Text) // as the tool itself would not stop for that
		}
	}
	return p, err
}

// worker is a process that does one reading at a time. It abandons one if its input ends.
type worker struct {
	packetWriter
	cmd      *exec.Cmd
	in       io.Closer
	out      *gob.Decoder
	crash    proc.Head
	reported chan packet
	// kept is set if it is to stay for further readings, and ended once it has gone.
	kept, ended bool
}

func newWorker() (*worker, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	w := &worker{cmd: exec.Command(self), crash: proc.Head{Limit: 200, Rest: io.Discard}, reported: make(chan packet, 1)}
	w.cmd.Args, w.cmd.Stderr = []string{helperName, workerArgument}, &w.crash
	in, inErr := w.cmd.StdinPipe()
	out, outErr := w.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, w.cmd.Start()); err != nil {
		return nil, err
	}
	w.in, w.Encoder, w.out = in, gob.NewEncoder(in), gob.NewDecoder(out)
	return w, nil
}

// startWorker is [reading.start] in a process of its own.
func (r *reading) startWorker(messages io.Writer) (reader, error) {
	w, err := newWorker()
	if err != nil {
		return nil, err
	}
	w.begin(r, messages)
	return w, nil
}

func (w *worker) begin(r *reading, messages io.Writer) {
	_ = w.Encode(r.portable()) // if the worker has died, finish says so
	go func() {
		last, _ := receive(w.out, messages)
		w.reported <- last
	}()
}

// portable returns the options without what belongs to this process.
func (o Options) portable() Options {
	o.Streams, o.Known = Streams{}, nil
	return o
}

func (r *reading) portable() *reading {
	return &reading{Options: r.Options.portable(), Call: r.Call, Route: r.Route, Scratch: r.Scratch}
}

func (w *worker) finish(outcome store.Outcome) report {
	_ = w.Encode(packet{Last: true, Outcome: outcome})
	last := <-w.reported
	if last.Last && w.kept {
		return last.Report
	}
	if err := w.end(); !last.Last {
		reason, _, _ := strings.Cut(string(w.crash.Bytes), "\n")
		return report{Error: strings.TrimSuffix(fmt.Sprintf("the recorder died (%v): %s", err, reason), ": ")}
	}
	return last.Report
}

func (w *worker) end() error {
	w.ended = true
	w.in.Close()
	return w.cmd.Wait()
}

// abandoned is the outcome of a tool whose parent was killed, and it with that.
var abandoned = store.Outcome{ExitCode: 1, Interrupted: true}

// runWorker is the worker's main.
func runWorker() error {
	signal.Ignore(stopSignals[:]...) // the tool gets them, and its end is ours
	defer TuneProcess()()
	in, out := gob.NewDecoder(os.Stdin), packetWriter{gob.NewEncoder(os.Stdout)}
	for {
		var r reading
		if err := in.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reader, err := r.start(out)
		if err != nil {
			return err
		}
		last, err := receive(in, reader)
		if err != nil {
			reader.finish(abandoned)
			return os.RemoveAll(r.Scratch)
		}
		if err := out.Encode(packet{Last: true, Report: reader.finish(last.Outcome)}); err != nil {
			return err
		}
	}
}

// TuneProcess sets the Go runtime up for recording, until release is called.
func TuneProcess() (release func()) {
	// Leave a core to the tool, or the collector would take it whenever it seems idle.
	runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)-1))
	debug.SetGCPercent(70) // that core has time to spare, and a parallel build has little memory
	// This is never touched. It counts as live, so that much more garbage may gather between collections.
	headroom := make([]byte, 48<<20)
	return func() { runtime.KeepAlive(headroom) }
}
