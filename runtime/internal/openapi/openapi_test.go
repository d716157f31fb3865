package openapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func TestOpenAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "OpenAPI")
}

type files map[string]string

func (f files) load(options runtime.Options) (*runtime.Catalog, *dsl.Policy, hcl.Diagnostics) {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return runtime.Load("tools.hcl", dsl.Options{FS: fsys}, options)
}

// project is a spec, and a block named api that has the given lines and, unless they say where the API is, a
// server_url.
func project(spec string, policy ...string) files {
	lines := strings.Join(policy, "\n")
	if !strings.Contains(lines, "allowed_hosts") && !strings.Contains(lines, "server_url") {
		lines += "\nserver_url = \"https://api.example.com\""
	}
	return files{"spec.yaml": spec, "tools.hcl": "openapi \"api\" {\nspec = \"spec.yaml\"\n" + lines + "\n}\n"}
}

// document is a spec of a version with the given paths, in YAML's flow style, and any more top-level lines.
func document(version, paths string, more ...string) string {
	key := "openapi"
	if version == "2.0" {
		key = "swagger"
	}
	return strings.ReplaceAll(fmt.Sprintf("%s: %s\npaths: {%s}\n%s\n", key, version, paths, strings.Join(more, "\n")),
		"\t", " ")
}

// get is a 3.1 spec whose operation, run, has these parameters.
func get(path, parameters string, more ...string) string {
	return document("3.1.0", fmt.Sprintf("%q: {get: {operationId: run, parameters: [%s]}}", path, parameters), more...)
}

// post is a 3.1 spec whose operation, run, requires a body with this content.
func post(content string, more ...string) string {
	return document("3.1.0", "/b: {post: {operationId: run, requestBody: {required: true, content: {"+content+"}}}}",
		more...)
}

func postJSON(schema string, more ...string) string {
	return post("application/json: {schema: "+schema+"}", more...)
}

func schemas(named string) string { return "components: {schemas: {" + named + "}}" }

// onRun wraps lines in the block of the operation run.
func onRun(lines ...string) string {
	return "operation \"run\" {\n" + strings.Join(lines, "\n") + "\n}"
}

func messages(diags hcl.Diagnostics, severity hcl.DiagnosticSeverity) (all []string) {
	for _, diag := range diags {
		if diag.Severity == severity {
			all = append(all, diag.Summary+": "+diag.Detail)
		}
	}
	return all
}

func (f files) errors() string {
	_, _, diags := f.load(runtime.Options{})
	return strings.Join(messages(diags, hcl.DiagError), "\n")
}

// lab is a compiled policy in a sealed network, where api.example.com answers everything.
type lab struct {
	*runtime.Catalog
	network  *fixtures.Network
	warnings string
}

func (f files) start() *lab {
	GinkgoHelper()
	network := fixtures.NewNetwork()
	DeferCleanup(network.Close)
	network.Host("api.example.com").Fallback(fixtures.JSON("{}"))
	secrets := func(secret dsl.Secret) (string, error) { return "secret-" + secret.Env, nil }
	catalog, _, diags := f.load(runtime.Options{Network: network, RootCAs: fixtures.RootCAs(), Secrets: secrets})
	Expect(messages(diags, hcl.DiagError)).To(BeEmpty())
	DeferCleanup(catalog.Close)
	return &lab{catalog, network, strings.Join(messages(diags, hcl.DiagWarning), "\n")}
}

// request makes a call that must succeed, and returns what arrived.
func (l *lab) request(name, arguments string) fixtures.Request {
	GinkgoHelper()
	before := len(l.network.Traffic().Requests())
	result := l.Call(context.Background(), name, json.RawMessage(arguments))
	Expect(result.Code()).To(BeEmpty(), "%s", result)
	requests := l.network.Traffic().Requests()
	Expect(requests).To(HaveLen(before + 1))
	return requests[before]
}

// sent is the target and the body of what a call to run sends.
func (l *lab) sent(arguments string) string {
	GinkgoHelper()
	request := l.request("api-run", arguments)
	return strings.TrimSpace(request.Target + " " + string(request.Body))
}

// refusal makes a call that must be refused for its arguments with no contact at all, and returns the reason.
func (l *lab) refusal(name, arguments string) string {
	GinkgoHelper()
	before := len(l.network.Traffic())
	result := l.Call(context.Background(), name, json.RawMessage(arguments))
	Expect(l.network.Traffic()[before:]).To(BeEmpty())
	Expect(result.Code()).To(Equal(tool.InvalidArguments))
	return result.Error.Detail
}

func (l *lab) refused(arguments string) string {
	GinkgoHelper()
	return l.refusal("api-run", arguments)
}

func (l *lab) schema() string { return string(l.Tool("api-run").InputSchema) }

func (l *lab) arguments(name string) []string {
	GinkgoHelper()
	var schema struct{ Properties map[string]json.RawMessage }
	Expect(json.Unmarshal(l.Tool(name).InputSchema, &schema)).To(Succeed())
	return slices.Sorted(maps.Keys(schema.Properties))
}

func (l *lab) names() (names []string) {
	for _, t := range l.Tools() {
		names = append(names, t.Name)
	}
	return names
}
