package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// machineFields are what a row of blame --asm adds.
type machineFields struct {
	First *firstRow `json:"first,omitempty"`
	IR    *irRow    `json:"ir,omitempty"`
	Spill *spillRow `json:"spill,omitempty"`
}

type firstRow struct {
	audit.Stamp
	Opcode string `json:"opcode"`
}

type irRow struct {
	Value   string   `json:"value"`
	Text    string   `json:"text"`
	Created stampRow `json:"created"`
	Link    string   `json:"link"`
	Basis   string   `json:"basis"`
	debuginfo.Fields
}

type spillRow struct {
	Kind     string   `json:"kind"`
	Of       []*irRow `json:"of"`
	Partial  bool     `json:"partial"`
	Variable string   `json:"variable,omitempty"`
}

func describeMachine(m *audit.MachineOrigin) (fields machineFields) {
	if m == nil {
		return fields
	}
	fields.First, fields.IR = &firstRow{m.First, m.FirstOpcode}, describeIR(m.IR, m.Basis)
	if m.Spill != nil {
		fields.Spill = &spillRow{spillKind(m.Spill), []*irRow{}, m.Spill.Partial, m.Spill.Variable}
		for _, value := range m.Spill.Of {
			fields.Spill.Of = append(fields.Spill.Of, describeIR(value, "the register that is stored"))
		}
	}
	return fields
}

func describeIR(line *audit.BlameLine, basis string) *irRow {
	if line == nil {
		return nil
	}
	return &irRow{line.Value.String(), line.Text, describeStamp(line.Created), "inferred", basis, line.Source.Fields()}
}

func spillKind(s *audit.Spill) string {
	if s.Reload {
		return "reload"
	}
	return "spill"
}

func spillNote(s *audit.Spill) string {
	const most = 2
	var values []string
	for _, line := range s.Of[:min(len(s.Of), most)] {
		values = append(values, strings.TrimSpace(fmt.Sprintf("~%s %s %s", line.Value, opcodeIn(line.Text), line.Source[:min(1, len(line.Source))].Short())))
	}
	switch {
	case len(values) == 0:
		return spillKind(s)
	case s.Partial || len(s.Of) > most:
		values = append(values, "another")
	}
	if s.Variable != "" {
		return fmt.Sprintf("%s of %s (%s)", spillKind(s), s.Variable, strings.Join(values, " or "))
	}
	return spillKind(s) + " of " + strings.Join(values, " or ")
}

// machineNotes says what a machine instruction stands for.
func machineNotes(line *audit.BlameLine, stamps *stampSpeller) (notes []string) {
	m := line.Machine
	if m == nil {
		return nil
	}
	if m.Spill != nil {
		notes = append(notes, spillNote(m.Spill))
	}
	if m.First != line.Created {
		notes = append(notes, fmt.Sprintf("was ~%s of %s", m.FirstOpcode, stamps.of(m.First)))
	}
	if m.IR != nil {
		notes = append(notes, fmt.Sprintf("from ~%s %s of %s", m.IR.Value, opcodeIn(m.IR.Text), stamps.of(m.IR.Created)))
	}
	return notes
}

var irOpcode = regexp.MustCompile(`^(?:%(?:"[^"]*"|\S+) = )?(?:\w*tail )?(\w*)`)

func opcodeIn(text string) string { return irOpcode.FindStringSubmatch(text)[1] }

// machineNoise is what a person does not need of a machine instruction: debug numbers, the comment that repeats its
// location, the registers that a call keeps, and a flag that nearly all registers have. Memory operands are kept.
var machineNoise = regexp.MustCompile(`,? debug-location !\d+( :: [^;]*)?(?:; .*)?$|,? debug-instr-number \d+|, <regmask [^>]*>|\brenamable (\$)`)

// hasMachineNoise is much quicker than the expression.
func hasMachineNoise(text string) bool {
	return strings.Contains(text, " debug-") || strings.Contains(text, "<regmask ") || strings.Contains(text, "renamable $")
}

// briefMachine leaves out the noise, unless that is all that a change changed.
func briefMachine(text, other string) string {
	short := machineNoise.ReplaceAllString(text, "$1$2")
	if other != text && short == machineNoise.ReplaceAllString(other, "$1$2") {
		return text
	}
	return short
}
