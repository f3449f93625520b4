package phrase

import (
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestShellLineKeepsWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", "$(echo no)", "default<O2>", "a\nb", "~", "*"}
	got := testenv.Run(t, `printf '%s|' `+ShellLine(words...), "sh")
	if want := strings.Join(words, "|") + "|"; got != want {
		t.Errorf("the shell read %q, want %q", got, want)
	}
}
