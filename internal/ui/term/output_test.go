package term

import (
	"encoding/json"
	"strings"
	"testing"
)

const hostile = "a\x1b[2J\r\u009b\u202e\x7fé"

func TestTextCannotDriveTheTerminal(t *testing.T) {
	var got strings.Builder
	out := NewOutput(&got)
	out.Paint(Added, "%s\xff\n", hostile)
	table := out.Table()
	table.Row("x\ny", "z\t")
	if err := table.Flush(); err != nil || out.Flush() != nil {
		t.Fatal(err)
	}
	if want := `a\1B[2J\0D\C2\9B\E2\80\AE\7Fé\FF` + "\n" + `x\0Ay  z\09` + "\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

func TestJSONEscapesControlsAndKeepsTheText(t *testing.T) {
	var line strings.Builder
	out := NewOutput(&line)
	if err := out.JSON(hostile); err != nil || out.Flush() != nil {
		t.Fatal(err)
	}
	var back string
	if err := json.Unmarshal([]byte(line.String()), &back); err != nil || back != hostile {
		t.Errorf("read back %q, %v", back, err)
	}
	if strings.ContainsFunc(strings.TrimSuffix(line.String(), "\n"), drivesTerminal) {
		t.Errorf("%q holds a control character", line.String())
	}
}
