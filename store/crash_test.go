//go:build unix

package store

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// TestMain lets the test binary serve as a writer that can be killed.
func TestMain(m *testing.M) {
	if path := os.Getenv("WRITER_PATH"); path != "" {
		fmt.Println("failed:", writeForever(path, os.Getenv("WRITER_MODE"), os.Getenv("WRITER_LIMIT")))
		return
	}
	m.Run()
}

// writeForever prints the number of each step that it knows to be on disk.
func writeForever(path, mode, limit string) (err error) {
	if limit != "" {
		var size syscall.Rlimit
		must(fmt.Sscan(limit+" "+limit, &size.Cur, &size.Max))
		check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &size))
	}
	fmt.Println("ready")
	var w *Writer
	if mode == "continue" {
		w, err = must(Open(path)).Continue(Continuation{})
	} else {
		w, err = Create(path, Info{Tool: "writer"}, testBase(), mode == "replace")
	}
	for err == nil {
		if fmt.Println(w.steps); w.steps%5 == 0 {
			_, err = w.Append(testStep(w.steps + 1)) // so some commits have two steps
		}
		if err == nil {
			_, err = w.Append(testStep(w.steps + 1))
		}
		if err == nil {
			err = w.Flush()
		}
	}
	return err
}

// runWriter kills a writer some time after it has printed so many lines. It returns
// the last step that was acknowledged, or -1, and the writer's error if it had one.
func runWriter(path, mode, limit string, after int, life time.Duration) (acknowledged int, failure string) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), "WRITER_PATH="+path, "WRITER_MODE="+mode, "WRITER_LIMIT="+limit), os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	for acknowledged = -1; lines.Scan(); {
		if after--; after == 0 {
			defer time.AfterFunc(life, func() { _ = cmd.Process.Kill() }).Stop()
		}
		if step, err := strconv.Atoi(lines.Text()); err == nil {
			acknowledged = step
		} else if lines.Text() != "ready" {
			failure += lines.Text()
		}
	}
	_ = cmd.Wait()
	return acknowledged, failure
}

func checkSurvivor(t *testing.T, s *Store, acknowledged int) {
	t.Helper()
	if s.NumSteps() < acknowledged || !s.Current().Unfinished || s.Current().Head != s.NumSteps() || s.Warning() != "" {
		t.Fatalf("%d steps were acknowledged; it has %d, %+v %s", acknowledged, s.NumSteps(), s.Current(), s.Warning())
	}
	check(s.Check(func(step *Step, change Change) error {
		if _, want := testStep(step.Number); step.Number > 0 {
			equal(t, "events", fmt.Sprint(change.Events), fmt.Sprint(want.Events))
		}
		return nil
	}))
}

func TestKilledWritersLoseNothing(t *testing.T) {
	outcomes := map[string]int{}
	var path string
	for seed := range testenv.Share(24, 200) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		mode := [...]string{"create", "continue", "continue", "replace"}[seed%4]
		if mode == "create" {
			path = tempPath(t)
		}
		old, err := Open(path)
		if err != nil {
			mode = "create"
		} else {
			old.Close()
		}
		// A third of the kills come as the store is made or opened, and the rest among its commits.
		after := 1 + min(seed%3, 1)*(1+random.IntN(20))
		acknowledged, failure := runWriter(path, mode, "", after, time.Duration(random.IntN(1000<<random.IntN(5)))*time.Microsecond)
		equal(t, "failure", failure, "")
		s, err := Open(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && mode == "create" && acknowledged < 0:
			outcomes["no store"]++
			continue
		case err != nil:
			t.Fatalf("seed %d: %v", seed, err)
		case mode == "continue" || mode == "replace" && acknowledged < 0 && s.source.base == old.source.base:
			acknowledged = max(acknowledged, old.NumSteps())
			outcomes[mode+", with the old steps"]++
		default:
			outcomes[mode]++
		}
		checkSurvivor(t, s, acknowledged)
		s.Close()
	}
	t.Log(outcomes)
}

func TestAFullDiskKeepsEarlierSteps(t *testing.T) {
	for _, limit := range []int{100, 10_000, 20_000, 300_000} {
		path := tempPath(t)
		acknowledged, failure := runWriter(path, "create", strconv.Itoa(limit), 1, time.Minute)
		if !strings.Contains(failure, "disk has room") || !strings.Contains(failure, path) {
			t.Fatalf("at %d bytes: %q", limit, failure)
		}
		if acknowledged < 0 {
			equal(t, "files left", len(must(os.ReadDir(filepath.Dir(path)))), 0)
			continue
		}
		s := open(t, path)
		checkSurvivor(t, s, acknowledged)
		if !strings.Contains(failure, fmt.Sprintf("keeps its first %d steps", s.NumSteps())) {
			t.Errorf("it has %d steps: %s", s.NumSteps(), failure)
		}
		if _, failure = runWriter(path, "replace", "10000", 1, time.Minute); failure == "" {
			t.Fatal("a replacement fitted")
		}
		w := must(s.Continue(Continuation{}))
		grow(w, 5)
		w.Abandon()
		checkSurvivor(t, open(t, path), acknowledged)
	}
}
