// Package replay joins package overlay to a store on disk.
//
// [At] and [FunctionAt] rebuild the IR at any revision of a history, whether it
// was recorded from a compiler, imported, or written by a session.
//
// A [Session] writes a history: each transaction on its context becomes a step,
// and a later process can carry on from the last one.
//
// A revision is spelled as on the command line: "base", "head", a step such as
// "37", an event such as "37.5", a ULID, a tag, a branch, "licm#2", an RFC 3339
// time, or "REV~N". To list steps, tags and branches, use package store.
package replay
