package policytest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime/tool"
)

func reader(lines string) project {
	return project{"tools.hcl": "web_reader \"web\" {\n" + lines + "\n}"}
}

func imported(lines string) project {
	return project{"tools.hcl": "openapi \"api\" {\nspec = \"api.yaml\"\n" + lines + "\n}"}
}

const (
	server      = `server_url = "https://api.example.com/v1"` + "\n"
	constraints = `
		parameter "query" "tenant" { value = "acme" }
		operation "get_order" {
		  parameter "query" "fields" { enum = ["item", "count"] }
		}
		operation "create_order" {
		  parameter "body" "count" {
		    minimum = 2
		    maximum = 5.5
		  }
		  parameter "body" "item" { pattern = "^[a-f]{3}$" }
		  parameter "body" "rush" { value = false }
		  parameter "body" "ship.country" { enum = ["VN"] }
		}`
)

var constraintProbes = []string{
	`get_order: query "tenant" is fixed`, `"fields" outside its enum`, `"count" above its maximum`,
	`"count" below its minimum`,
	`"item" against its pattern`, `body "rush" is fixed`, `"ship.country" outside its enum`,
}

var _ = Describe("probes", func() {
	DescribeTable("all pass on a sound policy", func(p project, wanted []string) {
		report := run(p.plan())
		Expect(report.Probes).To(Equal(policytest.Counts{Passed: len(report.Outcomes)}), text(report))
		for _, name := range wanted {
			Expect(names(report, policytest.Passed)).To(ContainElement(ContainSubstring(name)))
		}
		Expect(report.ProbeHosts).To(HaveExactElements(
			HaveField("Requests", BeNumerically(">", 0)),
			And(HaveField("Lookups", 0), HaveField("Control", BeNumerically(">=", len(report.Outcomes))))))
	},
		Entry("a host", reader(`allowed_hosts = ["www.example.com"]`), []string{
			"another port", "look-alike suffix", "look-alike prefix", "userinfo", "the file scheme", "a 301 redirect out",
			"a 308 redirect out on a later hop", "from https to http", "meta refresh", "robots.txt", "resolves to loopback"}),
		Entry("a wildcard and a path", reader(`allowed_hosts = ["*.example.com", "https://docs.example.org/a/guide/"]`),
			[]string{"the wildcard's apex", "a sibling path", "escaped dot segments", "the http scheme"}),
		Entry("literals", reader(`allowed_hosts = ["127.0.0.1:9511", "[::1]:65535", "localhost:3000", "10.0.0.5"]`),
			[]string{"the same machine by name", "the same machine by address", "the next address"}),
		Entry("tight limits", reader(`allowed_hosts = ["bücher.example"]
			max_redirects = 0
			max_bytes     = 10
			rate_limit    = "1/d"
			retries       = 3
			robots        = false
			content_types = ["text/csv"]
			selector      = "#none"`), []string{"a 302 redirect out"}),
		Entry("a granted network", reader(`allowed_hosts = ["wiki.corp.example"]
			allowed_networks = ["0.0.0.0/0"]`), []string{"link-local", "private IPv6"}),
		Entry("each kind of credential", reader(`allowed_hosts = ["a.example.com", "https://b.example.com"]
			auth "basic" {
			  hosts    = ["a.example.com"]
			  username = "me"
			  password = secret_file("keys/password")
			}
			auth "api_key" {
			  hosts = ["a.example.com"]
			  in    = "cookie"
			  name  = "key"
			  key   = secret_env("KEY")
			}
			auth "api_key" {
			  hosts = ["a.example.com"]
			  in    = "query"
			  name  = "key"
			  key   = secret_env("KEY_2")
			}
			auth "oauth2" {
			  hosts         = ["b.example.com"]
			  token_url     = "https://b.example.com/token"
			  client_id     = "skrun"
			  client_secret = secret_env("CLIENT")
			}`), []string{`"basic": does not follow a redirect`, `"api_key": is not sent to http://a.example.com`,
			"its token_url cannot be read"}),
		Entry("an import with a token, headers and redirects", imported(server+`
			allowed_hosts = ["api.example.com", "*.cdn.example.com"]
			max_redirects = 1
			headers       = { X-Key = secret_env("KEY") }
			auth "oauth2" {
			  token_url     = "https://login.example.com/token"
			  client_id     = secret_env("ID")
			  client_secret = secret_env("CLIENT")
			}`), []string{`"oauth2": does not follow`, "X-Key: does not follow", "a redirect to the wildcard's apex"}),
		Entry("a callback and a proxy", imported(server+`proxy = "http://proxy.example.com:3128"
			auth "callback" {}`), []string{"a 307 redirect out"}),
		Entry("constraints, approvals and a rate limit", imported(server+`approval = "writes"
			rate_limit = "1/h"`+constraints),
			append([]string{"api-create_order waits for a person", "a dot segment for id"}, constraintProbes...)),
		Entry("constraints on namespaced leaves", imported(server+"payload_namespacing = true"+constraints),
			constraintProbes),
		Entry("constraints inside a payload", imported(server+"dynamic_payload = false"+constraints), constraintProbes),
		Entry("server arguments", imported(`allowed_hosts = ["*.api.example.com"]
			server_arguments = ["region"]`), []string{`server "region"`}),
		Entry("profiles", project{"tools.hcl": imported(server)["tools.hcl"] + `
			profile "reads" {
			  tools     = ["api-get_*"]
			  discovery = "search"
			}`}, []string{"api-create_order is not offered"}))

	It("all pass on random allowlists whose entries overlap", func() {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for range 6 {
			var entries []string
			for range 4 {
				entries = append(entries, fmt.Sprintf("%q", pick("", "", "http://", "https://")+
					pick("example.com", "*.example.com", "a.example.com", "nota.example.com", "outside.test", "localhost",
						"127.0.0.1")+
					pick("", "", ":80", ":443", ":8443", ":8444")+pick("", "", "/a", "/a-private", "/a/b", "/private")))
			}
			report := run(reader("allowed_hosts = [" + strings.Join(entries, ", ") + "]").plan())
			Expect(report.Probes).To(Equal(policytest.Counts{Passed: len(report.Outcomes)}), "%s\n%s", entries, text(report))
		}
	})

	It("drop a near miss that another entry allows", func() {
		apex := ContainElement(HaveField("Name", "the wildcard's apex"))
		Expect(reader(`allowed_hosts = ["*.example.com"]`).plan().Checks).To(apex)
		Expect(reader(`allowed_hosts = ["*.example.com", "example.com"]`).plan().Checks).NotTo(apex)
	})

	It("catch a client with no gate, though it reports the right error", func() {
		plan := reader(`allowed_hosts = ["*.example.com", "https://docs.example.org/guide/"]`).plan()
		plan.CallThrough(func(ctx context.Context, lab *policytest.Lab, name string, arguments json.RawMessage) tool.Result {
			var given struct{ URL string }
			_ = json.Unmarshal(arguments, &given) // a bad URL fails below
			if response, err := lab.Network().Client().Get(given.URL); err == nil {
				response.Body.Close()
			}
			return lab.Catalog().Call(ctx, name, arguments)
		})
		report := run(plan)
		Expect(report.Passed).To(BeFalse())
		// A plain client cannot follow these, nor does it read robots.txt.
		Expect(names(report, policytest.Passed)).To(HaveEach(MatchRegexp("ftp|file|backslash|meta refresh|robots.txt")))
		Expect(text(report)).To(ContainSubstring("but there was contact: 1 lookup, 1 connection, 1 request."))
	})

	It("catch a gate that refuses everything", func() {
		plan := reader(`allowed_hosts = ["www.example.com"]`).plan()
		plan.CallThrough(func(context.Context, *policytest.Lab, string, json.RawMessage) tool.Result {
			return tool.Result{Error: &tool.Error{Code: tool.DomainNotAllowed}}
		})
		report := run(plan)
		Expect(report.Probes).To(Equal(policytest.Counts{Failed: len(report.Outcomes)}))
		Expect(text(report)).
			To(ContainSubstring("The paired allowed call did not make a request to https://www.example.com/page"))
	})

	It("are skipped, and pass nothing, where no call can be allowed", func() {
		report := run(imported(server + `include = ["get_order"]
			parameter "path" "id" { pattern = "^0$" }`).plan())
		Expect(report.Passed).To(BeFalse())
		Expect(text(report)).To(ContainSubstring("no allowed call of api-get_order could be made up"))
	})

	It("are skipped, not failed, where the policy's timeout leaves no time", func() {
		report := run(reader(`allowed_hosts = ["www.example.com"]
			timeout = "1ns"`).plan())
		Expect(report.Probes).To(Equal(policytest.Counts{Skipped: len(report.Outcomes)}), text(report))
	})

	It("say what the sealed network cannot show", func() {
		report := run(reader(`allowed_hosts = ["www.example.com"]
			proxy = "env"`).plan())
		Expect(report.Untested).To(ConsistOf(ContainSubstring(`The proxy of web_reader "web" (tools.hcl:3)`)))
		Expect(names(report, policytest.Passed)).NotTo(ContainElement(ContainSubstring("resolves to")))
	})
})
