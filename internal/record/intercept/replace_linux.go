//go:build amd64 || arm64

package intercept

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// replacement makes a process that has just executed one program call execve for
// another. It moves on at each stop at a system call: the end of the first execve,
// the start of ours, and the end of ours, which comes only if that failed.
type replacement struct {
	path string
	args []string
	// releaseFirst ends the tracing as our execve starts, so that a failure cannot be undone.
	releaseFirst bool

	stops   int
	regs    unix.PtraceRegs
	patches []patch
}

// patch is what some memory held before we wrote there.
type patch struct {
	at  uintptr
	old []byte
}

const wordSize = 8

// advance handles a stop, and reports whether the process is to be released.
func (r *replacement) advance(pid int) (release bool) {
	r.stops++
	switch r.stops {
	case 1:
		if err := r.inject(pid); err == nil {
			return false
		}
	case 2:
		return r.releaseFirst
	}
	for _, p := range r.patches {
		_, _ = unix.PtracePokeData(pid, p.at, p.old)
	}
	if r.stops > 1 {
		_ = unix.PtraceSetRegs(pid, &r.regs)
	}
	return true
}

func (r *replacement) write(pid int, at uintptr, data []byte) error {
	old := make([]byte, len(data))
	if _, err := unix.PtracePeekData(pid, at, old); err != nil {
		return err
	}
	r.patches = append(r.patches, patch{at, old})
	_, err := unix.PtracePokeData(pid, at, data)
	return err
}

// inject sets the call up. A new process's stack holds argc, then argv, then envp, so
// our arguments go just below argv, over argc, and their text below them.
func (r *replacement) inject(pid int) error {
	if err := unix.PtraceGetRegs(pid, &r.regs); err != nil {
		return err
	}
	stack := stackPointer(&r.regs)
	argc := make([]byte, wordSize)
	if _, err := unix.PtracePeekData(pid, stack, argc); err != nil {
		return err
	}
	count := binary.NativeEndian.Uint64(argc)
	if count>>32 != 0 {
		return errors.New("not a 64-bit program") // the upper half is argv[0]
	}
	var text, pointers []byte
	var offsets []int
	for _, word := range slices.Concat([]string{r.path}, r.args) {
		offsets = append(offsets, len(text))
		text = append(append(text, word...), 0)
	}
	argv := stack + wordSize - uintptr(len(r.args))*wordSize
	start := min(argv, stack) - uintptr(len(text))
	for _, offset := range offsets[1:] {
		pointers = binary.NativeEndian.AppendUint64(pointers, uint64(start)+uint64(offset))
	}
	if err := errors.Join(r.write(pid, start, text), r.write(pid, argv, pointers), r.write(pid, uintptr(r.regs.PC()), syscallInstruction)); err != nil {
		return err
	}
	regs := r.regs
	setCall(&regs, unix.SYS_EXECVE, start, argv, stack+uintptr(count+2)*wordSize)
	return unix.PtraceSetRegs(pid, &regs)
}
