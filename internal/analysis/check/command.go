package check

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
)

// The placeholders in a checker's command.
const (
	BeforePlaceholder = "{before}"
	AfterPlaceholder  = "{after}"
)

// maxDetail is how many bytes of a checker's output are kept.
const maxDetail = 8 << 10

// execute runs a command on two modules.
func execute(ctx context.Context, command []string, timeout time.Duration, before, after string) (oracle.Verdict, error) {
	o, err := oracle.New(oracle.Test{Command: command, Timeout: timeout, KeepOutput: true})
	if err != nil {
		return oracle.Verdict{}, err
	}
	defer o.Close()
	file := func(placeholder, name, text string) oracle.File {
		return oracle.File{Placeholder: placeholder, Name: name, Write: func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}}
	}
	return o.Judge(ctx, file(BeforePlaceholder, "before.ll", before), file(AfterPlaceholder, "after.ll", after))
}

// detail joins a reason and a program's output, of which it keeps the start and the end.
func detail(reason, output string) string {
	if len(output) > maxDetail {
		output = strings.ToValidUTF8(output[:maxDetail/2]+"\n...\n"+output[len(output)-maxDetail/2:], "")
	}
	return strings.TrimSpace(reason + "\n" + strings.Trim(output, "\n"))
}

// Command returns a checker that runs the user's command, which exits 0 for right, 125 for unknown, and otherwise for wrong.
func Command(command []string, timeout time.Duration) *Checker {
	c := newChecker(append([]string{"--"}, command...), timeout, command...)
	c.judge = func(ctx context.Context, p *Pair) (Verdict, error) {
		v, err := execute(ctx, command, timeout, p.Before, p.After)
		switch {
		case v.Result == oracle.Good:
			return Verdict{Result: Right}, err
		case v.Result == oracle.Skip || v.TimedOut:
			return Verdict{Unknown, detail(v.Detail, v.Output)}, err
		}
		return Verdict{Wrong, detail(v.Detail, v.Output)}, err
	}
	return c
}

// Verifier returns a checker that gives each whole state to LLVM's verifier, in a program such as opt-22.
// A step is wrong if it turns valid IR into invalid IR.
func Verifier(opt string, timeout time.Duration) (*Checker, error) {
	if opt == "" {
		return nil, errors.New("--verify needs LLVM's opt, and there is none on PATH")
	}
	c := newChecker([]string{"--verify"}, timeout, opt)
	c.wholeStates = true
	// Invalid debug information is only a warning when opt reads a file.
	verify := func(ctx context.Context, text string) (v oracle.Verdict, valid bool, err error) {
		v, err = execute(ctx, []string{opt, "-passes=verify", "-disable-output", AfterPlaceholder}, timeout, "", text)
		return v, v.Result == oracle.Good && !strings.Contains(v.Output, "ignoring invalid debug info"), err
	}
	c.judge = func(ctx context.Context, p *Pair) (Verdict, error) {
		after, valid, err := verify(ctx, p.After)
		if valid || err != nil {
			return Verdict{Result: Right}, err
		} else if after.TimedOut {
			return unknown("%s", after.Detail), nil
		}
		before, valid, err := verify(ctx, p.Before)
		if before.TimedOut {
			return unknown("%s", before.Detail), err
		} else if !valid {
			return Verdict{Unknown, detail(opt+" rejects the state before the step too", before.Output)}, err
		}
		return Verdict{Wrong, detail("the step leaves IR that "+opt+" rejects", after.Output)}, err
	}
	return c, nil
}
