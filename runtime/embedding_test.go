package runtime_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
	"github.com/skrun/skrun/specs"
)

var _ = Describe("the Go API", func() {
	It("compiles the same policy from a file, from bytes and from an fs.FS", func() {
		source := []byte(lightsBlock(lightsServer))
		spec, _ := fs.ReadFile(specs.FS, "lights.json")
		files, dir := fstest.MapFS{"etc/tools.hcl": {Data: source}, "etc/lights.json": {Data: spec}}, GinkgoT().TempDir()
		Expect(os.CopyFS(dir, files)).To(Succeed())
		onDisk, _, _ := runtime.Load(filepath.Join(dir, "etc", "tools.hcl"), dsl.Options{}, runtime.Options{})
		inFS, _, _ := runtime.Load("etc", dsl.Options{FS: files}, runtime.Options{})
		inMemory, _ := compileText(string(source), runtime.Options{})
		Expect(onDisk.Tools()).To(HaveLen(2))
		Expect([]string{inFS.Digest(), inMemory.Digest()}).To(HaveEach(onDisk.Digest()))
	})

	It("reports every fault in one error", func() {
		policy, diags := dsl.Parse("tools.hcl", []byte("web_reader \"a\" {\n  colour = 1\n  timeout = 3\n}"), dsl.Options{})
		Expect(policy.Err(diags)).To(MatchError(And(ContainSubstring("line 2"), ContainSubstring("line 3"))))
	})

	It("enforces an edit, and checks it as it would the file", func() {
		edited := func(edit func(*dsl.OpenAPI)) (*runtime.Catalog, error) {
			policy, _ := dsl.Parse("tools.hcl", []byte(lightsBlock(lightsServer)), dsl.Options{FS: specs.FS})
			edit(policy.Imports[0])
			catalog, diags := runtime.Compile(policy, runtime.Options{})
			return catalog, policy.Err(diags)
		}
		catalog, err := edited(func(lights *dsl.OpenAPI) {
			lights.Operations = []*dsl.Operation{{ID: "change_light_state",
				Parameters: []*dsl.Parameter{{In: "path", WireName: "id", Value: []byte(`"7"`)}}}}
		})
		Expect(err).NotTo(HaveOccurred())
		request, _ := catalog.DryRun("lights-change_light_state", nil)
		Expect(request.URL).To(Equal("https://lights.example.com/v1/Light/7"))
		Expect(edited(func(lights *dsl.OpenAPI) { lights.Include = []string{"nothing"} })).Error().
			To(MatchError(ContainSubstring("nothing")))
		Expect(edited(func(lights *dsl.OpenAPI) { lights.Approval = "write" })).Error().
			To(MatchError(ContainSubstring(`"writes"`)))
	})

	It("gives each of many goroutines its own answer", func() {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer)+
			"profile \"p\" {\ntools = [\"*\"]\ndiscovery = \"search\"\n}", runtime.Options{Audit: new(strings.Builder)})
		api.RouteFunc("POST /v1/Light/{id}", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.PathValue("id"))
		})
		var calls sync.WaitGroup
		for i := range 32 {
			calls.Go(func() {
				defer GinkgoRecover()
				view, _ := catalog.Profile("p")
				Expect(changeLight(view, fmt.Sprintf(`{"id": "%d"}`, i)).Body).To(MatchJSON(fmt.Sprintf(`"%d"`, i)))
				Expect(searchFor(view, "change", 1)).To(HaveLen(1))
			})
		}
		calls.Wait()
		Expect(api.Requests()).To(HaveLen(32))
	})

	Describe("Options.Auth", func() {
		withAuth := func(auth func(*http.Request) error) (*runtime.Catalog, *fixtures.Server) {
			return inSealedNetwork(lightsBlock(lightsServer, `auth "callback" {}`), runtime.Options{
				Auth: func(_ context.Context, request *http.Request, _ *tool.Operation) error { return auth(request) },
			})
		}

		It("gets the operation's metadata, with its scopes", func() {
			files := fstest.MapFS{"tools.hcl": {Data: []byte(lightsBlock(lightsServer, `auth "callback" {}`))},
				"lights.json": {Data: []byte(`{
				"openapi": "3.0.4", "info": {"title": "Lights", "version": "2"},
				"paths": {"/a/{id}": {"delete": {"operationId": "drop", "security": [{"oauth": ["lights:write"]}, {"key": []}],
					"parameters": [{"name": "id", "in": "path", "required": true}]}}}}`)}}
			network := fixtures.NewNetwork()
			DeferCleanup(network.Close)
			var got *tool.Operation
			catalog, policy, diags := runtime.Load("tools.hcl", dsl.Options{FS: files}, runtime.Options{
				Network: network,
				Auth: func(_ context.Context, request *http.Request, operation *tool.Operation) error {
					got = operation
					return errors.New("no token for " + request.URL.Path)
				},
			})
			Expect(policy.Err(diags)).To(Succeed())
			Expect(catalog.Call(context.Background(), "lights-drop", []byte(`{"id": "1"}`)).Error).
				To(MatchError("AUTH_FAILED: no token for /v1/a/1"))
			Expect(got).To(And(HaveField("API", tool.API{Title: "Lights", Version: "2"}), HaveField("ID", "drop"),
				HaveField("Method", "DELETE"),
				HaveField("Path", "/a/{id}"), HaveField("Security",
					[]map[string][]string{{"oauth": {"lights:write"}}, {"key": nil}})))
			Expect(network.Traffic()).To(BeEmpty())
		})

		It("can sign the body, and what it adds is a secret", func() {
			catalog, api := withAuth(func(request *http.Request) error {
				body, _ := request.GetBody()
				text, err := io.ReadAll(body)
				request.URL.RawQuery = fmt.Sprintf("signature=signed-%d-bytes", len(text))
				return err
			})
			api.RouteFunc("POST /v1/Light/1", func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, r.URL.RawQuery)
			})
			Expect(changeLight(catalog, `{"id": "1", "isOn": true}`).String()).
				To(And(ContainSubstring("signature=[redacted]"), Not(ContainSubstring("signed-"))))
			Expect(api.Requests()).
				To(HaveExactElements(And(HaveField("Target", HaveSuffix("signed-13-bytes")), HaveField("Body", HaveLen(13)))))
		})

		DescribeTable("cannot move the request past the gate", func(move func(*http.Request)) {
			catalog, api := withAuth(func(request *http.Request) error { move(request); return nil })
			Expect(listLights(catalog).Code()).To(Equal(tool.DomainNotAllowed))
			Expect(api.Traffic()).To(BeEmpty())
		},
			Entry("to another host", func(r *http.Request) { r.URL.Host = "admin.example.test" }),
			Entry("to another path", func(r *http.Request) { r.URL.Path = "/admin" }),
			Entry("to http", func(r *http.Request) { r.URL.Scheme = "http" }),
		)
	})

	Describe("Options.ReadResponse", func() {
		reading := func(read func(io.Reader) (json.RawMessage, error), lines ...string) (*runtime.Catalog, *fixtures.Server) {
			return inSealedNetwork(lightsBlock(append(lines, lightsServer)...), runtime.Options{
				ReadResponse: func(_ context.Context, _ *tool.Operation, response *http.Response) (json.RawMessage, error) {
					return read(response.Body)
				},
			})
		}

		It("gets the body as it arrives", func() {
			catalog, api := reading(func(body io.Reader) (json.RawMessage, error) {
				return bufio.NewReader(body).ReadBytes('\n')
			})
			api.RouteFunc("GET /v1/Light", func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, "{\"event\": 1}\n")
				w.(http.Flusher).Flush()
				select {
				case <-r.Context().Done():
				case <-time.After(time.Minute):
				}
			})
			Expect(listLights(catalog).Body).To(MatchJSON(`{"event": 1}`))
		})

		It("may decline, and is not asked about an error", func() {
			asked := 0
			catalog, api := reading(func(io.Reader) (json.RawMessage, error) { asked++; return nil, nil })
			Expect(listLights(catalog).Body).To(MatchJSON(`{"private": true}`))
			api.Route("GET /v1/Light", fixtures.Response{Status: 500})
			Expect(listLights(catalog).Code()).To(Equal(tool.HTTPStatus))
			Expect(asked).To(Equal(1))
		})

		It("is held to max_bytes", func() {
			catalog, _ := reading(func(body io.Reader) (json.RawMessage, error) { return io.ReadAll(body) }, "max_bytes = 5")
			Expect(listLights(catalog).Code()).To(Equal(tool.TooLarge))
		})

		It("cannot pass off the rest of a body as the whole by declining late", func() {
			catalog, _ := reading(func(body io.Reader) (json.RawMessage, error) {
				_, err := body.Read(make([]byte, 3))
				return nil, err
			})
			Expect(listLights(catalog)).To(And(HaveField("Code()", tool.Internal), HaveField("Body", BeEmpty())))
		})
	})

	It("sends exactly what Options.Approve saw, whatever it does to its copy", func() {
		var saw string
		catalog, api := inSealedNetwork(lightsBlock(lightsServer, `approval = "writes"`), runtime.Options{
			Approve: func(_ context.Context, approval runtime.Approval) (bool, error) {
				saw = string(approval.Request.Body)
				clear(approval.Request.Body)
				return true, nil
			},
		})
		Expect(changeLight(catalog, `{"id": "1", "isOn": true}`).Error).NotTo(HaveOccurred())
		Expect(string(api.Requests()[0].Body)).To(And(Equal(saw), MatchJSON(`{"isOn": true}`)))
	})

	It("is shown in the manual only by code that the examples run", func() {
		words := func(path string) string {
			text, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			return strings.Join(strings.Fields(string(text)), " ")
		}
		blocks := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(words("../docs/embedding.md"), -1)
		Expect(blocks).NotTo(BeEmpty())
		for _, block := range blocks {
			Expect(words("example_test.go") + words("agent/example_test.go")).To(ContainSubstring(block[1]))
		}
	})
})
