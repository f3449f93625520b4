package record

import (
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/store"
)

// readDumps takes the IR that the tool prints after each change out of its standard error.
func (r *reading) readDumps(log io.Reader, messages io.Writer) error {
	info := r.stores.infoFor(r.Call.AnyCompile())
	info.Remarks, info.Stages = false, nil
	importer := dump.New(dump.Options{
		StoreFor: func(module string) string {
			if slices.Contains(r.Call.FrontEndOnly, filepath.Base(module)) {
				return ""
			}
			return r.stores.choose(module, "")
		},
		Force: r.Force, Resume: r.resumed, Info: info, Other: messages,
	})
	defer importer.Abandon()
	if err := importer.ReadDump("the dump", log); err != nil {
		// The tool goes on, and its own messages must still get through.
		_ = dump.New(dump.Options{Other: messages}).ReadDump("", log)
		_, _ = io.Copy(io.Discard, log)
		return err
	}
	outcome := r.outcome
	if outcome != (store.Outcome{}) {
		outcome.FailedIn = importer.InFlight()
	}
	imported, err := importer.Close(outcome)
	for _, i := range imported {
		recorded := Recorded{Path: i.Path, Module: i.Module, Unrecorded: info.Unrecorded, Steps: i.Steps, FailedIn: outcome.FailedIn}
		if i.Path == "" {
			recorded.Path, recorded.Branch = r.Store, r.resumed.Branch().Name
		}
		r.report.Recorded = append(r.report.Recorded, recorded)
	}
	if errors.Is(err, dump.ErrNoIR) {
		return nil // no pass ran
	}
	return err
}
