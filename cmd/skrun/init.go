package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

func initCommand() *cobra.Command {
	var options review.Starter
	var paths []string
	cmd := &cobra.Command{
		Use:   "init [--spec PATH|URL] [--mcp URL] [--host HOST]",
		Short: "Write a first policy and its tests",
		Long: `Write a commented policy, and tests that pass on it. No file is overwritten.

With --spec, the policy offers up to eight harmless reads, or else one operation that needs
approval, and has the spec's auth scheme filled in. A URL is downloaded into specs/. The first
--host then replaces the spec's server. Every other --host goes to a web reader.

With --mcp, the server's list of tools is downloaded into specs/, and the policy offers its reads.
If the server wants a bearer token, name its variable with --token-env.`,
		Example: "  skrun init --host docs.example.com\n  skrun init --spec openapi.yaml --host api.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(paths) > 1 {
				return errors.New("init writes one policy, so it takes one -c")
			}
			options.Path = paths[0]
			if options.TokenEnv != "" && options.MCP == "" {
				return errors.New("--token-env goes with --mcp")
			}
			if options.Spec == "" && options.MCP == "" && options.Hosts == nil {
				options.Hosts = []string{"www.example.com"}
			}
			hosts, err := dsl.ParseHosts(options.Hosts...)
			if err != nil {
				return err
			}
			if options.Spec != "" && len(hosts) > 0 && hosts[0].Wildcard {
				return errors.New("with --spec, the first --host is where the API is, so it cannot be a wildcard")
			}
			if isFolder(options.Path) {
				options.Path = filepath.Join(options.Path, "tools.hcl")
			}
			return initialise(cmd.Context(), options)
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "config", "c", []string{"tools.hcl"}, "the `path` of the policy to write")
	cmd.Flags().StringVar(&options.Spec, "spec", "", "an OpenAPI or Swagger spec, as a `path` or a URL")
	cmd.Flags().StringVar(&options.MCP, "mcp", "", "the `URL` of an MCP server")
	cmd.Flags().StringVar(&options.TokenEnv, "token-env", "", "the `variable` that holds that server's bearer token")
	cmd.Flags().StringSliceVar(&options.Hosts, "host", nil, "a `host` or URL to allow; may be repeated")
	return cmd
}

func initialise(ctx context.Context, starter review.Starter) error {
	for _, path := range []string{starter.Path, starter.TestsPath()} {
		if _, err := os.Lstat(path); err == nil {
			return alreadyThere(path)
		}
	}
	var created newFiles
	tools, notes, err := starter.Write(ctx, created.write)
	if err != nil {
		created.remove()
		return err
	}
	fmt.Printf("Wrote %s. The policy offers %s.\n", dsl.Printable(strings.Join(created, ", ")), dsl.Counted(tools, "tool"))
	fmt.Println(strings.Join(append(notes, "Next: skrun list, skrun test, skrun lock."), "\n"))
	return nil
}

// isFolder reports whether a path names a folder, which need not exist yet.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(path), "/")
}
