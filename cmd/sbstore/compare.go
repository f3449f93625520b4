package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/compare"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ui/web"
)

// comparer is the compare command.
type comparer struct {
	*app
	all, noEvidence bool
	folder          string
}

// compareSide is what the user named as one side: a store, or a revision in one.
type compareSide struct{ store, revision string }

func (s compareSide) String() string { return cmp.Or(s.revision, s.store) }

func newCompareCommand(app *app) *cobra.Command {
	c := &comparer{app: app}
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Say where two compiles of the same code part ways",
		Long: `List the functions that end differently in two compiles, largest difference first,
each with the pass run that caused it. A and B are two stores, two folders of stores,
or two branches of the store that -s names.

What releases merely spell differently is no difference. With --func it shows both
sides across the cause. Where each side's opt is installed it runs both passes on both
states, to learn whether the difference follows the compiler or the input. Without
that evidence a cause is likely, not sure.`,
		Example: `  sbstore compare old.db new.db
  sbstore compare old.db new.db --func trim -o report
  sbstore compare main no-licm`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.folder != "" && (app.function == "" || c.noEvidence) {
				return usagef("--output writes the evidence for one function: give --func, and not --no-evidence")
			}
			if build.IsFolder(args[0]) && build.IsFolder(args[1]) {
				return c.compareBuilds(cmd.Context(), [2]string(args))
			}
			sides, err := app.compareSides([2]string(args))
			if err != nil {
				return err
			}
			return withComparison(sides, func(comparison *compare.Comparison) error { return c.compareStores(cmd.Context(), comparison, sides) })
		},
	}
	cmd.Flags().BoolVar(&c.all, "all", false, "also list the functions that end the same; with --func, show every line")
	cmd.Flags().BoolVar(&c.noEvidence, "no-evidence", false, "do not run opt")
	cmd.Flags().StringVarP(&c.folder, "output", "o", "", "with --func, write a reproducer to `FOLDER`")
	app.addForceFlag(cmd, "a reproducer")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

// compareSides takes an argument for a store if there is such a file, and otherwise for a revision.
func (a *app) compareSides(args [2]string) (sides [2]compareSide, err error) {
	for i, arg := range args {
		_, missing := os.Stat(arg)
		_, noStore := os.Stat(a.storePath())
		switch {
		case build.IsFolder(arg) && noStore != nil:
			return sides, fmt.Errorf("%s is a folder and %s is not; give two stores, or two folders of stores", arg, args[1-i])
		case missing == nil && !build.IsFolder(arg) && (noStore != nil || !isBranch(a.storePath(), arg)):
			sides[i].store = arg
		case noStore != nil || strings.HasSuffix(arg, ".db"):
			return sides, fmt.Errorf("there is no store at %s; give two stores, two folders of stores, or two branches of the store that -s names", arg)
		default:
			sides[i] = compareSide{a.storePath(), arg}
		}
	}
	return sides, nil
}

// isBranch tells a branch from a file that has its name, as a program called main does.
func isBranch(path, name string) bool {
	h, err := history.Open(path)
	if err != nil {
		return false
	}
	defer h.Close()
	_, err = h.OnBranch(name)
	return err == nil
}

// withComparison opens both sides for as long as use runs.
func withComparison(sides [2]compareSide, use func(*compare.Comparison) error) error {
	var inputs [2]compare.Input
	for i, side := range sides {
		h, err := history.Open(side.store)
		if err != nil {
			return err
		}
		defer h.Close()
		end, err := h.Resolve(cmp.Or(side.revision, "head"), nil)
		if err != nil {
			return err
		}
		if end.Event != 0 {
			return fmt.Errorf("%s is within a step; name a branch or a whole step", side.revision)
		}
		inputs[i] = compare.Input{History: h, Head: end.Step}
	}
	comparison, err := compare.New(inputs[0], inputs[1])
	if err != nil {
		return err
	}
	return use(comparison)
}

func (c *comparer) compareStores(ctx context.Context, comparison *compare.Comparison, sides [2]compareSide) error {
	comparison.NoEvidence = c.noEvidence
	for _, note := range comparison.Notes {
		c.notef("%s", note)
	}
	if c.function != "" {
		return c.compareFunction(ctx, comparison, sides)
	}
	functions, err := comparison.Functions(ctx)
	if err != nil {
		return err
	}
	if !c.json {
		c.writeSides(comparison, sides)
	}
	rows := make([]compareRow, len(functions))
	for i := range functions {
		rows[i] = describeComparison(&functions[i])
	}
	return c.writeRows(rows, sides)
}

