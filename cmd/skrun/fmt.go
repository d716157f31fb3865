package main

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
)

func fmtCommand() *cobra.Command {
	var check bool
	var configs []string
	cmd := &cobra.Command{
		Use:   "fmt [PATH...]",
		Short: "Rewrite policies and tests in the canonical layout",
		Long: `Rewrite files, or the *.hcl files of folders, in the canonical layout, and print the
names of those that change. The default is the current folder.`,
		Example: "  skrun fmt\n  skrun fmt --check policies/",
		RunE: func(_ *cobra.Command, paths []string) error {
			paths = append(paths, configs...)
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return format(paths, check)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if a file would change")
	cmd.Flags().StringArrayVarP(&configs, "config", "c", nil, "a `path` to format, as other commands name a policy")
	return cmd
}

func format(paths []string, check bool) error {
	var files dsl.Files
	var diags hcl.Diagnostics
	var outcome error
	for _, path := range paths {
		names, faults := files.HCLFiles(path)
		diags = append(diags, faults...)
		for _, name := range names {
			text, changed, faults := files.Format(name)
			diags = append(diags, faults...)
			if !changed {
				continue
			}
			fmt.Println(dsl.Printable(name))
			if check {
				outcome = exitFailed
			} else if err := writeFile(name, text); err != nil {
				return err
			}
		}
	}
	return cmp.Or(report(&files, diags), outcome)
}
