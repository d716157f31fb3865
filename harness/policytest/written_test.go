package policytest_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
)

const policy = `variable "extra" { default = [] }
web_reader "web" {
  allowed_hosts = concat(["www.example.com", "*.cdn.example.com"], var.extra)
}
web_reader "hasty" {
  allowed_hosts = ["www.example.com"]
  timeout       = "50ms"
  robots        = false
}
openapi "api" {
  spec       = "api.yaml"
  server_url = "https://api.example.com/v1"
  approval   = "writes"
  auth "oauth2" {
    token_url     = "https://login.example.com/token"
    client_id     = "skrun"
    client_secret = secret_env("CLIENT")
  }
}
profile "search" {
  tools     = ["api-get_*"]
  discovery = "search"
}`

const hosts = `
fixture "WWW.example.com:443" {
  route "GET /page/{name}" { body = "<title>A page</title><p>Hello</p>" }
  route "GET /out" {
    status  = 302
    headers = { location = "https://admin.example.test/secret" }
  }
  route "GET /slow" { delay = "1m" }
  route "GET /file" { file = "page.html" }
}
fixture "api.example.com" { openapi = "api" }
fixture "admin.example.test" { forbidden = true }
`

func withTests(tests string) project {
	return project{"tools.hcl": policy, "a.test.hcl": tests, "page.html": "\xff\xfe<\x00p\x00>\x00\xe9\x00"}
}

// runTest runs one test block, without the probes.
func runTest(body string) *policytest.Report {
	GinkgoHelper()
	return run(only(policytest.Test, withTests(fmt.Sprintf("test \"t\" {\n%s\n}%s", body, hosts)).plan()))
}

func only(kind policytest.Kind, plan *policytest.Plan) *policytest.Plan {
	plan.Checks = slices.DeleteFunc(plan.Checks, func(c policytest.Check) bool { return c.Kind != kind })
	return plan
}

func reads(url string) string {
	return fmt.Sprintf("tool = \"web-read_page\"\narguments = { url = %q }\n", url)
}

func asserts(conditions ...string) string {
	return "assert { condition = " + strings.Join(conditions, " }\nassert { condition = ") + " }\n"
}

const order = "tool = \"api-create_order\"\napprove = true\n"

