// Package debuginfo reads LLVM's debug metadata: where in the source an
// instruction is, and which variable a debug record or intrinsic describes.
package debuginfo

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// Position is a place in source code. Line 0 is LLVM's mark for code that belongs to no one line.
type Position struct {
	File         string
	Line, Column int
	// Directory is what a relative File is relative to, if that is known.
	Directory string
}

// String spells p as FILE:LINE:COLUMN.
func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Location is where an instruction is, and then each call that it was inlined through. It is empty if not known.
type Location []Position

// HasLine reports whether the location names a line.
func (l Location) HasLine() bool { return len(l) > 0 && l[0].Line > 0 }

// String spells the whole chain: "a.c:1:37 inlined at a.c:5:14".
func (l Location) String() string {
	parts := make([]string, len(l))
	for i, p := range l {
		parts[i] = p.String()
	}
	return strings.Join(parts, " inlined at ")
}

// Short is String for the end of a line of text. It names files without their folders,
// leaves out column 0, and of a long chain keeps the first position and the last two.
func (l Location) Short() string {
	const kept = 2
	var parts []string
	for i, p := range l {
		spelled := p.File[strings.LastIndexAny(p.File, `/\`)+1:] + ":" + strconv.Itoa(p.Line)
		if p.Column > 0 {
			spelled += ":" + strconv.Itoa(p.Column)
		}
		switch {
		case i == 0 || i >= len(l)-kept || len(l) == kept+2:
			parts = append(parts, spelled)
		case i == 1:
			parts = append(parts, "...")
		}
	}
	return strings.Join(parts, " inlined at ")
}

// Fields is a location as every command's JSON has it. Embed it in a row.
type Fields struct {
	Source    string   `json:"source,omitempty"`
	InlinedAt []string `json:"inlined_at,omitempty"`
}

// Fields returns the location for JSON.
func (l Location) Fields() (f Fields) {
	for i, p := range l {
		if i == 0 {
			f.Source = p.String()
		} else {
			f.InlinedAt = append(f.InlinedAt, p.String())
		}
	}
	return f
}

// Line is a source line as a user names it. File may be just the end of a path.
type Line struct {
	File string
	Line int
}

// ParseLine reads FILE:N. A column after that, as compilers print, is ignored.
func ParseLine(text string) (Line, error) {
	file, line := cutNumber(text)
	if shorter, earlier := cutNumber(file); earlier > 0 {
		file, line = shorter, earlier
	}
	if file == "" || line <= 0 {
		return Line{}, fmt.Errorf("%q is not a source line; write it as FILE:N, such as main.c:12", text)
	}
	return Line{file, line}, nil
}

func cutNumber(text string) (before string, number int) {
	at := strings.LastIndexByte(text, ':')
	if number, err := strconv.Atoi(text[at+1:]); at >= 0 && err == nil {
		return text[:at], number
	}
	return text, 0
}

// Holds reports whether a position is on the line.
func (l Line) Holds(p Position) bool { return p.Line == l.Line && l.InFile(p) }

// InFile reports whether a position is in the line's file.
func (l Line) InFile(p Position) bool {
	want, file := rooted(l.File), rooted(p.File)
	if p.Directory == "" { // as in a remark, whose file is as the compiler was given it
		return strings.HasSuffix(file, want) || path.IsAbs(l.File) && !path.IsAbs(p.File) && strings.HasSuffix(want, file)
	}
	return strings.HasSuffix(file, want) || strings.HasSuffix(rooted(p.Directory+"/"+p.File), want)
}

// rooted starts a path with a slash, so that a suffix is made of whole elements.
func rooted(file string) string { return path.Clean("/" + strings.ReplaceAll(file, `\`, "/")) }
