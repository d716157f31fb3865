package acceptance_test

import (
	"debug/buildinfo"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("skrun test", func() {
	var p *project
	BeforeEach(func() {
		p = newExample()
		p.write("tools.test.hcl", (&project{dir: repository}).read("tools.test.hcl"))
	})

	It("passes the example with no secrets, and leaves nothing of it unexercised", func() {
		out := p.exits(0, "test").Stdout
		Expect(out).To(MatchRegexp(`(?m)^admin.example.test +0 +0 +0  forbidden; with no gate, 1 request got through$`))
		Expect(out).To(MatchRegexp(`PASS  8 tests passed, \d{3} probes passed`))
		Expect(out).NotTo(ContainSubstring("No written test exercised"))
	})

	It("runs the probes where there is no test file", func() {
		Expect(os.Remove(p.path("tools.test.hcl"))).To(Succeed())
		Expect(p.exits(0, "test").Stdout).
			To(And(ContainSubstring("PASS  no tests, "), ContainSubstring("tools: web-read_page, lights-get_all_lights")))
	})

	It("fails a policy widened to cover a forbidden fixture, in every report", func() {
		p.edit("tools.hcl", `"www.example.com", `, `"www.example.com", "*.example.test", `)
		p.env = []string{"GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=" + p.dir}
		Expect(p.exits(1, "test", "--junit", "report.xml").Stdout).To(And(
			ContainSubstring(`The policy allows it with "*.example.test" at tools.hcl:5.`),
			MatchRegexp(`(?m)^::error file=\S*tools.test.hcl,line=\d+,title=a redirect out of the allowlist is `+
				`refused::admin.example.test is forbidden`)))
		Expect(p.read("report.xml")).To(ContainSubstring(`<failure message="admin.example.test is forbidden`))

		var report struct {
			Passed bool
			Tests  struct{ Failed int }
			Checks []struct {
				Call struct{ Traffic []map[string]any }
			}
		}
		Expect(json.Unmarshal([]byte(p.exits(1, "test", "--json", "--run", "^a redirect out of").Stdout), &report)).
			To(Succeed())
		Expect(report).To(And(HaveField("Passed", false), HaveField("Tests.Failed", 1), HaveField("Checks", HaveLen(1))))
		Expect(report.Checks[0].Call.Traffic).To(ContainElement(HaveKeyWithValue("url", "https://admin.example.test/secret")))
	})

	It("does not pass when it checked nothing", func() {
		Expect(p.exits(1, "test", "--run", "no such check", "--junit", "report.xml").Stdout).
			To(ContainSubstring("a run that checked nothing does not pass"))
		Expect(p.read("report.xml")).To(ContainSubstring(`failures="1"`))
		Expect(p.exits(2, "test", "specs").Stderr).To(ContainSubstring("specs holds no *.test.hcl file"))
		p.write("tools.hcl", "openapi \"lights\" {\nspec = \"specs/lights.json\"\nserver_url = "+
			"\"https://lights.example.com\"\ninclude = []\n}")
		Expect(p.exits(2, "test").Stderr).To(ContainSubstring("gives no tools"))
		p.write("tools.hcl", "")
		Expect(p.exits(2, "test").Stderr).To(ContainSubstring("declares no tools"))
	})

	It("reports a malformed test file with its source, and exits 2", func() {
		p.edit("tools.test.hcl", "expect_error", "expect_eror")
		Expect(p.exits(2, "test").Stderr).
			To(And(ContainSubstring("on tools.test.hcl line"), ContainSubstring(`|   expect_eror = "DOMAIN_NOT_ALLOWED"`)))
	})

	It("reads a test file that was saved as UTF-16 with CRLF, from a named folder", func() {
		var saved []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + strings.ReplaceAll(p.read("tools.test.hcl"), "\n", "\r\n"))) {
			saved = append(saved, byte(unit), byte(unit>>8))
		}
		p.write("my tests/A.TEST.HCL", string(saved))
		Expect(p.exits(0, "test", "my tests", "--run", "^my tests").Stdout).To(ContainSubstring("8 tests passed"))
	})

	It("fails the manual's test file as the manual shows", func() {
		manual := (&project{dir: repository}).read("docs/testing.md")
		first := func(language string) string {
			return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(manual)[1]
		}
		p.write("tools.test.hcl", first("hcl"))
		p.edit("tools.hcl", `"www.example.com", `, `"www.example.com", "*.example.test", `)
		Expect(p.exits(1, "test", "--run", "^tools.test.hcl").Stdout).To(ContainSubstring(first("text")))
	})

	It("does not link Ginkgo, whose flags would become the binary's", func() {
		info, err := buildinfo.ReadFile(binary)
		Expect(err).NotTo(HaveOccurred())
		Expect(info.Deps).To(And(ContainElement(HaveField("Path", ContainSubstring("cobra"))),
			Not(ContainElement(HaveField("Path", ContainSubstring("onsi"))))))
	})
})
