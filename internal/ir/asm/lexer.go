package asm

import (
	"regexp"
	"strings"
)

// Kind is the sort of a token. Punctuation is its own byte, as in Kind(',').
type Kind byte

// The kinds that are not punctuation.
const (
	End        Kind = iota
	Word            // a keyword, or a type such as i32
	Number          // an integer or a floating-point literal
	String          // "text"
	Label           // name: or "name": or 7:
	Local           // %name, a value or a type
	Global          // @name
	ComdatName      // $name
	MetaName        // !name
	MetaNumber      // !7
	AttrNumber      // #7
	RecordName      // #dbg_value
	Summary         // ^7
	Ellipsis        // ...
	Control         // one of the control bytes of a shape
	Unclosed        // a string or a comment that never ends
	Invalid         // a byte that starts no token
)

// Token is one token of IR text.
type Token struct {
	Kind Kind
	// StartsLine is set when a line break comes between the token and the one before.
	StartsLine bool
	// Start is the offset of Text in the source.
	Start int
	Text  string
}

// Lexer splits IR text, or a shape, into tokens. Copy it to look ahead.
type Lexer struct {
	Token
	source string
	at     int
}

// NewLexer returns a lexer at the first token of source.
func NewLexer(source string) Lexer {
	l := Lexer{source: source}
	l.Next()
	return l
}

const (
	isDigit = 1 << iota
	isWordByte
	isNameByte
)

var byteClass = func() (class [256]uint8) {
	for c := range class {
		switch {
		case '0' <= c && c <= '9':
			class[c] = isDigit | isWordByte | isNameByte
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_':
			class[c] = isWordByte | isNameByte
		case c == '-', c == '$', c == '.':
			class[c] = isNameByte
		}
	}
	return class
}()

func skip(s string, at int, class uint8) int {
	for at < len(s) && byteClass[s[at]]&class != 0 {
		at++
	}
	return at
}

// blanks may follow the sigil of a metadata number or a debug record, which LLVM reads as two tokens.
const blanks = " \t\r\n"

func skipBlanks(s string, at int) int {
	if byteAt(s, at) > ' ' {
		return at
	}
	return len(s) - len(strings.TrimLeft(s[at:], blanks))
}

func byteAt(s string, at int) byte {
	if at < len(s) {
		return s[at]
	}
	return 0
}

// Next moves to the next token.
func (l *Lexer) Next() {
	s, at := l.source, l.at
	l.StartsLine = false
	for at < len(s) {
		switch c := s[at]; c {
		case '\n':
			l.StartsLine = true
			fallthrough
		case ' ', '\t', '\r':
			at++
		case ';':
			for at < len(s) && s[at] != '\n' && s[at] != '\r' {
				at++
			}
		case ',', '(', ')', '[', ']', '{', '}', '<', '>', '=', '*', '|', ':':
			l.Kind, l.Start, l.Text, l.at = Kind(c), at, s[at:at+1], at+1
			return
		default:
			if c == '/' && byteAt(s, at+1) == '*' {
				if length := strings.Index(s[at+2:], "*/"); length >= 0 {
					l.StartsLine = l.StartsLine || strings.Contains(s[at:at+length+2], "\n")
					at += length + 4
					continue
				}
			}
			l.Kind, l.at = scan(s, at)
			l.Start, l.Text = at, s[at:l.at]
			return
		}
	}
	l.Kind, l.Start, l.Text, l.at = End, at, "", at
}

