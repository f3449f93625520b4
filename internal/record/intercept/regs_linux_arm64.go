package intercept

import "golang.org/x/sys/unix"

var syscallInstruction = []byte{0x01, 0x00, 0x00, 0xd4} // svc #0

func stackPointer(regs *unix.PtraceRegs) uintptr { return uintptr(regs.Sp) }

func setCall(regs *unix.PtraceRegs, number, a, b, c uintptr) {
	regs.Regs[8], regs.Regs[0], regs.Regs[1], regs.Regs[2] = uint64(number), uint64(a), uint64(b), uint64(c)
}
