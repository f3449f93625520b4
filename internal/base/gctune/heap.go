// Package gctune tunes Go's memory for a process that does one job and ends.
package gctune

import (
	"runtime"
	"runtime/debug"
)

const (
	// roomy is more than most queries ever allocate.
	roomy = 256 << 20
	// growth is the collector's percentage for a heap that is past that.
	growth = 300
)

// Buffer returns an empty buffer with room for many megabytes, of which only the part that is written takes memory.
func Buffer(size int) []byte {
	buffer := make([]byte, size)
	adviseHugePages(buffer)
	return buffer[:0]
}

// ForQuery trades memory for time in a query that keeps most of what it reads.
func ForQuery() {
	if !prepare(roomy) {
		debug.SetGCPercent(growth)
		return
	}
	debug.SetGCPercent(100 * (roomy >> 22)) // the first collection comes at this share of 4 MB
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, growth)
}
