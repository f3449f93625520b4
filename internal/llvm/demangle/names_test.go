package demangle

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestMatchFunction(t *testing.T) {
	const rust = "_ZN4demo5inner3sum17h0123456789abcdefE"
	known := []string{"main", "_Z3addii", "_Z3adddd", "_ZN2ns3Box4sizeEv", "_Z3maxIiET_S0_S0_", "_ZN2ns4nameB5cxx11Ev", rust}
	for query, want := range map[string]string{
		"main": "main", "add(int, int)": "_Z3addii", "add(double,double)": "_Z3adddd", "ns::Box::size": "_ZN2ns3Box4sizeEv",
		"Box::size": "_ZN2ns3Box4sizeEv", "max<int>": "_Z3maxIiET_S0_S0_", "max": "_Z3maxIiET_S0_S0_", "max<int>(int, int)": "_Z3maxIiET_S0_S0_",
		"max(int, int)": "_Z3maxIiET_S0_S0_", "name()": "_ZN2ns4nameB5cxx11Ev", "demo::inner::sum": rust, "sum": rust,
	} {
		if got, err := MatchFunction(query, known); got != want {
			t.Errorf("%s matches %q, %v; want %s", query, got, err, want)
		}
	}
	var missing *NotFound
	if _, err := MatchFunction("add", known); !errors.As(err, &missing) || !missing.Ambiguous || len(missing.Candidates) != 2 {
		t.Errorf("add gives %v; want both overloads", err)
	}
	if _, err := MatchFunction("mian", known); !errors.As(err, &missing) || missing.Candidates[0] != "main" {
		t.Errorf("mian gives %v; want main first", err)
	}
	if _, err := MatchFunction("twolines", []string{"two\nlines"}); !strings.HasSuffix(err.Error(), `two\0Alines`) {
		t.Errorf("got %q; want each candidate on one line", err)
	}
}

func TestDistinctSpellingsPickTheirFunctions(t *testing.T) {
	known := []string{"main", "_Z3addii", "_Z3adddd", "_Z3maxIiET_S0_S0_", "_Z3maxIdET_S0_S0_", "_ZN3BoxC1Ev", "_ZN3BoxC2Ev", "_ZN3Box4sizeEv"}
	want := []string{"main", "add(int, int)", "add(double, double)", "max<int>", "max<double>", "_ZN3BoxC1Ev", "_ZN3BoxC2Ev", "Box::size"}
	for i, label := range Distinct(known) {
		if got, err := MatchFunction(label, known); label != want[i] || got != known[i] {
			t.Errorf("%s is spelled %s, which picks %q, %v; want %s", known[i], label, got, err, want[i])
		}
	}
}

func TestCaptionsTellOverloadsApart(t *testing.T) {
	got := Captions([]string{"main", "_ZN1a1b3Box3addEi", "_ZN1a1b3Box3addEd", "_ZN3BoxC1Ev", "_ZN3BoxC2Ev", "_ZN1a3BoxltERKS0_"})
	want := []Caption{{"main", ""}, {"Box::add", "…int)"}, {"Box::add", "…double)"}, {"Box::Box", "…1Ev"}, {"Box::Box", "…2Ev"}, {"Box::operator<", ""}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
