package review_test

import (
	"fmt"
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

const wider, narrower, wording, nothing = review.Wider, review.Narrower, review.Wording, review.Effect("")

// An edit changes one attribute, and says what diff must make of that and of the way back.
type edit struct {
	// attribute is the Go type that declares it, and its name.
	attribute     string
	before, after string
	effect        review.Effect
	words         string
	undone        review.Effect
}

const (
	oneHost  = `allowed_hosts = ["eu.example.com"]` + "\n"
	twoHosts = `allowed_hosts = ["eu.example.com", "us.example.com"]` + "\n"
	withKey  = `client_key = secret_env("KEY")` + "\n"
	signIn   = `issuer = "corp"` + "\n"
	withCert = `client_cert = "a.pem"` + "\n"
)

func auth(kind string, lines ...string) string {
	return fmt.Sprintf("auth %q {\n%s\n}", kind, strings.Join(lines, "\n"))
}

func oauth(url, id, secret string, more ...string) string {
	return auth("oauth2", append(more,
		fmt.Sprintf("token_url = %q\nclient_id = %q\nclient_secret = secret_env(%q)", url, id, secret))...)
}

const client = "token_url = \"https://a.example.com/t\"\nclient_id = \"i\""

func signed(file, more string) string {
	return auth("oauth2", client, fmt.Sprintf("private_key = %q", file), more)
}

// exchange closes the block that it stands in, and leaves the second of two issuers open in its place.
func exchange(lines ...string) string {
	const issuer = "\n}\nissuer %[1]q {\nurl = \"https://%[1]s.example.com\"\naudience = \"https://t.example.com\""
	block := auth("token_exchange", append(lines, client, `client_secret = secret_env("S")`)...)
	return block + fmt.Sprintf(issuer, "a") + fmt.Sprintf(issuer, "b")
}

const token, key, password = `token = secret_env("T")`, `key = secret_env("K")`, `password = secret_env("P")`

const remembers = `remember "shop-*" { select = "." }` + "\n"

// definitions are in every policy, for its rules to name.
const definitions = `
known "few" { values = ["1"] }
known "many" { values = ["1", "2"] }
budget "daily" { limit = "10/d" }
`

var edits = []edit{
	{"Block.description", `description = "Old."`, `description = "New."`, wording, "description changes", wording},
	{"Block.allowed_hosts", oneHost, twoHosts, wider, "can now reach us.example.com", narrower},
	{"Block.allowed_networks", ``, `allowed_networks = ["10.1.0.0/16"]`, wider, "10.1.0.0/16", narrower},
	{"Block.allow_http", auth("bearer", token), auth("bearer", token) + "\nallow_http = true", wider,
		"to http://eu.example.com", narrower},
	{"Block.rate_limit", `rate_limit = "1/s"`, `rate_limit = "60/m"`, wider, "from 1/s to 60/m", narrower},
	{"Block.proxy", ``, `proxy = "env"`, wider, "names are checked but not addresses", wider},
	{"Block.ca_file", ``, `ca_file = "a.pem"`, wider, "trusts the certificate authority", narrower},
	{"Block.client_cert", withKey + withCert, withKey + `client_cert = "b.pem"`, wider, "client_cert goes from", wider},
	{"Block.client_key", withCert + withKey, withCert + `client_key = "k.pem"`, wider, `to secret_file("k.pem")`, wider},
	{"Block.trace_headers", ``, `trace_headers = true`, wider, "now sends trace headers", narrower},
	{"Block.user_agent", ``, `user_agent = "other"`, wider, "user_agent is now other", wider},
	{"Block.headers", `headers = { X-Team = "a" }`, `headers = { X-Team = "b" }`, wider, `X-Team goes from "a" to "b"`,
		wider},
	{"Limits.timeout", ``, `timeout = "1m"`, wider, "to 1m0s", narrower},
	{"Limits.max_bytes", ``, `max_bytes = 9000000`, wider, "to 9000000", narrower},
	{"Limits.max_chars", ``, `max_chars = 90000`, wider, "to 90000", narrower},
	{"Limits.max_redirects", ``, `max_redirects = 9`, wider, "to 9", narrower},
	{"Limits.retries", ``, `retries = 2`, wider, "retries goes from 0 to 2", narrower},

	{"WebReader.robots", ``, `robots = false`, wider, "no longer obeys robots.txt", narrower},
	{"WebReader.pdf", ``, `pdf = true`, wider, "now reads PDFs as text", narrower},
	{"WebReader.format", ``, `format = "text"`, wording, "format goes from markdown to text", wording},
	{"WebReader.content_types", `content_types = ["text/html"]`, `content_types = ["text/*"]`, wider,
		"can now read text/*", narrower},
	{"WebReader.selector", ``, `selector = "main"`, wording, "selector is now main", wording},
	{"WebReader.exclude_selectors", `exclude_selectors = [".comments"]`, ``, wider, "no longer hides .comments", narrower},

	{"OpenAPI.spec", `spec = "shop.yaml"`, `spec = "moved.yaml"`, wider,
		"/v1/orders to GET https://eu.example.com/v1/admin", wider},
	{"OpenAPI.overlay", ``, `overlay = "overlay.yaml"`, wider, "has a new argument page", narrower},
	{"OpenAPI.spec_url", ``, `spec_url = "https://eu.example.com/shop.yaml"`, wider, "spec_url is now", narrower},
	{"OpenAPI.server_url", ``, `server_url = "https://eu.example.com/v2"`, wider, "server https://eu.example.com/v2",
		wider},
	{"OpenAPI.server_variables", twoHosts, twoHosts + `server_variables = { region = "us" }`, wider,
		"server https://us.example.com/v1", wider},
	{"OpenAPI.server_arguments", twoHosts, twoHosts + `server_arguments = ["region"]`, wider,
		"server https://us.example.com/v1", narrower},
	{"OpenAPI.include", `include = ["list_*"]`, `include = ["*"]`, wider, "shop-place: is a new tool", narrower},
	{"OpenAPI.exclude", `exclude = ["place"]`, ``, wider, "shop-place: is a new tool", narrower},
	{"OpenAPI.read_only", `read_only = true`, ``, wider,
		"POST https://eu.example.com/v1/orders, which writes without approval", narrower},
	{"OpenAPI.approval", `approval = "all"`, `approval = "writes"`, wider, "no longer needs a person's approval",
		narrower},
	{"OpenAPI.dynamic_payload", ``, `dynamic_payload = false`, wider, "new argument payload", wider},
	{"OpenAPI.payload_namespacing", ``, `payload_namespacing = true`, wording, "wrapped is renamed gift.wrapped", wording},
	{"OpenAPI.namespace_separator", "payload_namespacing = true",
		"payload_namespacing = true\nnamespace_separator = \"_\"", wording, "gift_wrapped", wording},
	{"OpenAPI.max_name_length", ``, `max_name_length = 20`, wider, "is a new tool", wider},
	{"OpenAPI.pdf", ``, `pdf = true`, wider, "now reads PDFs as text", narrower},
	{"OpenAPI.response_headers", `response_headers = []`, `response_headers = ["set-cookie"]`, wider, "Set-Cookie",
		narrower},

	{"Operation.name", ``, `name = "get_orders"`, wider, "get_orders: is a new tool", wider},
	{"Operation.description", ``, `description = "Buy."`, wording, "description changes", wording},
	{"Operation.approval", `approval = true`, `approval = false`, wider, "no longer needs a person's approval", narrower},
	{"Operation.response_filter", `response_filter = ".id"`, ``, wider, "response_filter is removed", narrower},
	{"Operation.arguments", `arguments = ["count"]`, `arguments = ["count", "tenant"]`, wider, "new argument tenant",
		narrower},
	{"Operation.dynamic_payload", ``, `dynamic_payload = false`, wider, "new argument payload", wider},
	{"Operation.payload_namespacing", ``, `payload_namespacing = true`, wording, "is renamed", wording},
	{"Operation.timeout", ``, `timeout = "31s"`, wider, "from 30s to 31s", narrower},
	{"Operation.max_bytes", ``, `max_bytes = 9000000`, wider, "max_bytes", narrower},
	{"Operation.max_chars", ``, `max_chars = 90000`, wider, "max_chars", narrower},
	{"Operation.max_redirects", ``, `max_redirects = 1`, wider, "max_redirects", narrower},
	{"Operation.effect", ``, `effect = "read"`, wider, "is now taken for a read", narrower},
	{"Operation.retries", ``, `retries = 1`, wider, "retries", narrower},
	{"Operation.rate_limit", `rate_limit = "5/m"`, ``, wider, "rate_limit is removed", narrower},

	{"OpenAPI.hide_fields", `hide_fields = ["*_URL"]`, `hide_fields = ["html_url"]`, wider, "hides the field *_url",
		narrower},
	{"Operation.hide_fields", `hide_fields = ["email"]`, `hide_fields = []`, wider, "no longer hides", narrower},
	{"ValueRules.link_hosts", `link_hosts = []`, `link_hosts = ["a.example.com"]`, wider, "link to a.example", narrower},
	{"ValueRules.known", `known = "few"`, `known = "many"`, wider, "known many, in place of few", narrower},
	{"ValueRules.budget", `budget = "daily"`, ``, wider, "no longer taken from the budget daily", narrower},
	{"WebReader.known", `known = "few"`, ``, wider, "url need no longer be among the known few", narrower},
	{"WebReader.otherwise", `known = "few"`, "known = \"few\"\notherwise = \"approval\"", wider, "a person", narrower},
	{"Known.values", `values = ["a@b.example"]`, `values = ["*@b.example"]`, wider, "includes *@b.example", narrower},
	{"Known.ttl", remembers, remembers + `ttl = "2h"`, wider, "from 1h0m0s to 2h0m0s", narrower},
	{"Known.ignore_case", ``, `ignore_case = true`, wider, "now ignores case", narrower},
	{"Lookup.select", `select = ".a"`, `select = ".b"`, wider, "now looks up .b from shop-list", wider},
	{"Lookup.arguments", `select = "."`, "select = \".\"\narguments = { limit = 2 }", wider, `{"limit":2}`, wider},
	{"Remember.select", `select = ".a"`, `select = ".b"`, wider, "now remembers .b from shop-place", wider},
	{"Budget.limit", `limit = "24/d"`, `limit = "1.01/h"`, wider, "from 24/d to 1.01/h", wider},
	{"Budget.limit", `limit = "1/h"`, `limit = "24/d"`, wider, "from 1/h to 24/d", narrower},
	{"Budget.per", `limit = "1/d"`, "limit = \"1/d\"\nper = \"caller\"", wider, "for each caller", narrower},
	{"ValueRules.otherwise", "maximum = 9", "maximum = 9\notherwise = \"approval\"", wider, "to a person", narrower},

	{"Parameter.name", ``, `name = "size"`, wording, "limit is renamed size", wording},
	{"Parameter.description", ``, `description = "How many."`, wording, "limit: its description changes", wording},
	{"Parameter.value", `value = 5`, ``, wider, "query limit is no longer fixed to 5", narrower},
	{"Parameter.default", ``, `default = 5`, wider, "the default of query limit is now 5", wider},
	{"Parameter.required", `required = true`, ``, wider, "no longer required", narrower},
	{"Parameter.enum", `enum = [1]`, `enum = [1, 2]`, wider, "may now be 2", narrower},
	{"Parameter.pattern", `pattern = "^1"`, ``, wider, "pattern is no longer", narrower},
	{"Parameter.minimum", `minimum = 2`, `minimum = 1`, wider, "minimum goes from 2 to 1", narrower},
	{"Parameter.maximum", `maximum = 9`, `maximum = 10`, wider, "maximum goes from 9 to 10", narrower},

	{"Parameter.slashes", ``, `slashes = true`, wider, "to simple slashes", narrower},
	// it only silences an error
	{"Parameter.optional", `maximum = 9`, "maximum = 9\noptional = true", nothing, "", nothing},

	{"Auth.hosts", twoHosts + auth("bearer", token, `hosts = ["eu.example.com"]`),
		twoHosts + auth("bearer", token, `hosts = ["eu.example.com", "us.example.com"]`),
		wider, "to https://us.example.com", narrower},
	{"Auth.scheme", auth("bearer", token, `scheme = "token"`), auth("bearer", token), wider,
		`shop-place: now sends secret_env("T")`, narrower},
	{"Auth.allow_http", auth("bearer", token), auth("bearer", token, "allow_http = true"), wider,
		"to http://eu.example.com", narrower},
	{"Auth.token", auth("bearer", token), auth("bearer", `token = secret_env("ADMIN")`), wider,
		`now sends secret_env("ADMIN")`, wider},
	{"Auth.username", auth("basic", password, `username = "a"`), auth("basic", password, `username = "root"`), wider,
		`password of "root"`, wider},
	{"Auth.password", auth("basic", `password = ""`, `username = "a"`), auth("basic", password, `username = "a"`), wider,
		`secret_env("P")`, wider},
	{"Auth.key", auth("api_key", key, `in = "query"`, `name = "k"`),
		auth("api_key", `key = secret_file("k")`, `in = "query"`, `name = "k"`), wider, `secret_file("k")`, wider},
	{"Auth.in", auth("api_key", key, `in = "header"`, `name = "k"`), auth("api_key", key, `in = "query"`, `name = "k"`),
		wider, "in the query k", wider},
	{"Auth.name", auth("api_key", key, `in = "query"`, `name = "k"`), auth("api_key", key, `in = "query"`, `name = "q"`),
		wider, "in the query q", wider},
	{"Auth.token_url", oauth("https://a.example.com/t", "i", "S"), oauth("https://b.example.com/t", "i", "S"), wider,
		"a token from https://b.example.com/t", wider},
	{"Auth.client_id", oauth("https://a.example.com/t", "i", "S"), oauth("https://a.example.com/t", "j", "S"), wider,
		`the client "j"`, wider},
	{"Auth.client_secret", oauth("https://a.example.com/t", "i", "S"), oauth("https://a.example.com/t", "i", "Z"), wider,
		`secret_env("Z")`, wider},
	{"Auth.scopes", oauth("https://a.example.com/t", "i", "S"),
		oauth("https://a.example.com/t", "i", "S", `scopes = ["admin"]`), wider, "scopes admin", wider},

	{"Auth.private_key", signed("a.pem", ""), signed("b.pem", ""), wider, `key secret_file("b.pem")`, wider},
	{"Auth.key_id", signed("a.pem", ""), signed("a.pem", `key_id = "k"`), wider, `with the id "k"`, wider},
	{"Auth.parameters", signed("a.pem", ""), signed("a.pem", `parameters = { a = "b" }`), wider, "a=b", wider},
	{"Auth.audience", exchange(`issuer = "a"`), exchange(`issuer = "a"`, `audience = "x"`), wider, "audience=x", wider},
	{"Auth.grant", exchange(`issuer = "a"`), exchange(`issuer = "a"`, `grant = "on_behalf_of"`),
		wider, "on behalf of", wider},
	{"Auth.issuer", exchange(`issuer = "a"`), exchange(`issuer = "b"`), wider, "from https://b.example.com", wider},

	{"MCP.server_url", ``, `server_url = "https://eu.example.com/v2"`, wider, "server https://eu.example.com/v2", wider},
	{"MCP.spec", ``, `spec = "hinted.json"`, wider, "is now taken for a read", narrower},
	{"MCP.spec", ``, `spec = "routed.json"`, wider, "limit in Mcp-Param-N", wider},
	{"MCP.include", `include = ["list_*"]`, ``, wider, "tools/call place, which writes", narrower},
	{"MCP.exclude", `exclude = ["place"]`, ``, wider, "shop-place: is a new tool", narrower},
	{"MCP.read_only", `read_only = true`, ``, wider, "shop-place: is a new tool", narrower},
	{"MCP.approval", `approval = "writes"`, ``, wider, "no longer needs a person's approval", narrower},
	{"MCP.max_name_length", ``, `max_name_length = 20`, wider, "is a new tool", wider},
	{"MCP.hide_fields", `hide_fields = ["email"]`, ``, wider, "email", narrower},

	{"MCPTool.name", ``, `name = "buy"`, wider, "shop-buy: is a new tool", wider},
	{"MCPTool.description", ``, `description = "Buy."`, wording, "description changes", wording},
	{"MCPTool.approval", `approval = true`, ``, wider, "no longer needs a person's approval", narrower},
	{"MCPTool.effect", ``, `effect = "read"`, wider, "is now taken for a read", narrower},
	{"MCPTool.response_filter", `response_filter = ".id"`, ``, wider, "response_filter is removed", narrower},
	{"MCPTool.hide_fields", `hide_fields = ["email"]`, ``, wider, "email", narrower},
	{"MCPTool.arguments", `arguments = []`, ``, wider, "new argument limit", narrower},
	{"MCPTool.timeout", ``, `timeout = "31s"`, wider, "from 30s to 31s", narrower},
	{"MCPTool.max_bytes", ``, `max_bytes = 9000000`, wider, "to 9000000", narrower},
	{"MCPTool.max_chars", ``, `max_chars = 90000`, wider, "to 90000", narrower},
	{"MCPTool.max_redirects", ``, `max_redirects = 9`, wider, "to 9", narrower},
	{"MCPTool.retries", ``, `retries = 2`, wider, "from 0 to 2", narrower},
	{"MCPTool.rate_limit", `rate_limit = "5/m"`, `rate_limit = "6/m"`, wider, "from 5/m to 6/m", narrower},

	{"MCPParameter.name", ``, `name = "size"`, wording, "limit is renamed size", wording},
	{"MCPParameter.description", ``, `description = "How many."`, wording, "its description changes", wording},
	{"MCPParameter.value", `value = 5`, ``, wider, "is no longer fixed to 5", narrower},
	{"MCPParameter.value", `value = caller("n")`, ``, wider, `no longer fixed to caller("n")`, narrower},
	{"MCPParameter.default", ``, `default = 5`, wider, "is now 5", wider},
	{"MCPParameter.required", `required = true`, ``, wider, "no longer required", narrower},
	{"MCPParameter.enum", `enum = [1]`, `enum = [1, 2]`, wider, "may now be 2", narrower},
	{"MCPParameter.pattern", `pattern = "^1"`, ``, wider, "pattern is no longer", narrower},
	{"MCPParameter.minimum", `minimum = 2`, `minimum = 1`, wider, "minimum goes from 2 to 1", narrower},
	{"MCPParameter.maximum", `maximum = 9`, `maximum = 10`, wider, "maximum goes from 9 to 10", narrower},
	{"MCPParameter.optional", `maximum = 9`, "maximum = 9\noptional = true", nothing, "", nothing},

	{"Function.description", `description = "Old."`, `description = "New."`, wording, "description changes", wording},
	{"Function.read_only", `read_only = true`, ``, wider, "can now write", narrower},
	{"Function.approval", `approval = true`, ``, wider, "no longer needs a person's approval", narrower},

	{"Issuer.url", ``, `url = "https://id.example.com/b"`, wider, "issuer_url goes from", wider},
	{"Issuer.audience", ``, `audience = "https://t.example.com/b"`, wider, "audience goes from", wider},
	{"Issuer.resource", ``, `resource = "https://t.example.com/b"`, wider, "resource goes from", wider},
	{"Issuer.scopes", ``, `scopes = ["admin"]`, wider, "ask for the scope admin", narrower},
	{"Issuer.subject_claim", ``, `subject_claim = "name"`, wider, "from sub to name", wider},
	{"Issuer.trust_email", ``, `trust_email = true`, wider, "an email that is not verified", narrower},
	{"Issuer.allowed_hosts", oneHost, twoHosts, wider, "can now reach us.example.com", narrower},
	{"Issuer.allowed_networks", ``, `allowed_networks = ["10.1.0.0/16"]`, wider, "10.1.0.0/16", narrower},
	{"Issuer.allow_http", ``, `allow_http = true`, wider, "keys over plain http", narrower},
	{"Issuer.proxy", ``, `proxy = "env"`, wider, "proxy is now env", wider},
	{"Issuer.ca_file", ``, `ca_file = "a.pem"`, wider, "trusts the certificate authority", narrower},
	{"Issuer.client_cert", withKey + withCert, withKey + `client_cert = "b.pem"`, wider, "client_cert goes", wider},
	{"Issuer.client_key", withCert + withKey, withCert + `client_key = "k.pem"`, wider, "client_key goes", wider},
	{"Issuer.user_agent", ``, `user_agent = "other"`, wider, "user_agent is now other", wider},
	{"Issuer.timeout", ``, `timeout = "1m"`, wider, "to 1m0s", narrower},

	{"Block.headers", `headers = { X-As = caller("sub") }`, `headers = { X-As = caller("name") }`,
		wider, `from caller("sub") to caller("name")`, wider},
	{"Parameter.value", `value = caller("n")`, ``, wider, `no longer fixed to caller("n")`, narrower},
	{"Parameter.value", `value = caller("n")`, `value = 5`, wider, `goes from caller("n") to 5`, wider},
	{"Parameter.value", "value = caller(\"n\")\nmaximum = 5", `value = caller("n")`, wider, "maximum", narrower},
	{"Parameter.enum", `enum = caller("n")`, ``, wider, "the enum of query limit is removed", narrower},
	{"Parameter.enum", `enum = caller("n")`, `enum = caller("m")`, wider, `to caller("m")`, wider},
	{"Profile.issuer", token, token + "\n" + signIn + `match = {}`, wider, "for every user of the issuer", narrower},
	{"Profile.issuer", signIn + `match = {}`, ``, wider, "offers every tool to any local caller", wider},
	{"Profile.match", signIn + `match = { groups = "a" }`, signIn + `match = {}`, wider, "no longer asks", narrower},
	{"Profile.match", signIn + `match = { groups = "a" }`, signIn + `match = { groups = ["a", "b"] }`,
		wider, `from "a" to "a" or "b"`, narrower},
	{"Profile.values", `values = { region = "eu" }`, `values = { region = "us" }`, wider, `caller("region")`, wider},
	{"Profile.caller_rate_limit", `caller_rate_limit = "5/m"`, ``, wider, "caller_rate_limit is removed", narrower},
	{"Profile.tools", `tools = ["shop-list_*"]`, `tools = ["shop-*"]`, wider, "gains the tool shop-place", narrower},
	{"Profile.token", token, ``, wider, "token is removed", wider},
	{"Profile.rate_limit", `rate_limit = "5/m"`, `rate_limit = "6/m"`, wider, "from 5/m to 6/m", narrower},
	{"Profile.discovery", ``, `discovery = "search"`, wording, "from list to search", wording},
	{"Profile.approval", ``, `approval = "client"`, wider, "left to the client", narrower},
}

const filesSpec = `{openapi: 3.1.0, servers: [{url: "https://eu.example.com"}], paths: {"/{name}": {get: {}}}}`

const shopTools = `{"tools": [{"name": "list_all_the_orders", "annotations": {"readOnlyHint": true}},
	{"name": "place", "inputSchema": {"type": "object", "properties": {"limit": {"type": "integer"}}}}]}`

const pageOverlay = `{overlay: 1.0.0, actions: [
	{target: "$.paths['/orders'].get.parameters", update: {name: page, in: query}}]}`

// homes gives each type the policies in which its lines can stand, at the %s.
var homes = func() map[string][]string {
	const (
		web    = "web_reader \"web\" {\n%s\n}"
		api    = "openapi \"shop\" {\n%s\n}"
		server = "mcp \"shop\" {\n%s\n}"
		native = "native \"own\" {\nfunction \"f\" {}\n%s\n}"
	)
	withShop := fmt.Sprintf(api, "") + "\n"
	in := func(home, block string) []string { return []string{fmt.Sprintf(home, block+" {\n%s\n}")} }
	return map[string][]string{
		"Block": {web, api, native}, "Limits": {web, api, native}, "WebReader": {web}, "OpenAPI": {api}, "Auth": {api},
		"Operation":  in(api, `operation "place"`),
		"Parameter":  in(in(api, `operation "list_all_the_orders"`)[0], `parameter "query" "limit"`),
		"ValueRules": in(in(api, `operation "list_all_the_orders"`)[0], `parameter "query" "limit"`),
		"Known":      {withShop + "known \"k\" {\n%s\n}"},
		"Lookup":     in(withShop+"known \"k\" {\n%s\n}", `lookup "shop-list_all_the_orders"`),
		"Remember":   in(withShop+"known \"k\" {\n%s\n}", `remember "shop-p*"`),
		"Budget":     {withShop + "budget \"b\" {\n%s\n}"},
		"MCP":        {server}, "MCPTool": in(server, `tool "place"`),
		"MCPParameter": in(in(server, `tool "place"`)[0], `parameter "limit"`),
		"Function":     in(native, `function "g"`),
		"Profile":      {fmt.Sprintf(api, "") + "\nprofile \"p\" {\n%s\n}\nissuer \"corp\" {\n}"},
		"Issuer":       {"issuer \"corp\" {\n%s\n}"},
		// This one is only for a path.
		"Parameter.slashes": in(fmt.Sprintf(api, "spec = \"files.yaml\"\n%s"), `parameter "path" "name"`),
	}
}()

// attributesOf lists every attribute that the policy language has, from the decoder's own tags.
func attributesOf(t reflect.Type, found map[string]bool) map[string]bool {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("hcl"), ",")
		switch {
		case name != "":
			found[t.Name()+"."+name] = true
		case field.Tag.Get("block") != "":
			attributesOf(field.Type.Elem().Elem(), found)
		case field.Anonymous:
			attributesOf(field.Type, found)
		}
	}
	return found
}

