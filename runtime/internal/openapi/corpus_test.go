package openapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/hashicorp/hcl/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v4"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/tool"
)

// corpus is a folder of real specs, with a manifest.tsv whose "file" and "operations" columns list them.
var corpus = os.Getenv("SKRUN_SPEC_CORPUS")

func needCorpus() {
	if corpus == "" {
		Skip("SKRUN_SPEC_CORPUS is not set")
	}
}

func corpusSpecs() (paths []string) {
	manifest, err := os.ReadFile(filepath.Join(corpus, "manifest.tsv"))
	Expect(err).NotTo(HaveOccurred())
	rows := strings.Split(strings.TrimSpace(string(manifest)), "\n")
	header := strings.Split(rows[0], "\t")
	for _, row := range rows[1:] {
		if cells := strings.Split(row, "\t"); cells[slices.Index(header, "operations")] != "0" {
			paths = append(paths, filepath.Join(corpus, cells[slices.Index(header, "file")]))
		}
	}
	return paths
}

func policyFor(spec string) *dsl.Policy {
	block := dsl.NewOpenAPI("api")
	block.Spec, block.ServerURL = dsl.Path(spec), "https://api.example.com"
	return &dsl.Policy{Imports: []*dsl.OpenAPI{block}, Dir: filepath.Dir(spec)}
}

// sampleRequest builds a request from generated arguments, with as many optional ones as the tool accepts.
func sampleRequest(catalog *runtime.Catalog, t *tool.Tool, seed uint64) (request tool.Request, refusal *tool.Error) {
	text := t.InputSchema
	if t.CheckedSchema != nil {
		text = t.CheckedSchema()
	}
	schema := fields(text)
	defs, _ := schema["$defs"].(object)
	for attempt := range 40 {
		s := sampler{rand.New(rand.NewPCG(uint64(attempt), seed)), defs, 3 - attempt/10}
		arguments, _ := json.Marshal(s.object(schema, 0))
		var result tool.Result
		if request, result = catalog.DryRun(t.Name, arguments); result.Error == nil {
			return request, nil
		}
		refusal = result.Error
	}
	return request, refusal
}

// ownReading is a spec as kin-openapi's own loader reads it, or nil unless that finds it valid.
func ownReading(path string) *openapi3.T {
	loader := openapi3.NewLoader()
	loader.ReadFromURIFunc = openapi3.ReadFromFile
	doc, err := loader.LoadFromFile(path)
	if err != nil || doc.Validate(context.Background(), openapi3.DisableExamplesValidation()) != nil {
		return nil
	}
	return doc
}

var ambiguous = regexp.MustCompile(`more than one oneOf|subschemas [\d, ]+ matched`)

var pathVariable = regexp.MustCompile(`\{([^}]+)\}`)

func validate(request tool.Request, contract *openapi.Contract, route *routers.Route) error {
	r, err := http.NewRequest(request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return err
	}
	if request.Header != nil {
		r.Header = request.Header
	}
	found, values, err := contract.FindRoute(r)
	if err != nil {
		return err
	}
	// Some specs have two paths that differ only in their variables' names.
	variables, own := maps.Clone(values), pathVariable.FindAllStringSubmatch(route.Path, -1)
	for i, match := range pathVariable.FindAllStringSubmatch(found.Path, len(own)) {
		variables[own[i][1]] = values[match[1]]
	}
	return openapi3filter.ValidateRequest(context.Background(), &openapi3filter.RequestValidationInput{
		Request: r, PathParams: variables, Route: route,
		Options: &openapi3filter.Options{
			AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true,
		},
	})
}

// validateDecodable validates all of a request that the validator can read, which is no body of an image or the like.
func validateDecodable(request tool.Request, contract *openapi.Contract, route routers.Route) error {
	route.Operation, route.PathItem = openapi.DecodableOnly(route.Operation), new(*route.PathItem)
	route.PathItem.Parameters = openapi.DecodableOnly(&openapi3.Operation{
		Parameters: route.PathItem.Parameters,
	}).Parameters
	err := validate(request, contract, &route)
	if parse, ok := errors.AsType[*openapi3filter.ParseError](err); ok &&
		parse.Kind == openapi3filter.KindUnsupportedFormat {
		return nil // the parameters are checked first
	}
	return err
}

type tally struct{ passed, of int }

func (t *tally) count(what string, err error) {
	t.of++
	if err == nil {
		t.passed++
	} else {
		GinkgoWriter.Printf("%s: %.300s\n", what, strings.Join(strings.Fields(err.Error()), " "))
	}
}

