package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

func vendorCommand() *cobra.Command {
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "vendor",
		Short: "Download each spec_url into its spec file",
		Long: `Download each openapi block's spec_url into its spec file, so that a change to the
API reaches the tools only through a reviewed commit. No other command downloads a spec for a policy.

A file is replaced only by a whole download that reads as a spec. No credentials are sent.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.options()
			if err != nil {
				return err
			}
			policy, diags := dsl.Load(flags.path(), options)
			files, faults := review.VendoredFiles(policy)
			if err := report(policy.Files, append(diags, faults...)); err != nil {
				return err
			}
			if len(files) == 0 {
				fmt.Println("No openapi block has a spec_url, so there is nothing to download.")
			}
			for _, file := range files {
				if failed := vendor(cmd.Context(), file, policy.Files); failed != nil {
					fmt.Fprintln(os.Stderr, "skrun:", dsl.Printable(fmt.Sprintf("%s was left as it is: %v", file.Path, failed)))
					err = exitFailed
				}
			}
			return err
		},
	}
	flags.register(cmd)
	return cmd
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
	} else if bytes.Equal(old, content) {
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
