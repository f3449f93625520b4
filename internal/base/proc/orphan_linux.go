package proc

import "syscall"

// dieWithUs ends a program even if we are killed outright, which in its own session it would outlive.
func dieWithUs(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
