package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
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
			policy, diags := dsl.Load(flags.path, options)
			blocks, faults := vendored(policy)
			if err := report(policy.Files, append(diags, faults...)); err != nil {
				return err
			}
			if len(blocks) == 0 {
				fmt.Println("No openapi block has a spec_url, so there is nothing to download.")
			}
			for _, block := range blocks {
				if failed := vendor(cmd.Context(), policy, block); failed != nil {
					fmt.Fprintln(os.Stderr, "skrun:", dsl.Printable(fmt.Sprintf("%s was left as it is: %v", block.Spec, failed)))
					err = exitFailed
				}
			}
			return err
		},
	}
	flags.register(cmd)
	return cmd
}

// vendored returns one block for each file that is to be downloaded.
func vendored(policy *dsl.Policy) (blocks []*dsl.OpenAPI, diags hcl.Diagnostics) {
	for _, block := range policy.Imports {
		if block.SpecURL == "" || block.Spec == "" {
			continue
		}
		_, err := allow.Parse(block.SpecURL)
		switch i := slices.IndexFunc(blocks, func(other *dsl.OpenAPI) bool { return other.Spec == block.Spec }); {
		case err != nil:
			diags = append(diags, dsl.Errorf(block.At("spec_url"), "Invalid value", "Invalid spec_url: %v.", err))
		case !liesUnder(policy.Dir, string(block.Spec)) && !liesUnder(".", string(block.Spec)):
			diags = append(diags, dsl.Errorf(block.At("spec"), "Invalid value", "A download is written only under the policy's folder or the current one. Move the spec there."))
		case i < 0:
			blocks = append(blocks, block)
		case blocks[i].SpecURL != block.SpecURL:
			diags = append(diags, dsl.Errorf(block.At("spec_url"), "Conflicting downloads",
				"The block %q downloads another URL into the same file. Give each its own.", blocks[i].Name))
		}
	}
	return blocks, diags
}

// vendor downloads one spec under its block's network settings. A redirect may stay on the origin or go to an allowed host.
func vendor(ctx context.Context, policy *dsl.Policy, block *dsl.OpenAPI) error {
	const maxCertificateBytes = 4 << 20
	u, _ := allow.Parse(block.SpecURL) // vendored has checked it
	origin, err := dsl.ParseHosts(u.Origin())
	if err != nil {
		return err
	}
	config := egress.Config{
		Allow:    dsl.Allowlist(append(origin, block.AllowedHosts...)),
		Networks: block.AllowedNetworks, Proxy: block.Proxy, UserAgent: block.UserAgent,
	}
	if block.CAFile != "" {
		if config.ExtraCAs, err = policy.Files.ReadText(block.CAFile, maxCertificateBytes); err != nil {
			return fmt.Errorf("%s: %w", block.CAFile, err)
		}
	}
	gate := egress.New(config)
	defer gate.Close()
	served, overview, err := review.DownloadSpec(ctx, gate, u)
	if err != nil {
		return fmt.Errorf("%s%s: %w", u.Origin(), u.Path, err)
	}
	path, outcome := string(block.Spec), "Updated"
	switch old, err := os.ReadFile(path); {
	case errors.Is(err, os.ErrNotExist):
		outcome = "Downloaded"
	case bytes.Equal(old, served):
		fmt.Println(dsl.Printable(path), "is up to date.")
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := writeFile(path, served); err != nil {
		return err
	}
	fmt.Printf("%s %s: %s.\n", outcome, dsl.Printable(path), dsl.Counted(len(overview.Operations), "operation"))
	return nil
}
