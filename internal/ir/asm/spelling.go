package asm

import (
	"encoding/hex"
	"slices"
	"strings"
)

const hexDigits = "0123456789ABCDEF"

// escapes has each byte's spelling within a string, and then the length of that.
var escapes = func() (table [256][4]byte) {
	for c := range table {
		switch {
		case c == '\\':
			table[c] = [4]byte{'\\', '\\', 3: 2}
		case c < ' ' || c > '~' || c == '"':
			table[c] = [4]byte{'\\', hexDigits[c>>4], hexDigits[c&15], 3}
		default:
			table[c] = [4]byte{byte(c), 3: 1}
		}
	}
	return table
}()

// AppendString appends text in quotes, escaped as LLVM does.
func AppendString(dst []byte, text string) []byte {
	return append(AppendEscaped(append(slices.Grow(dst, len(text)+2), '"'), text), '"')
}

// AppendEscaped is [AppendString] without the quotes. It takes no branch on the bytes, which in a table are arbitrary.
func AppendEscaped[Text string | []byte](dst []byte, text Text) []byte {
	for i := range len(text) {
		at, spelling := len(dst), &escapes[text[i]]
		if cap(dst)-at < len(spelling) {
			dst = slices.Grow(dst, len(spelling))
		}
		*(*[4]byte)(dst[at : at+4]) = *spelling
		dst = dst[:at+int(spelling[3])]
	}
	return dst
}

// Unquote returns the bytes that a quoted string stands for.
func Unquote(quoted string) string {
	text := quoted[1 : len(quoted)-1]
	if !strings.Contains(text, `\`) {
		return text
	}
	raw := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && byteAt(text, i+1) == '\\' {
			i++
		} else if c == '\\' && i+2 < len(text) {
			var code [1]byte
			if _, err := hex.Decode(code[:], []byte{text[i+1], text[i+2]}); err == nil {
				c, i = code[0], i+2
			}
		}
		raw = append(raw, c)
	}
	return string(raw)
}

// AppendName appends a name that is not empty, without a sigil, in quotes if it needs them.
func AppendName(dst []byte, name string) []byte {
	if byteClass[name[0]]&isDigit != 0 || skip(name, 0, isNameByte) < len(name) || strings.IndexByte(name, '$') >= 0 {
		return AppendString(dst, name)
	}
	return append(dst, name...)
}

// Symbol is what a reference such as %x, @"a b", %7, !3 or #0 says.
type Symbol struct {
	Sigil byte
	// Name has no quotes or escapes. If Numbered, it is digits.
	Name     string
	Numbered bool
}

func symbolOf(sigil byte, spelling string) Symbol {
	if spelling[0] == '"' {
		return Symbol{Sigil: sigil, Name: Unquote(spelling)}
	}
	return Symbol{sigil, spelling, skip(spelling, 0, isDigit) == len(spelling)}
}

// appendTo appends the one spelling that LLVM would print.
func (s Symbol) appendTo(dst []byte) []byte {
	dst = append(dst, s.Sigil)
	switch {
	case s.Numbered:
		return append(dst, s.Name...)
	case s.Name == "":
		return append(dst, `""`...)
	}
	return AppendName(dst, s.Name)
}

// String spells the reference.
func (s Symbol) String() string { return string(s.appendTo(nil)) }

// detached returns a copy that shares no memory with the source.
func (s Symbol) detached() Symbol {
	s.Name = strings.Clone(s.Name)
	return s
}

// valueName is the name that a node defined as s has. It shares no memory with the source.
func (s Symbol) valueName() string {
	if s.Numbered {
		return ""
	}
	return strings.Clone(s.Name)
}
