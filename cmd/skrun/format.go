package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
)

// formatFlags choose how a report is printed. The first choice is the default.
type formatFlags struct {
	choices []string
	name    string
	asJSON  bool
}

func (f *formatFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "format", f.choices[0], "the report's `format`: "+strings.Join(f.choices, ", "))
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "the same as --format json")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	completeFormat(cmd, f.choices)
}

func completeFormat(cmd *cobra.Command, choices []string) {
	complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", complete))
}

func (f *formatFlags) check() error {
	if !slices.Contains(f.choices, f.name) {
		return fmt.Errorf("there is no format %q.%s", f.name, dsl.Suggest(f.name, f.choices))
	}
	return nil
}

func (f *formatFlags) chosen() string {
	if f.asJSON {
		return "json"
	}
	return f.name
}
