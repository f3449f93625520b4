package web

import (
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

type summary struct {
	// ID is the base's, so it tells a store from one that has replaced it.
	ID       string   `json:"id"`
	Store    string   `json:"store"`
	Tool     string   `json:"tool"`
	Command  string   `json:"command"`
	Module   string   `json:"module"`
	Identity string   `json:"identity"`
	Steps    int      `json:"steps"`
	Events   int      `json:"events"`
	Verdicts int      `json:"verdicts"`
	Branch   string   `json:"branch"`
	Branches []branch `json:"branches"`
	Tags     []tag    `json:"tags"`
	Warning  string   `json:"warning,omitempty"`
	Stages   []string `json:"stages"`
	// Unrecorded lists the later stages that the module goes through outside this store.
	Unrecorded []string `json:"unrecorded,omitempty"`
	// Key is the store's place in the folder that is served, if one is.
	Key string `json:"key,omitempty"`
}

type branch struct {
	Name     string    `json:"name"`
	Head     int       `json:"head"`
	Outcome  string    `json:"outcome"`
	FailedIn *failedIn `json:"failed_in,omitempty"`
}

type failedIn struct {
	Pass     string `json:"pass"`
	Function string `json:"function"`
}

type tag struct {
	Name string `json:"name"`
	Rev  string `json:"rev"`
}

func (s *Server) describeHistory(q *query) (*summary, error) {
	h := q.history
	base, err := h.Step(0)
	if err != nil {
		return nil, err
	}
	verdicts, err := h.Verdicts()
	info := h.Info()
	described := &summary{
		ID: base.ID.String(), Store: h.Path(), Tool: info.Tool, Command: phrase.ShellLine(info.Command...), Module: info.Module,
		Identity: info.Identity.String(), Steps: h.NumSteps(), Events: h.NumEvents(), Verdicts: len(verdicts),
		Branch: h.Store.Current().Name, Stages: stageNames(info), Tags: []tag{}, Warning: h.Warning(),
	}
	for _, b := range h.Branches() {
		described.Branches = append(described.Branches, describeBranch(b))
	}
	for _, t := range h.Tags() {
		described.Tags = append(described.Tags, tag{t.Name, tagPoint(t).String()})
	}
	for _, stage := range info.Unrecorded {
		described.Unrecorded = append(described.Unrecorded, stage.String())
	}
	if s.stores.folder != "" {
		described.Key = s.stores.key(h.Path())
	}
	return described, err
}

func describeBranch(b store.Branch) branch {
	described := branch{Name: b.Name, Head: b.Head, Outcome: history.OutcomeWord(b)}
	if run := b.Outcome.FailedIn; run.Pass != "" {
		described.FailedIn = &failedIn{run.Pass, funcParam(run.Function)}
	}
	return described
}