func (t *tally) share() float64 { return float64(t.passed) / float64(t.of) }

func (t *tally) String() string {
	return fmt.Sprintf("%d of %d (%.2f%%)", t.passed, t.of, 100*t.share())
}

var _ = Describe("the corpus", func() {
	BeforeEach(needCorpus)

	It("gives schemas that compile, and requests that kin-openapi accepts", func() {
		var built, asLoadedHere, asLoadedThere, whole tally
		for _, path := range corpusSpecs() {
			policy := policyFor(path)
			catalog, diags := runtime.Compile(policy, runtime.Options{})
			Expect(messages(diags, hcl.DiagError)).To(BeEmpty())
			contract, err := openapi.OpenContract(policy, policy.Imports[0])
			Expect(err).NotTo(HaveOccurred())
			doc := ownReading(path)
			for _, t := range catalog.Tools() {
				name := filepath.Base(path) + " " + t.Name
				Expect(check.New(t.InputSchema).Err()).To(Succeed(), name)
				request, refusal := sampleRequest(catalog, t, 0)
				// A tool takes a value that fits two members of a oneOf. By the spec that is no valid argument, so another is
				// drawn.
				for seed := uint64(1); seed < 10 && refusal == nil; seed++ {
					if err := validateDecodable(request, contract, *contract.Route(t.Name)); err == nil ||
						!ambiguous.MatchString(err.Error()) {
						break
					}
					request, refusal = sampleRequest(catalog, t, seed)
				}
				if refusal != nil {
					built.count("unbuilt "+name, refusal)
					continue
				}
				built.count(name, nil)
				asLoadedHere.count("here "+name, validateDecodable(request, contract, *contract.Route(t.Name)))
				if doc == nil || doc.Paths.Value(t.Path) == nil {
					continue
				}
				if item := doc.Paths.Value(t.Path); item.GetOperation(t.Method) != nil &&
					item.GetOperation(t.Method).OperationID == contract.Route(t.Name).Operation.OperationID {
					route := &routers.Route{
						Spec: doc, Path: t.Path, PathItem: item, Method: t.Method, Operation: item.GetOperation(t.Method),
					}
					asLoadedThere.count("there "+name, validateDecodable(request, contract, *route))
					whole.count("whole "+name, validate(request, contract, route))
				}
			}
		}
		AddReportEntry("requests built", built.String())
		AddReportEntry("accepted, in every spec as it is loaded here", asLoadedHere.String())
		AddReportEntry("accepted, in the specs that kin-openapi itself loads and finds valid", asLoadedThere.String())
		AddReportEntry("accepted, in those specs, counting what it cannot decode as refused", whole.String())
		Expect(built.share()).To(BeNumerically(">=", 0.999))
		Expect(asLoadedThere.share()).To(BeNumerically(">=", 0.99))
	})
})

func BenchmarkCompile(b *testing.B) {
	if corpus == "" {
		b.Skip("SKRUN_SPEC_CORPUS is not set")
	}
	for _, c := range []struct{ name, file, include string }{
		{"github", "github.json", "*"}, {"github-few", "github.json", "gists/*"}, {"stripe", "stripe.yaml", "*"},
		{"kubernetes", "kubernetes.json", "*"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				policy := policyFor(filepath.Join(corpus, c.file))
				policy.Imports[0].Include = []string{c.include}
				if _, diags := runtime.Compile(policy, runtime.Options{}); diags.HasErrors() {
					b.Fatal(diags)
				}
			}
		})
	}
}

// BenchmarkBareYAML is the floor for BenchmarkCompile's stripe.
func BenchmarkBareYAML(b *testing.B) {
	text, err := os.ReadFile(filepath.Join(corpus, "stripe.yaml"))
	if err != nil {
		b.Skip("SKRUN_SPEC_CORPUS has no stripe.yaml")
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := yaml.Unmarshal(text, new(yaml.Node)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRequest(b *testing.B) {
	catalog, _, _ := project(document("3.1.0",
		`"/lights/{id}": {post: {operationId: run, parameters: [{name: id, in: path}, {name: fade, in: query}],
		requestBody: {content: {application/json: {schema: {properties: {on: {type: boolean}, level: {type: integer}}}}}}}}`),
		`parameter "body" "level" { maximum = 80 }`).load(runtime.Options{})
	b.ReportAllocs()
	for b.Loop() {
		if _, result := catalog.DryRun("api-run", []byte(`{"id":"7","fade":2,"on":true,"level":50}`)); result.Error != nil {
			b.Fatal(result.Error)
		}
	}
}
