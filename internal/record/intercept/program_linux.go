//go:build amd64 || arm64

package intercept

import (
	"bytes"
	"debug/elf"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func program(pid int) Program {
	p := Program{PID: pid}
	p.Path, _ = os.Readlink(procFile(pid, "exe"))
	if line, _ := os.ReadFile(procFile(pid, "cmdline")); len(line) > 0 {
		p.Args = strings.Split(string(line[:len(line)-1]), "\x00")
	}
	return p
}

// Lineage yields the process and then its ancestors, as far as the command that [Run] started.
func (p Program) Lineage() iter.Seq[Program] {
	return func(yield func(Program) bool) {
		for yield(p) {
			stat, _ := os.ReadFile(procFile(p.PID, "stat"))
			var state string
			var parent int
			_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
			if err != nil || parent <= 1 || parent == os.Getpid() {
				return
			}
			p = program(parent)
		}
	}
}

// MemoryLimited reports whether the process's limits may be too low for a Go program to start.
func (p Program) MemoryLimited() bool {
	for resource, needed := range map[int]uint64{unix.RLIMIT_AS: 2 << 30, unix.RLIMIT_DATA: 160 << 20} {
		var limit unix.Rlimit
		if err := unix.Prlimit(p.PID, resource, nil, &limit); err == nil && limit.Cur < needed {
			return true
		}
	}
	return false
}

type fileID struct {
	device, inode uint64
	modified      int64
}

// tracingMarks are the symbols and libraries of programs that use ptrace: debuggers, and the leak checker of sanitizers.
var tracingMarks = []string{"\x00ptrace\x00", "__asan_init", "__lsan_", "__hwasan_init", "liblsan.so", "libasan.so"}

// tracesItself reports whether a program would fail for being traced already.
func (t *tracer) tracesItself(p Program, info os.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	id := fileID{stat.Dev, stat.Ino, info.ModTime().UnixNano()}
	traces, known := t.selfTracing[id]
	if !known {
		traces = hasTracingMark(procFile(p.PID, "exe"))
		t.selfTracing[id] = traces
	}
	env, _ := os.ReadFile(procFile(p.PID, "environ"))
	for variable := range bytes.SplitSeq(env, []byte{0}) {
		traces = traces || bytes.HasPrefix(variable, []byte("LD_PRELOAD=")) && bytes.Contains(variable, []byte("san"))
	}
	return traces
}

func hasTracingMark(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	section := file.Section(".dynstr")
	if section == nil {
		return false
	}
	names, _ := section.Data()
	for _, mark := range tracingMarks {
		if bytes.Contains(names, []byte(mark)) {
			return true
		}
	}
	return false
}
