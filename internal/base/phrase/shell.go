package phrase

import (
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

var plainWord = lazy.Regexp(`^[\pL\pN_@%+=:,./-]+$`)

// IsPlainWord reports whether a shell reads text as itself, without quotes.
func IsPlainWord(text string) bool { return plainWord().MatchString(text) }

// ShellLine joins words so that a POSIX shell reads each back as it is.
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !IsPlainWord(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
