package store

import (
	"github.com/sbstore/sbstore/internal/wire"
)

// Each method here lists a record's fields in their order on disk. docs/format.md repeats them.

func (i *Info) fields(c *wire.Codec) {
	c.String(&i.Tool)
	c.Strings(&i.Command)
	c.String(&i.Module)
	wire.Number(c, &i.Identity)
	c.Flags(&i.Partial, &i.Remarks)
	wire.List(c, &i.Notes, (*Note).fields)
}

func (n *Note) fields(c *wire.Codec) {
	c.String(&n.Key)
	c.String(&n.Value)
}

// fields leaves out the names and the digest, which are stored and hashed in different ways.
func (s *Step) fields(c *wire.Codec) {
	wire.Number(c, &s.Parent)
	c.Fixed(s.ID[:])
	wire.Number(c, &s.Func)
	c.String(&s.Scope)
	wire.Number(c, &s.Duration)
	wire.Number(c, &s.BisectLimit)
	c.Flags(&s.PreservedAll, &s.Reverted, &s.Crossing)
	c.String(&s.Reason)
	wire.List(c, &s.Notes, (*Note).fields)
	c.Bytes(&s.Cursor)
	wire.Number(c, &s.Events)
	wire.Number(c, &s.Gained)
	wire.Number(c, &s.Lost)
	wire.Numbers(c, &s.Units)
	wire.Number(c, &s.Terms)
	wire.Number(c, &s.checksum)
}

func (s *Step) names() [3]*string { return [...]*string{&s.Pass, &s.Pipeline, &s.Function} }

// storedStep is a step whose names are places in the list of names.
type storedStep struct {
	Step
	nameAt [3]int
	// spelled repeats each name that no earlier step of the same writer has, so that steps outlive damage to the list.
	spelled [3]string
}

func (s *storedStep) fields(c *wire.Codec) {
	for i := range s.nameAt {
		wire.Number(c, &s.nameAt[i])
		c.String(&s.spelled[i])
	}
	s.Step.fields(c)
	c.Fixed(s.Digest[:])
}

func (b *Branch) fields(c *wire.Codec) {
	c.String(&b.Name)
	wire.Number(c, &b.Head)
	c.Strings(&b.Command)
	c.Bytes(&b.Cursor)
	c.Flags(&b.Unfinished, &b.Outcome.Interrupted)
	wire.Number(c, &b.Outcome.ExitCode)
	c.String(&b.Outcome.Signal)
	c.String(&b.Outcome.FailedIn.Pass)
	c.String(&b.Outcome.FailedIn.Pipeline)
	c.String(&b.Outcome.FailedIn.Function)
	wire.Number(c, &b.Outcome.FailedIn.BisectLimit)
}

func (t *Tag) fields(c *wire.Codec) {
	c.String(&t.Name)
	wire.Number(c, &t.Step)
	wire.Number(c, &t.Event)
}

func (r *Remark) fields(c *wire.Codec) {
	wire.Number(c, &r.Step)
	c.Flags(&r.Idle)
	wire.Number(c, &r.Kind)
	for _, text := range [...]*string{&r.Pass, &r.Origin, &r.Name, &r.Function, &r.File} {
		c.Word(text)
	}
	wire.Number(c, &r.Line)
	wire.Number(c, &r.Column)
	c.String(&r.Message)
	wire.List(c, &r.Args, (*Note).fields)
}

func (r *Run) fields(c *wire.Codec) {
	wire.Number(c, &r.Step)
	c.Word(&r.Pass)
	c.Word(&r.Function)
	wire.Number(c, &r.Runs)
	wire.Number(c, &r.Duration)
}

func (v *Verdict) fields(c *wire.Codec) {
	c.String(&v.Test)
	wire.Number(c, &v.Step)
	c.String(&v.Result)
	c.String(&v.Detail)
}

func (f *Function) fields(c *wire.Codec) {
	c.String(&f.Name)
	wire.Number(c, &f.ID)
}
