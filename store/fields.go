package store

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
)

// Each method here lists a record's fields in their order on disk. docs/format.md repeats them.

func (i *Info) fields(c *codec.Codec) {
	c.String(&i.Tool)
	c.Strings(&i.Command)
	c.String(&i.Module)
	codec.Number(c, &i.Identity)
	c.Flags(&i.Partial, &i.Remarks)
	codec.List(c, &i.Notes, (*Note).fields)
}

// The optional methods list the tagged fields that format 2 added. None is part of a digest. Never reuse a tag.

func (i *Info) optional(c *codec.Codec) {
	c.Optional(1, i.Dir != "" || i.Output != "", func(c *codec.Codec) {
		c.String(&i.Dir)
		c.String(&i.Output)
	})
	c.Optional(2, len(i.Stages) > 0, func(c *codec.Codec) { codec.List(c, &i.Stages, (*StageInfo).fields) })
	c.Optional(3, len(i.Unrecorded) > 0, func(c *codec.Codec) { codec.Numbers(c, &i.Unrecorded) })
	c.Optional(4, len(i.Follows) > 0, func(c *codec.Codec) { codec.List(c, &i.Follows, (*Predecessor).fields) })
	c.Optional(5, len(i.Job) > 0, func(c *codec.Codec) { c.Strings(&i.Job) })
}

func (s *StageInfo) fields(c *codec.Codec) {
	codec.Number(c, &s.Stage)
	codec.Number(c, &s.Identity)
	c.String(&s.Pipeline)
}

func (p *Predecessor) fields(c *codec.Codec) {
	c.String(&p.Module)
	c.String(&p.Output)
	c.Fixed(p.Head[:])
}

func (n *Note) fields(c *codec.Codec) {
	c.String(&n.Key)
	c.String(&n.Value)
}

// fields leaves out the names and the digest, which are stored and hashed in different ways.
func (s *Step) fields(c *codec.Codec) {
	codec.Number(c, &s.Parent)
	c.Fixed(s.ID[:])
	codec.Number(c, &s.Func)
	c.String(&s.Scope)
	codec.Number(c, &s.Duration)
	codec.Number(c, &s.BisectLimit)
	c.Flags(&s.PreservedAll, &s.Reverted, &s.Crossing)
	c.String(&s.Reason)
	codec.List(c, &s.Notes, (*Note).fields)
	c.Bytes(&s.Cursor)
	codec.Number(c, &s.Events)
	codec.Number(c, &s.Gained)
	codec.Number(c, &s.Lost)
	codec.Numbers(c, &s.Units)
	codec.Number(c, &s.Terms)
	codec.Number(c, &s.checksum)
}

func (s *Step) names() [3]*string { return [...]*string{&s.Pass, &s.Pipeline, &s.Function} }

func (s *storedStep) format1Fields(c *codec.Codec) {
	for i := range s.nameAt {
		codec.Number(c, &s.nameAt[i])
		c.String(&s.spelled[i])
	}
	s.fields(c)
	c.Fixed(s.Digest[:])
}

// columns gives one field of all the steps, and then the next: like values compress well side by side.
func (b stepBundle) columns(c *codec.Codec) {
	column := func(field func(s, below *storedStep)) {
		for i, below := 0, new(storedStep); i < len(b); i, below = i+1, &b[i] {
			field(&b[i], below)
		}
	}
	column(func(s, _ *storedStep) { codec.Number(c, &s.nameAt[0]) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.nameAt[1]) })
	column(func(s, below *storedStep) { codec.Delta(c, &s.nameAt[2], below.nameAt[2]) })
	for i := range b[0].spelled {
		column(func(s, _ *storedStep) { c.String(&s.spelled[i]) })
	}
	column(func(s, _ *storedStep) { c.Word(&s.Scope) })
	column(func(s, _ *storedStep) { codec.Delta(c, &s.Parent, s.Number) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.Events) })
	c.Fixed(b[0].ID[:])
	column(func(s, below *storedStep) {
		if s != &b[0] {
			time := s.ID.Time()
			codec.Delta(c, &time, below.ID.Time())
			s.ID = below.EventID(below.Events + 1)
			_ = s.ID.SetTime(time) // one that is out of range leads to no event
		}
	})
	column(func(s, below *storedStep) { codec.Delta(c, &s.Func, below.Func) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.Duration) })
	column(func(s, below *storedStep) { codec.Delta(c, &s.BisectLimit, below.BisectLimit) })
	column(func(s, _ *storedStep) { codec.Delta(c, &s.Offer, s.BisectLimit) })
	column(func(s, _ *storedStep) { c.Flags(&s.PreservedAll, &s.Reverted, &s.Crossing) })
	column(func(s, _ *storedStep) { c.String(&s.Reason) })
	column(func(s, _ *storedStep) { codec.List(c, &s.Notes, (*Note).fields) })
	column(func(s, _ *storedStep) { c.Bytes(&s.Cursor) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.Gained) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.Lost) })
	column(func(s, _ *storedStep) {
		codec.List(c, &s.Units, func(unit *events.Unit, c *codec.Codec) { codec.Delta(c, unit, events.Unit(s.Func)) })
	})
	column(func(s, below *storedStep) { codec.Delta(c, &s.Terms, below.Terms) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.Stage) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.Place) })
	column(func(s, _ *storedStep) { codec.Number(c, &s.snapshotsPlusOne) })
	c.EndOptional()
}

