package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/harness/policytest"
)

type testFlags struct {
	policyFlags
	selected        *regexp.Regexp
	pattern, junit  string
	asJSON, verbose bool
	allowSkipped    bool
}

func testCommand() *cobra.Command {
	var flags testFlags
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Prove that forbidden hosts get zero requests",
		Long: `Run the policy, unchanged, in a sealed network: first the tests in each PATH, by default the
*.test.hcl files beside the policy, then probes derived from the policy itself. Any lookup,
connection or request for a forbidden or undeclared host fails. It needs no secrets, and
nothing leaves this machine.`,
		Example: `  skrun test
  skrun test --run redirect --verbose
  skrun test -c policy/ tests/ --junit report.xml`,
		RunE: flags.run,
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.pattern, "run", "", "run only the checks whose \"group: name\" matches a `regexp`")
	cmd.Flags().StringVar(&flags.junit, "junit", "", "also write the report to a `file` as JUnit XML")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the report as JSON")
	cmd.Flags().BoolVar(&flags.allowSkipped, "allow-skipped", false, "pass though some probes cannot run")
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "list every probe, and explain every failure")
	return cmd
}

func (f *testFlags) run(cmd *cobra.Command, paths []string) error {
	var err error
	f.selected, err = regexp.Compile(f.pattern)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	covered, err := f.covered()
	if err != nil {
		return err
	}
	var runs []view.TestRun
	passed := true
	for _, load := range covered {
		run, err := f.runWith(cmd.Context(), load, paths)
		if err != nil {
			return err
		}
		runs = append(runs, run)
		passed = passed && run.Passed
	}
	if err := f.write(runs, passed); err != nil || passed {
		return err
	}
	return exitFailed
}

// runWith runs the selected checks under one set of values.
func (f *testFlags) runWith(ctx context.Context, load dsl.Options, paths []string) (view.TestRun, error) {
	options := policytest.Options{Load: load, Tests: paths, AllowSkipped: f.allowSkipped}
	plan, diags := policytest.Load(f.path(), options)
	run, environment := view.TestRun{Values: plan.Values}, load.Environment
	annotations := os.Stdout
	if f.asJSON {
		annotations = os.Stderr // where GitHub reads them too
	}
	diags = inEnvironments(diags, environment)
	view.Annotate(annotations, diags)
	err := report(plan.Files, diags)
	if err == nil && f.junit != "" {
		err = checkOutput("--junit", f.junit, plan.Files)
	}
	if err != nil {
		return run, err
	}
	plan.Checks = slices.DeleteFunc(plan.Checks, func(check policytest.Check) bool {
		return !f.selected.MatchString(check.FullName()) && !f.selected.MatchString(check.Name)
	})
	run.Report, err = plan.Run(ctx)
	if err != nil {
		return run, failure{err}
	}
	view.Annotate(annotations, inEnvironments(view.TestFailures(run.Report), environment))
	return run, nil
}

func (f *testFlags) write(runs []view.TestRun, passed bool) (err error) {
	switch {
	case f.asJSON && len(runs) == 1:
		err = printJSON(runs[0])
	case f.asJSON:
		err = printJSON(struct {
			Passed bool           `json:"passed"`
			Runs   []view.TestRun `json:"runs"`
		}{passed, runs})
	default:
		style := styleOf(os.Stdout)
		style.Verbose = f.verbose
		err = printReport(style.TestRuns(runs))
	}
	if err != nil || f.junit == "" {
		return err
	}
	xml, err := view.JUnit(runs...)
	if err != nil {
		return failure{err}
	}
	return writeFile(f.junit, xml)
}
