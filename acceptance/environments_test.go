package acceptance_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a policy with environments", func() {
	const policy = `variable "hosts" { default = ["dev.example.com"] }
environment "prod" { variables = { hosts = ["www.example.com"] } }
environment "staging" { variables = { hosts = ["staging.example.com"] } }
web_reader "web" { allowed_hosts = var.hosts }
`
	const refusesAdmin = `test "the admin site is refused" {
  tool         = "web-read_page"
  arguments    = { url = "https://admin.example.org/" }
  expect_error = "DOMAIN_NOT_ALLOWED"
}`
	var p *project
	editProd := func(host string) { p.write("tools.hcl", strings.Replace(policy, "www.example.com", host, 1)) }
	BeforeEach(func() { p = newProject(map[string]string{"tools.hcl": policy, "tools.test.hcl": refusesAdmin}) })

	It("has one chosen with --env, under any --var", func() {
		question := []string{"explain", "web-read_page", "https://www.example.com/"}
		p.exits(1, question...)
		Expect(p.exits(0, append(question, "--env", "prod")...).Stdout).
			To(HavePrefix(`With the environment "prod": hosts = ["www.example.com"]`))
		p.exits(1, append(question, "--env", "prod", "--var", `hosts=["a.example.com"]`)...)
		Expect(p.exits(0, "list", "--json", "--env", "staging").Stdout).To(ContainSubstring("staging.example.com"))
		for _, command := range []string{"list", "validate", "test", "lock", "vendor", "serve"} {
			Expect(p.exits(2, command, "--env", "production").Stderr).To(ContainSubstring("Choose from: prod, staging."))
			p.exits(2, command, "--env", "")
		}
	})

	It("gets a lock for each, or none if one is faulty", func() {
		editProd("*")
		Expect(p.exits(2, "lock").Stderr).To(ContainSubstring(`with the environment "prod"`))
		Expect(os.ReadDir(p.dir)).To(HaveLen(2))

		editProd("www.example.com")
		p.exits(0, "lock")
		Expect(p.read("tools.lock")).To(ContainSubstring("dev.example.com"))
		Expect(p.read("tools.prod.lock")).To(ContainSubstring("www.example.com"))
		p.exits(0, "diff", "tools.lock", "tools.hcl")
		p.exits(2, "lock", "--lock-file", "one.lock")

		editProd("*.example.com")
		Expect(p.exits(1, "lock", "--check").Stdout).To(ContainSubstring("tools.prod.lock is stale"))
		Expect(p.exits(1, "lock", "--check", "--json").Stdout).To(HavePrefix(`{"environment":"prod"`))
		p.exits(0, "lock", "--check", "--env", "staging")
		Expect(p.exits(1, "serve", "--stdio", "--locked", "--env", "prod").Stderr).To(ContainSubstring("tools.prod.lock"))
		p.exits(3, "diff", "tools.lock", "tools.hcl")
		p.exits(3, "diff", "tools.prod.lock", "tools.hcl")
		p.exits(0, "diff", "tools.staging.lock", "tools.hcl")
	})

	It("is validated under each, and needs no defaults", func() {
		p.write("tools.hcl", strings.Replace(policy, `default = ["dev.example.com"]`, "", 1))
		Expect(p.exits(0, "validate", "--strict").Stdout).
			To(And(ContainSubstring(`"staging"`), Not(ContainSubstring("defaults"))))
		Expect(p.exits(2, "list").Stderr).To(ContainSubstring("Choose an environment with --env: prod, staging."))
		editProd("http://www.example.com")
		Expect(p.exits(1, "validate", "--strict").Stderr).To(ContainSubstring(`Plain http, with the environment "prod"`))
	})

	It("is tested under each", func() {
		editProd("admin.example.org")
		Expect(p.exits(1, "test", "--run", "admin site", "--junit", "report.xml").Stdout).
			To(HaveSuffix("FAIL  with the environment \"prod\"\n"))
		Expect(p.read("report.xml")).To(ContainSubstring(`name="prod: tools.test.hcl" tests="1" failures="1" errors="0"`))
		Expect(p.exits(1, "test", "--run", "admin site", "--json").Stdout).To(HavePrefix(`{"passed":false,"runs":[`))
		p.exits(0, "test", "--run", "admin site", "--env", "staging")
	})
})

