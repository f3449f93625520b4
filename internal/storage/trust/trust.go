// Package trust lets the project's own writers spare a store.Change the replay
// that checks any other. Their events are logged by the module that they edit.
package trust

// Mark is embedded in store.Change. It has no exported field or method, so the API does not show it.
type Mark struct{ granted bool }

func (m *Mark) state() *bool { return &m.granted }

// Marked is a pointer to a struct that embeds a [Mark].
type Marked interface{ state() *bool }

// Grant marks a change as one that is known to replay.
func Grant(change Marked) { *change.state() = true }

// Granted reports whether [Grant] was called.
func Granted(change Marked) bool { return *change.state() }
