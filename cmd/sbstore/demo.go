package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/ui/demo"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

func newDemoCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Import a small real history that is built in, and show what to ask of it",
		Example: "  sbstore demo\n  sbstore -s demo.db demo",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			result, err := app.importInto("", dump.Options{Info: store.Info{Tool: "demo (a dump from clang 22)"}}, demo.Read)
			if err != nil {
				return err
			}
			app.out.Paint(term.Faint, "%s\n", demo.Source)
			app.out.Printf("clang -O2 changed this program, brighten.c, in %s. They are now in %s.\n", phrase.Count(result.Steps, "step"), result.Path)
			command := []string{"sbstore"}
			if app.store != "" {
				command = append(command, "-s", app.store)
			}
			for _, question := range demo.Questions {
				app.out.Printf("\n%s\n", question.Text)
				app.out.Paint(term.Heading, "  %s\n", phrase.ShellLine(slices.Concat(command, question.Arguments)...))
			}
			return nil
		},
	}
	app.addForceFlag(cmd, "the store")
	return cmd
}
