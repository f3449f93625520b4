// Package tools finds LLVM's programs on PATH.
package tools

import (
	"os/exec"
	"regexp"
	"strconv"
)

// The releases whose programs are looked for by number. The last is past any that is likely to be installed.
const oldest, newest = 14, 40

// Newest returns the name of the newest release of a program such as llvm-dis, or "" if there is none.
func Newest(program string) string { return firstOnPath(Names(program)...) }

// Names returns the names that a program may have, from the newest release to the one with no number.
func Names(program string) (names []string) {
	for release := newest; release >= oldest; release-- {
		names = append(names, program+"-"+strconv.Itoa(release))
	}
	return append(names, program)
}

var releaseNumber = regexp.MustCompile(`LLVM (\d+)`)

// Find returns the name of a program from the release that made a store, going by its Tool.
// Failing that it is [Newest], which reads older IR.
func Find(program, recordedTool string) string {
	if match := releaseNumber.FindStringSubmatch(recordedTool); match != nil {
		if name := firstOnPath(program + "-" + match[1]); name != "" {
			return name
		}
	}
	return Newest(program)
}

func firstOnPath(names ...string) string {
	for _, name := range names {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return ""
}
