// Package starter writes a first policy, which only reads, and tests that pass on it.
package starter

import (
	"bytes"
	"embed"
	"errors"
	"slices"
	"strings"
	"text/template"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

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
	// Hosts are valid allowlist entries. With a spec, the first is where the API is. The rest are a reader's.
	Hosts []string
}

// Files is a first policy and its tests.
type Files struct {
	Policy, Tests []byte
	Tools         int
	// Notes say what the author still has to do.
	Notes []string
}

// New writes the files' text. It reads the spec, and writes nothing to the disk.
func New(options Options) (*Files, error) {
	files := new(Files)
	policy := struct {
		API   *api
		Hosts []string
	}{Hosts: options.Hosts}
	if options.Spec != "" {
		policy.API = newAPI(options)
		policy.Hosts, files.Notes = options.Hosts[min(1, len(options.Hosts)):], policy.API.notes()
	}
	files.Policy = render("policy.hcl.tmpl", policy)
	catalog, diags := compile(options.Path, files.Policy)
	if diags.HasErrors() {
		first := diags[slices.IndexFunc(diags, func(diag *hcl.Diagnostic) bool { return diag.Severity == hcl.DiagError })]
		return nil, errors.New(first.Detail)
	}
	files.Tools, files.Tests = len(catalog.Tools()), render("tests.hcl.tmpl", newTests(catalog, options.Overview))
	return files, nil
}

func compile(path string, text []byte) (*runtime.Catalog, hcl.Diagnostics) {
	policy, diags := dsl.Parse(path, text, dsl.Options{})
	catalog, faults := runtime.Compile(policy, runtime.Options{})
	return catalog, append(diags, faults...)
}

//go:embed *.tmpl
var templates embed.FS

func render(name string, data any) []byte {
	functions := template.FuncMap{"quote": quote, "list": list}
	var text bytes.Buffer
	if err := template.Must(template.New(name).Funcs(functions).ParseFS(templates, name)).Execute(&text, data); err != nil {
		panic(err) // the templates are ours, and tested
	}
	return hclwrite.Format(text.Bytes())
}

// quote writes a string on one line, so that nothing in it is HCL.
func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
