package match

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
)

// Confidence says how sure a pair is.
type Confidence uint8

// The levels, from lowest to highest.
const (
	// Unpaired means that there is no pair.
	Unpaired Confidence = iota
	// Guess means that the two differ in content, or that only their order chose them among equals.
	Guess
	// Likely means that they have the same content, and that it or their neighbours set them apart from all others.
	Likely
	// Certain means that the caller knew, or that the two functions are the same throughout.
	Certain
)

// String returns "unpaired", "guess", "likely" or "certain".
func (c Confidence) String() string { return [...]string{"unpaired", "guess", "likely", "certain"}[c] }

// NoBlock is the Block of an item that is in none.
const NoBlock = -1

// Item is an argument, a block or an instruction.
type Item struct {
	// Node is for the caller.
	Node *ir.Node
	// Label hashes all that the item says but its Operands. Kind hashes what must be equal for a guess.
	Label, Kind Hash
	// Operands and Block are indexes of other items.
	Operands []int32
	Block    int32
}

// Graph is a function's items, in order.
type Graph []Item

// Equal reports whether two graphs are the same, item for item.
func (g Graph) Equal(other Graph) bool {
	return slices.EqualFunc(g, other, func(a, b Item) bool {
		return a.Label == b.Label && a.Block == b.Block && slices.Equal(a.Operands, b.Operands)
	})
}

// Partner is the index of an item in the other graph, unless its Confidence is [Unpaired].
type Partner struct {
	Index      int32
	Confidence Confidence
}

// contextDepth is how many levels of operands and users can set an item apart.
const contextDepth = 3

// Graphs returns the partner in b of each item of a. Known is nil, or has those that
// the caller knows. It starts from the items that are unique on both sides, and spreads
// along operands, users and blocks, in time about linear in the number of operands.
func Graphs(a, b Graph, known []Partner) []Partner {
	m := matcher{a: side{Graph: a, partners: make([]Partner, len(a))}, b: side{Graph: b, partners: make([]Partner, len(b))}}
	agrees := true
	for i, partner := range known {
		if partner.Confidence != Unpaired {
			m.pair(int32(i), partner.Index, partner.Confidence)
			agrees = agrees && partner.Index == int32(i)
		}
	}
	if agrees && a.Equal(b) {
		for i := range a {
			m.a.partners[i] = Partner{int32(i), Certain}
		}
		return m.a.partners
	}
	m.a.index()
	m.b.index()
	m.spread()
	for depth := contextDepth; depth >= 0; depth-- {
		m.pairBy(m.a.all, m.b.all, func(s *side, i int32) Hash { return s.context[depth][i] }, Likely)
		m.spread()
	}
	m.guessing = true
	m.pairInOrder(m.a.all, m.b.all, func(s *side, i int32) Hash { return s.context[contextDepth][i] })
	for _, i := range m.a.all {
		if m.a.paired(i) {
			m.pending = append(m.pending, i)
		}
	}
	m.spread()
	m.pairInOrder(m.a.arguments(), m.b.arguments(), (*side).label)
	return m.a.partners
}

