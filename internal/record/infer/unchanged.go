package infer

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// knownBody is the text that a function was last read from. Most functions in a
// dump of a whole module are as they were, but for the numbers of metadata,
// attribute groups and unnamed globals, and need not be read again.
type knownBody struct {
	source     string
	references []reference
}

// reference is one !N, #N or @N in a text: where its digits are, and what it stands for.
type reference struct {
	start, end int32
	node       *ir.Node
}

// skippedBody is a function whose text fits the known one. It is unchanged if
// each parsed node turns out to stand for the node of the known reference.
type skippedBody struct {
	known       *knownBody // nil if the body is kept whatever the text says
	parsedNodes []*ir.Node
}

// skipKnown is an [asm.Options.SkipBody].
func (u *Update) skipKnown(function *ir.Node, rest string, resolve asm.Resolver) int {
	old := u.module.Global(function.Name())
	if old != nil && u.Keep != nil && u.Keep(function.Name()) && old.Shape() == function.Shape() {
		if end := strings.Index(rest, "\n}"); end >= 0 {
			u.skipped[function] = &skippedBody{}
			return end + len("\n}")
		}
	}
	known := u.bodies[old]
	if known == nil {
		return 0
	}
	length := 0
	u.symbols, length = known.fit(u.symbols[:0], rest)
	if length > 0 {
		skipped := &skippedBody{known: known, parsedNodes: make([]*ir.Node, len(u.symbols))}
		for i, symbol := range u.symbols {
			skipped.parsedNodes[i] = resolve(symbol)
		}
		u.skipped[function] = skipped
	}
	return length
}

func digitsEnd(text string, at int) int {
	for at < len(text) && '0' <= text[at] && text[at] <= '9' {
		at++
	}
	return at
}

// fit checks whether text starts with the known source, apart from the numbers in
// its references. If so it appends those and returns the length; otherwise zero.
func (k *knownBody) fit(symbols []asm.Symbol, text string) (_ []asm.Symbol, length int) {
	from := int32(0)
	for _, r := range k.references {
		if !strings.HasPrefix(text[length:], k.source[from:r.start]) {
			return symbols, 0
		}
		start := length + int(r.start-from)
		length, from = digitsEnd(text, start), r.end
		if length == start {
			return symbols, 0
		}
		symbols = append(symbols, asm.Symbol{Sigil: text[start-1], Name: text[start:length], Numbered: true})
	}
	if !strings.HasPrefix(text[length:], k.source[from:]) {
		return symbols, 0
	}
	return symbols, length + len(k.source[from:])
}

// skippedBodiesUnchanged reports whether all that was skipped really is unchanged.
func (u *Update) skippedBodiesUnchanged() bool {
	guessed := map[*ir.Node]bool{}
	for function, skipped := range u.skipped {
		if skipped.known != nil {
			guessed[u.target(function)] = true
		}
	}
	if len(guessed) == 0 {
		return true
	}
	for _, function := range u.topLevel {
		if skipped := u.skipped[function]; skipped != nil {
			for i, parsed := range skipped.parsedNodes {
				if had, now := skipped.known.references[i].node, u.target(parsed); had != now && u.duplicates[had] != now {
					return false
				}
			}
		}
	}
	for old := range u.module.Root().Children() {
		switch {
		case old.IsGlobal() && old.Name() != "":
			if parsed := u.parsed.Global(old.Name()); (parsed == nil || u.target(parsed) != old) && isUsedIn(old, guessed) {
				return false
			}
		case old.Class() == events.TypeDef && u.Pass == "" && u.parsed.Named(events.TypeDef, old.Name()) == nil:
			return false // reading it all will tell if the type is still used
		}
	}
	return true
}

func isUsedIn(value *ir.Node, functions map[*ir.Node]bool) bool {
	for use := value.FirstUse(); use != nil; use = use.Next() {
		if user := use.User(); functions[user.Function()] || user.Class() == events.Constant && isUsedIn(user, functions) {
			return true
		}
	}
	return false
}

func (u *Update) rememberBodies() {
	var unnamed map[int32]*ir.Node
	for _, function := range u.topLevel {
		if function.IsGlobal() && function.Name() == "" {
			if unnamed == nil {
				unnamed = map[int32]*ir.Node{}
			}
			unnamed[function.Slot] = function
		}
		if u.hasOwnBody(function) {
			delete(u.bodies, u.target(function))
		}
	}
	for function, source := range u.sources {
		if known, ok := u.describeBody(source, unnamed); ok {
			u.bodies[u.target(function)] = known
		}
	}
}

func (u *Update) describeBody(source string, unnamed map[int32]*ir.Node) (*knownBody, bool) {
	known := &knownBody{source: strings.Clone(source)}
	for at := 0; at < len(source); at++ {
		switch c := source[at]; c {
		case '"':
			at += strings.IndexByte(source[at+1:], '"') + 1
		case ';':
			at += max(strings.IndexByte(source[at:], '\n'), 0)
		case '!', '#', '@':
			end := digitsEnd(source, at+1)
			if end == at+1 {
				continue
			}
			parsed := u.parsedNumbered(c, source[at+1:end], unnamed)
			if parsed == nil {
				return nil, false
			}
			known.references = append(known.references, reference{int32(at + 1), int32(end), u.target(parsed)})
		case '/':
			return nil, false // a block comment, which LLVM never prints
		}
	}
	return known, true
}

func (u *Update) parsedNumbered(sigil byte, digits string, unnamed map[int32]*ir.Node) *ir.Node {
	if len(digits) > 7 { // the reader may have given it another number
		return nil
	}
	number := uint64(0)
	for i := range len(digits) {
		number = number*10 + uint64(digits[i]-'0')
	}
	switch sigil {
	case '!':
		return u.parsed.Lookup(events.MetadataNodes.ID(number))
	case '#':
		return u.parsed.Lookup(events.AttributeGroups.ID(number))
	}
	return unnamed[int32(number)]
}
