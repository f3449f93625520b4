package store

import (
	"encoding/hex"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
)

// Info says where a history came from.
type Info struct {
	// Tool made the base: "opt-22 (LLVM 22.1.8)", "import", or a Go program's name.
	Tool string
	// Command is what was run, if anything was.
	Command []string
	// Module is the name of the module: its source file or codegen unit.
	Module string
	// Identity says how it is known which value is which from step to step.
	Identity Identity
	// Partial is set when the history has functions but not a whole module, as from a function-scope dump.
	Partial bool
	// Remarks is set when the tool was asked for its remarks.
	Remarks bool
	// Notes hold whatever else is worth showing, such as how much of a dump was skipped.
	Notes []Note

	// The rest is zero in a store of format 1, and wherever it is not known.

	// Dir is the folder that Command ran in, and Output the file that it made.
	Dir, Output string
	// Job is the line of the front end or linker that ran the passes, with its response files expanded.
	Job []string
	// Stages lists what was recorded, in order. Empty means [Optimize] alone.
	Stages []StageInfo
	// Unrecorded lists the later stages that the module is known to go through outside this store.
	Unrecorded []Stage
	// Follows lists the modules that the base was made from, as by linking or importing.
	Follows []Predecessor
}

// Stage is a part of the way from a front end's IR to machine code.
type Stage uint8

// The numbers are on disk; do not renumber.
const (
	Optimize Stage = 0 // the middle end, on one module
	Link     Stage = 1 // link-time optimization, and rustc's ThinLTO
	Codegen  Stage = 2 // the back end: its IR passes, instruction selection and machine passes
)

// String returns "optimize", "link" or "codegen".
func (s Stage) String() string { return [...]string{"optimize", "link", "codegen"}[min(s, Codegen)] }

// StageInfo says how one stage was recorded.
type StageInfo struct {
	Stage    Stage
	Identity Identity
	// Pipeline is all its passes as -passes= spells them, if known.
	Pipeline string
}

// Predecessor names a module that another was made from.
type Predecessor struct {
	// Module is its name, and Output the object or bitcode file that it came in.
	Module, Output string
	// Head is the digest of the last step of its store, or zero if no store of it was found.
	Head Digest
}

// Identity says how values were told apart.
type Identity uint8

// The numbers are on disk; do not renumber.
const (
	Exact    Identity = 0 // by LLVM, or by the overlay
	Inferred Identity = 1 // from names, structure and operands
)

// String returns "exact" or "inferred".
func (i Identity) String() string {
	if i == Exact {
		return "exact"
	}
	return "inferred"
}

// Note is one named fact, such as a cost.
type Note struct{ Key, Value string }

// Digest is a SHA-256 over a step and all the steps before it.
type Digest [32]byte

// String returns d in hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Step is one pass run that changed something, or one transaction. Step 0 is the base.
type Step struct {
	// Pass is the pass's class name, or a transaction's pass name.
	Pass string
	// Pipeline is this one pass as -passes= spells it, with its parameters and adaptors, if known.
	Pipeline string
	// Function and Func are what the pass ran on, if that was a function or a part of one.
	Function string
	Func     events.ID
	// Scope is the loop or the call-graph component that the pass ran on, if any.
	Scope string
	// Duration is the time in the pass, without the cost of recording it.
	Duration time.Duration
	// BisectLimit is the lowest -opt-bisect-limit under which the pass runs, or zero if not known.
	BisectLimit int
	// PreservedAll is set when the pass reported that it had changed nothing.
	PreservedAll bool
	// Reverted is set for a transaction that was undone. Its events change no later state.
	Reverted bool
	Reason   string
	Notes    []Note
	// Cursor is the writing program's own record of how far it had come.
	Cursor []byte
	Stage  Stage
	// Place is the pass's position among the passes of its stage's pipeline, counted from 1, or zero if not known.
	Place int
	// Offer numbers the run among the optional ones of its module and stage, from 1. It is zero for a required pass, or if not known.
	Offer int

	// The writer fills in the rest.

	// Number counts steps over all branches. Parent is the step before this one on its branch.
	Number, Parent int
	// ID is below the keys of the step's events, and above all earlier keys.
	ID ulid.ULID
	// Events is how many events the step has.
	Events int
	// Gained and Lost count instructions.
	Gained, Lost int
	// Units are those that the step changed, and the functions whose headers it changed or that it ran on.
	Units []events.Unit
	// Crossing is set when something moves from one function to another.
	Crossing bool
	// Terms is the size of the dictionary after the step.
	Terms  uint64
	Digest Digest

	checksum uint32 // of its events
}

