// Package gate tells the plugin which passes to skip, and reads what it was asked.
// The other half is plugin/gate.h. Both files have one record a line, with tabs between fields.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// All is the limit under which every pass runs.
const All = math.MaxInt32

// Unit is one stage of one module, within one call of a tool.
type Unit struct {
	// Pipeline is Optimize or Link. With BackEnd the unit is the code generation that follows it.
	Pipeline store.Stage
	BackEnd  bool
	// Module is a name that stays the same from one build to the next.
	Module string
}

// Stage returns the unit's stage.
func (u Unit) Stage() store.Stage {
	if u.BackEnd {
		return store.Codegen
	}
	return u.Pipeline
}

// Compare orders units by stage, and then by module.
func (u Unit) Compare(other Unit) int {
	return cmp.Or(cmp.Compare(u.Stage(), other.Stage()), cmp.Compare(u.String(), other.String()))
}

// String spells the unit as both files do.
func (u Unit) String() string {
	if u.BackEnd {
		return u.Pipeline.String() + "+codegen\t" + u.Module
	}
	return u.Pipeline.String() + "\t" + u.Module
}

// Rule says which optional pass runs of a unit take place. Runs count from 1, as
// [store.Step.Offer] does, whether they are skipped or not.
type Rule struct {
	// The runs up to Limit take place, and those in Also.
	Limit int
	Also  []int
	// Without names passes that are skipped all the same, from the run WithoutFrom on.
	Without     []string
	WithoutFrom int
	// SplitFrom, unless zero, is the run from which instruction selection gets one instruction in each block.
	SplitFrom int
	// Trace logs each run.
	Trace bool
	// Replacement is a .ll file that takes the module's place before the first pass.
	Replacement string
}

// String spells the rule as the settings do.
func (r Rule) String() string {
	also := make([]string, len(r.Also))
	for i, run := range r.Also {
		also[i] = strconv.Itoa(run)
	}
	return fmt.Sprintf("%d\t%s\t%s\t%d\t%d\t%t\t%s", r.Limit, strings.Join(also, ","), strings.Join(r.Without, "|"), r.WithoutFrom, r.SplitFrom, r.Trace, r.Replacement)
}

// Settings are for one call of a tool.
type Settings struct {
	// Limit holds for each unit that has no rule.
	Limit int
	Rules map[Unit]Rule
	// Options are LLVM's own, as "name=value".
	Options []string
	// Omit is the short name of a back-end pass to leave out, though it never asks the gate.
	// It takes the plugin that records code generation.
	Omit string
}

// Uniform reports whether the limit is all that there is to the settings.
func (s Settings) Uniform() bool { return len(s.Rules) == 0 && len(s.Options) == 0 && s.Omit == "" }

// String returns text that equal settings share.
func (s Settings) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "default\t%d\nomit\t%s\n", s.Limit, s.Omit)
	for _, option := range s.Options {
		fmt.Fprintf(&text, "option\t%s\n", strings.Replace(option, "=", "\t", 1))
	}
	for _, unit := range slices.SortedFunc(maps.Keys(s.Rules), Unit.Compare) {
		fmt.Fprintf(&text, "rule\t%s\t%s\n", unit, s.Rules[unit])
	}
	return text.String()
}

// Skippable reports whether the gate may skip an optional pass of the optimizer. Some
// are optional only in name: without them a build fails, or is another program.
func Skippable(class string) bool {
	return !passes.Lookup(class).Has(passes.RunsOthers | passes.OnlyReads | passes.Instruments | passes.Lowers)
}

// Write puts the settings in a file, and returns what the tool needs in its environment.
func (s Settings) Write(path string) (env []string, err error) {
	text := []byte(s.String())
	for _, pass := range passes.All() {
		if !Skippable(pass.Class) {
			text = fmt.Appendf(text, "keep\t%s\n", pass.Class)
		}
	}
	return []string{"SBSTORE_PLUGIN_GATE=" + path, "SBSTORE_PLUGIN_OMIT=" + s.Omit}, os.WriteFile(path, text, 0o600)
}

// Seen is a unit that a call has come to.
type Seen struct {
	Unit
	// Name is what the tool called the module this time, and so what its store calls it.
	Name string
	// Runs are there with [Rule.Trace].
	Runs []Run
}

// Run is one time that a pass asked whether to run.
type Run struct {
	// Pass is a class name. In a back end it is the printed name or the short one, as the release of LLVM has it.
	Pass, Function string
	// Selects is set for instruction selection, which works as at -O0 when it is refused.
	Selects bool
}

// ReadLog returns what a call logged under the settings at path.
func ReadLog(path string) (seen []Seen, err error) {
	text, err := os.ReadFile(path + ".log")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	places, loops := map[Unit]int{}, map[Unit]int{}
	for line := range strings.Lines(string(text)) {
		field := append(strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 6), "", "", "", "", "")
		pipeline, backEnd := strings.CutSuffix(field[1], "+codegen")
		unit := Unit{BackEnd: backEnd, Module: field[2]}
		if pipeline == store.Link.String() {
			unit.Pipeline = store.Link
		}
		place, known := places[unit]
		switch {
		case field[0] == "unit" && !known:
			places[unit] = len(seen)
			seen = append(seen, Seen{Unit: unit, Name: field[3]})
		case field[0] == "run" && known:
			runs := append(seen[place].Runs, Run{field[3], field[5], field[4] == "isel"})
			seen[place].Runs = runs
			// A loop pass does not say whose loop it is. A function pass on the same function follows.
			if field[4] == "loop" {
				loops[unit]++
				continue
			}
			for ; loops[unit] > 0; loops[unit]-- {
				runs[len(runs)-1-loops[unit]].Function = field[5]
			}
		}
	}
	return seen, err
}
