package dump

import (
	"sync"
	"sync/atomic"

	"github.com/sbstore/sbstore/internal/record/infer"
)

const (
	// maxAhead is the largest text, in bytes, that is worth holding several of.
	maxAhead = 1 << 20
	// maxBatch is how many sections with no text may wait for one that has.
	maxBatch = 256
)

// pipeline parses the dumps of functions while a worker makes steps of earlier
// ones. Any other section waits for the worker, and is then dealt with in place.
type pipeline struct {
	importer *Importer
	batch    []section
	batches  chan []section
	pending  sync.WaitGroup

	// tracker is that of the current module, once it has a base.
	tracker  *infer.Tracker
	lastText string

	failed atomic.Bool
	err    error
	fault  any // a panic of the worker's, for the caller to report
}

func newPipeline(im *Importer) *pipeline {
	// One more text is with the worker, one is being read, and a batch can repeat the text before its own.
	p := &pipeline{importer: im, batches: make(chan []section, infer.Ahead-3)}
	go func() {
		for batch := range p.batches {
			p.work(batch)
		}
	}()
	return p
}

func (p *pipeline) work(batch []section) {
	defer p.pending.Done()
	defer func() {
		if fault := recover(); fault != nil {
			p.fault = fault
			p.failed.Store(true)
		}
	}()
	for i := 0; i < len(batch) && !p.failed.Load(); i++ {
		p.err = p.importer.section(&batch[i])
		if p.err != nil {
			p.failed.Store(true)
		}
	}
}

func (p *pipeline) add(s *section) error {
	if p.tracker == nil || s.content == wholeModule || s.last || len(s.text) > maxAhead || p.failed.Load() {
		return p.addInPlace(s)
	}
	queued := *s
	switch {
	case s.content != someFunctions:
		queued.text = ""
	case s.text == p.lastText:
		queued.text = p.lastText
	default:
		update, err := p.tracker.ReadAhead(infer.Text{File: s.file, FirstLine: s.line, Source: s.text})
		if err != nil {
			return p.addInPlace(s) // which meets the error in its turn
		}
		queued.update, queued.text, p.lastText = update, update.Source, update.Source
	}
	p.batch = append(p.batch, queued)
	if queued.update != nil || len(p.batch) == maxBatch {
		p.send()
	}
	return nil
}

func (p *pipeline) send() {
	if len(p.batch) > 0 {
		p.pending.Add(1)
		p.batches <- p.batch
		p.batch = nil
	}
}

func (p *pipeline) drain() error {
	p.send()
	p.pending.Wait()
	if p.fault != nil {
		panic(p.fault)
	}
	return p.err
}

func (p *pipeline) addInPlace(s *section) error {
	if err := p.drain(); err != nil {
		return err
	}
	err := p.importer.section(s)
	p.tracker, p.lastText = nil, ""
	if h := p.importer.current; h != nil && h.writer != nil {
		p.tracker = h.tracker
	}
	return err
}

// close waits for the worker and ends it.
func (p *pipeline) close() error {
	defer close(p.batches)
	return p.drain()
}
