package gate

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/sbstore/sbstore/store"
)

func TestLogOfTwoThreadsGivesEachLoopItsFunction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gate")
	log := "unit\tlink+codegen\tx.a(a.o)\tx.a(a.o at 68)\nunit\tlink+codegen\tb.o\tb.o\n" +
		"run\tlink+codegen\tx.a(a.o)\tLSR\tloop\t\nrun\tlink+codegen\tb.o\tCGP\t\tg\nrun\tlink+codegen\tx.a(a.o)\tx86-isel\tisel\tf\n"
	if err := os.WriteFile(path+".log", []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	want := []Seen{
		{Unit{store.Link, true, "x.a(a.o)"}, "x.a(a.o at 68)", []Run{{"LSR", "f", false}, {"x86-isel", "f", true}}},
		{Unit{store.Link, true, "b.o"}, "b.o", []Run{{"CGP", "g", false}}},
	}
	if got, err := ReadLog(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v; want %+v", got, err, want)
	}
}