func (c *comparer) compareFunction(ctx context.Context, comparison *compare.Comparison, sides [2]compareSide) error {
	name, err := comparison.Find(c.function)
	if err != nil {
		return err
	}
	f, err := comparison.Function(ctx, name)
	if err != nil {
		return err
	}
	if c.json {
		err = c.out.JSON(describeComparison(f))
	} else {
		err = c.writeStory(comparison, sides, f)
	}
	if err != nil || c.folder == "" {
		return err
	}
	if f.Same {
		return errors.New("there is no reproducer to write: the function ends the same on both sides")
	}
	files, err := comparison.WriteReproducer(f.Cause, c.folder, c.force)
	if err == nil {
		c.notef("wrote %s in %s", strings.Join(files, ", "), c.folder)
	}
	return err
}

func (c *comparer) compareBuilds(ctx context.Context, folders [2]string) error {
	var builds [2]*build.Build
	unreadable := 0
	for i, folder := range folders {
		b, err := build.Open(folder)
		if err != nil {
			return err
		}
		for _, err := range b.Unreadable {
			c.notef("skipped %v", err)
		}
		builds[i], unreadable = b, unreadable+len(b.Unreadable)
	}
	pairs, lone := compare.PairStores(builds)
	if c.function != "" {
		return c.compareFunctionOfBuilds(ctx, builds, pairs)
	}
	for side, stores := range lone {
		for _, s := range stores {
			c.notef("only %s has %s (stage %s), in %s", compare.SideName(side), s.Module(), s.Stage(), s.Path)
		}
	}
	if len(pairs) == 0 {
		return errors.New("the two builds have no module in common")
	}
	var rows []compareRow
	for i, pair := range pairs {
		err := withComparison(sidesOf(pair), func(comparison *compare.Comparison) error {
			comparison.NoEvidence = c.noEvidence || len(pairs) > maxModulesWithEvidence
			if i == 0 && !c.json {
				c.writeSides(comparison, [2]compareSide{{store: folders[0]}, {store: folders[1]}})
			}
			for _, note := range comparison.Notes {
				c.notef("%s: %s", pair[compare.A].Module(), note)
			}
			functions, err := comparison.Functions(ctx)
			for i := range functions {
				row := describeComparison(&functions[i])
				row.Module, row.Stores = pair[compare.A].Module(), &sidePair[string]{pair[compare.A].Path, pair[compare.B].Path}
				rows = append(rows, row)
			}
			return err
		})
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			unreadable++
			c.notef("%v", err)
		}
	}
	slices.SortStableFunc(rows, func(x, y compareRow) int { return y.sizeDifference - x.sizeDifference })
	err := c.writeRows(rows, [2]compareSide{{store: folders[0]}, {store: folders[1]}})
	if err == nil && unreadable > 0 {
		err = fmt.Errorf("%s gave no answer, so this one is incomplete", phrase.Count(unreadable, "store"))
	}
	return err
}

// maxModulesWithEvidence is the largest build for whose list opt is run. For a larger one that takes --func.
const maxModulesWithEvidence = 8

func sidesOf(pair [2]*build.Store) [2]compareSide {
	return [2]compareSide{{store: pair[compare.A].Path}, {store: pair[compare.B].Path}}
}

func (c *comparer) compareFunctionOfBuilds(ctx context.Context, builds [2]*build.Build, pairs [][2]*build.Store) error {
	side := compare.A
	home, _, err := builds[side].FindFunction(c.function)
	if err != nil {
		side = compare.B
		if home, _, _ = builds[side].FindFunction(c.function); home == nil {
			return err
		}
	}
	at := slices.IndexFunc(pairs, func(pair [2]*build.Store) bool { return pair[side] == home })
	if at < 0 {
		return fmt.Errorf("%s is in %s, which only %s has; name two stores to compare it with another module", c.function, home.Module(), compare.SideName(side))
	}
	sides := sidesOf(pairs[at])
	return withComparison(sides, func(comparison *compare.Comparison) error { return c.compareStores(ctx, comparison, sides) })
}

// withComparisonViewer keeps the viewer of two sides open for as long as use runs.
func withComparisonViewer(ctx context.Context, app *app, args [2]string, host string, use func(viewer *web.Server, what string) error) error {
	if build.IsFolder(args[0]) && build.IsFolder(args[1]) {
		return errors.New("the viewer compares two stores; 'sbstore compare --json' gives the two of each row of two builds")
	}
	sides, err := app.compareSides(args)
	if err != nil {
		return err
	}
	return withComparison(sides, func(comparison *compare.Comparison) error {
		viewer, err := web.NewForComparison(ctx, comparison, args, host)
		if err != nil {
			return err
		}
		return use(viewer, args[0]+" and "+args[1])
	})
}
