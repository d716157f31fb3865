package policytest_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/harness/policytest"
)

func TestPolicytest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "policytest")
}

// A project is the text of each file, beside api.yaml.
type project map[string]string

func (p project) load() (*policytest.Plan, string) { return p.loadWith(policytest.Options{}) }

func (p project) loadWith(options policytest.Options) (*policytest.Plan, string) {
	GinkgoHelper()
	spec, err := os.ReadFile("testdata/api.yaml")
	Expect(err).NotTo(HaveOccurred())
	files := fstest.MapFS{"api.yaml": {Data: spec}}
	for name, text := range p {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	options.Load.FS = files
	plan, diags := policytest.Load("tools.hcl", options)
	if err := plan.Files.Err(diags); err != nil {
		return plan, err.Error()
	}
	return plan, ""
}

func (p project) plan() *policytest.Plan {
	GinkgoHelper()
	plan, faults := p.load()
	Expect(faults).To(BeEmpty())
	return plan
}

func run(plan *policytest.Plan) *policytest.Report {
	GinkgoHelper()
	report, err := plan.Run(context.Background())
	Expect(err).NotTo(HaveOccurred())
	return report
}

// text explains each check that did not pass.
func text(report *policytest.Report) string {
	var out strings.Builder
	for _, o := range report.Outcomes {
		if o.Status != policytest.Passed {
			fmt.Fprintf(&out, "%s: %s\n%s\n\n", o.FullName(), o.Reason, dsl.Indent(o.Explain()))
		}
	}
	return out.String()
}

// names lists the full names of the checks that had a verdict.
func names(report *policytest.Report, status policytest.Status) (found []string) {
	for _, o := range report.Outcomes {
		if o.Status == status {
			found = append(found, o.FullName())
		}
	}
	return found
}
