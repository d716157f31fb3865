package review_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

var _ = Describe("explain", func() {
	site := reader(`allowed_hosts = [
"www.example.com",
"*.status.example.com",
"https://docs.example.com/guide/",
]
` + oauth("https://www.example.com/token", "i", "S", `hosts = ["www.example.com"]`))

	DescribeTable("gives the gate's verdict, and the line that decides",
		func(url, canonical string, allowed bool, line int, reason string) {
			verdict := review.Judge(site.catalog(), "web-read_page", url)
			Expect(verdict).To(And(
				HaveField("URL", canonical), HaveField("Allowed", allowed),
				HaveField("Source", fmt.Sprint("tools.hcl:", line)), HaveField("Reason", ContainSubstring(reason))))
			Expect(passes(site.catalog(), url)).To(Equal(allowed))
		},
		Entry(nil, "HTTPS://WWW.example.com.:443/a/../b#c", "https://www.example.com/b", true, 3,
			"the entry www.example.com allows it"),
		Entry(nil, "http://eu.status.example.com", "http://eu.status.example.com/", true, 4, "*.status.example.com"),
		Entry(nil, "https://status.example.com/", "https://status.example.com/", false, 4, "not that name itself"),
		Entry(nil, "https://a.www.example.com/", "https://a.www.example.com/", false, 3, "none of its subdomains"),
		Entry(nil, "https://www.example.com:8443/", "https://www.example.com:8443/", false, 3, "port 8443"),
		Entry(nil, "http://docs.example.com/guide/", "http://docs.example.com/guide/", false, 5, "only https"),
		Entry(nil, "https://docs.example.com/guide/%2e%2e/x", "https://docs.example.com/x", false, 5,
			"only paths under /guide/"),
		Entry(nil, "https://docs.example.com/guide/..%2Fx", "https://docs.example.com/guide/..%2Fx", false, 5,
			"leading out"),
		Entry(nil, "https://doc.example.com/", "https://doc.example.com/", false, 5, "another host"),
		Entry(nil, "https://www.example.com/token", "https://www.example.com/token", false, 9, "token_url"),
	)

	It("does not repeat a password from a URL", func() {
		verdict := review.Judge(site.catalog(), "web-read_page", "https://me:hunter2@www.example.com/")
		Expect(verdict.Text()).To(And(ContainSubstring("refused with DOMAIN_NOT_ALLOWED"),
			ContainSubstring("user name or password"), Not(ContainSubstring("hunter2"))))
	})

	It("says which secret would go along, and only where it would", func() {
		Expect(review.Judge(site.catalog(), "web-read_page", "https://www.example.com/").Notes).
			To(ContainElement(ContainSubstring(`secret_env("S")`)))
		Expect(review.Judge(site.catalog(), "web-read_page", "http://www.example.com/").Notes).
			NotTo(ContainElement(ContainSubstring("secret_env")))
	})

	const repositories = `openapi: 3.1.0
servers: [{url: "https://{region}.example.com", variables: {region: {default: eu, enum: [eu, us]}}}]
paths:
  /repos/{repo}/issues/{n}:
    get: {operationId: issue, parameters: [{name: n, in: path, schema: {type: integer}}]}
    patch:
      operationId: edit
      parameters: [{name: If-Match, in: header, required: true}]
      requestBody: {required: true, content: {application/json: {schema: {required: [a], properties: {a: {}}}}}}
  /repos/{repo}/issues/mine: {get: {operationId: mine}}
  /files/{+path}: {get: {operationId: file}}
  /compare/{base}...{head}: {get: {operationId: compare}}
  /ids/{ids}: {get: {operationId: ids, parameters: [{name: ids, in: path, style: matrix, schema: {type: array}}]}}
  /search:
    get:
      operationId: search
      parameters:
        - {name: team, in: query}
        - {name: limit, in: query, schema: {type: integer}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: by, in: query, style: deepObject, schema: {type: object}}
`
	DescribeTable("gives an imported tool's own verdict", func(name, url string, allowed bool, reason string) {
		catalog := files{"api.yaml": repositories, "tools.hcl": `openapi "api" {
			spec             = "api.yaml"
			allowed_hosts    = ["*.example.com"]
			server_arguments = ["region"]
			exclude          = ["mine"]
			operation "issue" {
			  parameter "path" "repo" { value = "docs" }
			}
			operation "search" {
			  parameter "query" "team" { value = "a" }
			  parameter "query" "limit" { maximum = 50 }
			}
		}`}.catalog()
		if strings.HasPrefix(url, "/") {
			url = "https://eu.example.com" + url
		}
		verdict := review.Judge(catalog, "api-"+name, url)
		Expect(verdict).To(And(HaveField("Allowed", allowed), HaveField("Reason", ContainSubstring(reason))))
		if allowed {
			_, result := catalog.DryRun("api-"+name, verdict.Arguments)
			Expect(result.Error).NotTo(HaveOccurred())
		}
	},
		Entry(nil, "issue", "/repos/docs/issues/1", true, ""),
		Entry(nil, "issue", "https://us.example.com/repos/docs/issues/1", true, ""),
		Entry(nil, "issue", "https://cn.example.com/repos/docs/issues/1", false, "no arguments give it this path"),
		Entry(nil, "issue", "/repos/payroll/issues/1", false, "requests GET https://eu.example.com/repos/docs/issues/{n}"),
		Entry(nil, "issue", "/repos/docs/issues/one", false, "n must be"),
		Entry(nil, "issue", "/repos/docs/issues/1?a=b", false, "the nearest that it can request is"),
		Entry(nil, "issue", "/files/a", false, "no arguments give it this path"),
		Entry(nil, "edit", "/repos/a%2Fb/issues/me@x", true, ""),
		Entry(nil, "edit", "/repos/a/b/issues/1", false, "no arguments give it this path"),
		Entry(nil, "file", "/files/a/b%20c", true, ""),
		Entry(nil, "file", "/files/a//b", false, "between slashes"),
		Entry(nil, "compare", "/compare/v1.0...v2.0", true, ""),
		Entry(nil, "ids", "/ids/;ids=1,2", true, ""),
		Entry(nil, "search", "/search?by[a][b]=1&tag=x+y&team=a&tag=z&limit=50", true, ""),
		Entry(nil, "search", "/search?team=a&limit=51", false, "50"),
		Entry(nil, "search", "/search?team=b", false, "/search?team=a"),
		Entry(nil, "search", "/search", false, "/search?team=a"),
	)

	It("hears the rules too, and says when a person would be asked", func() {
		const page = "https://eu.example.com/a"
		known := func(more string) *runtime.Catalog {
			return reader(oneHost + "known = \"pages\"\n" + more).plus(`known "pages" { values = ["` + page + `"] }`).catalog()
		}
		Expect(review.Judge(known(""), "web-read_page", page).Allowed).To(BeTrue())
		Expect(review.Judge(known(""), "web-read_page", page+"b").Text()).To(ContainSubstring("refused with VALUE_NOT_KNOWN"))
		Expect(review.Judge(known(`otherwise = "approval"`), "web-read_page", page+"b").Notes).
			To(ContainElement(HavePrefix("A person would be asked")))

		teams := shop(`parameter "query" "tenant" { known = "teams" }`).plus(`known "teams" { values = ["a"] }`).catalog()
		Expect(review.Judge(teams, "shop-place", "https://eu.example.com/v1/orders?tenant=a").Allowed).To(BeTrue())
		Expect(review.Judge(teams, "shop-place", "https://eu.example.com/v1/orders?tenant=b").Allowed).To(BeFalse())
	})

	It("maps profiles to tools, tools to origins, and secrets to origins", func() {
		authority := shop("approval = \"writes\"\n" +
			auth("bearer", token)).plus("profile \"p\" {\ntools = [\"shop-place\"]\n}").authority()
		Expect(review.NewMap(authority, "").Mermaid()).To(Equal(`flowchart LR
  n1(["profile p"])
  n2["shop-list_all_the_orders"]
  n3[("https://eu.example.com")]
  n2 -- reads --> n3
  n4["shop-place"]
  n1 --> n4
  n4 -- writes, with approval --> n3
  n5{{"secret_env(#34;T#34;) as a bearer token"}}
  n5 -.-> n3
`))
		Expect(review.NewMap(authority, "shop-place").Text()).To(And(
			ContainSubstring(`sends    secret_env("T") as a bearer token to https://eu.example.com`),
			ContainSubstring("shop-place  writes, with approval  POST https://eu.example.com/v1/orders  (in p)"),
			ContainSubstring(`parameter "body count"`), Not(ContainSubstring("list_all"))))
	})

	It("says in words what keeps the model from going around a tool's rules", func() {
		policy := files{"tools.hcl": `openapi "a" {
			spec       = "a.yaml"
			server_url = "https://a.example.com"
			exclude    = ["all"]
			parameter "query" "tenant" { value = "ours" }
		}`, "a.yaml": `openapi: 3.0.3
paths:
  /items/all: {get: {operationId: all}}
  /items/{id}:
    get:
      operationId: one
      parameters: [{name: id, in: path}, {name: tenant, in: query}, {name: filter, in: query, schema: {type: object}}]
`}
		Expect(review.NewMap(policy.authority(), "a-one").Text()).To(And(
			ContainSubstring("a-one: no path value can turn its request into GET /items/all\n"),
			ContainSubstring(`a-one: no path value can hold ".." between slashes`),
			MatchRegexp("a-one: the model can add keys of its own to the request, except .*tenant")))
	})

	It("draws a large spec in a few nodes", func() {
		chart := review.NewMap(largeShop(300).authority(), "").Mermaid()
		Expect(chart).To(ContainSubstring("and 300 more"))
		Expect(strings.Count(chart, "\n")).To(BeNumerically("<", 10))
	})
})

var _ = It("explains and locks a block's overlays", func() {
	policy := shop(`overlay = "overlay.yaml"`)
	policy["overlay.yaml"] = pageOverlay
	Expect(review.NewMap(policy.authority(), "").Text()).To(ContainSubstring("  overlay  overlay.yaml\n"))
	Expect(lockOf(policy)).To(ContainSubstring(`overlay = "overlay.yaml"`))
})
