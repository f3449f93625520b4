package repro

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/phrase"
)

// defaultTimeout bounds each program that the interestingness script runs: reduction makes endless loops.
const defaultTimeout = 30 * time.Second

// timeoutStatus is that of the timeout command when the time is up.
const timeoutStatus = 124

func (r *reproducer) script() string {
	file := cmp.Or(r.report.InputFile, Before)
	head := "#!/bin/sh\n# Runs one pass on " + file + ", or on the file that is given, and prints the result.\n"
	input := `"${1:-$(dirname "$0")/` + file + `}"`
	switch {
	case r.report.Command == nil:
		return fmt.Sprintf("%s# exec your-optimizer %s\nprintf '%%s\\n' %s >&2\nexit 1\n", head, input, phrase.ShellLine(r.unknownPass()))
	case r.wrapsIR:
		return fmt.Sprintf("%smir=$(%s -o - %s) || exit\n%s\n", head, phrase.ShellLine(r.report.Command...), input, `printf '%s\n' "$mir" | sed -n '/^\.\.\.$/q;s/^  //p'`)
	case !r.report.Machine:
		return fmt.Sprintf("%sexec %s -S %s\n", head, phrase.ShellLine(r.report.Command...), input)
	case file == Before:
		head = strings.Replace(head, "one pass", "the code generator", 1)
	}
	if r.alternative != nil {
		head += "# The pass alone gives another result: " + phrase.ShellLine(r.alternative...) + "\n"
	}
	return fmt.Sprintf("%sexec %s -o - %s\n", head, phrase.ShellLine(r.report.Command...), input)
}

const interestingHead = `#!/bin/sh
# For: llvm-reduce --test=./interesting.sh %[2]s
here=$(dirname "$0")
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cp "$1" "$work/input%[3]s" || exit 1
limited() {
  if command -v timeout >/dev/null; then timeout %[1]s "$@"; else "$@"; fi
}
`

const interestingCrash = `
# A module is interesting if it is valid, and the pass dies on it in the same way, or is still running at the time limit.
%[1]s "$work/input%[2]s" 2>/dev/null || exit 1
limited sh "$here/run.sh" "$work/input%[2]s" >/dev/null 2>&1
[ $? -eq %[3]d ]
`

const interestingTest = `run_test() {
  (cd %s && limited %s) </dev/null 2>/dev/null
}
# The test sees one name for both modules, since it may print that.
check() {
  cp "$1" "$work/state.ll" || exit 1
  run_test "$work/state.ll" >"$1.out"
}

# A module is interesting if it is good before the pass and bad after it.
check "$work/input.ll"
good=$?
%s || exit 1
limited sh "$here/run.sh" "$work/input.ll" >"$work/output.ll" 2>/dev/null || exit 1
check "$work/output.ll"
status=$?
[ $status -ne 125 ] || exit 1
%s
`

func (r *reproducer) writeInteresting(w io.Writer) error {
	limit, fatal, good := cmp.Or(r.Test.Timeout, defaultTimeout), r.report.Ending.ShellStatus(), r.report.Input.Status
	if r.report.Ending.TimedOut > 0 && r.Died != nil {
		limit, fatal = r.report.Ending.TimedOut, timeoutStatus
	}
	timeout := strconv.Itoa(int(math.Ceil(limit.Seconds())))
	if good == timeoutStatus {
		timeout = "-s KILL " + timeout // which has another status
	}
	extension := filepath.Ext(r.report.InputFile)
	if _, err := fmt.Fprintf(w, interestingHead, timeout, r.report.InputFile, extension); err != nil {
		return err
	}
	if r.crashes() {
		verify := []string{r.report.Command[0], "-passes=verify", "-disable-output"}
		if r.report.InputFile == BeforeMIR {
			verify = []string{r.report.Command[0], "-run-pass=none", "-o", os.DevNull}
		} else if r.report.Machine || r.wrapsIR {
			verify = []string{r.report.Command[0], "-stop-after=verify", "-o", os.DevNull}
		}
		_, err := fmt.Fprintf(w, interestingCrash, phrase.ShellLine(verify...), extension, fatal)
		return err
	}
	folder, err := os.Getwd() // the test's relative paths start here
	if err != nil {
		return err
	}
	isGood, isBad := `[ $good -eq 0 ]`, `[ $status -ne 0 ]`
	if r.Test.SameOutput {
		// The statuses from 124 to 159 are those of a time limit, a skip, a missing program and signals.
		isGood = `[ $good -lt 124 ] || [ $good -ge 160 ]`
		if good >= timeoutStatus && r.report.Input.Result == oracle.Good {
			isGood += fmt.Sprintf(` || [ $good -eq %d ]`, good)
		}
		isBad = `[ $status -ne $good ] || ! cmp -s "$work/input.ll.out" "$work/output.ll.out"`
	}
	_, err = fmt.Fprintf(w, interestingTest, phrase.ShellLine(folder), withFirstArgument(r.Test.Command), isGood, isBad)
	return err
}

// withFirstArgument spells a test's command for the shell, with "$1" for its placeholder.
func withFirstArgument(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		pieces := strings.Split(word, oracle.Placeholder)
		for j, piece := range pieces {
			if piece != "" || word == "" {
				pieces[j] = phrase.ShellLine(piece)
			}
		}
		words[i] = strings.Join(pieces, `"$1"`)
	}
	return strings.Join(words, " ")
}
