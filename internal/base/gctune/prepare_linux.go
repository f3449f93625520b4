package gctune

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// prepare marks the next part of the heap for huge pages and hands it back untouched, since
// faulting in small ones is a quarter of a query's time. It reports false under a limit on memory.
func prepare(size int) bool {
	for _, resource := range [...]int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil || limit.Cur != unix.RLIM_INFINITY {
			return false
		}
	}
	Buffer(size)
	runtime.GC()
	return true
}

func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) } // only a hint
