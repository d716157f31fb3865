package review

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/openapi"
)

// A VendoredFile is a reviewed copy of something that a server publishes, such as a spec.
type VendoredFile struct {
	Path string
	// Fetch downloads what the file should hold, and sums it up in a few words, such as "12 operations".
	// It writes nothing.
	Fetch func(context.Context) (content []byte, summary string, err error)
	// Drift says how a download differs from the file, in a few words for each difference. It is nil if there is none.
	Drift func(old, next []byte) []string

	// origin says where the content comes from. Two blocks may share a file only if they agree on it.
	origin string
	block  *dsl.Block
}

// DownloadError says that a server did not deliver a usable file.
type DownloadError struct {
	URL allow.URL
	Err error
}

// Error leaves out the URL's query, which may hold a key.
func (e *DownloadError) Error() string {
	return fmt.Sprintf("%s%s: %v", e.URL.Origin(), e.URL.Path, e.Err)
}

func (e *DownloadError) Unwrap() error { return e.Err }

// VendorOptions says which files to download, and how.
type VendorOptions struct {
	// Blocks names the blocks whose files are wanted. Nil means all.
	Blocks []string
	// TokenEnv names the variable that holds a bearer token, for a server whose credential needs a caller.
	TokenEnv string
}

func (o VendorOptions) covers(block string) bool {
	return len(o.Blocks) == 0 || slices.Contains(o.Blocks, block)
}

// VendoredFiles lists, once each, the files that a policy says how to download.
func VendoredFiles(policy *dsl.Policy, options VendorOptions) (files []VendoredFile, diags hcl.Diagnostics) {
	specs, diags := vendoredSpecs(policy, options)
	lists, faults := vendoredLists(policy, options)
	wanted := slices.Concat(specs, lists)
	diags = append(diags, faults...)
	for _, name := range options.Blocks {
		if !slices.ContainsFunc(wanted, func(file VendoredFile) bool { return file.block.Name == name }) {
			diags = append(diags, dsl.Errorf(hcl.Range{}, "Unknown block", "No block named %q has a file to download.", name))
		}
	}
	for _, file := range wanted {
		at := file.block.At("spec")
		i := slices.IndexFunc(files, func(other VendoredFile) bool { return other.Path == file.Path })
		switch {
		case !dsl.LiesUnder(policy.Dir, file.Path) && !dsl.LiesUnder(".", file.Path):
			diags = append(diags, dsl.Errorf(at, "Invalid value",
				"A download is written only under the policy's folder or the current one. Move the spec there."))
		case i < 0:
			files = append(files, file)
		case files[i].origin != file.origin:
			diags = append(diags, dsl.Errorf(at, "Conflicting downloads",
				"The block %q downloads another URL into the same file. Give each its own.", files[i].block.Name))
		}
	}
	return files, diags
}

func vendoredSpecs(policy *dsl.Policy, options VendorOptions) (files []VendoredFile, diags hcl.Diagnostics) {
	for _, block := range policy.Imports {
		if block.SpecURL == "" || block.Spec == "" || !options.covers(block.Name) {
			continue
		}
		u, err := allow.Parse(block.SpecURL)
		if err != nil {
			diags = append(diags, dsl.Errorf(block.At("spec_url"), "Invalid value", "Invalid spec_url: %v.", err))
			continue
		}
		fetch := func(ctx context.Context) ([]byte, string, error) {
			config, err := downloadGate(policy, &block.Block, u)
			if err != nil {
				return nil, "", err
			}
			served, overview, err := downloadSpec(ctx, config, u)
			if err != nil {
				return nil, "", err
			}
			return served, dsl.Counted(len(overview.Operations), "operation"), nil
		}
		files = append(files, VendoredFile{string(block.Spec), fetch, specDrift, block.SpecURL, &block.Block})
	}
	return files, diags
}

func specDrift(old, next []byte) []string {
	if bytes.Equal(old, next) {
		return nil
	}
	return []string{"its text has changed"}
}

// downloadGate has a block's network settings and none of its credentials. A redirect may stay on the
// URL's origin or go to an allowed host.
func downloadGate(policy *dsl.Policy, block *dsl.Block, u allow.URL) (egress.Config, error) {
	const maxCertificateBytes = 4 << 20
	config := egress.Config{Networks: block.AllowedNetworks, Proxy: block.Proxy, UserAgent: block.UserAgent}
	origin, err := dsl.ParseHosts(u.Origin())
	if err != nil {
		return config, err
	}
	config.Allow = dsl.Allowlist(append(origin, block.AllowedHosts...))
	if block.CAFile != "" {
		config.ExtraCAs, err = policy.Files.ReadText(block.CAFile, maxCertificateBytes)
		if err != nil {
			return config, fmt.Errorf("%s: %w", block.CAFile, err)
		}
	}
	return config, nil
}

func downloadSpec(ctx context.Context, config egress.Config, u allow.URL) ([]byte, *openapi.Overview, error) {
	gate := egress.New(config)
	defer gate.Close()
	served, overview, err := openapi.Download(ctx, gate, u)
	if err != nil {
		return nil, nil, &DownloadError{u, err}
	}
	return served, overview, nil
}
