package view_test

import (
	"encoding/xml"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/harness/policytest"
)

func TestView(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "View")
}

var plain view.Style

func annotations(diags hcl.Diagnostics) string {
	GinkgoT().Setenv("GITHUB_ACTIONS", "true")
	var out strings.Builder
	view.Annotate(&out, diags)
	return out.String()
}

var _ = Describe("diagnostics", func() {
	It("become one workflow command each, whatever their text", func() {
		workspace := GinkgoT().TempDir()
		GinkgoT().Setenv("GITHUB_WORKSPACE", workspace)
		at := hcl.Range{Filename: filepath.Join(workspace, "a,b", "tools.hcl"), Start: hcl.Pos{Line: 3}}
		diags := hcl.Diagnostics{dsl.Warningf(at, "A::b", "100%%\r\n::error::x"), dsl.Errorf(hcl.Range{}, "C", "d")}
		Expect(annotations(diags)).
			To(Equal("::warning file=a%2Cb/tools.hcl,line=3,title=A%3A%3Ab::100%25\\r%0A::error::x\n::error title=C::d\n"))
	})

	It("give a job no command when printed", func() {
		diags := hcl.Diagnostics{dsl.Errorf(hcl.Range{}, "A", "::a\n ::error::b ##[error]c [::1]")}
		Expect(plain.Diagnostics(new(dsl.Files), diags)).
			To(Equal("Error: A\n  :\\:a\n   :\\:error::b ##\\[error]c [::1]\n\n"))
	})

	It("underline what they are about on a terminal", func() {
		policy, diags := dsl.Parse("t.hcl", []byte(`web_reader "w" { robot = true }`), dsl.Options{})
		Expect(view.Style{Colour: true}.Diagnostics(policy.Files, diags)).To(ContainSubstring("{ \x1b[4mrobot\x1b[0m ="))
	})
})

// runTest runs the one test of a file, on a reader of www.example.com.
func runTest(file string) *policytest.Report {
	GinkgoHelper()
	disk := fstest.MapFS{
		"tools.hcl":  {Data: []byte(`web_reader "web" { allowed_hosts = ["www.example.com"] }`)},
		"a.test.hcl": {Data: []byte(file)},
	}
	plan, diags := policytest.Load("tools.hcl", policytest.Options{Load: dsl.Options{FS: disk}})
	Expect(diags).To(BeEmpty())
	plan.Checks = plan.Checks[:1]
	report, err := plan.Run(GinkgoT().Context())
	Expect(err).NotTo(HaveOccurred())
	return report
}

var _ = Describe("a test report", func() {
	It("marks a leak, and a zero that has no control", func() {
		Expect(plain.Tests(runTest(`fixture "admin.example.test" { forbidden = true }
			test "t" {
			  tool      = "web-read_page"
			  arguments = { url = "https://www.example.com/" }
			}`))).To(And(ContainSubstring("LEAK: it has no fixture"), ContainSubstring("but no test leads there")))
	})

	It("explains only the first failed probes, and fails a run that checked nothing", func() {
		failed := &policytest.Outcome{Subject: policytest.Subject{Kind: policytest.Probe}, Status: policytest.Failed}
		report := &policytest.Report{Probes: policytest.Counts{Failed: 8}}
		report.Outcomes = slices.Repeat([]*policytest.Outcome{failed}, 8)
		Expect(plain.Tests(report)).To(ContainSubstring("3 more probes failed"))
		Expect(view.Style{Verbose: true}.Tests(report)).NotTo(ContainSubstring("more probes failed"))
		Expect(plain.Tests(new(policytest.Report))).To(HavePrefix("FAIL  No test or probe ran"))
		skipped := &policytest.Report{Probes: policytest.Counts{Passed: 1, Skipped: 2}}
		Expect(plain.Tests(skipped)).To(MatchRegexp("^FAIL  2 probes could not run.*--allow-skipped"))
		Expect(view.TestFailures(skipped)).To(ConsistOf(HaveField("Summary", "skips nothing")))
	})

	It("keeps an author's text from driving a terminal, a workflow or an XML parser", func() {
		report := runTest(`test "a\u001b[2J\n::error::<b> ##[error]" { tool = "none\n::stop-commands::x" }`)
		Expect(annotations(view.TestFailures(report))).
			To(MatchRegexp(`^::error file=[^\n]*a\.test\.hcl,line=1,title=[^\n]*\n$`))
		Expect(plain.Tests(report)).NotTo(MatchRegexp(`\x1b|##\[|(?m)^\s*::`))

		junit, err := view.JUnit(view.TestRun{Report: report})
		Expect(err).NotTo(HaveOccurred())
		Expect(string(junit)).To(MatchRegexp(`<testsuite [^>]* errors="0"`))
		var parsed struct {
			Failures int      `xml:"failures,attr"`
			Texts    []string `xml:"testsuite>testcase>failure"`
		}
		Expect(xml.Unmarshal(junit, &parsed)).To(Succeed())
		Expect(parsed.Failures).To(Equal(1))
		Expect(parsed.Texts).To(ConsistOf(ContainSubstring("UNKNOWN_TOOL")))
	})
})
