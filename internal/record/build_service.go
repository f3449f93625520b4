package record

import (
	"errors"

	"github.com/sbstore/sbstore/internal/record/driver"
)

// BuildService is what a stand-in may ask of its build's recorder. It and its
// messages are exported only because net/rpc demands that.
type BuildService struct{ b *buildRecorder }

// CallStart is what a stand-in is told first. Call is zero unless it is known.
type CallStart struct {
	Options Options
	Cache   string
	Call    driver.Call
}

// CallMessage is what a stand-in says.
type CallMessage struct {
	ID, Text string
	Result   CallResult
	Probe    bool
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
func (s *BuildService) Begin(id string, start *CallStart) error {
	return s.with(id, func(call *pendingCall) { *start = CallStart{s.b.portable(), s.b.cache, call.known} })
}

// Plan says what to do with a call.
func (s *BuildService) Plan(m CallMessage, plan *Plan) error {
	return s.with(m.ID, func(call *pendingCall) { *plan = s.b.planFor(call, m.Result.Call) })
}

// Warn passes a warning on, once for the whole build.
func (s *BuildService) Warn(m CallMessage, _ *Plan) error { return s.sayOnce(m, s.b.Warn) }

// Progress is like Warn.
func (s *BuildService) Progress(m CallMessage, _ *Plan) error { return s.sayOnce(m, s.b.Progress) }

func (s *BuildService) sayOnce(m CallMessage, say func(string)) error {
	return s.with(m.ID, func(*pendingCall) {
		if !s.b.said[m.Text] && say != nil {
			s.b.said[m.Text] = true
			say(m.Text)
		}
	})
}

// End takes a call's result.
func (s *BuildService) End(m CallMessage, _ *Plan) error {
	return s.with(m.ID, func(call *pendingCall) {
		delete(s.b.calls, m.ID)
		if m.Probe {
			s.b.result.Build.Probes++
		}
		s.b.end(call, m.Result)
	})
}
