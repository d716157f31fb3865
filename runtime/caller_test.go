package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

const crmSpec = `openapi: 3.1.0
paths:
  /{region}/notes:
    post:
      operationId: add
      parameters:
        - {name: region, in: path, schema: {type: string}}
        - {name: owner, in: query, schema: {type: string}}
        - {name: team, in: query, schema: {type: string}}
        - {name: X-Desk, in: header, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {author: {type: integer}, text: {type: string}}}
`

const crmPolicy = `
issuer "corp" {
  url      = "https://login.example.com"
  audience = "https://tools.example.com/mcp"
}
openapi "crm" {
  spec       = "crm.yaml"
  server_url = "https://crm.example.com"
  headers    = { "X-As" = caller("sub") }
  parameter "path" "region" { value = caller("region") }
  parameter "query" "owner" { value = caller("email") }
  parameter "query" "team" { enum = caller("teams") }
  parameter "header" "X-Desk" { value = caller("desk") }
  parameter "body" "author" {
    value   = caller("ids.crm")
    minimum = 1
  }
}
profile "support" {
  tools             = ["*"]
  issuer            = "corp"
  match             = { groups = ["support", "admins"], "realm.level" = 2 }
  values            = { region = "eu" }
  caller_rate_limit = "2/m"
}
profile "scoped" {
  tools  = ["*"]
  issuer = "corp"
  match  = { scope = "crm:write" }
}`

func compileCRM(policy string, options runtime.Options) (*runtime.Catalog, error) {
	catalog, loaded, diags := runtime.Load("tools.hcl", dsl.Options{FS: fstest.MapFS{
		"tools.hcl": {Data: []byte(policy)}, "crm.yaml": {Data: []byte(crmSpec)},
	}}, options)
	return catalog, loaded.Err(diags)
}

