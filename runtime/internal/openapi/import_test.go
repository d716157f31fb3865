package openapi_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/routers"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("an import", func() {
	spec := document("3.2.0", `
		/issues: {get: {operationId: issues/list, tags: [issues], summary: List, description: All of them.},
			post: {operationId: issues/create, tags: [issues]}},
		"/issues/{n}/lock": {put: {tags: [admin], deprecated: true}, additionalOperations: {COPY: {operationId: copy}}},
			/me: {head: {operationId: me}}`)

	DescribeTable("selects",
		func(policy string, want ...string) {
			Expect(project(spec, policy).start().names()).To(HaveExactElements(want))
		},
		Entry("everything, in order", "", "api-issues_list", "api-issues_create", "api-put_issues_n_lock", "api-copy",
			"api-me"),
		Entry("by id", `include = ["issues/*", "m?"]`, "api-issues_list", "api-issues_create", "api-me"),
		Entry("by the id in a tool's name", `include = ["issues_list", "put_*"]`, "api-issues_list", "api-put_issues_n_lock"),
		Entry("by tag, less what is excluded", "include = [\"tag:*\"]\nexclude = [\"tag:admin\", \"*create\"]",
			"api-issues_list"),
		Entry("by route, across slashes", `exclude = ["* /issues/*", "post /issues"]`, "api-issues_list", "api-me"),
		Entry("reads", "read_only = true", "api-issues_list", "api-me"),
		Entry("under a new name", "include = [\"me\"]\noperation \"me\" { name = \"whoami\" }", "api-whoami"),
	)

	DescribeTable("refuses a policy with",
		func(policy, want string) { Expect(project(spec, policy).errors()).To(ContainSubstring(want)) },
		Entry("a glob that matches nothing", `exclude = ["tag:admins"]`, `Did you mean "tag:admin"?`),
		Entry("an unknown operation", `operation "issues/lst" {}`, `Did you mean "issues/list"?`),
		Entry("a block for an operation that is left out", "read_only = true\noperation \"copy\" {}",
			"Operation not selected"),
		Entry("two blocks for one operation", "operation \"issues/list\" {}\noperation \"GET /issues\" {}", "same operation"),
		Entry("nothing left", "read_only = true\ninclude = [\"copy\"]", "leave none"),
		Entry("one name for two", "operation \"me\" { name = \"a\" }\noperation \"copy\" { name = \"a\" }",
			"Two operations are named"),
		Entry("a filter that is not jq", `operation "me" { response_filter = "{" }`, "not valid jq"),
		Entry("no room for a name", "max_name_length = 8", "at least 16"),
		Entry("no server", `allowed_hosts = ["api.example.com"]`, "server_url ="),
	)

	It("ends a long or repeated name in a hash that the selection does not change", func() {
		spec := document("3.1.0",
			"/a: {get: {operationId: x}}, /b: {get: {operationId: x}}, /c: {get: {operationId: "+strings.Repeat("y", 80)+"}}")
		names := project(spec).start().names()
		Expect(names).To(HaveExactElements("api-x", MatchRegexp(`^api-x_\w{8}$`), MatchRegexp(`^api-y{51}_\w{8}$`)))
		Expect(project(spec, `exclude = ["GET /a"]`).start().names()).To(Equal(names[1:]))
	})

	It("describes each tool from the spec, the method and the policy", func() {
		l := project(spec, `description = "Our tracker."`, `approval = "writes"`,
			"operation \"copy\" {\napproval = false\ntimeout = \"1s\"\n}").start()
		list, lock, copied := l.Tool("api-issues_list"), l.Tool("api-put_issues_n_lock"), l.Tool("api-copy")
		Expect(list.Description).To(Equal("Our tracker.\n\nList\n\nAll of them."))
		Expect(lock.Description).To(Equal("Our tracker.\n\nPUT /issues/{n}/lock\n\nDeprecated." +
			"\n\nA person will be asked to approve each call."))
		Expect(list.Annotations).To(Equal(tool.Annotations{ReadOnly: true, Idempotent: true, OpenWorld: true}))
		Expect(lock.Annotations).To(Equal(tool.Annotations{Destructive: true, Idempotent: true, OpenWorld: true}))
		Expect([]bool{list.Approval, lock.Approval, copied.Approval}).To(Equal([]bool{false, true, false}))
		Expect(copied.Limits.Timeout).To(Equal(time.Second))
		Expect(l.request("api-copy", `{"n":"1"}`).Method).To(Equal("COPY"))
	})

	Describe("finds its server", func() {
		const hosts = `allowed_hosts = ["api.example.com"]`
		regions := get("/q", "",
			`servers: [{url: "https://{region}.example.com/{v}/", variables: {region: {default: api, enum: [eu, api, us]}, v: `+
				`{default: v1}}}]`)

		DescribeTable("",
			func(spec, policy, want string) {
				Expect(project(spec, hosts, policy).start().sent(`{}`)).To(Equal(want))
			},
			Entry("on the operation before the path and the document",
				document("3.1.0",
					"/q: {servers: [{url: 'https://api.example.com/path'}], get: {operationId: run, servers: [{url: "+
						"'https://api.example.com/own'}]}}"), "", "/own/q"),
			Entry("relative to spec_url", get("/q", "", "servers: [{url: ../v2}]"),
				`spec_url = "https://api.example.com/docs/a/spec.json"`, "/docs/v2/q"),
			Entry("at spec_url's origin", get("/q", ""), `spec_url = "https://api.example.com/docs/spec.json"`, "/q"),
			Entry("over https if 2.0 offers it", document("2.0", "/q: {get: {operationId: run}}", "host: api.example.com",
				"schemes: [http, https]", "basePath: v1"), "", "/v1/q"),
			Entry("with the policy's variables", regions, `server_variables = { v = "v3" }`, "/v3/q"),
		)

		It("from the model's choice, within the enum and the allowlist", func() {
			l := project(regions, `allowed_hosts = ["api.example.com", "eu.example.com"]`, `server_arguments = ["region"]`).
				start()
			l.network.Host("eu.example.com").Fallback(fixtures.JSON("{}"))
			l.network.Host("us.example.com").Forbid()
			Expect(l.warnings).To(ContainSubstring("Calls to https://us.example.com/v1 will be refused"))
			Expect(l.request("api-run", `{}`).Host).To(Equal("api.example.com"))
			Expect(l.request("api-run", `{"region":"eu"}`).Host).To(Equal("eu.example.com"))
			Expect(l.refused(`{"region":"eu.example.com/"}`)).To(ContainSubstring("region must be one of"))
			Expect(l.Call(context.Background(), "api-run", []byte(`{"region":"us"}`)).Code()).To(Equal(tool.DomainNotAllowed))
			Expect(l.network.Traffic().Leaks()).To(BeEmpty())
		})

		DescribeTable("or refuses",
			func(policy, want string) { Expect(project(regions, hosts, policy).errors()).To(ContainSubstring(want)) },
			Entry("an open variable as an argument", `server_arguments = ["v"]`, "no enum for {v}"),
			Entry("a value outside the enum", `server_variables = { region = "mars" }`, `does not allow "mars"`),
			Entry("an unknown variable", `server_variables = { regoin = "eu" }`, `Did you mean "region"?`),
		)

		DescribeTable("and checks a variable in each server that has it",
			func(variables, policy, want string) {
				second := `get: {servers: [{url: 'https://api.example.com/b/{v}', variables: {` + variables + `}}]}`
				spec := document("3.1.0", "/a: {get: {}}, /b: {"+second+"}, /c: {"+second+"}",
					"servers: [{url: 'https://api.example.com/{v}', variables: {v: {default: v1, enum: [v1, v2]}}}]")
				Expect(strings.Count(project(spec, hosts, policy).errors(), want)).To(Equal(1))
			},
			Entry("for an enum", "v: {default: v1}", `server_arguments = ["v"]`, "no enum for {v}"),
			Entry("for the policy's value", "v: {default: v1, enum: [v1]}", `server_variables = { v = "v2" }`,
				`does not allow "v2"`),
			Entry("for any value", "", "", "gives it no value"),
		)
	})

	Describe("sends credentials", func() {
		spec := document("3.1.0",
			`/a: {get: {operationId: inherits, parameters: [{name: x-key, in: header}, {name: X-Team, in: header}]}},
			/b: {get: {operationId: open, security: []}}, /c: {get: {operationId: either, security: [{}, {other: []},
				{token: []}, {key: []}]}},
			/d: {get: {operationId: both, security: [{key: [], token: []}]}},
				/e: {get: {operationId: unmet, security: [{key: [], other: []}]}}`,
			"security: [{key: []}]", `components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Key},
				other: {type: apiKey, in: query, name: k}, token: {type: http, scheme: bearer}}}`)
		const key, token = "auth \"api_key\" {\nscheme = \"key\"\nkey = secret_env(\"K\")\n}", "auth \"bearer\" {\nscheme " +
			"= \"token\"\ntoken = secret_env(\"T\")\n}"

		DescribeTable("as the operation's requirements say",
			func(id, want string) {
				header := project(spec, key, token).start().request("api-"+id, `{}`).Header
				Expect(header.Get("X-Key") + "|" + header.Get("Authorization")).To(Equal(want))
			},
			EntryDescription("%[1]s"),
			Entry(nil, "inherits", "secret-K|"), Entry(nil, "open", "|"), Entry(nil, "either", "|Bearer secret-T"),
			Entry(nil, "both", "secret-K|Bearer secret-T"), Entry(nil, "unmet", "|"),
		)

		It("always, if they have no scheme, and counts them towards a requirement", func() {
			l := project(spec, key, `auth "bearer" { token = secret_env("T") }`).start()
			Expect(l.request("api-open", `{}`).Header).To(HaveKey("Authorization"))
			Expect(l.request("api-both", `{}`).Header).To(HaveKey("X-Key"))
		})

		It("and hides the parameters that they and the headers fill", func() {
			Expect(project(spec, key, `headers = { x-team = "a" }`).start().arguments("api-inherits")).To(BeEmpty())
		})

		It("or says why not", func() {
			Expect(project(spec, `auth "api_key" { key = secret_env("K") }`).errors()).
				To(ContainSubstring("Say where the key goes"))
			Expect(project(spec, strings.Replace(key, `= "key"`, `= "keys"`, 1)).errors()).
				To(ContainSubstring(`Did you mean "key"?`))
			Expect(project(spec, token, `include = ["open"]`).start().warnings).To(ContainSubstring("Credential never sent"))
		})
	})

	It("gives its operations as a router, with responses and examples", func() {
		l := project(document("2.0",
			`"/u/{id}": {get: {operationId: run, responses: {200: {schema: {$ref: '#/definitions/U'},
				examples: {application/json: {n: 1}}}}}},
			/u/me: {get: {operationId: me}}`, "definitions: {U: {properties: {n: {type: integer}}}}"),
			`server_url = "https://api.example.com/v1"`).start()
		contract, err := openapi.OpenContract(l.Policy(), l.Policy().Imports[0])
		Expect(err).NotTo(HaveOccurred())
		route, variables, err := contract.FindRoute(httptest.NewRequest(http.MethodGet, "/v1/u/a%2Fb", nil))
		Expect(err).NotTo(HaveOccurred())
		Expect(route).To(BeIdenticalTo(contract.Route("api-run")))
		Expect(variables).To(Equal(map[string]string{"id": "a/b"}))
		reply := route.Operation.Responses.Status(http.StatusOK).Value.Content["application/json"]
		Expect(reply.Example).To(Equal(object{"n": 1.0}))
		Expect(reply.Schema.Value.VisitJSON(object{"n": "x"})).NotTo(Succeed())
		route, _, _ = contract.FindRoute(httptest.NewRequest(http.MethodGet, "/v1/u/me", nil))
		Expect(route.Operation.OperationID).To(Equal("me"))
		_, _, err = contract.FindRoute(httptest.NewRequest(http.MethodPut, "/v1/u/me", nil))
		Expect(err).To(MatchError(routers.ErrMethodNotAllowed))
	})

	DescribeTable("gives a model that kin-openapi can check and print, though it is recursive",
		func(version, named string) {
			l := project(strings.Replace(postJSON(ref("A"), schemas(named)), "3.1.0", version, 1)).start()
			contract, err := openapi.OpenContract(l.Policy(), l.Policy().Imports[0])
			Expect(err).NotTo(HaveOccurred())
			check := func(body string) error {
				request := tool.Request{
					Method: http.MethodPost, URL: "/b", Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body),
				}
				return validate(request, contract, contract.Route("api-run"))
			}
			Expect(check(`{"n":1}`)).To(Succeed())
			Expect(check(`{"n":"x"}`).Error()).To(And(ContainSubstring("integer"), Not(ContainSubstring("skrun"))))
		},
		EntryDescription("%s %s"),
		Entry(nil, "3.0.3", "A: {properties: {n: {type: integer}, next: "+ref("A")+"}}"),
		Entry(nil, "3.1.0", "A: &a {properties: {n: {type: integer}, next: *a}}"),
		Entry(nil, "3.0.3",
			"A: {oneOf: ["+ref("B")+", {type: string}]}, B: {allOf: ["+ref("A")+"], properties: {n: {type: integer}}}"),
		Entry(nil, "3.1.0",
			"A: {oneOf: ["+ref("B")+", {type: string}]}, B: {allOf: ["+ref("A")+"], properties: {n: {type: integer}}}"),
	)

	It("leaves out of that model only what the validator cannot read back", func() {
		l := project(document("3.0.3",
			`/b: {post: {operationId: run, parameters: [{name: n, in: query, schema: {type: integer}},
			{name: expand, in: query, style: deepObject, schema: {type: array, items: {type: string}}}],
			requestBody: {content: {`+formType+
				`: {encoding: {tags: {style: deepObject}}, schema: {type: object, additionalProperties: false,
				required: [tags, m], properties: {m: {type: integer}, tags: {type: array, items: {type: string}}}}}}}}}`)).start()
		contract, err := openapi.OpenContract(l.Policy(), l.Policy().Imports[0])
		Expect(err).NotTo(HaveOccurred())
		request, _ := l.DryRun("api-run", []byte(`{"n":1,"expand":["a"],"tags":["b"],"m":2}`))
		Expect(validate(request, contract, contract.Route("api-run"))).To(Succeed())
		wrongQuery, wrongBody := request, request
		wrongQuery.URL, wrongBody.Body = strings.Replace(request.URL, "n=1", "n=x", 1), []byte("tags[0]=b")
		Expect(validate(wrongQuery, contract, contract.Route("api-run"))).To(MatchError(ContainSubstring(`"n"`)))
		Expect(validate(wrongBody, contract, contract.Route("api-run"))).To(MatchError(ContainSubstring(`"m"`)))
	})

	It("can be inspected without a policy", func() {
		overview, err := openapi.Inspect("spec.yaml", func(string) ([]byte, error) {
			return []byte(document("2.0", "/a: {get: {}}", "info: {title: Pets}", "host: api.example.com",
				"securityDefinitions: {b: {type: basic}}")), nil
		})
		Expect(err).NotTo(HaveOccurred())
		Expect([]string{overview.Title, overview.Servers[0], overview.Schemes["b"].Value.Scheme, overview.Operations[0].ID}).
			To(
				Equal([]string{"Pets", "https://api.example.com", "basic", "get_a"}))
	})
})
