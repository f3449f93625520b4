package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/interp"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// aliveInput is a pair without what alive-tv refuses to read.
type aliveInput struct {
	before, after string
	// loops is set if either side has one, so that a proof covers only so many iterations.
	loops bool
	// volatile is set if accesses were made plain. That hides faults, and invents none.
	volatile bool
	// aliasDoubt is set if the step may have relied on a promise about aliasing that was removed.
	aliasDoubt string
	// removesCopy is set if the step removed a memcpy or a memmove, and left a load.
	removesCopy bool
	// addsTailCall is set if the step marked a call as tail.
	addsTailCall bool
	// uncaptured is set if the parameters' promises about captures were removed. That too hides faults.
	uncaptured bool
}

// Metadata that promises something about aliasing, and metadata that is only a hint.
var (
	aliasMetadata = []string{"tbaa", "tbaa.struct", "alias.scope", "noalias"}
	hintMetadata  = []string{"annotation", "srcloc", "nontemporal", "llvm.access.group"}
)

func prepareForAlive(name, before, after string) (*aliveInput, error) {
	adds := func(text string) bool { return strings.Count(after, text) > strings.Count(before, text) }
	input := &aliveInput{addsTailCall: adds(" tail call ")}
	// A vectorized loop's check for overlap takes addresses, which to alive-tv is undefined for a parameter that is not captured.
	takesAddresses := adds(" = ptrtoint ") || adds(" = ptrtoaddr ")
	var accesses [2][]string
	var copies [2]int
	promises := false
	for i, text := range [...]*string{&before, &after} {
		function, err := parse(*text, name)
		if err != nil {
			return nil, err
		}
		layouts := opinfo.NewTable(function.Module())
		input.loops = input.loops || hasLoop(function, layouts)
		exclusive := input.stripParameters(function, layouts, takesAddresses)
		promises = promises || i == 0 && (exclusive || promisesNoAlias(function))
		accesses[i], copies[i] = input.strip(function, layouts), countCopies(function)
		*text = asm.Sprint(function.Module())
	}
	// A pass makes use of aliasing by removing, moving or copying an access.
	if promises && !slices.Equal(accesses[0], accesses[1]) {
		input.aliasDoubt = "it may break noalias or alias metadata, which alive-tv cannot read"
	}
	input.removesCopy = copies[1] < copies[0] && slices.ContainsFunc(accesses[1], func(a string) bool { return strings.HasPrefix(a, "load ") })
	input.before, input.after = before, after
	return input, nil
}

func countCopies(function *ir.Node) (count int) {
	for n := range function.Descendants() {
		if isCall(n) && (strings.HasPrefix(n.Operand(0).Name(), "llvm.memcpy.") || strings.HasPrefix(n.Operand(0).Name(), "llvm.memmove.")) {
			count++
		}
	}
	return count
}

func touchesMemory(n *ir.Node) bool {
	return n.Shape().Opcode() == "load" || n.Shape().Opcode() == "store" || isCall(n)
}

// strip edits a function, and returns the order of its blocks and memory accesses.
func (input *aliveInput) strip(function *ir.Node, layouts *opinfo.Table) (accesses []string) {
	m := function.Module()
	for _, n := range slices.Collect(function.Descendants()) {
		if n.Class() == events.Block || touchesMemory(n) {
			accesses = append(accesses, n.Shape().Opcode()+" "+layouts.Of(n).Result.String())
		}
		if isCall(n) && n.Operand(0).Name() == "llvm.experimental.noalias.scope.decl" {
			m.Erase(n, nil)
			continue
		}
		if l := layouts.Of(n); l.Flags&opcodes.Volatile != 0 {
			input.volatile = true
			m.Reshape(n, m.Shape(l.WithFlags(l.Flags&^opcodes.Volatile)), 0, 0, nil)
		}
		m.Attach(n, slices.DeleteFunc(slices.Clone(n.Attachments()), func(a ir.Attachment) bool {
			return slices.Contains(aliasMetadata, a.Kind) || slices.Contains(hintMetadata, a.Kind)
		}))
	}
	return accesses
}

// stripParameters removes the attributes that alive-tv refuses on a function's own
// parameters, and those on captures if asked. It reports whether one of them promised that a pointer has no alias.
func (input *aliveInput) stripParameters(function *ir.Node, layouts *opinfo.Table, captures bool) (exclusive bool) {
	text := function.Shape().Text()
	var edited strings.Builder
	copied := 0
	for l := asm.NewLexer(text); l.Kind != asm.End; {
		word, start := l.Text, l.Start
		l.Next()
		onAliases, onCaptures := word == "noalias" || word == "sret", captures && (word == "captures" || word == "nocapture")
		if start < strings.Index(text, ir.OwnName) || !onAliases && !onCaptures && word != "nofree" {
			continue
		}
		edited.WriteString(text[copied:start])
		if typ := types.Parenthesised(&l); typ != "" && word == "sret" {
			size, _ := layouts.Parse(typ[1 : len(typ)-1]).AllocSize()
			fmt.Fprintf(&edited, "dereferenceable(%d) ", max(size, 1))
		}
		copied, exclusive, input.uncaptured = l.Start, exclusive || onAliases, input.uncaptured || onCaptures
	}
	m := function.Module()
	m.Reshape(function, m.Shape(edited.String()+text[copied:]), 0, 0, nil)
	return exclusive
}

// promisesNoAlias reports whether metadata may say that a write and another access do not overlap.
func promisesNoAlias(function *ir.Node) bool {
	var tag *ir.Node
	writes, differ := false, false
	for n := range function.Descendants() {
		writes = writes || n.Shape().Opcode() == "store" || isCall(n) && !strings.HasPrefix(n.Operand(0).Name(), "llvm.lifetime.")
		differ = differ || n.Attachment("noalias") != nil
		if own := n.Attachment("tbaa"); own != nil && !interp.IsCharTag(own) {
			differ, tag = differ || tag != nil && tag != own, own
		}
	}
	// From LLVM 22 on, a tag also says that an access is not to errno.
	return writes && (differ || tag != nil && strings.Contains(asm.Sprint(function.Module()), "errnomem: "))
}

func hasLoop(function *ir.Node, layouts *opinfo.Table) bool {
	const entered, left = 1, 2
	marks := map[*ir.Node]int{}
	var reachesOpenBlock func(block *ir.Node) bool
	reachesOpenBlock = func(block *ir.Node) bool {
		if marks[block] != 0 || block.Last() == nil {
			return marks[block] == entered
		}
		marks[block] = entered
		last := block.Last()
		found := slices.ContainsFunc(layouts.Of(last).Successors(last), func(hole int) bool { return reachesOpenBlock(last.Operand(hole)) })
		marks[block] = left
		return found
	}
	return slices.ContainsFunc(slices.Collect(function.Children()), reachesOpenBlock)
}
