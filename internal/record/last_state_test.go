package record

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestThePrintIsCutWhereverAReadEnds(t *testing.T) {
	want := []string{"@g = global i8 0\ndefine void @f() {\n  ret void\n}\n", "\n", "!0 = !{}\n", "!1 = !{}\n"}
	text := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(strings.Join(want, ""))))
	var got []string
	for text.Split(splitPrint()); text.Scan(); {
		got = append(got, text.Text())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pieces are %q", got)
	}
}

func TestALongPieceOfThePrintIsSearchedOnce(t *testing.T) {
	data, split := bytes.Repeat([]byte("  fence seq_cst\n"), 100), splitPrint()
	first, _, _ := split(data[:len(data)/2], false)
	copy(data, "\n}\n") // only a second search would see it
	if second, _, _ := split(data, false); first != 0 || second != 0 {
		t.Errorf("it was cut at %d, and then at %d", first, second)
	}
}
