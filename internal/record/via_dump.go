package record

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/store"
)

// viaDump has the tool print the IR after each change, and takes that out of its standard error.
func (j *job) viaDump(ctx context.Context) (Result, error) {
	info := j.stores.info
	info.Remarks = false
	importer := dump.New(dump.Options{
		StoreFor: func(module string) string { return j.stores.choose(module, "") },
		Force:    j.Force, Resume: j.resumed, Info: info, Other: j.Streams.Err,
	})
	defer importer.Abandon()

	log, logged := io.Pipe()
	unread := make(chan error, 1)
	go func() {
		err := importer.ReadDump("the dump", log)
		if err != nil {
			// The tool goes on, and its own messages must still get through.
			_ = dump.New(dump.Options{Other: j.Streams.Err}).ReadDump("", log)
			_, _ = io.Copy(io.Discard, log)
		}
		unread <- err
	}()
	command, env := j.tool.dumping(j.command, !j.Partial)
	outcome, err := j.run(ctx, command, env, Streams{In: j.Streams.In, Out: j.Streams.Out, Err: logged})
	logged.Close()
	result := Result{Status: outcome.ExitCode}
	if err = cmp.Or(err, <-unread); err != nil {
		return result, err
	}

	if outcome != (store.Outcome{}) {
		outcome.FailedIn = importer.InFlight()
	}
	imported, err := importer.Close(outcome)
	for _, r := range imported {
		recorded := Recorded{Path: r.Path, Module: r.Module, Steps: r.Steps, FailedIn: outcome.FailedIn}
		if r.Path == "" {
			recorded.Path, recorded.Branch = j.Store, j.resumed.Branch().Name
		}
		result.Recorded = append(result.Recorded, recorded)
	}
	if errors.Is(err, dump.ErrNoIR) {
		err = nil // no pass ran
	}
	return result, err
}
