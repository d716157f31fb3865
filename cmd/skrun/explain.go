package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

func explainCommand() *cobra.Command {
	policy := policyFlags{quiet: true}
	var claims claimFlags
	var profile string
	format := formatFlags{choices: []string{"text", "mermaid", "json"}}
	cmd := &cobra.Command{
		Use:   "explain [TOOL [URL]]",
		Short: "Show who can reach what, or why a URL is allowed or refused",
		Long: `Map the policy's profiles, tools, origins and secrets. With a tool, show all its rules and limits.
With a URL too, show its canonical form, whether a call of that tool can request it, and the line
that decides; the exit status is then 1 if it is refused. No name is looked up and nothing is sent.`,
		Example: `  skrun explain --format mermaid
  skrun explain web-read_page https://docs.example.com/guide/../admin`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: policy.completeTool,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := format.check(); err != nil {
				return err
			}
			catalog, err := policy.compile(runtime.Options{})
			if err == nil {
				catalog, err = catalog.As(runtime.Caller{Profile: profile})
			}
			if err == nil {
				catalog, err = claims.apply(catalog)
			}
			if err == nil && format.chosen() == "text" {
				err = printReport(view.Values(catalog.Policy().Values()))
			}
			switch {
			case err != nil:
				return err
			case len(args) == 0:
				return printMap(review.NewMap(catalog.Authority(), "").For(catalog), format.chosen())
			case catalog.Tool(args[0]) == nil:
				return fmt.Errorf("the policy has no tool %q.%s", args[0], dsl.Suggest(args[0], toolNames(catalog)))
			case len(args) == 1:
				return printMap(review.NewMap(catalog.Authority(), args[0]).For(catalog), format.chosen())
			}
			return printVerdict(review.Judge(catalog, args[0], args[1]), format.chosen())
		},
	}
	policy.register(cmd)
	format.register(cmd)
	claims.register(cmd)
	cmd.Flags().StringVar(&profile, "profile", "", "judge a URL for a caller who has the profile with this `name`")
	return cmd
}

func printMap(m review.Map, format string) error {
	switch format {
	case "json":
		return printJSON(m)
	case "mermaid":
		return printReport(m.Mermaid())
	}
	return printReport(view.Inert(m.Text()))
}

func printVerdict(verdict review.Verdict, format string) (err error) {
	switch format {
	case "json":
		err = printJSON(verdict)
	case "mermaid":
		err = errors.New("a verdict has no chart; leave out the URL or --format")
	default:
		err = printReport(view.Inert(verdict.Text()))
	}
	if err == nil && !verdict.Allowed {
		return exitFailed
	}
	return err
}
