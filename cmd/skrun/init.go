package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/review"
)

func initCommand() *cobra.Command {
	var options review.StarterOptions
	var spec string
	cmd := &cobra.Command{
		Use:   "init [--spec PATH|URL] [--host HOST]",
		Short: "Write a first policy and its tests",
		Long: `Write a commented policy that only reads, and tests that pass on it. No file is overwritten.

With --spec, the policy offers the spec's reads, with its auth scheme filled in; a URL is
downloaded into specs/. The first --host then says where the API is, in place of the spec.
Every other --host goes to a web reader.`,
		Example: "  skrun init --host docs.example.com\n  skrun init --spec openapi.yaml --host api.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if spec == "" && options.Hosts == nil {
				options.Hosts = []string{"www.example.com"}
			}
			hosts, err := dsl.ParseHosts(options.Hosts...)
			if err != nil {
				return err
			}
			if spec != "" && len(hosts) > 0 && hosts[0].Wildcard {
				return errors.New("with --spec, the first --host is where the API is, so it cannot be a wildcard")
			}
			if info, err := os.Stat(options.Path); err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(options.Path), "/") {
				options.Path = filepath.Join(options.Path, "tools.hcl")
			}
			var created newFiles
			if err = initialise(cmd.Context(), options, spec, &created); err != nil {
				created.remove()
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&options.Path, "config", "c", "tools.hcl", "the `path` of the policy to write")
	cmd.Flags().StringVar(&spec, "spec", "", "an OpenAPI or Swagger spec, as a `path` or a URL")
	cmd.Flags().StringSliceVar(&options.Hosts, "host", nil, "a `host` or URL to allow; may be repeated")
	return cmd
}

func initialise(ctx context.Context, options review.StarterOptions, spec string, created *newFiles) (err error) {
	tests := strings.TrimSuffix(options.Path, filepath.Ext(options.Path)) + ".test.hcl"
	for _, path := range []string{options.Path, tests} {
		if _, err := os.Lstat(path); err == nil {
			return alreadyThere(path)
		}
	}
	if strings.Contains(spec, "://") {
		err = downloadSpec(ctx, &options, spec, created)
	} else if spec != "" {
		err = inspectSpec(&options, spec)
	}
	if err != nil {
		return err
	}
	files, err := review.NewStarter(options)
	if err == nil {
		err = created.write(options.Path, files.Policy)
	}
	if err == nil {
		err = created.write(tests, files.Tests)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Wrote %s. The policy offers %s.\n", dsl.Printable(strings.Join(*created, ", ")), dsl.Counted(files.Tools, "tool"))
	fmt.Println(strings.Join(append(files.Notes, "Next: skrun list, skrun test, skrun lock."), "\n"))
	return nil
}

func inspectSpec(options *review.StarterOptions, path string) (err error) {
	var files dsl.Files
	folder := filepath.Dir(options.Path)
	options.Overview, err = review.InspectSpec(path, func(name string) ([]byte, error) {
		text, err := files.ReadTextUnder(dsl.Path(name), review.MaxSpecBytes, filepath.Dir(path), folder, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return text, nil
	})
	if !filepath.IsAbs(path) || liesUnder(folder, path) {
		from, _ := filepath.Abs(folder) // with no working folder, Rel fails too
		to, _ := filepath.Abs(path)
		relative, _ := filepath.Rel(from, to)
		path = cmp.Or(relative, to)
	}
	options.Spec = filepath.ToSlash(path)
	return err
}

func downloadSpec(ctx context.Context, options *review.StarterOptions, url string, created *newFiles) error {
	u, err := allow.Parse(url)
	if err != nil {
		return fmt.Errorf("--spec cannot be downloaded: %w", err)
	}
	gate := egress.New(egress.Only(u))
	defer gate.Close()
	served, overview, err := review.DownloadSpec(ctx, gate, u)
	if err != nil {
		return failure{fmt.Errorf("%s%s: %w", u.Origin(), u.Path, err)}
	}
	options.Spec, options.SpecURL, options.Overview = "specs/api.yaml", u.String(), overview
	text, _ := dsl.ReadText(bytes.NewReader(served), review.MaxSpecBytes) // Download has read it
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		options.Spec = "specs/api.json"
	}
	return created.write(filepath.Join(filepath.Dir(options.Path), options.Spec), served)
}
