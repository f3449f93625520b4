//go:build linux && (amd64 || arm64)

package intercept

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// trace runs a shell line, and decides about each run of basename.
func trace(t *testing.T, line string, d Decision) (string, syscall.WaitStatus) {
	t.Helper()
	return traceCommand(t, exec.Command(testenv.Tool(t, "sh"), "-c", line), d)
}

func traceCommand(t *testing.T, cmd *exec.Cmd, d Decision) (string, syscall.WaitStatus) {
	t.Helper()
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	status, err := Run(cmd, func(p Program) Decision {
		if filepath.Base(p.Args[0]) == "basename" {
			return d
		}
		return Decision{}
	})
	if errors.Is(err, ErrUnavailable) {
		testenv.Missing(t, "ptrace")
	} else if err != nil {
		t.Fatal(err)
	}
	return out.String(), status
}

func TestProgramsAreReplaced(t *testing.T) {
	echo := Decision{Path: testenv.Tool(t, "sh"), Args: []string{"sh", "-c", `echo "$X $1 $#"; exit 3`, "sh"}}
	for line, want := range map[string]string{
		"X=x basename a/b":                                 "x basename 2\n",
		"X=x exec basename a/b":                            "x basename 2\n",
		"sleep 0.1 & X=x exec basename a/b":                "x basename 2\n",
		"(env -i X=y $(command -v env) basename); exit $?": "y basename 1\n",
		"X=x basename $(seq 50000)":                        "x basename 50001\n",
	} {
		if got, status := trace(t, line, echo); got != want || status.ExitStatus() != 3 {
			t.Errorf("%s: got %q and %#x, want %q", line, got, status, want)
		}
	}
}

func TestTheCommandItselfIsDecidedOn(t *testing.T) {
	for want, d := range map[string]Decision{
		"basename a/b\n": {Path: testenv.Tool(t, "echo"), Args: []string{"echo"}},
		"b\n":            {Release: true},
	} {
		if got, status := traceCommand(t, exec.Command("basename", "a/b"), d); got != want || status != 0 {
			t.Errorf("got %q and %#x, want %q", got, status, want)
		}
	}
}

func TestTheEnvironmentIsKept(t *testing.T) {
	cmd := exec.Command(testenv.Tool(t, "env"))
	cmd.Env = []string{"CC_x86_64-unknown-linux-gnu=clang"}
	if got, _ := traceCommand(t, cmd, Decision{}); got != cmd.Env[0]+"\n" {
		t.Errorf("got %q", got)
	}
}

func TestAProgramRunsIfItsReplacementCannot(t *testing.T) {
	got, status := trace(t, "basename a/b.c .c", Decision{Path: "/no/such/program", Args: []string{"a", "b"}})
	if got != "b\n" || status != 0 {
		t.Errorf("got %q and %#x", got, status)
	}
}

func TestSignalsAndJobControlAreKept(t *testing.T) {
	const line = `trap 'echo caught' USR1; kill -USR1 $$
sh -c 'kill -STOP $$; echo second' & child=$!
until grep -qi '^State:.t' /proc/$child/status; do :; done; sleep 0.2
echo first; while kill -CONT $child 2>/dev/null; do sleep 0.05; done; kill -TERM $$`
	if got, status := trace(t, line, Decision{}); got != "caught\nfirst\nsecond\n" || status.Signal() != syscall.SIGTERM {
		t.Errorf("got %q and %#x", got, status)
	}
}
