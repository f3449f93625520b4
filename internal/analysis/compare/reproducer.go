package compare

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/store"
)

// The files of a reproducer, beside the states.
const (
	Script = "run.sh"
	Report = "report.md"
)

// Meaning says in a sentence what the evidence shows.
func (e *Evidence) Meaning() string {
	switch e.Follows {
	case FollowsCompiler:
		if e.Commands[A][0] == e.Commands[B][0] {
			return "The difference follows the compiler's options: given the same input, the two passes make different code."
		}
		return "The difference follows the compiler: given the same input, the two passes make different code."
	case FollowsPipeline:
		return "The difference follows the pipeline: the pass changes either side's state, and only one side runs it there."
	case FollowsInput:
		return "The difference follows the input: given the same input, the two passes do alike."
	case FollowsBoth:
		return "The difference takes both compiler and input: the two passes do alike on one side's state, and not on the other's."
	}
	return "No evidence: " + e.Why + "."
}

// String says what a trial did.
func (t *Trial) String() string {
	switch {
	case t.Failure != "":
		return "failed"
	case t.args == nil:
		return "not run"
	case !t.Changed:
		return "no change"
	}
	return "changed, to " + phrase.Count(t.Size, "instruction")
}

// WriteReproducer writes the evidence for a cause as files that stand without the stores: each side's
// state, a script that runs both passes on both, and a report. It returns their names.
func (c *Comparison) WriteReproducer(cause *Cause, folder string, force bool) ([]string, error) {
	e := cause.Evidence
	if e == nil || e.Trials[A][A].input == nil {
		why := "no pass made the difference, or none was run"
		if e != nil {
			why = e.Why
		}
		return nil, errors.New("there is no reproducer to write: " + why)
	}
	files := map[string][]byte{}
	var script, report strings.Builder
	script.WriteString("#!/bin/sh\n# Runs each side's pass on each side's state. " + Report + " says what to expect.\ncd \"$(dirname \"$0\")\" || exit\n")
	fmt.Fprintf(&report, "# %q on %q\n\n%s\n\n", cause.Pass, cause.Function, e.Meaning())
	for side, s := range c.sides {
		fmt.Fprintf(&report, "%s is %q. Its state before the pass is %s, from:\n\n    %q\n\n", SideName(side), s.History.Info().Tool, stateFile(side, side), phrase.ShellLine(s.command()...))
	}
	report.WriteString("`sh " + Script + "` runs these:\n\n")
	for input := range c.sides {
		files[stateFile(input, input)] = e.Trials[input][input].input
		for pass := range c.sides {
			t, file := &e.Trials[pass][input], stateFile(input, input)
			if t.args == nil {
				continue
			}
			if !bytes.Equal(t.input, files[file]) {
				file = stateFile(pass, input)
				files[file] = t.input
			}
			result := strings.ToLower(SideName(pass) + "-on-" + SideName(input) + ".ll")
			line := phrase.ShellLine(slices.Concat(t.args, []string{"-S", file, "-o", result})...)
			script.WriteString(line + "\n")
			fmt.Fprintf(&report, "    %s\n    # %s\n", line, t)
		}
	}
	if len(files) > len(c.sides) {
		report.WriteString("\nA state named `-for-` is spelled for the older release: it lacks debug info, and the flags and attributes that came later.\n")
	}
	files[Script], files[Report] = []byte(script.String()), []byte(report.String())
	return slices.Sorted(maps.Keys(files)), writeFiles(folder, files, force)
}

func stateFile(reader, state int) string {
	if reader == state {
		return strings.ToLower(SideName(state)) + ".ll"
	}
	return strings.ToLower(SideName(state) + "-for-" + SideName(reader) + ".ll")
}

func writeFiles(folder string, files map[string][]byte, force bool) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(filepath.Join(folder, name)); err == nil && !force {
			return fmt.Errorf("%s %w", filepath.Join(folder, name), store.ErrExists)
		}
	}
	for name, text := range files {
		path, mode := filepath.Join(folder, name), fs.FileMode(0o666)
		if name == Script {
			mode = 0o777
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) { // so as not to write through a link
			return err
		}
		if err := os.WriteFile(path, text, mode); err != nil {
			return err
		}
	}
	return nil
}
