// Package phrase spells counts and shell commands, for messages and scripts.
package phrase

import "fmt"

// Count returns "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