func (b *Branch) fields(c *codec.Codec) {
	c.String(&b.Name)
	codec.Number(c, &b.Head)
	c.Strings(&b.Command)
	c.Bytes(&b.Cursor)
	c.Flags(&b.Unfinished, &b.Outcome.Interrupted)
	codec.Number(c, &b.Outcome.ExitCode)
	c.String(&b.Outcome.Signal)
	c.String(&b.Outcome.FailedIn.Pass)
	c.String(&b.Outcome.FailedIn.Pipeline)
	c.String(&b.Outcome.FailedIn.Function)
	codec.Number(c, &b.Outcome.FailedIn.BisectLimit)
}

func (b *Branch) optional(c *codec.Codec) {
	c.Optional(1, b.Outcome.TimedOut, func(c *codec.Codec) { c.Flags(&b.Outcome.TimedOut) })
	codec.OptionalNumber(c, 2, &b.Outcome.FailedIn.Stage)
	codec.OptionalNumber(c, 3, &b.Outcome.FailedIn.Duration)
	codec.OptionalNumber(c, 4, &b.Outcome.FailedIn.Offer)
	c.EndOptional()
}

func (t *Tag) fields(c *codec.Codec) {
	c.String(&t.Name)
	codec.Number(c, &t.Step)
	codec.Number(c, &t.Event)
}

func (r *Remark) fields(c *codec.Codec) {
	codec.Number(c, &r.Step)
	c.Flags(&r.Idle)
	codec.Number(c, &r.Kind)
	for _, text := range [...]*string{&r.Pass, &r.Origin, &r.Name, &r.Function, &r.File} {
		c.Word(text)
	}
	codec.Number(c, &r.Line)
	codec.Number(c, &r.Column)
	c.String(&r.Message)
	codec.List(c, &r.Args, (*Note).fields)
}

func (r *Run) fields(c *codec.Codec) {
	codec.Number(c, &r.Step)
	c.Word(&r.Pass)
	c.Word(&r.Function)
	codec.Number(c, &r.Runs)
	codec.Number(c, &r.Duration)
}

// runColumns gives a list of runs field by field, which compresses to a third. Format 1 gives it run by run.
func runColumns(c *codec.Codec, runs *[]Run) {
	var rows []Run
	codec.List(c, &rows, (*Run).fields)
	c.Optional(1, true, func(c *codec.Codec) {
		codec.List(c, runs, func(r *Run, c *codec.Codec) { codec.Number(c, &r.Step) })
		for _, field := range [...]func(*Run){
			func(r *Run) { c.Word(&r.Pass) },
			func(r *Run) { c.Word(&r.Function) },
			func(r *Run) { codec.Number(c, &r.Runs) },
			func(r *Run) { codec.Number(c, &r.Duration) },
		} {
			for i := range *runs {
				field(&(*runs)[i])
			}
		}
	})
	*runs = append(*runs, rows...)
}

func (v *Verdict) fields(c *codec.Codec) {
	c.String(&v.Test)
	codec.Number(c, &v.Step)
	c.String(&v.Result)
	c.String(&v.Detail)
}

func (v *Verdict) optional(c *codec.Codec) {
	c.Optional(1, v.Function != "", func(c *codec.Codec) { c.String(&v.Function) })
	c.Optional(2, v.Subject != Digest{}, func(c *codec.Codec) { c.Fixed(v.Subject[:]) })
	c.EndOptional()
}

func (f *Function) fields(c *codec.Codec) {
	c.String(&f.Name)
	codec.Number(c, &f.ID)
}
