package main

import (
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

// validation is what validate prints with --json.
type validation struct {
	Valid       bool         `json:"valid"`
	Tools       int          `json:"tools"`
	Errors      int          `json:"errors"`
	Warnings    int          `json:"warnings"`
	Diagnostics []diagnostic `json:"diagnostics"`
}

type diagnostic struct {
	Severity string          `json:"severity"`
	Summary  string          `json:"summary"`
	Detail   string          `json:"detail"`
	File     string          `json:"file,omitzero"`
	Line     int             `json:"line,omitzero"`
	Column   int             `json:"column,omitzero"`
	Subjects review.Subjects `json:"subjects,omitzero"`
}

func validateCommand() *cobra.Command {
	var flags policyFlags
	var strict, asJSON bool
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check a policy and its specs",
		Long: `Check a policy and its specs, and report every fault at once. It also warns of what makes
tools hard for a model to use, or risky. It needs no secrets and sends nothing.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			load, err := flags.options()
			if err != nil {
				return err
			}
			catalog, policy, diags := runtime.Load(flags.path, load, runtime.Options{WithoutNative: true})
			var found validation
			if catalog != nil {
				found.Valid, found.Tools = true, len(catalog.Tools())
				diags = append(diags, review.Warnings(catalog)...)
			}
			found.add(diags)
			view.Annotate(os.Stderr, diags)
			if asJSON {
				err = printJSON(found)
			} else if report(policy.Files, diags) == nil {
				err = printReport(found.summary(strict))
			}
			switch {
			case !found.Valid:
				return exitUsage
			case strict && found.Warnings > 0:
				return exitFailed
			}
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the errors and warnings as JSON")
	return cmd
}

func (v *validation) add(diags hcl.Diagnostics) {
	v.Errors = len(diags.Errs())
	v.Warnings = len(diags) - v.Errors
	for _, diag := range diags {
		shown := diagnostic{Severity: "error", Summary: diag.Summary, Detail: diag.Detail}
		if diag.Severity == hcl.DiagWarning {
			shown.Severity = "warning"
		}
		if at := diag.Subject; at != nil {
			shown.File, shown.Line, shown.Column = filepath.ToSlash(at.Filename), at.Start.Line, at.Start.Column
		}
		shown.Subjects, _ = diag.Extra.(review.Subjects)
		v.Diagnostics = append(v.Diagnostics, shown)
	}
}

func (v *validation) summary(strict bool) string {
	text := "The policy is valid: " + dsl.Counted(v.Tools, "tool")
	if v.Warnings > 0 {
		text += ", with " + dsl.Counted(v.Warnings, "warning")
		if strict {
			text += ", which --strict does not accept"
		}
	}
	return text + ".\n"
}
