package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/sbstore/sbstore/internal/analysis/compare"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// sideBySide answers for the page that shows two histories.
type sideBySide struct {
	overview  compareOverview
	functions []compare.Function

	mu         sync.Mutex
	comparison *compare.Comparison
}

// NewForComparison is [New] for two histories, which the caller keeps open. Labels name them.
// It finds the causes at once, so that no request starts a program.
func NewForComparison(ctx context.Context, c *compare.Comparison, labels [2]string, hostName string) (*Server, error) {
	functions, err := c.Functions(ctx)
	if err != nil {
		return nil, err
	}
	p := &sideBySide{comparison: c, functions: functions, overview: compareOverview{Notes: c.Notes, Functions: []comparedFunction{}}}
	for side, label := range labels {
		p.overview.Sides[side] = comparedSide{label, phrase.ShellLine(c.Command(side)...), c.OnlyIn(side)}
	}
	for i := range functions {
		p.overview.Functions = append(p.overview.Functions, describeCompared(&functions[i]))
	}
	s := &Server{hostName: hostName, routes: http.NewServeMux(), stores: &stores{}}
	s.addPage("assets/compare.html")
	s.routes.Handle("GET /api/compare", respond(func(url.Values) (*compareOverview, error) { return &p.overview, nil }))
	s.routes.Handle("GET /api/compare/run", respond(p.describeRun))
	return s, nil
}

type compareOverview struct {
	Sides     [2]comparedSide    `json:"sides"`
	Notes     []string           `json:"notes,omitempty"`
	Functions []comparedFunction `json:"functions"`
}

type comparedSide struct {
	Label   string   `json:"label"`
	Command string   `json:"command"`
	OnlyIn  []string `json:"only,omitempty"`
}

type comparedFunction struct {
	Function  string          `json:"function"`
	Demangled string          `json:"demangled"`
	Same      bool            `json:"same"`
	Sizes     [2]int          `json:"sizes"`
	Fates     [2]compare.Fate `json:"fates"`
	Cause     string          `json:"cause,omitempty"`
}

func describeCompared(f *compare.Function) comparedFunction {
	described := comparedFunction{Function: funcParam(f.Name()), Demangled: demangle.Demangle(f.Name()), Same: f.Same, Sizes: f.Sizes, Fates: f.Fates}
	if !f.Same {
		described.Cause = f.Cause.Pass
	}
	return described
}

// runView is one aligned run of a function, and the list of them all.
type runView struct {
	Function  string        `json:"function"`
	Demangled string        `json:"demangled"`
	Runs      []comparedRun `json:"runs"`
	Run       int           `json:"run"`
	Cause     *causeLink    `json:"cause,omitempty"`
	// Lines has A's and B's line at each height. Either may be null.
	Lines   [][2]*comparedLine `json:"lines"`
	Remarks [2][]string        `json:"remarks"`
}

type comparedRun struct {
	Pass     string  `json:"pass"`
	Steps    [2]int  `json:"steps"`
	Lacking  [2]bool `json:"lacking"`
	Same     bool    `json:"same"`
	Distance int     `json:"distance"`
}

// causeLink says where the cause is, which may be in another function. Run is -1 if it changed none.
type causeLink struct {
	Function  string `json:"function"`
	Demangled string `json:"demangled"`
	Run       int    `json:"run"`
	Pass      string `json:"pass"`
	Sure      bool   `json:"sure"`
	Input     bool   `json:"input"`
	Evidence  string `json:"evidence,omitempty"`
}

type comparedLine struct {
	line
	// Change is "same", "added" or "removed".
	Change  string `json:"change"`
	Matters bool   `json:"matters,omitempty"`
	Differs bool   `json:"differs,omitempty"`
}

// describeRun takes "func" and "run". Without them it is the first function, at its cause or else where the two part for good.
func (p *sideBySide) describeRun(params url.Values) (*runView, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	query := params.Get("func")
	if query == "" && len(p.functions) > 0 {
		query = p.functions[0].Name()
	}
	name, err := p.comparison.Find(query)
	if err != nil {
		return nil, err
	}
	runs, err := p.comparison.Runs(name)
	if err != nil {
		return nil, err
	}
	view := &runView{Function: funcParam(name), Demangled: demangle.Demangle(name), Run: len(runs) - 1}
	for _, run := range runs {
		view.Runs = append(view.Runs, comparedRun{run.Pass, run.Steps, run.Lacking, run.Same, run.Distance})
	}
	for view.Run > 0 && !runs[view.Run].Same && !runs[view.Run-1].Same {
		view.Run--
	}
	if view.Cause, err = p.linkToCause(name); err != nil {
		return nil, err
	}
	if view.Cause != nil && view.Cause.Function == view.Function && view.Cause.Run >= 0 {
		view.Run = view.Cause.Run
	}
	if text := params.Get("run"); text != "" {
		if view.Run, err = strconv.Atoi(text); err != nil || view.Run < 0 || view.Run >= len(runs) {
			return nil, fmt.Errorf("there is no run %q; those of this function go from 0 to %d", text, len(runs)-1)
		}
	}
	sides, err := p.comparison.Views(&runs[view.Run])
	view.Lines = alignedLines(sides)
	for side := range sides {
		for _, remark := range sides[side].Remarks {
			view.Remarks[side] = append(view.Remarks[side], remark.Kind.String()+": "+remark.Message)
		}
	}
	return view, err
}

func (p *sideBySide) linkToCause(name string) (*causeLink, error) {
	at := slices.IndexFunc(p.functions, func(f compare.Function) bool { return f.Name() == name })
	if at < 0 || p.functions[at].Same {
		return nil, nil
	}
	cause := p.functions[at].Cause
	runs, err := p.comparison.Runs(cause.Function)
	link := &causeLink{Function: funcParam(cause.Function), Demangled: demangle.Short(cause.Function), Pass: cause.Pass, Sure: cause.Sure(), Input: cause.Input}
	link.Run = slices.IndexFunc(runs, func(run compare.Run) bool {
		return run.Steps == cause.Steps || run.Steps[compare.A] != 0 && run.Steps[compare.A] == cause.Steps[compare.A] || run.Steps[compare.B] != 0 && run.Steps[compare.B] == cause.Steps[compare.B]
	})
	if cause.Evidence != nil {
		link.Evidence = cause.Evidence.Meaning()
	}
	return link, err
}

func alignedLines(sides [2]compare.View) [][2]*comparedLine {
	lines := [][2]*comparedLine{}
	for _, pair := range compare.SideBySide(sides) {
		a, b := linesOfRow(pair[compare.A]), linesOfRow(pair[compare.B])
		height := max(len(a), len(b)) // the lines that are there after the run come last, and level
		a, b = append(make([]*comparedLine, height-len(a)), a...), append(make([]*comparedLine, height-len(b)), b...)
		for i := range height {
			lines = append(lines, [2]*comparedLine{a[i], b[i]})
		}
	}
	return lines
}

func linesOfRow(row *compare.Row) (lines []*comparedLine) {
	if row == nil {
		return nil
	}
	if row.ReadsSame() {
		return []*comparedLine{{line{Text: row.New.Text}, "same", row.Matters, row.Differs}}
	}
	if row.InOld() {
		lines = append(lines, &comparedLine{*describeLine(row.Old), "removed", row.Matters, false})
	}
	if row.InNew() {
		lines = append(lines, &comparedLine{*describeLine(row.New), "added", row.Matters, row.Differs})
	}
	return lines
}