func (g Graph) indexes() []int32 {
	all := make([]int32, len(g))
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

type side struct {
	Graph
	partners       []Partner
	all            []int32
	users, members [][]int32
	// context[d] hashes each item with all that is within d steps of it.
	context [contextDepth + 1][]Hash
}

func (s *side) paired(i int32) bool { return s.partners[i].Confidence != Unpaired }
func (s *side) label(i int32) Hash  { return s.Graph[i].Label }
func (s *side) kind(i int32) Hash   { return s.Graph[i].Kind }

func (s *side) arguments() []int32 {
	return slices.DeleteFunc(s.indexes(), func(i int32) bool { return s.Graph[i].Block != NoBlock || len(s.members[i]) > 0 })
}

func (s *side) index() {
	size := len(s.Graph)
	s.all, s.users, s.members, s.context[0] = s.indexes(), make([][]int32, size), make([][]int32, size), make([]Hash, size)
	for i, item := range s.Graph {
		s.context[0][i] = item.Label
		for _, operand := range item.Operands {
			if users := s.users[operand]; len(users) == 0 || users[len(users)-1] != int32(i) {
				s.users[operand] = append(users, int32(i))
			}
		}
		if item.Block != NoBlock {
			s.members[item.Block] = append(s.members[item.Block], int32(i))
		}
	}
	for depth := range contextDepth {
		last, next := s.context[depth], make([]Hash, size)
		for i, item := range s.Graph {
			own := last[i]
			for position, operand := range item.Operands {
				own = own.With(last[operand])
				next[operand] += last[i].With(Hash(position))
			}
			if item.Block != NoBlock {
				own = own.With(last[item.Block])
				next[item.Block] += last[i]
			}
			next[i] += own.With(1)
		}
		s.context[depth+1] = next
	}
}

type matcher struct {
	a, b     side
	pending  []int32 // items of a that are paired, and whose neighbours are yet to be tried
	guessing bool
}

func (m *matcher) pair(i, j int32, confidence Confidence) {
	if !m.a.paired(i) && !m.b.paired(j) {
		m.a.partners[i], m.b.partners[j] = Partner{j, confidence}, Partner{i, confidence}
		m.pending = append(m.pending, i)
	}
}

// spread pairs the neighbours of all that is pending. No pair is surer than the one that led to it.
func (m *matcher) spread() {
	for at := 0; at < len(m.pending); at++ {
		i := m.pending[at]
		j, confidence := m.a.partners[i].Index, min(m.a.partners[i].Confidence, Likely)
		x, y := &m.a.Graph[i], &m.b.Graph[j]
		if len(x.Operands) == len(y.Operands) {
			for position, operand := range x.Operands {
				m.pairIfAlike(operand, y.Operands[position], confidence)
			}
		}
		if x.Block != NoBlock && y.Block != NoBlock && (m.guessing || m.a.endsBlock(i) && m.b.endsBlock(j)) {
			m.pairIfAlike(x.Block, y.Block, confidence)
		}
		m.pairBy(m.a.users[i], m.b.users[j], m.withOperands, confidence)
		m.pairBy(m.a.members[i], m.b.members[j], m.withOperands, confidence)
		if m.guessing {
			m.pairInOrder(m.a.members[i], m.b.members[j], (*side).label)
			m.pairBy(m.a.members[i], m.b.members[j], (*side).kind, Guess)
		}
	}
	m.pending = m.pending[:0]
}

func (s *side) endsBlock(i int32) bool {
	members := s.members[s.Graph[i].Block]
	return members[len(members)-1] == i
}

func (m *matcher) pairIfAlike(i, j int32, confidence Confidence) {
	switch {
	case m.a.label(i) == m.b.label(j):
		m.pair(i, j, confidence)
	case m.guessing && m.a.kind(i) == m.b.kind(j):
		m.pair(i, j, Guess)
	}
}

// withOperands hashes an item's label and those of its first operands that are paired.
func (m *matcher) withOperands(s *side, i int32) Hash {
	const most = 8 // a large phi is hashed once for each of its operands
	sum, operands := s.label(i), s.Graph[i].Operands
	for _, operand := range operands[:min(len(operands), most)] {
		switch {
		case !s.paired(operand):
			operand = -1
		case s == &m.b:
			operand = s.partners[operand].Index
		}
		sum = sum.With(Hash(operand))
	}
	return sum
}

// pairBy pairs the unpaired items of two lists whose key each list has only once.
func (m *matcher) pairBy(as, bs []int32, key func(*side, int32) Hash, confidence Confidence) {
	if len(as) == 1 && len(bs) == 1 {
		if key(&m.a, as[0]) == key(&m.b, bs[0]) {
			m.pair(as[0], bs[0], confidence)
		}
		return
	}
	inA := m.a.group(as, key)
	if len(inA) == 0 {
		return
	}
	inB := m.b.group(bs, key)
	var found [][2]int32
	for k, group := range inA {
		if len(group) == 1 && len(inB[k]) == 1 {
			found = append(found, [2]int32{group[0], inB[k][0]})
		}
	}
	slices.SortFunc(found, func(x, y [2]int32) int { return int(x[0] - y[0]) })
	for _, pair := range found {
		m.pair(pair[0], pair[1], confidence)
	}
}

// pairInOrder guesses that the first unpaired items with a key belong together, then the second, and so on.
func (m *matcher) pairInOrder(as, bs []int32, key func(*side, int32) Hash) {
	inB := m.b.group(bs, key)
	for _, i := range as {
		if k := key(&m.a, i); !m.a.paired(i) && len(inB[k]) > 0 {
			m.pair(i, inB[k][0], Guess)
			inB[k] = inB[k][1:]
		}
	}
}

func (s *side) group(items []int32, key func(*side, int32) Hash) (groups map[Hash][]int32) {
	for _, i := range items {
		if s.paired(i) {
			continue
		}
		if groups == nil {
			groups = map[Hash][]int32{}
		}
		k := key(s, i)
		groups[k] = append(groups[k], i)
	}
	return groups
}