var _ = Describe("diff, attribute by attribute", func() {
	It("knows every attribute of the policy language", func() {
		known := map[string]bool{}
		for _, e := range edits {
			known[e.attribute] = true
		}
		Expect(known).To(Equal(attributesOf(reflect.TypeFor[dsl.Policy](), map[string]bool{})),
			"give a new attribute a key in its Describe method, and add an edit above")
	})

	// policy puts lines in their home, and adds the required attributes that they lack.
	policy := func(home, lines string) files {
		text := fmt.Sprintf(home, lines)
		for _, required := range [][3]string{
			{"", "allowed_hosts", `["eu.example.com"]`}, {"openapi", "spec", `"shop.yaml"`}, {"profile", "tools", `["*"]`},
			{`mcp "`, "spec", `"tools.json"`}, {`mcp "`, "server_url", `"https://eu.example.com/mcp"`},
			{`issuer "`, "url", `"https://id.example.com"`}, {`issuer "`, "audience", `"https://t.example.com"`},
		} {
			if at := strings.Index(text, required[0]); at >= 0 && !strings.Contains(text, "\n"+required[1]+" =") {
				text = text[:at] + strings.Replace(text[at:], "\n", fmt.Sprintf("\n%s = %s\n", required[1], required[2]), 1)
			}
		}
		a, b := certificates()
		return files{"tools.hcl": text + definitions, "shop.yaml": shopSpec,
			"moved.yaml":  strings.Replace(shopSpec, "/orders", "/admin", 1),
			"tools.json":  shopTools,
			"hinted.json": strings.Replace(shopTools, `"place",`, `"place", "annotations": {"readOnlyHint": true},`, 1),
			"routed.json": strings.Replace(shopTools, `"integer"`, `"integer", "x-mcp-header": "N"`, 1),
			"files.yaml":  filesSpec, "overlay.yaml": pageOverlay, "a.pem": a, "b.pem": b}
	}
	expect := func(changes review.Changes, effect review.Effect, words string) {
		GinkgoHelper()
		if effect == nothing {
			Expect(changes).To(BeEmpty())
		} else {
			Expect(changes).To(report(effect, words))
			Expect(changes).To(HaveEach(HaveField("Source", HavePrefix("tools.hcl:"))))
		}
	}
	for _, e := range edits {
		kind, _, _ := strings.Cut(e.attribute, ".")
		It("has a policy to try "+e.attribute+" in", func() { Expect(homes).To(HaveKey(kind)) })
		if homes[e.attribute] != nil {
			kind = e.attribute
		}
		for _, home := range homes[kind] {
			It(fmt.Sprintf("sees %s in %s", e.attribute, strings.Fields(home)[0]), func() {
				before, after := policy(home, e.before), policy(home, e.after)
				expect(diff(before, after), e.effect, e.words)
				expect(diff(after, before), e.undone, "")
			})
		}
	}
})