var _ = Describe("a caller's values", func() {
	var network *fixtures.Network
	var api *fixtures.Server
	var catalog *runtime.Catalog

	BeforeEach(func() {
		network = fixtures.NewNetwork()
		DeferCleanup(network.Close)
		api = network.Host("crm.example.com").Fallback(fixtures.JSON("{}"))
		var err error
		catalog, err = compileCRM(crmPolicy, runtime.Options{Network: network, RootCAs: fixtures.RootCAs()})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(catalog.Close)
	})

	call := func(profile string, changes runtime.Claims, arguments string) tool.Result {
		GinkgoHelper()
		claims := runtime.Claims{
			"sub": "u1", "email": "a&team=x@example.com", "region": "us", "teams": []string{"red", "blue"},
			"ids": map[string]any{"crm": "7"}, "desk": "front",
		}
		maps.Copy(claims, changes)
		view, err := catalog.As(runtime.Caller{Profile: profile, Subject: fmt.Sprint(claims["sub"]), Claims: claims})
		Expect(err).NotTo(HaveOccurred())
		return view.Call(context.Background(), "crm-add", []byte(arguments))
	}

	It("fill a header and parameters, the profile's own ahead of a claim", func() {
		Expect(call("support", nil, `{"team":"red","text":"hi"}`).Error).NotTo(HaveOccurred())
		sent := api.Requests()[0]
		Expect(sent.Path).To(Equal("/eu/notes"))
		Expect(sent.Query).To(Equal(url.Values{"owner": {"a&team=x@example.com"}, "team": {"red"}}))
		Expect(sent.Header["X-As"]).To(Equal([]string{"u1"}))
		Expect(sent.Body).To(MatchJSON(`{"text":"hi","author":7}`))
	})

	It("are not offered to the model", func() {
		Expect(string(catalog.Tool("crm-add").InputSchema)).NotTo(MatchRegexp("owner|region|author|enum"))
	})

	DescribeTable("stop a call, with nothing sent",
		func(changes runtime.Claims, arguments string, code tool.Code) {
			Expect(call("scoped", changes, arguments).Code()).To(Equal(code))
			Expect(network.Traffic()).To(BeEmpty())
		},
		Entry("if one is missing", runtime.Claims{"email": nil}, `{}`, tool.AuthFailed),
		Entry("if one is empty", runtime.Claims{"email": ""}, `{}`, tool.AuthFailed),
		Entry("if one is an empty list", runtime.Claims{"email": []string{}}, `{}`, tool.AuthFailed),
		Entry("if one is an object", runtime.Claims{"email": map[string]any{"a": "b"}}, `{}`, tool.AuthFailed),
		Entry("if one would add a header", runtime.Claims{"sub": "u1\r\nX-Admin: 1"}, `{}`, tool.AuthFailed),
		Entry("if a server would trim one", runtime.Claims{"sub": "admin "}, `{}`, tool.AuthFailed),
		Entry("in a header parameter too", runtime.Claims{"desk": " admin"}, `{}`, tool.AuthFailed),
		Entry("if one would climb the path", runtime.Claims{"region": ".."}, `{}`, tool.AuthFailed),
		Entry("if one would once decoded", runtime.Claims{"region": "a/../../b"}, `{}`, tool.AuthFailed),
		Entry("if one is of another type", runtime.Claims{"ids.crm": "x"}, `{}`, tool.AuthFailed),
		Entry("if one breaks a constraint", runtime.Claims{"ids.crm": 0}, `{}`, tool.AuthFailed),
		Entry("if the model overrides one", nil, `{"owner":"boss@example.com"}`, tool.InvalidArguments),
		Entry("if a value is not among them", nil, `{"team":"green"}`, tool.InvalidArguments),
		Entry("if the enum is empty", runtime.Claims{"teams": []string{}}, `{"team":"red"}`, tool.InvalidArguments),
	)

	It("count against a rate limit of their own", func() {
		var codes []tool.Code
		for _, subject := range []string{"a", "a", "a", "b"} {
			codes = append(codes, call("support", runtime.Claims{"sub": subject}, `{}`).Code())
		}
		Expect(codes).To(Equal([]tool.Code{"", "", tool.RateLimited, ""}))
	})

	DescribeTable("choose a profile",
		func(claims string, profiles, scopes []string) {
			var decoded runtime.Claims
			Expect(json.Unmarshal([]byte(claims), &decoded)).To(Succeed())
			fitting, curing := catalog.ProfilesFor(catalog.Issuers()[0], decoded)
			Expect(fitting).To(ConsistOf(profiles))
			Expect(curing).To(ConsistOf(scopes))
		},
		Entry(nil, `{"groups":["x","admins"],"realm":{"level":2}}`, []string{"support"}, nil),
		Entry(nil, `{"groups":"support","realm.level":2,"scope":"a crm:write"}`, []string{"support", "scoped"}, nil),
		Entry(nil, `{"groups":"support","realm.level":1,"realm":{"level":2}}`, nil, []string{"crm:write"}),
		Entry(nil, `{"groups":"support admins","realm":{"level":2},"scope":"crm"}`, nil, []string{"crm:write"}),
	)

	It("keep a token out of whatever prints the caller", func() {
		caller := runtime.Caller{Token: "made-up-token"}
		encoded, _ := json.Marshal(caller)
		Expect(fmt.Sprintf("%v %#v %s", caller, caller, encoded)).NotTo(ContainSubstring("made-up"))
	})
})

var _ = DescribeTable("a policy about callers does not compile",
	func(old, replacement, message string) {
		Expect(crmPolicy).To(ContainSubstring(old))
		_, err := compileCRM(strings.Replace(crmPolicy, old, replacement, 1), runtime.Options{})
		Expect(err).To(MatchError(ContainSubstring(message)))
	},
	Entry(nil, `match  = { scope = "crm:write" }`, ``, "match = {} for all of them"),
	Entry(nil, `issuer = "corp"`, `issuer = "crop"`, `no issuer "crop"`),
	Entry(nil, `issuer = "corp"`, ``, "Set issuer"),
	Entry(nil, `{ scope = "crm:write" }`, `{ realm = { level = 2 } }`, "write a dotted name"),
	Entry(nil, `{ scope = "crm:write" }`, `{ groups = "staff", groups = "eu" }`, "gives a name twice"),
	Entry(nil, `"https://tools.example.com/mcp"`, `"tools"`, "the daemon's public URL"),
	Entry(nil, `https://login`, `http://login`, "Issuer without https"),
	Entry(nil, `enum = caller("teams")`, `enum = [caller("teams")]`, "caller() can only be the whole"),
	Entry(nil, `enum = caller("teams")`, `default = caller("teams")`, "caller() can only be the whole"),
	Entry(nil, `= caller("sub")`, `= "u-${caller("sub")}"`, "Cannot include the given value"),
)
