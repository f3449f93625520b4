package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/analysis/reduce"
	"github.com/sbstore/sbstore/internal/analysis/repro"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
)

// reducedName is the file that repro --reduce adds to a reproducer.
const reducedName = "reduced.ll"

// reproReduction holds the flags of repro that are about making its input smaller.
type reproReduction struct {
	wanted bool
	jobs   int
}

func (f *reproReduction) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.wanted, "reduce", false, "also shrink the input, to "+reducedName)
	cmd.Flags().IntVarP(&f.jobs, "jobs", "j", 1, "with --reduce, run `N` tests at once")
}

// run reduces the reproducer if that was asked for, and otherwise says how to.
func (f *reproReduction) run(app *app, r *repro.Report, o *repro.Options) (*reduceRow, error) {
	showsFault := r.Input.Result == oracle.Good && r.Output.Result == oracle.Bad || r.Outcome == repro.Failed && r.Reproduced
	switch {
	case !f.wanted && showsFault && !app.json:
		app.out.Printf("To make it smaller: %s\n", llvmReduceLine(r, o))
		if !r.Machine {
			app.out.Printf("Or add --reduce --force to this command.\n")
		}
		return nil, nil
	case !f.wanted:
		return nil, nil
	case !showsFault && r.Input.Result == "" && o.Died == nil && !r.Machine:
		return nil, errors.New("--reduce needs a test that the pass's input passes and its output fails; give it after --")
	case !showsFault:
		return nil, errors.New("the pass alone does not show the fault, so there is nothing to reduce; 'sbstore reduce' takes an earlier state and a test of your own")
	case r.Machine:
		return nil, fmt.Errorf("--reduce cannot shrink the input of a machine pass; use %s", llvmReduceLine(r, o))
	}
	row, err := reduceReproducer(app, o, max(f.jobs, 1))
	if err != nil {
		return nil, err
	}
	r.Files = append(r.Files, reducedName)
	if !app.json {
		writeReduction(app.out, row)
	}
	return row, nil
}

func llvmReduceLine(r *repro.Report, o *repro.Options) string {
	in := func(name string) string { return phrase.ShellLine(filepath.Join(o.Folder, name)) }
	tool := strings.NewReplacer("opt", "llvm-reduce", "llc", "llvm-reduce").Replace(filepath.Base(r.Command[0]))
	return fmt.Sprintf("%s --test=%s %s", phrase.ShellLine(tool), in(repro.Interesting), in(r.InputFile))
}

// reduceReproducer shrinks the input of a reproducer's pass with its own script. Run again, it carries on.
func reduceReproducer(app *app, o *repro.Options, jobs int) (*reduceRow, error) {
	script, err := filepath.Abs(filepath.Join(o.Folder, repro.Interesting))
	if err != nil {
		return nil, err
	}
	// The scripts' digest is an argument, so that no verdict of another test is reused.
	scripts := sha256.New()
	for _, path := range []string{script, filepath.Join(o.Folder, repro.Script)} {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		scripts.Write(text)
	}
	command := []string{"sh", script, oracle.Placeholder, hex.EncodeToString(scripts.Sum(nil))}
	start, options := history.Point{Step: o.Step}, reduce.Options{Test: oracle.Test{Command: command}, Jobs: jobs, Resume: true}
	if o.Died != nil {
		options.Function = o.Died.Outcome.FailedIn.Function
	} else {
		options.Suspects = []int{o.Step}
		if start, _, err = app.history.Change(start); err != nil {
			return nil, err
		}
	}
	return runReduce(app, start, options, filepath.Join(o.Folder, reducedName), "--force")
}