// Time returns when the step was written, to the millisecond. It never runs backwards.
func (s *Step) Time() time.Time { return s.ID.Timestamp() }

// EventID returns the key of the step's n'th event, counting from 1.
func (s *Step) EventID(n int) ulid.ULID { return offsetID(s.ID, n) }

// Branch is a line of steps.
type Branch struct {
	Name string
	// Head is its last step.
	Head int
	// Command is what last wrote to it.
	Command []string
	// Cursor is the last one that was saved. It may be later than the head's.
	Cursor []byte
	// Unfinished is set while it is being written, and stays set if the writer is killed.
	Unfinished bool
	Outcome    Outcome
}

// Outcome is how a recorded tool ended. The zero value is success.
type Outcome struct {
	ExitCode int
	// Signal names what killed the tool, if anything did.
	Signal string
	// Interrupted is set when the user stopped the recording.
	Interrupted bool
	// FailedIn has a Pass if the tool died in one.
	FailedIn PassRun
	// TimedOut is set when the tool was stopped for taking too long.
	TimedOut bool
}

// PassRun names one run of a pass. The fields are as in [Step].
type PassRun struct {
	Pass, Pipeline, Function string
	BisectLimit              int
	Stage                    Stage
	Duration                 time.Duration
	Offer                    int
}

// Tag names the state after a step; or, if Event is not zero, after that event of the step.
type Tag struct {
	Name        string
	Step, Event int
}

// RemarkKind says what an optimization remark reports.
type RemarkKind uint8

// The numbers are on disk; do not renumber.
const (
	Passed   RemarkKind = 0
	Missed   RemarkKind = 1
	Analysis RemarkKind = 2
)

// String returns "passed", "missed" or "analysis".
func (k RemarkKind) String() string {
	return [...]string{"passed", "missed", "analysis"}[min(k, Analysis)]
}

// Remark is a reason that the optimizer gave.
type Remark struct {
	// Step is the step that the run made; or, if Idle, the step before the run.
	Step int
	// Idle is set when the run changed nothing.
	Idle bool
	Kind RemarkKind
	// Pass is the class name of the pass that was running. Origin and Name are
	// the remark's own names for its source and itself: "inline", "TooCostly".
	Pass, Origin, Name string
	Function           string
	File               string
	Line, Column       int
	Message            string
	Args               []Note
}

// Run tallies the runs of one pass on one function that changed nothing. Those that did are steps.
type Run struct {
	// Step is the step before the last of the runs. The writer fills it in.
	Step           int
	Pass, Function string
	Runs           int
	Duration       time.Duration
}

// Verdict is what a bisection's test made of the state after a step, or a checker of the step itself.
type Verdict struct {
	// Test identifies the command and its options.
	Test string
	Step int
	// Result is a test's "good", "bad" or "skip", or a checker's "right", "wrong" or "unknown". Detail says why.
	Result, Detail string
	// Function is the one that was judged, if not the whole module.
	Function string
	// Subject identifies what was judged, if Step alone does not: the two sides that a checker saw, or a probe of a build.
	Subject Digest
}

// Function is a name that a function has had.
type Function struct {
	Name string
	ID   events.ID
}
