package term

import (
	"errors"

	"github.com/fatih/color"
)

// ColorMode is the value of a --color flag. Under auto, styles show only if
// standard output is a terminal and NO_COLOR is not set.
type ColorMode string

// Set puts a mode into effect.
func (m *ColorMode) Set(mode string) error {
	switch mode {
	case "auto":
	case "always", "never":
		color.NoColor = mode == "never"
	default:
		return errors.New("give auto, always or never")
	}
	*m = ColorMode(mode)
	return nil
}

// String returns the mode.
func (m *ColorMode) String() string { return string(*m) }

// Type names the value in help.
func (*ColorMode) Type() string { return "WHEN" }
