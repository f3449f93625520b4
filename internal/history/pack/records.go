package pack

import (
	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/store"
)

// Each method here lists a record's fields in their order. docs/format.md repeats them.

// The order is on disk; do not change it.
const (
	recordColumn column = iota
	miscColumn
	wordColumn
	termColumn
	termTypeColumn
	termOperandColumn

	funcColumn
	newNodeColumn
	nodeColumn
	parentColumn
	beforeColumn
	nameColumn
	shapeColumn
	countColumn
	operandColumn
	indexColumn
	valueColumn
	replacementColumn
	attachmentColumn
	attachedColumn

	stepColumn
	timeColumn
	passColumn
	functionColumn
	limitColumn
	durationColumn
	proseColumn

	runColumn
	runPassColumn
	runCountColumn
	remarkColumn
	remarkWordColumn

	// Format 2 adds these.
	termPlaceColumn
	changedColumn
	reshapeColumn
	locationColumn
	metadataColumn
	suffixColumn
	magnitudeColumn
	fineColumn
	offerColumn
	columnCount
)

var columnCounts = [Format + 1]column{1: termPlaceColumn, 2: columnCount}

// A record starts with its tag.
const (
	infoTag    = 1
	unitTag    = 2
	termTag    = 3
	stepTag    = 4
	remarkTag  = 5
	runTag     = 6
	verdictTag = 7
	endTag     = 8
	enterTag   = 9
	folderTag  = 10

	// An event in a function's body has bodyTags + ((class-1)<<kindBits | kind).
	bodyTags, kindBits = 16, 3
	// Any other has eventTags + (kind<<classBits | class). In format 1 all do, without eventTags.
	eventTags, classBits = 32, 5
)

// coder holds what earlier records have said, by which later ones are shorter.
type coder struct {
	columns
	storeCoder

	terms      termTable
	words      []string
	placeOf    map[string]int // only when writing
	lastWord   [columnCount]int
	magnitudes map[passRuns]int

	// Weights: of this store's new terms and words, which outlast it; of the stores before; and the highest that one ended on.
	shared, carried, peak int64
}

// storeCoder is the part that starts afresh with each store.
type storeCoder struct {
	ids  idCoder
	body bodyCoder

	steps       int       // how many there have been, the base included
	nextID      ulid.ULID // one above the last key
	bisectLimit int
	ledgerStep  int
}

func newCoder(c columns) *coder {
	return &coder{columns: c, placeOf: map[string]int{}, terms: termTable{placeOf: map[termText]int{}}, magnitudes: map[passRuns]int{}}
}

// startStore keeps an eighth of the weight of the store before: its memory is free, but it took time and disk.
func (c *coder) startStore() {
	c.peak = max(c.peak, c.weight)
	c.weight = c.carried + (c.weight-c.carried)/8 + c.shared
	c.carried, c.shared = c.weight, 0
	c.storeCoder = storeCoder{
		ids:  idCoder{globals: map[events.ID]bool{}, pages: map[events.ID]bool{}},
		body: bodyCoder{outline: outline{}, arity: map[events.ID]int{}},
	}
	c.terms.startStore()
}

func (c *coder) tag(tag int) int {
	c.boundary()
	c.weigh(128)
	number(&c.columns, recordColumn, &tag)
	return tag
}

// word is a text that recurs: its place in a list, to which a place just past the end adds.
func (c *coder) word(col column, s *string) { c.lastWord[col] = c.wordAt(col, s, c.lastWord[col]) }

// wordAt gives the place as its difference from another, and returns it.
func (c *coder) wordAt(col column, s *string, from int) int {
	at, known := c.placeOf[*s]
	if !known {
		at = len(c.words)
	}
	switch delta(&c.columns, col, &at, from); {
	case at > len(c.words):
		c.fail("a word is not listed")
	case at < len(c.words):
		*s = c.words[at]
		c.weigh(uint64(len(*s)))
	default:
		c.text(wordColumn, s)
		if c.words = append(c.words, *s); !c.reading() {
			c.placeOf[*s] = at
		}
		c.shared += 16 + int64(len(*s))
	}
	return at
}

func (c *coder) texts(texts ...*string) {
	for _, s := range texts {
		c.text(miscColumn, s)
	}
}

func (c *coder) command(words *[]string) {
	list(&c.columns, miscColumn, words, func(s *string) { c.texts(s) })
}

func (c *coder) notes(notes *[]store.Note) {
	list(&c.columns, proseColumn, notes, func(n *store.Note) {
		c.text(proseColumn, &n.Key)
		c.text(proseColumn, &n.Value)
	})
}

func (c *coder) info(i *store.Info) {
	c.texts(&i.Tool, &i.Module)
	c.command(&i.Command)
	number(&c.columns, miscColumn, &i.Identity)
	c.flags(miscColumn, &i.Partial, &i.Remarks)
	c.notes(&i.Notes)
	if c.format < 2 {
		return
	}
	c.texts(&i.Dir, &i.Output)
	c.command(&i.Job)
	list(&c.columns, miscColumn, &i.Stages, func(s *store.StageInfo) {
		number(&c.columns, miscColumn, &s.Stage)
		number(&c.columns, miscColumn, &s.Identity)
		c.texts(&s.Pipeline)
	})
	list(&c.columns, miscColumn, &i.Unrecorded, func(s *store.Stage) { number(&c.columns, miscColumn, s) })
	list(&c.columns, miscColumn, &i.Follows, func(p *store.Predecessor) {
		c.texts(&p.Module, &p.Output)
		c.fixed(miscColumn, p.Head[:])
	})
}

