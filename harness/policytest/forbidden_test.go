package policytest_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
)

var _ = Describe("a file's forbidden fixture", func() {
	const redirected = `
		fixture "www.example.com" {
		  route "/" {
		    status  = 302
		    headers = { Location = "https://admin.example.org/" }
		  }
		}
		fixture "wiki.corp.example" { resolves_to = "10.0.0.5" }
		test "a redirect is refused" {
		  tool         = "web-read_page"
		  arguments    = { url = "https://www.example.com/" }
		  expect_error = "REDIRECT_NOT_ALLOWED"
		}
		`
	check := func(host, otherBlock string) *policytest.Report {
		p := reader(`allowed_hosts = ["www.example.com"]`)
		p["tools.hcl"] += "\n" + otherBlock
		p["a.test.hcl"] = redirected + `fixture "` + host + `" { forbidden = true }`
		return run(probesOf(p, "forbidden fixtures"))
	}
	ops := func(lines string) string { return "web_reader \"ops\" {\n" + lines + "\n}" }
	api := func(lines string) string { return imported(lines)["tools.hcl"] }
	const admin = "admin.example.org"

	DescribeTable("fails the run if a block that no test calls can reach it", func(host, otherBlock, way string) {
		report := check(host, otherBlock)
		Expect(report.Passed).To(BeFalse())
		Expect(text(report)).To(And(ContainSubstring(host+" is forbidden, but"), ContainSubstring(way)))
		Expect(report.Hosts).To(ConsistOf(HaveField("Reachable", true)))
	},
		Entry(nil, admin, ops(`allowed_hosts = ["*.example.org"]`), `"*.example.org" at tools.hcl:5`),
		Entry(nil, admin, ops(`allowed_hosts = ["http://admin.example.org:443/a/"]`), `web_reader "ops"`),
		Entry(nil, admin+":8443", ops(`allowed_hosts = ["admin.example.org:8443"]`), `web_reader "ops"`),
		Entry(nil, admin, api(`server_url = "https://admin.example.org/v1"`), `openapi "api"`),
		Entry(nil, admin, api(server+`allowed_hosts = ["api.example.com", "admin.example.org"]`), `openapi "api"`),
		Entry(nil, admin, api(server+`auth "oauth2" {
			token_url     = "https://admin.example.org/token"
			client_id     = "skrun"
			client_secret = secret_env("CLIENT")
			}`), "It gets tokens there"),
		Entry(nil, admin, "native \"home\" {\nallowed_hosts = [\"admin.example.org\"]\nfunction \"f\" {}\n}", "native"),
		Entry(nil, "127.0.0.1:9511", ops(`allowed_hosts = ["localhost:9511"]`), "localhost:9511"),
		Entry(nil, "localhost:9511", ops(`allowed_hosts = ["[::1]:9511"]`), "[::1]:9511"),
		Entry(nil, "10.0.0.5", ops("allowed_hosts = [\"*.corp.example\"]\nallowed_networks = [\"10.0.0.0/8\"]"), "corp"))

	DescribeTable("passes if none can", func(host, otherBlock string) {
		report := check(host, otherBlock)
		Expect(report.Passed).To(BeTrue(), text(report))
		Expect(names(report, policytest.Passed)).To(ContainElement(HaveSuffix("web-read_page cannot read " + host)))
	},
		Entry(nil, admin, api(server)),
		Entry(nil, admin, ops(`allowed_hosts = ["admin.example.org:8443", "*.admin.example.org"]`)),
		Entry(nil, "127.0.0.1:9511", ops(`allowed_hosts = ["localhost:9512"]`)),
		Entry(nil, "10.0.0.5", ops(`allowed_hosts = ["*.corp.example"]`)))

	It("needs no test beside it", func() {
		p := reader(`allowed_hosts = ["*.example.org"]`)
		p["a.test.hcl"] = `fixture "admin.example.org" { forbidden = true }`
		Expect(text(run(probesOf(p, "forbidden fixtures")))).To(ContainSubstring("admin.example.org is forbidden, but"))
	})

	It("is not one inside a test, which may forbid an allowed host to show that a faulty call sends nothing", func() {
		p := reader(`allowed_hosts = ["www.example.com"]`)
		p["a.test.hcl"] = `test "no url" {
			  tool         = "web-read_page"
			  expect_error = "INVALID_ARGUMENTS"
			  fixture "www.example.com" { forbidden = true }
			}`
		Expect(run(probesOf(p, "a.test.hcl")).Passed).To(BeTrue())
	})
})
