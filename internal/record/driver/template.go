package driver

import (
	"path/filepath"
	"slices"
	"strings"
)

// Asking clang's driver costs as much as a small compile. Most compiles of a build
// differ only in their files, so the answer for one is a template for the others.

var (
	sourceExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".m", ".mm"}
	fileOptions      = []string{"-o", "-MF", "-MT", "-MQ"}
)

// Pattern returns a command with its sources and outputs blanked, and those files in order.
func Pattern(command []string) (pattern, files []string) {
	pattern = slices.Clone(command)
	for i, word := range command {
		isSource := slices.Contains(sourceExtensions, filepath.Ext(word))
		if i > 0 && !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "@") && (isSource || slices.Contains(fileOptions, command[i-1])) {
			pattern[i], files = "\x00"+filepath.Ext(word), append(files, word)
		}
	}
	return pattern, files
}

// Like returns the call of another command with the same [Pattern], in the same folder.
// It fails unless c is a lone compile, all of whose mentions of its files are understood.
func (c *Call) Like(command []string) (Call, bool) {
	if c.Kind != Clang || len(c.Jobs) != 1 || c.Linker != "" || c.FrontEndOnly != nil || c.Output != c.Jobs[0].Output || hasPrefixed(command, "@") {
		return Call{}, false
	}
	job := c.Jobs[0]
	source := job.Command[len(job.Command)-1]
	_, files := Pattern(c.Command)
	_, others := Pattern(command)
	renamed := map[string]string{}
	for i, file := range files {
		if other, seen := renamed[file]; seen && other != others[i] {
			return Call{}, false
		}
		renamed[file] = others[i]
	}
	if renamed[source] == "" || c.abs(source) != job.Inputs[0] {
		return Call{}, false
	}
	job.Command = slices.Clone(job.Command)
	for i, word := range c.Jobs[0].Command {
		switch {
		case i > 0 && job.Command[i-1] == "-main-file-name":
			job.Command[i] = filepath.Base(renamed[source])
		case renamed[word] != "":
			job.Command[i] = renamed[word]
		case i > 0 && job.Command[i-1] == "-o" && word == stem(source)+".o":
			job.Command[i] = stem(renamed[source]) + ".o"
		case slices.ContainsFunc(files, func(file string) bool { return strings.Contains(word, stem(file)+".") }):
			return Call{}, false // a name that the driver has derived, as for -gsplit-dwarf
		}
	}
	like := *c
	job.Inputs, job.Output = []string{c.abs(renamed[source])}, c.abs(valueOf(job.Command, "-o"))
	like.Command, like.Output, like.Jobs = command, job.Output, []Job{job}
	like.setKey()
	return like, true
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
