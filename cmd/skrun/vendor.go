package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

type vendorFlags struct {
	policyFlags
	check    bool
	tokenEnv string
}

func vendorCommand() *cobra.Command {
	var flags vendorFlags
	cmd := &cobra.Command{
		Use:   "vendor [BLOCK...]",
		Short: "Download each spec_url, and each MCP server's tools, into its spec file",
		Long: `Download each openapi block's spec_url, and each mcp block's list of tools, into its spec file,
so that a change reaches the tools only through a reviewed commit. No other command downloads a
spec for a policy. A file is replaced only by a whole download that can be read.

A spec_url gets no credentials. An MCP server gets its block's credential or, if that needs a
signed-in caller, the bearer token in --token-env.

With --check nothing is written. If a download differs from its file, the changes are printed as
by "skrun diff", and the exit status is 1.`,
		RunE: flags.run,
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.check, "check", false, "fail if a download differs from its file, and write nothing")
	cmd.Flags().StringVar(&flags.tokenEnv, "token-env", "",
		"the `variable` that holds a token for an MCP server whose credential needs a caller")
	return cmd
}

func (f *vendorFlags) run(cmd *cobra.Command, blocks []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	policy, diags := dsl.Load(f.path(), options)
	files, faults := review.VendoredFiles(policy, review.VendorOptions{Blocks: blocks, TokenEnv: f.tokenEnv})
	if err := report(policy.Files, append(diags, faults...)); err != nil {
		return err
	}
	if len(files) == 0 {
		fmt.Println("No openapi block has a spec_url, and there is no mcp block, so there is nothing to download.")
	}
	if f.check {
		return f.checkDrift(cmd.Context(), files, options)
	}
	for _, file := range files {
		if failed := vendor(cmd.Context(), file, policy.Files); failed != nil {
			printError(fmt.Errorf("%s was left as it is: %w", file.Path, failed))
			err = exitFailed
		}
	}
	return err
}

func vendor(ctx context.Context, file review.VendoredFile, inputs *dsl.Files) error {
	content, summary, err := file.Fetch(ctx)
	if err == nil {
		err = checkOutput("the download", file.Path, inputs)
	}
	if err != nil {
		return err
	}
	old, err := os.ReadFile(file.Path)
	outcome := "Updated"
	if errors.Is(err, os.ErrNotExist) {
		outcome = "Downloaded"
	} else if file.Drift(old, content) == nil {
		fmt.Println(dsl.Printable(file.Path), "is up to date.")
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o755); err != nil {
		return err
	}
	if err := writeFile(file.Path, content); err != nil {
		return err
	}
	fmt.Printf("%s %s: %s.\n", outcome, dsl.Printable(file.Path), summary)
	return nil
}