// step follows its terms and events, and has only what cannot be worked out from them.
func (c *coder) step(s *store.Step, eventCount int) {
	delta(&c.columns, stepColumn, &s.Parent, max(c.steps-1, 0))
	c.stepID(&s.ID)
	c.steps, c.nextID = c.steps+1, s.EventID(eventCount+1)
	c.word(passColumn, &s.Pass)
	c.word(passColumn, &s.Pipeline)
	c.word(functionColumn, &s.Function)
	c.id(stepColumn, &s.Func, c.ids.function)
	c.duration(&s.Duration, passRuns{s.Pass, false})
	delta(&c.columns, limitColumn, &s.BisectLimit, c.bisectLimit)
	c.bisectLimit = max(s.BisectLimit, 0)
	alone := s.Scope == "("+s.Function+")" // the scope of most passes over the call graph
	if c.flags(stepColumn, &s.PreservedAll, &s.Reverted, &alone); alone {
		s.Scope = "(" + s.Function + ")"
		c.weigh(uint64(len(s.Scope)))
	} else {
		c.text(proseColumn, &s.Scope)
	}
	c.body.function = nil
	c.text(proseColumn, &s.Reason)
	c.notes(&s.Notes)
	c.bytes(proseColumn, &s.Cursor)
	if c.format >= 2 {
		number(&c.columns, stepColumn, &s.Stage)
		number(&c.columns, passColumn, &s.Place)
		delta(&c.columns, offerColumn, &s.Offer, max(s.BisectLimit, 0))
	}
}

// stepID is whole for the base. Later ones count on from it, and have only their times to tell.
func (c *coder) stepID(id *ulid.ULID) {
	if c.steps == 0 {
		c.fixed(miscColumn, id[:])
		return
	}
	milliseconds := id.Time()
	delta(&c.columns, timeColumn, &milliseconds, c.nextID.Time())
	if *id = c.nextID; id.SetTime(milliseconds) != nil {
		c.fail("a time is out of range")
	}
}

func (c *coder) stepNumber(col column, step *int) {
	delta(&c.columns, col, step, c.ledgerStep)
	c.ledgerStep = *step
}

func (c *coder) remark(r *store.Remark) {
	c.stepNumber(remarkColumn, &r.Step)
	c.flags(remarkColumn, &r.Idle)
	number(&c.columns, remarkColumn, &r.Kind)
	for _, s := range [...]*string{&r.Pass, &r.Origin, &r.Name, &r.File} {
		c.word(remarkWordColumn, s)
	}
	c.word(functionColumn, &r.Function)
	number(&c.columns, remarkColumn, &r.Line)
	number(&c.columns, remarkColumn, &r.Column)
	c.text(proseColumn, &r.Message)
	c.notes(&r.Args)
}

func (c *coder) run(r *store.Run) {
	c.stepNumber(runColumn, &r.Step)
	c.word(runPassColumn, &r.Pass)
	c.word(functionColumn, &r.Function)
	number(&c.columns, runCountColumn, &r.Runs)
	c.duration(&r.Duration, passRuns{r.Pass, true})
}

func (c *coder) verdict(v *store.Verdict) {
	c.stepNumber(miscColumn, &v.Step)
	c.texts(&v.Test, &v.Result, &v.Detail)
	if c.format >= 2 {
		c.word(functionColumn, &v.Function)
		c.fixed(miscColumn, v.Subject[:])
	}
}

// end has the refs, and a SHA-256 over the digests of all steps.
func (c *coder) end(refs *store.Refs, digests []byte) {
	c.texts(&refs.Current)
	list(&c.columns, miscColumn, &refs.Branches, c.branch)
	list(&c.columns, miscColumn, &refs.Tags, func(t *store.Tag) {
		c.texts(&t.Name)
		number(&c.columns, miscColumn, &t.Step)
		number(&c.columns, miscColumn, &t.Event)
	})
	for space := range refs.Counters {
		number(&c.columns, miscColumn, &refs.Counters[space])
	}
	c.fixed(miscColumn, digests)
}

func (c *coder) branch(b *store.Branch) {
	c.weigh(128)
	failed := &b.Outcome.FailedIn
	c.texts(&b.Name, &b.Outcome.Signal, &failed.Pass, &failed.Pipeline, &failed.Function)
	for _, n := range [...]*int{&b.Head, &b.Outcome.ExitCode, &failed.BisectLimit} {
		number(&c.columns, miscColumn, n)
	}
	c.flags(miscColumn, &b.Unfinished, &b.Outcome.Interrupted)
	c.command(&b.Command)
	c.bytes(miscColumn, &b.Cursor)
	if c.format >= 2 {
		c.flags(miscColumn, &b.Outcome.TimedOut)
		number(&c.columns, miscColumn, &failed.Stage)
		number(&c.columns, miscColumn, &failed.Duration)
		number(&c.columns, miscColumn, &failed.Offer)
	}
}
