package dump

import (
	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/store"
)

func isCrashLine(line []byte) bool {
	return hasPrefix(line, "PLEASE submit a bug report") || hasPrefix(line, "Stack dump:") || hasPrefix(line, "LLVM ERROR:")
}

// stackFrame is a line of LLVM's stack dump. The last one is the innermost pass.
var stackFrame = lazy.Regexp(`^\d+\.\s+Running pass ["'](.+?)["'] on (?:(?:function ["']@?(.*)["'])|(?:loop .* in function "(.*)"))?`)

// crashReport reads what LLVM prints as it dies.
type crashReport struct {
	seen bool
	run  store.PassRun
}

func (c *crashReport) read(line []byte) {
	c.seen = c.seen || isCrashLine(line)
	if !c.seen {
		return
	}
	if frame := stackFrame().FindSubmatch(line); frame != nil {
		pipeline := string(frame[1])
		c.run = store.PassRun{Pass: pipeline, Pipeline: pipeline, Function: string(frame[2]) + string(frame[3])}
	}
}
