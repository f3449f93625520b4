package history

import (
	"fmt"

	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// OutcomeWord says how a branch ended: "finished", "failed", "interrupted" or "unfinished".
func OutcomeWord(b store.Branch) string {
	switch {
	case b.Unfinished:
		return "unfinished"
	case b.Outcome.Interrupted:
		return "interrupted"
	case b.Outcome != store.Outcome{}:
		return "failed"
	}
	return "finished"
}

// OutcomeText is [OutcomeWord] with the cause, and the pass that was running.
func OutcomeText(b store.Branch) string {
	text := OutcomeWord(b)
	switch o := b.Outcome; {
	case b.Unfinished:
		return text + " (still being written, or its writer was killed)"
	case o.TimedOut:
		text += " (timed out)"
	case o.Signal != "":
		text += " (" + o.Signal + ")"
	case o.ExitCode != 0:
		text += fmt.Sprintf(" (exit status %d)", o.ExitCode)
	}
	if run := b.Outcome.FailedIn; run.Pass != "" {
		if text += " in " + run.Pass; run.Function != "" {
			text += " on " + demangle.Demangle(run.Function)
		}
	}
	return text
}
