// Package bisecting times sbstore bisect against a scripted search over -opt-bisect-limit.
package bisecting

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/history"
)

// Compare has both searches find the pass that first makes a tail call to some
// function, near the middle of the history, with grep as the test. The store
// must be a recording of "opt -O2 input". It returns each search's wall time, and
// fails unless they give the same limit.
func Compare(sbstore, opt, input, store string) (ours, scripted time.Duration, err error) {
	text, runs, err := chooseFault(store)
	if err != nil {
		return 0, 0, err
	}
	test := []string{"sh", "-c", `! grep -qF -- "$1" "$2"`, "sh", text}

	start := time.Now()
	found, err := ourLimit(sbstore, store, test)
	if ours = time.Since(start); err != nil {
		return 0, 0, err
	}
	start = time.Now()
	want, err := scriptedLimit(opt, input, runs, test)
	if scripted = time.Since(start); err == nil && found != want {
		err = fmt.Errorf("for %q, bisect gives the limit %d and the script %d", text, found, want)
	}
	return ours, scripted, err
}

var tailCall = regexp.MustCompile(`tail call [^@%\n]*@[\w.]+\(`)

// chooseFault returns text that first appears near the middle of the history and is there
// at its end, and the last limit that changes anything, which the script gets for free.
func chooseFault(path string) (text string, runs int, err error) {
	h, err := history.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer h.Close()
	head := h.Head().Step
	for number := head; number > 0 && runs == 0; number-- {
		step, err := h.Step(number)
		if err != nil {
			return "", 0, err
		}
		runs = step.BisectLimit
	}
	var early, middle, last strings.Builder
	for module, step := range map[*strings.Builder]int{&early: head * 2 / 5, &middle: head * 3 / 5, &last: head} {
		state, err := h.At(history.Point{Step: step})
		if err == nil {
			err = state.WriteModule(module)
		}
		if err != nil {
			return "", 0, err
		}
	}
	for _, call := range tailCall.FindAllString(middle.String(), -1) {
		if !strings.Contains(early.String(), call) && strings.Contains(last.String(), call) {
			return call, runs, nil
		}
	}
	return "", 0, errors.New("no tail call first appears near the middle of " + path)
}

func ourLimit(sbstore, store string, test []string) (int, error) {
	cmd := exec.Command(sbstore, slices.Concat([]string{"-s", store, "bisect", "--json", "--"}, test, []string{"{}"})...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	var answer struct {
		Limit int `json:"bisect_limit"`
	}
	err = json.Unmarshal(output, &answer)
	return answer.Limit, err
}

// scriptedLimit takes both ends on trust and confirms nothing, which favours it.
func scriptedLimit(opt, input string, runs int, test []string) (int, error) {
	folder, err := os.MkdirTemp("", "sbstore-bench-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	output := filepath.Join(folder, "probe.ll")
	limit := sort.Search(runs, func(limit int) bool {
		if err == nil {
			err = exec.Command(opt, "-O2", "-opt-bisect-limit="+strconv.Itoa(limit), "-S", input, "-o", output).Run()
		}
		return err != nil || exec.Command(test[0], slices.Concat(test[1:], []string{output})...).Run() != nil
	})
	return limit, err
}
