// Package starter writes a first policy, which only reads, and tests that pass on it.
package starter

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/openapi"
)

// Options says what a first policy is for.
type Options struct {
	// Path is where the policy will be written.
	Path string
	// Spec is the path of a spec that is on the disk, as the policy is to write it. It may be empty.
	Spec, SpecURL string
	Overview      *openapi.Overview
	// Server is nil unless the policy is for an MCP server.
	Server *Server
	// Hosts are valid allowlist entries. With a spec, the first is where the API is. The rest are a reader's.
	Hosts []string
}

// UseSpec reads the spec at a path, and sets Spec and Overview.
func (o *Options) UseSpec(path string) (err error) {
	var files dsl.Files
	folder := filepath.Dir(o.Path)
	o.Overview, err = openapi.Inspect(path, func(name string) ([]byte, error) {
		text, err := files.ReadTextUnder(dsl.Path(name), openapi.MaxSpecBytes, filepath.Dir(path), folder, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return text, nil
	})
	o.Spec = filepath.ToSlash(path)
	if !filepath.IsAbs(path) || dsl.LiesUnder(folder, path) {
		from, _ := filepath.Abs(folder) // with no working folder, Rel fails too
		to, _ := filepath.Abs(path)
		relative, _ := filepath.Rel(from, to)
		o.Spec = filepath.ToSlash(cmp.Or(relative, to))
	}
	return err
}

// Files is a first policy and its tests.
type Files struct {
	Policy, Tests []byte
	Tools         int
	// Notes say what the author still has to do.
	Notes []string
}

// New makes the files' text. It reads the spec, and writes nothing to the disk.
func New(options Options) (*Files, error) {
	files, policy, readerHosts := new(Files), new(file), options.Hosts
	policy.line(policyHeader)
	if options.Spec != "" {
		api := newAPI(options)
		api.write(policy)
		files.Notes = api.notes()
		readerHosts = readerHosts[min(1, len(readerHosts)):]
	}
	if options.Server != nil {
		options.Server.write(policy)
	}
	if len(readerHosts) > 0 {
		policy.line(readerBlock, list(readerHosts))
	}
	files.Policy = policy.formatted()
	catalog, err := compile(options.Path, files.Policy)
	if err != nil {
		return nil, err
	}
	files.Tools, files.Tests = len(catalog.Tools()), testsFor(catalog, options)
	return files, nil
}

// compile reports only the first fault, as the author has no file yet in which to see the lines.
func compile(path string, text []byte) (*runtime.Catalog, error) {
	policy, diags := dsl.Parse(path, text, dsl.Options{})
	catalog, faults := runtime.Compile(policy, runtime.Options{})
	for _, diag := range append(diags, faults...) {
		if diag.Severity == hcl.DiagError {
			return nil, errors.New(diag.Detail)
		}
	}
	return catalog, nil
}
