package intercept

import "golang.org/x/sys/unix"

var syscallInstruction = []byte{0x0f, 0x05} // syscall

func stackPointer(regs *unix.PtraceRegs) uintptr { return uintptr(regs.Rsp) }

func setCall(regs *unix.PtraceRegs, number, a, b, c uintptr) {
	regs.Rax, regs.Rdi, regs.Rsi, regs.Rdx = uint64(number), uint64(a), uint64(b), uint64(c)
}