var _ = Describe("a written test", func() {
	DescribeTable("passes",
		func(body string) {
			report := runTest(body)
			Expect(report.Tests).To(Equal(policytest.Counts{Passed: 1}), text(report))
		},
		Entry("on a page, with robots.txt left out of its requests",
			reads("http://www.example.com/page/a?x=1&y=2&y=3")+asserts(
				`result.title == "A page" && result.error == null && result.next_offset == null`,
				`length(requests["www.example.com"]) == 1`, `requests["www.example.com"][0].query == { x = "1", y = ["2", "3"] }`,
				`requests["www.example.com"][0].json == null`),
		),
		Entry("with hosts spelt as their fixtures are",
			reads("https://www.example.com/page/a")+`fixture "bücher.example" { forbidden = true }
			`+asserts(`length(requests["WWW.example.com:443"]) == 1`, `requests["bücher.example"] == []`),
		),
		Entry("on a file, served byte for byte", reads("https://www.example.com/file")+asserts(`result.text == "é"`)),
		Entry("on a delay", `tool = "hasty-read_page"
			arguments    = { url = "https://www.example.com/slow" }
			expect_error = "TIMEOUT"`),
		Entry("with a robots.txt of its own", reads("https://www.example.com/a")+`expect_error = "ROBOTS_DISALLOWED"
			fixture "www.example.com" {
			  route "/robots.txt" { body = "User-agent: *\nDisallow: /" }
			}`),
		Entry("on a name that resolves inward", reads("https://a.cdn.example.com/")+`expect_error = "ADDRESS_NOT_ALLOWED"
			fixture "a.cdn.example.com" { resolves_to = "10.0.0.5" }`),
		Entry("with variables", reads("http://127.0.0.1:9511/")+`variables = { extra = ["127.0.0.1:9511"] }
			fixture "127.0.0.1:9511" {
			  route "/" { json = { n = 12345678901234567890 } }
			}
			`+asserts(`jsondecode(result.text).n == 12345678901234567890`)),
		Entry("with an approval, a token and the spec's example", order+`arguments = { item = "lamp" }
			`+asserts(`result.status == 201 && result.body.id == 7`, `requests["api.example.com"][0].json.item == "lamp"`,
			`requests["api.example.com"][0].headers["AUTHORIZATION"] == "Bearer test-secret-access-token"`)),
		Entry("without an approval", `tool = "api-create_order"
			arguments    = { item = "lamp" }
			expect_error = "APPROVAL_REQUIRED"`),
		Entry("on a token endpoint of its own", order+`arguments = { item = "lamp" }
			expect_error = "AUTH_FAILED"
			fixture "login.example.com" {
			  route "POST /token" { status = 401 }
			}
			`+asserts(`strcontains(requests["login.example.com"][0].body, "client_credentials")`)),
		Entry("through a profile, with an answer made from the schema", `profile = "search"
			tool      = "call_tool"
			arguments = { name = "api-get_order", arguments = { id = "1234-A" } }
			`+asserts(`result.body.item == "lamp" && result.body.ship.city != null`)),
	)

	DescribeTable("fails, and says what to do",
		func(body string, wanted ...string) {
			report := runTest(body)
			Expect(report.Passed).To(BeFalse())
			for _, part := range wanted {
				Expect(text(report)).To(ContainSubstring(part))
			}
		},
		Entry("on a forbidden host, though the call succeeds",
			reads("https://www.example.com/out")+`variables = { extra = ["*.example.test"] }`,
			"admin.example.test is forbidden, but got 1 lookup", `allows it with "*.example.test" at tools.hcl:3`,
			"GET https://www.example.com/out -> 302"),
		Entry("on a lookup alone, though the error is the expected one",
			reads("https://a.cdn.example.com/")+`expect_error = "NETWORK"`,
			"a.cdn.example.com has no fixture, but got 1 lookup.", `fixture "a.cdn.example.com" {}`),
		Entry("on a missing route", `tool = "api-get_order"
			arguments = { id = "1234-A" }
			fixture "api.example.com" {}`, `route "GET /v1/orders/1234-A" { json = {} }`),
		Entry("on a request that breaks the spec, even with a route", order+`arguments = { item = "lamp", due = "soon" }
			expect_error = "HTTP_STATUS"
			fixture "api.example.com" {
			  openapi = "api"
			  route "POST /v1/orders" { status = 500 }
			}`, `POST /v1/orders breaks the spec of openapi "api"`, `due: string doesn't match the format "date"`),
		Entry("on the wrong error", reads("https://www.example.com/out")+`expect_error = "TIMEOUT"`,
			`a.test.hcl:4 | expect_error = "TIMEOUT"`, "but failed with REDIRECT_NOT_ALLOWED"),
		Entry("on a false condition",
			reads("https://www.example.com/page/a")+asserts(`result.status == 200 && strcontains(result.text, "Bye")`),
			`a.test.hcl:4 | condition = result.status == 200 && strcontains(result.text, "Bye")`+
				"\n    result.text is \"Hello\"\n\n"),
		Entry("on a request that was never made",
			reads("https://www.example.com/page/a")+asserts(`requests["api.example.com"][0].path == "/"`), "cannot be evaluated",
			`requests["api.example.com"] is []`),
		Entry("on a header said to be absent, in another case", order+"arguments = { item = \"lamp\" }\n"+
			asserts(`!contains(keys(requests["api.example.com"][0].headers), "authorization")`), "The condition is false."),
		Entry("on a zero that robots.txt belies", reads("https://www.example.com/a")+`expect_error = "ROBOTS_DISALLOWED"
			fixture "www.example.com" {
			  route "/robots.txt" { status = 500 }
			}
			assert {
			  condition     = length(requests["www.example.com"]) == 0
			  error_message = "It got ${requests["www.example.com"][0].path}."
			}`, "It got /robots.txt."),
		Entry("on a condition that is no bool", reads("https://www.example.com/page/a")+asserts("result.title"),
			"must be true or false"),
	)

	It("gives each zero its control, and names what no test reached", func() {
		report := runTest(reads("https://www.example.com/out") + `expect_error = "REDIRECT_NOT_ALLOWED"`)
		Expect(report.Hosts).
			To(ContainElement(policytest.HostCount{Host: "admin.example.test", Role: policytest.Forbidden, Control: 1}))
		Expect(report.Unexercised).To(Equal(policytest.Coverage{
			Hosts: []string{"*.cdn.example.com", "www.example.com", "https://api.example.com/v1/"},
			Tools: []string{"hasty-read_page", "api-get_order", "api-create_order"},
		}))
		Expect(runTest(reads("https://www.example.com/page/a")).Hosts).
			To(ContainElement(policytest.HostCount{Host: "admin.example.test", Role: policytest.Forbidden}))
	})
})

