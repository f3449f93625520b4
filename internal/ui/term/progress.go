package term

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Progress returns a bar on standard error that shows only on a terminal, and
// clears itself on Finish. A total of -1 is unknown. It counts bytes if unit is empty.
func Progress(description string, total int64, unit string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(IsTerminal(os.Stderr)),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowBytes(unit == ""),
		progressbar.OptionSetItsString(unit),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
}

// IsTerminal reports whether a person is reading the file as it is written.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
