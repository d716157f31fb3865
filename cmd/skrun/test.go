package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/harness/policytest"
)

type testFlags struct {
	policyFlags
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
	selected, err := regexp.Compile(f.pattern)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	load, err := f.options()
	if err != nil {
		return err
	}
	plan, diags := policytest.Load(f.path, policytest.Options{Load: load, Tests: paths, AllowSkipped: f.allowSkipped})
	annotations := os.Stdout
	if f.asJSON {
		annotations = os.Stderr // where GitHub reads them too
	}
	view.Annotate(annotations, diags)
	if err := report(plan.Files, diags); err != nil {
		return err
	}
	plan.Checks = slices.DeleteFunc(plan.Checks, func(check policytest.Check) bool {
		return !selected.MatchString(check.FullName()) && !selected.MatchString(check.Name)
	})
	found, err := plan.Run(cmd.Context())
	if err != nil {
		return failure{err}
	}
	view.Annotate(annotations, view.TestFailures(found))
	if err := f.write(found); err != nil || found.Passed {
		return err
	}
	return exitFailed
}

func (f *testFlags) write(found *policytest.Report) (err error) {
	if f.asJSON {
		err = printJSON(found)
	} else {
		style := styleOf(os.Stdout)
		style.Verbose = f.verbose
		err = printReport(style.Tests(found))
	}
	if err != nil || f.junit == "" {
		return err
	}
	xml, err := view.JUnit(found)
	if err != nil {
		return failure{err}
	}
	return writeFile(f.junit, xml)
}
