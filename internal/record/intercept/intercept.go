// Package intercept runs a command, and can put another program in the place of
// any that the command or its descendants start.
//
// It uses ptrace, and stops a process only as it forks, executes or gets a
// signal. Unlike a folder in front of PATH that also catches absolute paths, and
// unlike a preloaded library it catches static programs and emptied environments,
// and needs no C compiler. If the tracer dies, the kernel lets the processes go on.
package intercept

import "errors"

// ErrUnavailable is wrapped by the error of [Run] when the command was not started because it cannot be traced.
var ErrUnavailable = errors.New("the programs that a build starts cannot be watched")

// Program is a process that has just executed a program, and has not run any of it.
type Program struct {
	PID int
	// Path is the program's file, with no symbolic links. For a script it is the interpreter.
	Path string
	Args []string
}

// Decision says what becomes of a [Program]. The zero value lets it run, and watches what it starts.
type Decision struct {
	// Release lets it run, and watches it no longer.
	Release bool
	// Path, if set, is executed in its place and not watched. Its arguments are Args and then
	// the program's own. It has the same process ID, files, folder and environment. If it
	// cannot be executed, the program runs after all.
	Path string
	Args []string
}
