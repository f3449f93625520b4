package bisect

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
	// SkipStatus is the exit status of a test that cannot judge a state.
	SkipStatus = 125
	// comparedText is how much output is searched for the file's name. The rest is only hashed.
	comparedText = 64 << 20
)

// Result is what a test makes of a state. It is spelled as in [store.Verdict].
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
}

// Test is a command that judges a module.
type Test struct {
	// Command is an argument list with a [Placeholder].
	Command []string
	// Timeout, unless zero, is how long a run may take before it counts as bad.
	Timeout time.Duration
	// SameOutput makes a run good if its standard output and exit status are those of the first run.
	SameOutput bool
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

// Runner runs a test on modules, each in a temporary folder of its own. With
// SameOutput its first run must end before another starts.
type Runner struct {
	test     Test
	folder   string
	files    atomic.Int64
	runs     atomic.Int64
	slowest  atomic.Int64 // of the runs that ended by themselves, as a duration
	expected *behaviour
}

// behaviour is what SameOutput compares.
type behaviour struct {
	status int
	output [sha256.Size]byte
}

// NewRunner returns a runner, which must be closed.
func NewRunner(test Test) (*Runner, error) {
	folder, err := os.MkdirTemp("", "sbstore-bisect-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	folder, err = filepath.Abs(folder)
	return &Runner{test: test, folder: folder}, err
}

// Close removes the temporary files.
func (r *Runner) Close() { _ = os.RemoveAll(r.folder) }

// Judge runs the test on the module that write prints.
func (r *Runner) Judge(ctx context.Context, write func(io.Writer) error) (Verdict, error) {
	path, err := r.prepare(write)
	if err != nil {
		return Verdict{}, err
	}
	return r.run(ctx, path, 0)
}

// prepare writes a module for run. All paths have one length, so that they shift no output.
func (r *Runner) prepare(write func(io.Writer) error) (path string, err error) {
	path = filepath.Join(r.folder, fmt.Sprintf("%09d", r.files.Add(1)), "state.ll")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	return path, errors.Join(write(file), file.Close())
}

// run judges a prepared file, and removes it. If the test has no timeout, a run
// that outlasts a patience other than zero is skipped.
func (r *Runner) run(ctx context.Context, path string, patience time.Duration) (Verdict, error) {
	folder := filepath.Dir(path)
	defer os.RemoveAll(folder)
	command := make([]string, len(r.test.Command))
	for i, word := range r.test.Command {
		command[i] = strings.ReplaceAll(word, Placeholder, path)
	}
	digest := sha256.New()
	output := &proc.Head{Limit: comparedText, Rest: digest}
	var stdout io.Writer
	if r.test.SameOutput {
		stdout = output
	}
	if r.test.Timeout > 0 {
		patience = r.test.Timeout
	}
	start := time.Now()
	ending, err := proc.Run(ctx, command, patience, stdout)
	if err != nil {
		return Verdict{}, err
	}
	r.runs.Add(1)
	if took := int64(time.Since(start)); ending.TimedOut == 0 && took > r.slowest.Load() {
		r.slowest.Store(took)
	}
	digest.Write(bytes.ReplaceAll(output.Bytes, []byte(folder), nil))
	return r.verdict(ending, behaviour{ending.Status, [sha256.Size]byte(digest.Sum(nil))}), nil
}

func (r *Runner) verdict(ending proc.Ending, seen behaviour) Verdict {
	v := Verdict{Result: Bad, Detail: ending.String(), Stderr: ending.Stderr}
	switch {
	case ending.Status == SkipStatus || ending.TimedOut > 0 && r.test.Timeout == 0:
		v.Result = Skip
	case ending.Status < 0:
	case !r.test.SameOutput:
		if ending.Status == 0 {
			v.Result = Good
		}
	case r.expected == nil:
		r.expected, v.Result = &seen, Good
	case seen.status != r.expected.status:
		v.Detail += fmt.Sprintf(", not %d", r.expected.status)
	case seen.output != r.expected.output:
		v.Detail = "different output"
	default:
		v.Result = Good
	}
	return v
}
