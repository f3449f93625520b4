package driver

import (
	"os"
	"strings"
	"unicode"
)

// splitWords splits a line of -### or a response file as LLVM does: at white
// space, but for that in quotes or after a backslash.
func splitWords(text string) (words []string) {
	var word []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word, started = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote != 0 || c > unicode.MaxASCII || !unicode.IsSpace(rune(c)):
			word, started = append(word, c), true
		case started:
			words, word, started = append(words, string(word)), nil, false
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' })
}

// expanded returns the call's arguments with the words of each @file in its place.
func (c *Call) expanded(args []string, split func(string) []string) (all []string) {
	for _, arg := range args {
		name, ok := strings.CutPrefix(arg, "@")
		// Reading a pipe would take its words from the tool.
		if info, err := os.Stat(c.abs(name)); !ok || err != nil || !info.Mode().IsRegular() {
			all = append(all, arg)
			continue
		}
		text, _ := os.ReadFile(c.abs(name)) // the tool will report a failure
		all = append(all, split(string(text))...)
	}
	return all
}
