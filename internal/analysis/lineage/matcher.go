package lineage

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// maxBucket is the most candidates that one name, position or operand may bring in. One that is shared more widely tells nothing.
const maxBucket = 48

// matcher finds the sources of a step's new instructions. Each match raises the scores of
// its neighbours, operands and users, so it makes three sweeps: forwards, backwards and forwards.
type matcher struct {
	*delta
	debug *debuginfo.Reader
	// copying is set when the candidates include instructions that the step keeps.
	copying bool

	// sources lists the old instructions that may be one, and eligible has the same.
	sources     []*ir.Node
	eligible    ir.NodeSet
	byOperation map[string][]*ir.Node
	byPosition  map[debuginfo.Position][]*ir.Node
	byName      map[string][]*ir.Node
	operations  map[*ir.Shape]operation
	// actuals holds what the erased calls passed for each argument of their callees.
	// formals is the reverse.
	actuals, formals map[*ir.Node][]*ir.Node
	// rank is the place of each old block in the function.
	rank map[events.ID]int

	candidates []candidate
	weighed    map[*ir.Node]*newInst
}

type candidate struct {
	node  *ir.Node
	score float64
}

func newMatcher(d *delta, debug *debuginfo.Reader) *matcher {
	return &matcher{
		delta: d, debug: debug, operations: map[*ir.Shape]operation{}, actuals: map[*ir.Node][]*ir.Node{},
		formals: map[*ir.Node][]*ir.Node{}, weighed: map[*ir.Node]*newInst{},
	}
}

func (m *matcher) operationOf(shape *ir.Shape) operation {
	f, ok := m.operations[shape]
	if !ok {
		f = newOperation(shape)
		m.operations[shape] = f
	}
	return f
}

// positionOf returns where a location is, without the calls that it was inlined through. It is zero if not known.
func (m *matcher) positionOf(location events.ID) debuginfo.Position {
	if chain := m.debug.Location(location); chain.HasLine() {
		return chain[0]
	}
	return debuginfo.Position{}
}

// addSource makes an old instruction a possible source.
func (m *matcher) addSource(n *ir.Node) {
	if n.Class() == events.Instruction && !m.eligible.Has(n) {
		m.eligible.Add(n)
		m.sources = append(m.sources, n)
	}
}

// index sorts the sources into the buckets that some new instructions will look in.
func (m *matcher) index(made []*newInst) {
	m.byOperation, m.byPosition, m.byName = map[string][]*ir.Node{}, map[debuginfo.Position][]*ir.Node{}, map[string][]*ir.Node{}
	for _, f := range made {
		m.byOperation[m.operationOf(f.shape).key] = nil
		if place := m.positionOf(f.location); place.Line > 0 {
			m.byPosition[place] = nil
		}
		for name := range originalNames(f.name) {
			m.byName[name] = nil
		}
	}
	opcodes := map[string]bool{}
	for key := range m.byOperation {
		opcode, _, _ := strings.Cut(key, " ")
		opcodes[opcode] = true
	}
	var useless []bool // by serial, the shapes whose bucket is full or not wanted
	for _, n := range m.sources {
		shape := n.Shape()
		useless = append(useless, make([]bool, max(0, shape.Serial()+1-len(useless)))...)
		if !useless[shape.Serial()] {
			useless[shape.Serial()] = !opcodes[opcodeKey(shape)] || !addToBucket(m.byOperation, m.operationOf(shape).key, n)
		}
		if len(m.byPosition) > 0 {
			addToBucket(m.byPosition, m.positionOf(n.Attachment("dbg").ID()), n)
		}
		if n.Name() != "" {
			addToBucket(m.byName, n.Name(), n)
		}
	}
}

// addToBucket adds only to a bucket that is there, and not yet too full to be of use.
func addToBucket[Key comparable](buckets map[Key][]*ir.Node, key Key, n *ir.Node) (added bool) {
	bucket, wanted := buckets[key]
	if !wanted || len(bucket) > maxBucket {
		return false
	}
	buckets[key] = append(bucket, n)
	return true
}

// originalNames yields the names that a copy with a name could have been made from, the longest first.
func originalNames(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(name); end > 0; end-- {
			if extendsName(name, name[:end]) && !yield(name[:end]) {
				return
			}
		}
	}
}

func (m *matcher) addFunction(function *ir.Node) {
	m.copying = true
	for n := range function.Descendants() {
		m.addSource(n)
	}
}

func (m *matcher) rankBlocks(function *ir.Node) {
	blocks := slices.Collect(function.Children())
	m.rank = make(map[events.ID]int, len(blocks))
	for _, block := range blocks {
		m.rank[block.ID()] = len(m.rank) + 1
	}
}

