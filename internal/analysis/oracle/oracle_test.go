package oracle_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func holding(placeholder, name, text string) oracle.File {
	return oracle.File{Placeholder: placeholder, Name: name, Write: func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}}
}

func TestEachVerdictGoesWithItsCandidate(t *testing.T) {
	script := `cat "$1"; echo err >&2; exit "$(cat "${2#status=}")"`
	o, err := oracle.New(oracle.Test{Command: []string{testenv.Tool(t, "sh"), "-c", script, "sh", "{a}", "status={b}"}, KeepOutput: true})
	if err != nil {
		t.Fatal(err)
	}
	defer o.Close()
	statuses, got := []string{"0", "", "125", "3"}, make([]string, 4)
	err = oracle.Parallel(t.Context(), 2, len(statuses), func(i int) (oracle.Trial, error) {
		if statuses[i] == "" {
			return nil, nil
		}
		return o.Prepare(holding("{a}", "a", fmt.Sprint(i)), holding("{b}", "b", statuses[i]))
	}, func(i int, v oracle.Verdict) error {
		got[i] = fmt.Sprint(v.Result, " ", v.Output)
		return nil
	})
	if want := []string{"good 0err\n", "", "skip 2err\n", "bad 3err\n"}; err != nil || !slices.Equal(got, want) || o.Runs() != 3 {
		t.Errorf("%q in %d runs, %v; want %q", got, o.Runs(), err, want)
	}
}

func TestNothingStartsAfterAnError(t *testing.T) {
	enough, prepared := errors.New("enough"), 0
	err := oracle.Parallel(t.Context(), 1, 5, func(int) (oracle.Trial, error) {
		prepared++
		return func(context.Context) (oracle.Verdict, error) { return oracle.Verdict{}, nil }, nil
	}, func(int, oracle.Verdict) error { return enough })
	if !errors.Is(err, enough) || prepared != 1 {
		t.Errorf("%v after %d candidates", err, prepared)
	}
}
