package record

import (
	"context"
	"io"
	"net/rpc"
	"os"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// standIn does one call of a build, as the build's recorder says, and exits as the tool did.
func standIn(socket, id, path string, command []string) error {
	ctx, stop := untilInterrupted(context.Background())
	defer stop()
	j := &job{tool: driver.At(path, command), build: &buildClient{Writer: io.Discard, id: id}}
	var start CallReply
	var err error
	if j.build.rpc, err = rpc.Dial("unix", socket); err == nil {
		start, err = j.build.ask("Begin", CallMessage{})
	}
	// From here on a recorder that has gone costs only the recording.
	tell := func(method string, message CallMessage) CallReply {
		reply, _ := j.build.ask(method, message)
		return reply
	}
	j.Options, j.cache, j.result.Call = start.Options, &cache{dir: start.Cache}, start.Call
	j.Command, j.Env, j.Streams = command, nil, Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	j.Warn = func(text string) { tell("Warn", CallMessage{Text: text}) }
	j.Progress = func(text string) { tell("Progress", CallMessage{Text: text}) }
	j.Plan = func(call driver.Call) Plan { return tell("Plan", CallMessage{Result: CallResult{Call: call}}).Plan }
	if err != nil {
		err = j.run(ctx, driver.Line{Args: command}, j.Streams)
	} else {
		err = j.do(ctx)
		tell("End", CallMessage{Result: j.result, Probe: len(j.result.Jobs) > 0 && j.result.IsProbe()})
	}
	if err == nil {
		exitAs(j.result.Outcome)
	}
	return err
}

// buildClient is a stand-in's line to the build's recorder. It is also the reader of
// the plugin's streams, for which the recorder lends a worker.
type buildClient struct {
	io.Writer
	rpc *rpc.Client
	id  string
}

func (c *buildClient) ask(method string, message CallMessage) (reply CallReply, err error) {
	message.ID = c.id
	err = c.rpc.Call("Build."+method, message, &reply)
	return reply, err
}

func (c *buildClient) start(r *reading) (reader, error) {
	_, err := c.ask("Read", CallMessage{Reading: r.portable()})
	return c, err
}

func (c *buildClient) finish(outcome store.Outcome) report {
	reply, err := c.ask("Finish", CallMessage{Result: CallResult{Outcome: outcome}})
	if err != nil {
		return report{cause: err}
	}
	return reply.Report
}
