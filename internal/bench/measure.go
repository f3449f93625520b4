package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// memoryPeriod is how often a running process's peak memory is read.
const memoryPeriod = 20 * time.Millisecond

// cost is what one run of a program took.
type cost struct {
	// cpu counts the children that the process waited for.
	wall, cpu seconds
	// own is the process's peak resident memory, and children the sum of its children's.
	own, children megabytes
}

// run runs a program, drops its output, and measures it.
func run(command ...string) cost { return measure(exec.Command(command[0], command[1:]...)) }

func measure(cmd *exec.Cmd) (c cost) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	check(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	ticker := time.NewTicker(memoryPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// The kernel's figure at exit would mix in those of the children.
			pid := strconv.Itoa(cmd.Process.Pid)
			c.own, c.children = max(c.own, peakMemory(pid)), max(c.children, childrenMemory(pid))
		case err := <-done:
			if c.wall = seconds(time.Since(start).Seconds()); err != nil {
				log.Fatalf("%s: %v\n%s", cmd, err, stderr.Bytes())
			}
			c.cpu = seconds((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
			return c
		}
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory is zero for a process that has ended.
func peakMemory(pid string) megabytes {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if match := highWaterMark.FindSubmatch(status); match != nil {
		return megabytes(must(strconv.Atoi(string(match[1])))) * 1024 / 1e6
	}
	return 0
}

func childrenMemory(pid string) (sum megabytes) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%s/task/*/children", pid))) {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			sum += peakMemory(child)
		}
	}
	return sum
}

// inTurn runs the commands one after another, several times over, and returns each one's median by time.
func (b *bench) inTurn(commands ...[]string) []cost {
	samples := make([][]cost, len(commands))
	for range b.runs {
		for i, command := range commands {
			samples[i] = append(samples[i], run(command...))
		}
	}
	medians := make([]cost, len(commands))
	for i, list := range samples {
		medians[i] = median(list, func(c cost) seconds { return c.wall })
	}
	return medians
}

// pairs calls a function that times both sides several times over, and returns the pair with the median ratio.
func (b *bench) pairs(both func() (ours, theirs seconds)) (ours, theirs seconds) {
	list := make([][2]seconds, b.runs)
	for i := range list {
		list[i][0], list[i][1] = both()
	}
	pair := median(list, func(p [2]seconds) seconds { return p[0] / p[1] })
	return pair[0], pair[1]
}

func median[T any](list []T, by func(T) seconds) T {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(by(a), by(b)) })
	return list[len(list)/2]
}

func fileSize(path string) megabytes { return megabytes(must(os.Stat(path)).Size()) / 1e6 }