func scan(s string, at int) (Kind, int) {
	c := s[at]
	if byteClass[c] != 0 {
		end := skip(s, at+1, isNameByte)
		switch {
		case byteAt(s, end) == ':':
			return Label, end + 1
		case c == '$':
			return scanName(s, at, ComdatName)
		case c == '.' && strings.HasPrefix(s[at:], "..."):
			return Ellipsis, at + 3
		case byteClass[c]&isDigit != 0 || c == '-':
			return scanNumber(s, at)
		case c == '.':
			return Invalid, at + 1
		case (c == 'u' || c == 's' || c == 'f') && strings.HasPrefix(s[at+1:], "0x"):
			return Number, end
		case c == 'i' && byteClass[byteAt(s, at+1)]&isDigit != 0: // as in i1true
			return Word, skip(s, at+1, isDigit)
		}
		return Word, skip(s, at+1, isWordByte) // which may stop before end, as in i32-1
	}
	switch c {
	case '%':
		return scanName(s, at, Local)
	case '@':
		return scanName(s, at, Global)
	case '+':
		return scanNumber(s, at)
	case '"':
		kind, end := scanString(s, at, String)
		if kind == String && byteAt(s, end) == ':' {
			return Label, end + 1
		}
		return kind, end
	case '!':
		if digits := skipBlanks(s, at+1); byteClass[byteAt(s, digits)]&isDigit != 0 {
			return MetaNumber, skip(s, digits, isDigit)
		}
		end := skip(s, at+1, isNameByte)
		for byteAt(s, end) == '\\' {
			end = skip(s, end+1, isNameByte)
		}
		if end > at+1 {
			return MetaName, end
		}
		return '!', end
	case '#':
		if end := skip(s, at+1, isDigit); end > at+1 {
			return AttrNumber, end
		} else if word := skipBlanks(s, at+1); word == at+1 && byteClass[byteAt(s, word)]&isWordByte != 0 || strings.HasPrefix(s[word:], "dbg_") {
			return RecordName, skip(s, word, isWordByte)
		}
	case '^':
		return Summary, skip(s, at+1, isDigit)
	case '/':
		if byteAt(s, at+1) == '*' {
			return Unclosed, len(s)
		}
	case 1, 2, 3, 4, 5, 6, 7:
		return Control, at + 1
	}
	return Invalid, at + 1
}

func scanName(s string, at int, kind Kind) (Kind, int) {
	class := uint8(isNameByte)
	if c := byteAt(s, at+1); c == '"' {
		return scanString(s, at+1, kind)
	} else if byteClass[c] == 0 {
		return Invalid, at + 1
	} else if byteClass[c]&isDigit != 0 {
		class = isDigit
	}
	return kind, skip(s, at+1, class)
}

func scanString(s string, at int, kind Kind) (Kind, int) {
	if length := strings.IndexByte(s[at+1:], '"'); length >= 0 {
		return kind, at + length + 2
	}
	return Unclosed, len(s)
}

// spelledFloat matches LLVM 23's infinities, NaNs and C-style hexadecimal floats, after their sign.
var spelledFloat = regexp.MustCompile(`^(?:inf\b|qnan\b|s?nan\(0x[[:xdigit:]]+\)|0x[[:xdigit:]]+\.[[:xdigit:]]*[pP][-+]?\d+)`)

func scanNumber(s string, at int) (Kind, int) {
	unsigned := at
	if s[at] == '+' || s[at] == '-' {
		unsigned++
	}
	if c := byteAt(s, unsigned); c > '9' || c == '0' && byteAt(s, unsigned+1) == 'x' {
		end := skip(s, unsigned, isWordByte)
		if unsigned == at && byteAt(s, end) != '.' {
			return Number, end
		}
		if literal := spelledFloat.FindString(s[unsigned:min(len(s), end+128)]); literal != "" {
			return Number, unsigned + len(literal)
		}
	}
	end := skip(s, at+1, isDigit)
	if byteClass[s[end-1]]&isDigit == 0 {
		return Invalid, end
	}
	if byteAt(s, end) != '.' {
		return Number, end
	}
	end = skip(s, end+1, isDigit)
	if byteAt(s, end)|0x20 == 'e' {
		digits := end + 1
		if c := byteAt(s, digits); c == '+' || c == '-' {
			digits++
		}
		if after := skip(s, digits, isDigit); after > digits {
			end = after
		}
	}
	return Number, end
}
