// Package oracle judges a candidate by running the user's command on it.
package oracle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/base/proc"
)

const (
	// Placeholder stands for the .ll file, anywhere in a test's arguments.
	Placeholder = "{}"
	// SkipStatus is the exit status of a test that cannot judge a candidate.
	SkipStatus = 125
	// keptOutput is how much output is held in memory. SameOutput only hashes the rest.
	keptOutput = 64 << 20
	// After SkipSlowRuns a run may take minPatience plus patienceFactor times the slowest so far.
	minPatience, patienceFactor = 5 * time.Second, 10
)

// Result is what a test makes of a candidate. It is spelled as in a store's verdicts.
type Result string

// The results of a test.
const (
	Good Result = "good"
	Bad  Result = "bad"
	Skip Result = "skip"
)

// Verdict is a result and its grounds.
type Verdict struct {
	Result Result
	// Detail says how the test ended, and Stderr is the start of what it wrote there.
	Detail, Stderr string
	// Status is its exit status, or -1 if it was killed.
	Status int
	// TimedOut is set if the run was stopped.
	TimedOut bool
	// Output is its standard output and then its standard error, with [Test.KeepOutput].
	Output string
}

// Test is a command that judges a candidate.
type Test struct {
	// Command is an argument list, in which placeholders stand for the candidate's files.
	Command []string
	// Timeout, unless zero, is how long a run may take before it counts as bad.
	Timeout time.Duration
	// SameOutput makes a run good if its standard output and exit status are those of the first run.
	SameOutput bool
	// KeepOutput fills in [Verdict.Output].
	KeepOutput bool
}

// String spells the test as the command line does.
func (t Test) String() string {
	var words []string
	if t.SameOutput {
		words = append(words, "--same-output")
	}
	if t.Timeout > 0 {
		words = append(words, "--timeout", t.Timeout.String())
	}
	return phrase.ShellLine(append(append(words, "--"), t.Command...)...)
}

// File is one file of a candidate. Its path takes the place of Placeholder in the command.
type File struct {
	Placeholder, Name string
	Write             func(io.Writer) error
}

// Module returns the file that [Placeholder] stands for.
func Module(write func(io.Writer) error) File { return File{Placeholder, "state.ll", write} }

// Trial judges a candidate that is ready. It may be called once, on any goroutine.
// An error means that there is no verdict: the command did not start, or ctx ended.
type Trial func(ctx context.Context) (Verdict, error)

// Oracle runs a test on candidates, each in a temporary folder of its own. It is safe for
// concurrent use, but with SameOutput its first run must end before another starts.
type Oracle struct {
	test       Test
	folder     string
	candidates atomic.Int64
	runs       atomic.Int64
	slowest    atomic.Int64 // of the runs that ended by themselves, as a duration
	skipSlow   atomic.Bool
	expected   *behaviour
}

// behaviour is what SameOutput compares.
type behaviour struct {
	status int
	output [sha256.Size]byte
}

// New returns an oracle, which must be closed.
func New(test Test) (*Oracle, error) {
	folder, err := os.MkdirTemp("", "sbstore-test-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	folder, err = filepath.Abs(folder)
	return &Oracle{test: test, folder: folder}, err
}

// Close removes the temporary files.
func (o *Oracle) Close() { _ = os.RemoveAll(o.folder) }

// Runs returns how often the test has run.
func (o *Oracle) Runs() int { return int(o.runs.Load()) }

// SkipSlowRuns is for candidates that may loop for ever. From now on, if the test has
// no timeout, a run that takes far longer than any before it is stopped and skipped.
func (o *Oracle) SkipSlowRuns() { o.skipSlow.Store(true) }

// Judge writes a candidate's files and runs the test.
func (o *Oracle) Judge(ctx context.Context, files ...File) (Verdict, error) {
	trial, err := o.Prepare(files...)
	if err != nil {
		return Verdict{}, err
	}
	return trial(ctx)
}

// Prepare writes a candidate's files. The trial removes them.
func (o *Oracle) Prepare(files ...File) (Trial, error) {
	// All paths have one length, so that they shift no output.
	folder := filepath.Join(o.folder, fmt.Sprintf("%09d", o.candidates.Add(1)))
	if err := os.Mkdir(folder, 0o700); err != nil {
		return nil, err
	}
	var replacements []string
	for _, f := range files {
		file, err := os.Create(filepath.Join(folder, f.Name))
		if err != nil {
			return nil, err
		}
		if err := errors.Join(f.Write(file), file.Close()); err != nil {
			return nil, err
		}
		replacements = append(replacements, f.Placeholder, file.Name())
	}
	paths := strings.NewReplacer(replacements...)
	command := make([]string, len(o.test.Command))
	for i, word := range o.test.Command {
		command[i] = paths.Replace(word)
	}
	return func(ctx context.Context) (Verdict, error) {
		defer os.RemoveAll(folder)
		return o.run(ctx, command, folder)
	}, nil
}

func (o *Oracle) run(ctx context.Context, command []string, folder string) (Verdict, error) {
	digest := sha256.New()
	stdout, stderr := &proc.Head{Limit: keptOutput, Rest: digest}, &proc.Head{Limit: keptOutput, Rest: io.Discard}
	child := proc.Command{Args: command, Timeout: o.test.Timeout}
	if o.test.SameOutput || o.test.KeepOutput {
		child.Stdout = stdout
	}
	if o.test.KeepOutput {
		child.Stderr = stderr
	}
	if child.Timeout == 0 && o.skipSlow.Load() {
		child.Timeout = minPatience + patienceFactor*time.Duration(o.slowest.Load())
	}
	start := time.Now()
	ending, err := child.Run(ctx)
	if err != nil {
		return Verdict{}, err
	}
	o.runs.Add(1)
	took := int64(time.Since(start))
	if ending.TimedOut == 0 && took > o.slowest.Load() {
		o.slowest.Store(took)
	}
	digest.Write(bytes.ReplaceAll(stdout.Bytes, []byte(folder), nil))
	v := o.verdict(ending, behaviour{ending.Status, [sha256.Size]byte(digest.Sum(nil))})
	if o.test.KeepOutput {
		v.Output = string(stdout.Bytes) + string(stderr.Bytes)
	}
	return v, nil
}

func (o *Oracle) verdict(ending proc.Ending, seen behaviour) Verdict {
	v := Verdict{Result: Bad, Status: ending.Status, Detail: ending.String(), Stderr: ending.Stderr, TimedOut: ending.TimedOut > 0}
	switch {
	case ending.Status == SkipStatus || v.TimedOut && o.test.Timeout == 0:
		v.Result = Skip
	case ending.Status < 0:
	case !o.test.SameOutput:
		if ending.Status == 0 {
			v.Result = Good
		}
	case o.expected == nil:
		o.expected, v.Result = &seen, Good
	case seen.status != o.expected.status:
		v.Detail += fmt.Sprintf(", not %d", o.expected.status)
	case seen.output != o.expected.output:
		v.Detail = "different output"
	default:
		v.Result = Good
	}
	return v
}
