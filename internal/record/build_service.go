package record

import (
	"errors"

	"github.com/sbstore/sbstore/internal/record/driver"
)

// BuildService is what a stand-in may ask of its build's recorder. It and its
// messages are exported only because net/rpc demands that.
type BuildService struct{ b *buildRecorder }

// CallMessage is what a stand-in says. Each method reads the fields that it needs.
type CallMessage struct {
	ID, Text string
	Reading  *reading
	Result   CallResult
	Probe    bool
}

// CallReply is the answer to a [CallMessage].
type CallReply struct {
	Options Options
	Cache   string
	// Call is zero unless it is known.
	Call   driver.Call
	Plan   Plan
	Report report
}

// with runs f on a call that has not ended, under the lock.
func (s *BuildService) with(id string, f func(*pendingCall)) error {
	s.b.mu.Lock()
	defer s.b.mu.Unlock()
	call := s.b.calls[id]
	if call == nil {
		return errors.New("no such call")
	}
	f(call)
	return nil
}

// Begin gives a stand-in its settings.
func (s *BuildService) Begin(m CallMessage, reply *CallReply) error {
	return s.with(m.ID, func(call *pendingCall) {
		*reply = CallReply{Options: s.b.portable(), Cache: s.b.cache, Call: call.known}
	})
}

// Plan says what to do with a call.
func (s *BuildService) Plan(m CallMessage, reply *CallReply) error {
	return s.with(m.ID, func(call *pendingCall) { reply.Plan = s.b.planFor(call, m.Result.Call) })
}

// Read has a worker begin a reading. Workers are kept: a new process, with its new heap, costs as much as a small compile.
func (s *BuildService) Read(m CallMessage, _ *CallReply) error {
	var err error
	missing := s.with(m.ID, func(call *pendingCall) {
		if idle := s.b.idle; len(idle) > 0 {
			call.worker, s.b.idle = idle[len(idle)-1], idle[:len(idle)-1]
		} else if call.worker, err = newWorker(); err != nil {
			return
		}
		call.worker.kept = true
		call.worker.begin(m.Reading, nil)
	})
	return errors.Join(missing, err)
}

// Finish ends a call's reading.
func (s *BuildService) Finish(m CallMessage, reply *CallReply) error {
	var w *worker
	if err := s.with(m.ID, func(call *pendingCall) { w, call.worker = call.worker, nil }); w == nil {
		return err
	}
	reply.Report = w.finish(m.Result.Outcome)
	return s.with(m.ID, func(*pendingCall) {
		if !w.ended {
			s.b.idle = append(s.b.idle, w)
		}
	})
}

// Warn passes a warning on, once for the whole build.
func (s *BuildService) Warn(m CallMessage, _ *CallReply) error { return s.sayOnce(m, s.b.Warn) }

// Progress is like Warn.
func (s *BuildService) Progress(m CallMessage, _ *CallReply) error { return s.sayOnce(m, s.b.Progress) }

func (s *BuildService) sayOnce(m CallMessage, say func(string)) error {
	return s.with(m.ID, func(*pendingCall) {
		if !s.b.said[m.Text] && say != nil {
			s.b.said[m.Text] = true
			say(m.Text)
		}
	})
}

// End takes a call's result.
func (s *BuildService) End(m CallMessage, _ *CallReply) error {
	return s.with(m.ID, func(call *pendingCall) {
		delete(s.b.calls, m.ID)
		if m.Probe {
			s.b.result.Build.Probes++
		}
		s.b.end(call, m.Result)
	})
}
