package web

import (
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
)

type remarkList struct {
	Remarks []listedRemark `json:"remarks"`
}

type listedRemark struct {
	remark
	// Step is the first that has the remark; or, if that is idle, the state that its run saw.
	Step int `json:"step"`
}

// listRemarks lists those of the whole branch, with repeats folded.
func listRemarks(q *query) (*remarkList, error) {
	filter := audit.Filter{Span: history.Span{To: q.history.Head()}, Function: q.function, Pass: q.params.Get("pass")}
	all, err := audit.Remarks(q.history, audit.RemarkFilter{Filter: filter})
	list := &remarkList{Remarks: []listedRemark{}}
	for _, r := range audit.Fold(all) {
		list.Remarks = append(list.Remarks, listedRemark{describeRemark(&r), r.Step})
	}
	return list, err
}
