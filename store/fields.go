package store

import (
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

// storedStep is a step whose names are places in the list of names.
type storedStep struct {
	Step
	nameAt [3]int
	// spelled repeats each name that no earlier step of the same writer has, so that steps outlive damage to the list.
	spelled [3]string
	// snapshotsPlusOne is zero in format 1, which does not count a step's snapshots.
	snapshotsPlusOne int
}

func (s *storedStep) fields(c *codec.Codec) {
	for i := range s.nameAt {
		codec.Number(c, &s.nameAt[i])
		c.String(&s.spelled[i])
	}
	s.Step.fields(c)
	c.Fixed(s.Digest[:])
	codec.OptionalNumber(c, 1, &s.Stage)
	codec.OptionalNumber(c, 2, &s.Place)
	codec.OptionalNumber(c, 3, &s.snapshotsPlusOne)
	codec.OptionalNumber(c, 4, &s.Offer)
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