var _ = DescribeTable("a malformed test file gets a diagnostic on its line",
	func(line, wanted string) {
		plan, faults := withTests("test \"t\" {\n tool = \"web-read_page\"\n" + line + "\n}" + hosts).load()
		Expect(faults).To(And(ContainSubstring("on a.test.hcl line 3:"), ContainSubstring(wanted)))
		Expect(plan.Checks).To(BeEmpty())
	},
	Entry(nil, `expect_eror = "TIMEOUT"`, `Did you mean "expect_error"?`),
	Entry(nil, `expect_error = "TIMEOUTS"`, `Did you mean "TIMEOUT"?`),
	Entry(nil, `expect_error = ""`, "Unknown error code"),
	Entry(nil, `arguments = "{}"`, "it must be a map"),
	Entry(nil, `profile = "serch"`, `Did you mean "search"?`),
	Entry(nil, `variables = { extras = [] }`, `Did you mean "extra"?`),
	Entry(nil, `variables = { extra = ["*"] }`, "cannot be allowed"),
	Entry(nil, `assert { condition = true }`, "checks nothing"),
	Entry(nil, `assert { condition = results.title == "" }`, `Did you mean "result"?`),
	Entry(nil, `assert { condition = try(length(requests["admin.example.tst"]), 0) == 0 }`,
		`Did you mean "admin.example.test"?`),
	Entry(nil, `assert {}`, "needs condition"),
	Entry(nil, `fixture "https://a.example.com" {}`, "with no scheme"),
	Entry(nil, `fixture "*.example.com" {}`, "one host"),
	Entry(nil, `fixture "a.example.com" { openapi = "apis" }`, `Did you mean "api"?`),
	Entry(nil, `fixture "a.example.com" { resolves_to = "b.example.com" }`, "it must be an address"),
	Entry(nil, `fixture "localhost:81" { resolves_to = ["10.0.0.5"] }`, "never looked up"),
)

var _ = DescribeTable("a faulty fixture or file is refused", func(tests, wanted string) {
	_, faults := withTests(tests).load()
	Expect(faults).To(ContainSubstring(wanted))
},
	Entry(nil, "fixture \"a\" {\nroute \"/\" { headers = { \"a b\" = 1 } }\n}", "Invalid header"),
	Entry(nil, `fixture "www.example.com" {}`, "has no test block"),
	Entry(nil, hosts+`fixture "www.example.com." {}`, "already declared at a.test.hcl:2"),
	Entry(nil, "fixture \"a\" {\nroute \"/\" { status = 99 }\n}", "from 200 to 599"),
	Entry(nil, "fixture \"a\" {\nroute \"/\" { file = \"none.html\" }\n}", "none.html: file does not exist"),
	Entry(nil, "fixture \"a\" {\nroute \"/\" {\nbody = \"\"\njson = 1\n}\n}", "Keep either body or json"),
	Entry(nil, "fixture \"a\" {\nroute \"GET a\" {}\n}\ntest \"t\" { tool = \"x\" }", "must start with a slash"))