var _ = Describe("a report", func() {
	It("shows no given value that may be a secret", func() {
		p := newProject(map[string]string{"tools.hcl": `variable "team" {}
variable "site" {}
web_reader "web" {
  allowed_hosts = [var.site]
  headers       = { X-Api-Key = var.team }
}`})
		Expect(p.exits(0, "validate", "--var", "team=hunter2", "--var", "site=a.example.com").Stdout).
			To(HavePrefix(`With the given values: site = "a.example.com", team = (not shown)`))
	})
})

var _ = Describe("several -c", func() {
	var p *project
	both := []string{"-c", "a.hcl", "-c", "more/b.hcl"}
	BeforeEach(func() {
		p = newProject(map[string]string{
			"a.hcl":      `web_reader "first" { allowed_hosts = local.hosts }`,
			"more/b.hcl": "locals { hosts = [\"a.example.com\"] }\nweb_reader \"second\" { allowed_hosts = local.hosts }",
		})
	})

	It("make one policy, in which a file that is named twice counts once", func() {
		Expect(p.exits(0, append([]string{"list", "-c", "more"}, both...)...).Stdout).
			To(And(ContainSubstring("first-read_page"), ContainSubstring("second-read_page")))
		p.exits(2, append([]string{"list", "-c", "missing.hcl"}, both...)...)
	})

	It("bring the tests beside each", func() {
		p.write("more/b.test.hcl", `test "it fails" { tool = "second-read_page" }`)
		Expect(p.exits(1, append([]string{"test", "--run", "it fails"}, both...)...).Stdout).
			To(ContainSubstring("b.test.hcl"))
	})
})

var _ = DescribeTable("no output overwrites an input", func(input string, args ...string) {
	p := newExample()
	p.write("tools.hcl", p.read("tools.hcl")+"profile \"p\" {\ntools = [\"*\"]\ntoken = secret_file(\"token\")\n}\n"+
		"variable \"unused\" { default = 1 }\n")
	p.write("tools.test.hcl", "fixture \"www.example.com\" {\nroute \"/\" { file = \"page.xml\" }\n}\n"+
		"test \"t\" { tool = \"web-read_page\" }")
	for _, name := range []string{"token", "page.xml", "tools.lock", "other.hcl"} {
		p.write(name, "# mine, and long enough for a token\n")
	}
	p.write("values", "unused = 2\n")
	Expect(os.Link(p.path("specs/lights.json"), p.path("link.xml"))).To(Succeed())
	before := p.read(input)
	Expect(p.exits(2, append(args, input)...).Stderr).To(MatchRegexp("one of skrun's inputs|is not a lock"))
	Expect(p.read(input)).To(Equal(before))
},
	Entry(nil, "tools.hcl", "test", "--junit"),
	Entry(nil, "./tools.test.hcl", "test", "--junit"),
	Entry(nil, "other.hcl", "test", "--junit"),
	Entry(nil, "tools.lock", "test", "--junit"),
	Entry(nil, "link.xml", "test", "--junit"),
	Entry(nil, "page.xml", "test", "--junit"),
	Entry(nil, "token", "test", "--junit"),
	Entry(nil, "values", "test", "--var-file", "values", "--junit"),
	Entry(nil, "specs/lights.json", "lock", "--lock-file"),
	Entry(nil, "tools.hcl", "serve", "--stdio", "--audit-log"),
	Entry(nil, "token", "serve", "--stdio", "--audit-log"),
)
