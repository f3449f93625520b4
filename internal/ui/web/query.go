package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// query is a request's parameters, with those that all routes share resolved.
type query struct {
	// history counts revisions such as head on the branch that was asked for.
	history *history.History
	params  url.Values
	branch  store.Branch
	// function is nil for the whole module.
	function *history.Function
}

func (s *Server) newQuery(params url.Values) (*query, error) {
	h, err := s.stores.choose(params.Get("store"), params.Get("func"))
	if err == nil {
		h, err = h.OnBranch(params.Get("branch"))
	}
	if err != nil {
		return nil, err
	}
	q := &query{history: h, params: params, branch: h.Current()}
	if name := params.Get("func"); name != "" {
		q.function, err = h.FindFunction(name)
	}
	return q, err
}

func (q *query) line() store.Line { return q.history.Line(q.branch.Head) }

// follow turns to a branch that has the step, unless the one that was asked for does.
func (q *query) follow(step int) {
	branches := slices.Insert(q.history.Branches(), 0, q.branch)
	if i := slices.IndexFunc(branches, func(b store.Branch) bool { return q.history.Line(b.Head).Contains(step) }); i > 0 {
		q.branch = branches[i]
	}
}

// comparison is what "rev" and "from" ask to see.
type comparison struct {
	// at is the revision itself. It differs from after only for a reverted step.
	at, before, after history.Point
}

// comparison resolves the revisions, and follows "rev" to its branch.
func (q *query) comparison() (c comparison, err error) {
	if c.at, err = q.history.Resolve(cmp.Or(q.params.Get("rev"), q.branch.Name), q.function); err != nil {
		return c, err
	}
	q.follow(c.at.Step)
	if from := q.params.Get("from"); from != "" {
		c.after = c.at
		c.before, err = q.history.Resolve(from, q.function)
	} else {
		c.before, c.after, err = q.history.Change(c.at)
	}
	return c, err
}

// funcParam spells a function's name so that it survives JSON, and "func" finds it again.
func funcParam(name string) string {
	if utf8.ValidString(name) && !strings.HasPrefix(name, "@") && !strings.HasPrefix(name, `"`) {
		return name
	}
	return string(asm.AppendString(nil, name))
}
