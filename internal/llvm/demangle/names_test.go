package demangle

import (
	"errors"
	"strings"
	"testing"
)

func TestMatchFunction(t *testing.T) {
	const rust = "_ZN4demo5inner3sum17h0123456789abcdefE"
	known := []string{"main", "_Z3addii", "_Z3adddd", "_ZN2ns3Box4sizeEv", "_Z3maxIiET_S0_S0_", rust}
	for query, want := range map[string]string{
		"main": "main", "add(int, int)": "_Z3addii", "add(double,double)": "_Z3adddd", "ns::Box::size": "_ZN2ns3Box4sizeEv",
		"Box::size": "_ZN2ns3Box4sizeEv", "max<int>": "_Z3maxIiET_S0_S0_", "max": "_Z3maxIiET_S0_S0_", "demo::inner::sum": rust, "sum": rust,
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
