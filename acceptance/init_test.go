package acceptance_test

import (
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
)

var _ = Describe("skrun init", func() {
	// starts runs init, requires its files to pass at once, and returns the policy with single spaces.
	starts := func(p *project, args ...string) string {
		GinkgoHelper()
		p.exits(0, append([]string{"init"}, args...)...)
		for _, check := range [][]string{{"validate"}, {"test"}, {"fmt", "--check"}} {
			p.exits(0, check...)
		}
		Expect(p.exits(0, "explain").Stdout).NotTo(ContainSubstring("writes "), "every write has \"writes, with approval\"")
		return strings.Join(strings.Fields(p.read("tools.hcl")), " ")
	}
	const (
		paths  = "paths: {'/a/{id}': {get: {parameters: [{name: id, in: path}]}, delete: {}}}\n"
		server = "servers: [{url: 'https://api.example.com/v1'}]\n"
	)
	scheme := func(text string) string { return server + paths + "components: {securitySchemes: {s: " + text + "}}" }

	DescribeTable("writes a read-only policy from a spec",
		func(spec, want string, args ...string) {
			p := newProject(map[string]string{"my api.yaml": "openapi: 3.1.0\n" + spec})
			Expect(starts(p, append(args, "--spec", "my api.yaml")...)).To(ContainSubstring(want))
		},
		Entry("bearer", scheme("{type: http, scheme: Bearer}"), `auth "bearer" { token = secret_env("API_TOKEN") }`),
		Entry("basic", scheme("{type: http, scheme: basic}"), `password = secret_env("API_PASSWORD")`),
		Entry("a key whose name is HCL", scheme(`{type: apiKey, in: query, name: "${k}\"\n}"}`),
			`in = "query" name = "$${k}\"\n}"`),
		Entry("client credentials",
			scheme("{type: oauth2, flows: {clientCredentials: {tokenUrl: 'https://id.example.com/t'}}}")+
				"\nsecurity: [{s: [read]}]", `scopes = ["read"]`),
		Entry("a user's token", scheme("{type: oauth2, flows: {implicit: {}}}"), `auth "bearer"`),
		Entry("another host", server+paths, `server_url = "https://staging.example.com/v1"`, "--host", "staging.example.com"),
		Entry("a local host", server+paths, `server_url = "http://localhost:8080/v1"`, "--host", "localhost:8080"),
		Entry("http by choice", scheme("{type: http, scheme: bearer}"), "allow_http = true", "--host",
			"http://api.example.com"),
		Entry("hosts to read too", server+paths, `allowed_hosts = ["docs.example.com"]`, "--host", "api.example.com",
			"--host", "docs.example.com"),
		Entry("an http server", strings.Replace(server, "https", "http", 1)+paths,
			`server_url = "https://api.example.com/v1"`),
		Entry("no server", paths, "api.example.invalid"),
		Entry("or, with no reads, one write that needs approval", server+"paths: {/a: {post: {}, put: {}}}",
			`approval = "all"`),
		Entry("a read on another server", server+
			"paths: {/a: {get: {}}, /b: {get: {servers: [{url: 'https://files.example.com'}]}}}", `[ "get_a", # GET /a ]`),
		Entry("a token in place of a password", server+paths+`components:
  securitySchemes:
    Basic: {type: http, scheme: basic}
    Sudo: {type: apiKey, in: header, name: Sudo}
    InQuery: {type: apiKey, in: query, name: token}
    InHeader: {type: apiKey, in: header, name: Authorization}
security: [{Basic: []}, {Sudo: []}, {InQuery: []}, {InHeader: []}]`, `in = "header" name = "Authorization"`),
	)

	It("starts from a few plainly harmless reads, and says how to offer more", func() {
		spec := "openapi: 3.1.0\n" + server + `paths:
  /auth.revoke: {get: {}}
  /files.delete: {get: {operationId: getRid}}
  /admin/users: {get: {operationId: listUsers}}
  /runners/registration-token: {get: {}}
  /k: {get: {operationId: listAPIKeys}}
  /a: {get: {operationId: getA, summary: Resets the counter.}}
  /b: {get: {operationId: getB, tags: [Secrets]}}
  /c: {get: {operationId: frobnicate}}
`
		for i := range 20 {
			spec += fmt.Sprintf("  /shelves/books%d: {get: {operationId: listBooks%[1]d}}\n", i)
		}
		p := newProject(map[string]string{"api.yaml": spec})
		Expect(starts(p, "--spec", "api.yaml")).To(ContainSubstring("To offer more"))
		tools := strings.Split(strings.TrimSpace(p.exits(0, "list").Stdout), "\n")[1:]
		Expect(tools).To(And(HaveLen(8), HaveEach(ContainSubstring("GET /shelves/books"))))
	})

	It("writes a reader", func() {
		Expect(starts(newProject(nil), "--host", "*.example.com", "--host", "https://example.org/docs/")).
			To(ContainSubstring(`["*.example.com", "https://example.org/docs/"]`))
		p := newProject(nil)
		Expect(starts(p)).To(ContainSubstring("web_reader"))
		p.exits(0, "validate", "--strict")
	})

	It("finds the spec from a policy in another folder", func() {
		p := newProject(map[string]string{lightsSpec: checkout.read(lightsSpec)})
		p.exits(0, "init", "--spec", lightsSpec, "-c", "agent/")
		p.exits(0, "test", "-c", "agent")
		p.exits(0, "validate", "--strict", "-c", "agent")
	})

	Describe("with a URL", func() {
		var api, forbidden *fixtures.Server
		BeforeEach(func() {
			api, forbidden = harness.StartServer(), harness.StartServer().Forbid()
			api.Route("GET /spec", fixtures.Response{Body: "openapi: 3.1.0\nservers: [{url: /v2}]\n" + paths})
			api.Route("GET /moved", fixtures.Redirect(302, forbidden.URL("/spec")))
		})

		It("downloads the spec, as vendor would", func() {
			p := newProject(nil)
			Expect(starts(p, "--spec", api.URL("/spec"))).To(ContainSubstring(`server_url = "` + api.URL("/v2") + `"`))
			Expect(p.exits(0, "vendor").Stdout).To(ContainSubstring("up to date"))
		})

		It("names a JSON download as JSON, after a byte order mark too", func() {
			const served = "\uFEFF" + `{"openapi": "3.1.0", "paths": {"/a": {"get": {}}}}`
			api.Route("GET /spec", fixtures.JSON(served))
			p := newProject(nil)
			p.exits(0, "init", "--spec", api.URL("/spec"))
			Expect(p.read("specs/api.json")).To(Equal(served))
		})

		It("follows no redirect to another origin, and then leaves nothing", func() {
			p := newProject(nil)
			p.exits(1, "init", "--spec", api.URL("/moved"))
			Expect(forbidden).To(harness.BeUntouched())
			Expect(os.ReadDir(p.dir)).To(BeEmpty())
		})

		DescribeTable("says that a URL leads to a login page", func(path string) {
			api.Route("GET /here", fixtures.Redirect(302, "/user/signin?next=spec"))
			api.Route("GET /there", fixtures.Redirect(302, forbidden.URL("/oauth2/authorize")))
			api.Route("GET /user/signin", fixtures.HTML("<html><p>Who are you?"))
			api.Route("GET /form", fixtures.HTML(`<html><form><input name="p" type="password">`))
			Expect(newProject(nil).exits(1, "init", "--spec", api.URL(path)).Stderr).To(ContainSubstring("a login page"))
			Expect(forbidden).To(harness.BeUntouched())
		}, Entry(nil, "/here"), Entry(nil, "/there"), Entry(nil, "/form"))

		DescribeTable("never overwrites",
			func(name string) {
				p := newProject(map[string]string{name: "mine"})
				Expect(p.exits(2, "init", "--spec", api.URL("/spec")).Stderr).To(ContainSubstring(name + " already exists"))
				Expect(p.read(name)).To(Equal("mine"))
				Expect(os.ReadDir(p.dir)).To(HaveLen(1))
			},
			Entry(nil, "tools.hcl"), Entry(nil, "tools.test.hcl"), Entry(nil, "specs/api.yaml"),
		)
	})

	DescribeTable("names the cause of bad input, and writes nothing",
		func(cause string, args ...string) {
			p := newProject(map[string]string{"page.html": "<html>", "empty.yaml": "openapi: 3.1.0"})
			Expect(p.exits(2, append([]string{"init"}, args...)...).Stderr).To(ContainSubstring(cause))
			Expect(os.ReadDir(p.dir)).To(HaveLen(2))
		},
		Entry(nil, "page.html: the file is a web page", "--spec", "page.html"),
		Entry(nil, "empty.yaml: the spec has no operations", "--spec", "empty.yaml"),
		Entry(nil, "missing.yaml", "--spec", "missing.yaml"),
		Entry(nil, "anyone can register", "--host", "*.com"),
	)
})
