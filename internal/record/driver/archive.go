package driver

import (
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Object is a file that a linker reads, or a member of an archive.
type Object struct {
	*io.SectionReader
	// Member is its name in the archive, and Offset the place of its header there. Both are zero for a file.
	Member string
	Offset int64
}

// The layout of an archive, in the format of GNU's ar.
const (
	archiveMagic, thinArchiveMagic = "!<arch>\n", "!<thin>\n"
	memberHeaderSize               = 60
)

// Objects yields the members of the archive at path, or else the file itself. Each can be
// read only until the next. What cannot be read yields nothing: the linker will report it.
func Objects(path string) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		withFile(path, func(file *io.SectionReader) bool {
			magic := readText(file, 0, int64(len(archiveMagic)))
			if magic != archiveMagic && magic != thinArchiveMagic {
				return yield(Object{SectionReader: file})
			}
			return yieldMembers(file, filepath.Dir(path), magic == thinArchiveMagic, yield)
		})
	}
}

// withFile returns what use does, or true if path is not a regular file.
func withFile(path string, use func(*io.SectionReader) bool) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	return use(io.NewSectionReader(file, 0, info.Size()))
}

func readText(file *io.SectionReader, offset, size int64) string {
	text, _ := io.ReadAll(io.NewSectionReader(file, offset, size))
	return string(text)
}

func yieldMembers(file *io.SectionReader, dir string, thin bool, yield func(Object) bool) bool {
	var longNames string
	for at, more := int64(len(archiveMagic)), true; more; {
		header := readText(file, at, memberHeaderSize)
		if len(header) < memberHeaderSize {
			break
		}
		size, err := strconv.ParseInt(strings.TrimSpace(header[48:58]), 10, 64)
		if err != nil || size < 0 {
			break
		}
		name := strings.TrimSpace(header[:16])
		if index, err := strconv.Atoi(strings.TrimPrefix(name, "/")); err == nil && name[0] == '/' && index >= 0 && index < len(longNames) {
			name, _, _ = strings.Cut(longNames[index:], "\n")
		}
		member := Object{io.NewSectionReader(file, at+memberHeaderSize, size), strings.TrimSuffix(name, "/"), at}
		switch {
		case name == "/" || name == "/SYM64/": // the index of symbols
		case name == "//":
			longNames = readText(file, at+memberHeaderSize, size)
		case thin:
			path := member.Member
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			more = withFile(path, func(file *io.SectionReader) bool { return yield(Object{file, member.Member, at}) })
			size = 0
		default:
			more = yield(member)
		}
		at += memberHeaderSize + size + size%2
	}
	return true
}
