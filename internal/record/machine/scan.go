package machine

import "bytes"

func byteAt(text []byte, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '.' || c == '-'
}

// endOfName returns where a name that starts at at ends. Parts of it may be in quotes.
func endOfName(text []byte, at int) int {
	for at < len(text) {
		if text[at] == '"' {
			at = endOfString(text, at)
		} else if isNameByte(text[at]) {
			at++
		} else {
			break
		}
	}
	return at
}

// endOfString returns the place after the closing quote, or after the opening one if there is none.
func endOfString(text []byte, at int) int { return at + bytes.IndexByte(text[at+1:], '"') + 2 }

// endOfBrackets returns the place after the bracket that closes the one at at, or the end of the text.
func endOfBrackets(text []byte, at int, opening, closing byte) int {
	for depth := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = endOfString(text, at) - 1
		case opening:
			depth++
		case closing:
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}