// bind notes what a call passes to a function.
func (m *matcher) bind(callee *ir.Node, passed []*ir.Node) {
	for child := range callee.Children() {
		if child.Class() == events.Argument && len(passed) > 0 {
			if actual := passed[0]; !slices.Contains(m.formals[actual], child) {
				m.actuals[child], m.formals[actual] = append(m.actuals[child], actual), append(m.formals[actual], child)
			}
			passed = passed[1:]
		}
	}
}

func (m *matcher) match(made []*newInst) {
	if len(m.sources) == 0 {
		return
	}
	m.index(made)
	for _, f := range m.made {
		f.sources = nil
	}
	for _, order := range [...]iter.Seq2[int, *newInst]{slices.All(made), slices.Backward(made), slices.All(made)} {
		clear(m.weighed)
		for _, f := range order {
			m.choose(f)
		}
	}
}

// choose sets f's sources: the best candidate, unless two tie; or, for a vector that replaces scalars, one for each lane.
func (m *matcher) choose(f *newInst) {
	m.gather(f)
	slices.SortFunc(m.candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.node.ID(), b.node.ID()))
	})
	f.sources = f.sources[:0]
	if len(m.candidates) == 0 {
		return
	}
	best, lanes := m.candidates[0], m.operationOf(f.shape).lanes
	if m.isErased[best.node] && lanes > m.operationOf(best.node.Shape()).lanes {
		f.sources = m.lanesOf(f, lanes)
	} else if len(m.candidates) == 1 || best.score > m.candidates[1].score {
		f.sources = append(f.sources, best.node)
	}
}

// gather scores the old instructions that share f's operation, position, name, an operand, a user or a neighbour.
func (m *matcher) gather(f *newInst) {
	m.candidates = m.candidates[:0]
	m.weighAll(f, m.byOperation[m.operationOf(f.shape).key])
	m.weighAll(f, m.byPosition[m.positionOf(f.location)])
	for name := range originalNames(f.name) {
		m.weighAll(f, m.byName[name])
	}
	for _, operand := range f.operands {
		m.eachOriginal(operand, 0, func(original *ir.Node) {
			m.weighUsers(f, original, true)
			for i := 0; len(m.formals[original]) <= maxBucket && i < len(m.formals[original]); i++ {
				m.weighUsers(f, m.formals[original][i], false)
			}
		})
	}
	for _, user := range f.users[:min(len(f.users), maxBucket)] {
		for _, source := range user.sources {
			for i := range min(source.NumOperands(), maxBucket) {
				m.weigh(f, source.Operand(i))
			}
		}
	}
	if f.previous != nil && len(f.previous.sources) > 0 {
		m.weigh(f, neighbour(f.previous.sources[0], (*ir.Node).Next))
	}
	if f.next != nil && len(f.next.sources) > 0 {
		m.weigh(f, neighbour(f.next.sources[0], (*ir.Node).Prev))
	}
}

func (m *matcher) weighAll(f *newInst, bucket []*ir.Node) {
	if len(bucket) <= maxBucket {
		for _, n := range bucket {
			m.weigh(f, n)
		}
	}
}

// weighUsers weighs the users of a value; and, since a copy may skip a phi or an address, theirs.
func (m *matcher) weighUsers(f *newInst, value *ir.Node, deeper bool) {
	var users []*ir.Node
	for use := value.FirstUse(); use != nil; use = use.Next() {
		users = append(users, use.User())
		if len(users) > maxBucket {
			return
		}
	}
	for _, user := range users {
		m.weigh(f, user)
		if deeper && m.eligible.Has(user) && (user.Shape().Opcode() == "phi" || user.Shape().Opcode() == "getelementptr") {
			m.weighUsers(f, user, false)
		}
	}
}

func (m *matcher) weigh(f *newInst, n *ir.Node) {
	if !m.eligible.Has(n) || m.weighed[n] == f {
		return
	}
	m.weighed[n] = f
	if score := m.similarity(f, n); score >= minSimilarity {
		m.candidates = append(m.candidates, candidate{n, score})
	}
}

// lanesOf picks the scalars that a vector instruction stands for.
func (m *matcher) lanesOf(f *newInst, lanes int) (sources []*ir.Node) {
	best := m.candidates[0].node
	if f.shape.Opcode() == "load" {
		return m.adjacentAccesses(best, lanes)
	}
	for _, c := range m.candidates {
		if len(sources) < lanes && m.isErased[c.node] && (c.node == best || m.feeds(f, c.node)) {
			sources = append(sources, c.node)
		}
	}
	if len(sources) < lanes && f.shape.Opcode() == "store" {
		return m.adjacentAccesses(best, lanes)
	}
	return sources
}

// neighbour returns the instruction beside n in its block, or nil.
func neighbour(n *ir.Node, step func(*ir.Node) *ir.Node) *ir.Node {
	for n = step(n); n != nil && n.Class() != events.Instruction; {
		n = step(n)
	}
	return n
}
