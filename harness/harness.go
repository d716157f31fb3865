// Package harness tests a policy from Ginkgo, on the runner and the sealed network of "skrun test".
//
//	var _ = harness.DescribePolicy("tools.hcl") // every test block and probe, as specs
//
//	It("refuses a redirect out", func() {
//		lab := harness.Start("tools.hcl")
//		lab.Host("www.example.com").Redirect("/out", "https://admin.example.test/")
//		Expect(lab.Call("web-read_page", harness.Args{"url": "https://www.example.com/out"})).
//			To(harness.FailWith("REDIRECT_NOT_ALLOWED"))
//		Expect(lab.Host("admin.example.test")).To(harness.BeUntouched())
//	})
package harness

import (
	"context"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime"
)

// An Option changes how a policy is loaded, or who calls it.
type Option func(*settings)

type settings struct {
	policytest.Options
	caller policytest.Caller
}

func apply(s settings, options []Option) settings {
	for _, option := range options {
		option(&s)
	}
	return s
}

// Vars sets the policy's variables, as --var does.
func Vars(values map[string]string) Option { return func(s *settings) { s.Load.Vars = values } }

// Runtime supplies a program's native functions, auth callback, response reader and audit log.
// The network, the roots and the secrets are always the lab's.
func Runtime(options runtime.Options) Option { return func(s *settings) { s.Runtime = options } }

// Tests names the test files, or folders of them, for DescribePolicy. The default is the policy's folder.
func Tests(paths ...string) Option { return func(s *settings) { s.Tests = paths } }

// AllowSkipped has DescribePolicy skip a probe that cannot run. Without it, such a probe fails.
func AllowSkipped() Option { return func(s *settings) { s.AllowSkipped = true } }

// Profile makes a lab's calls as a profile.
func Profile(name string) Option { return func(s *settings) { s.caller.Profile = name } }

// Claims makes a lab's calls as a user whose token has these claims. They are trusted as given.
func Claims(claims runtime.Claims) Option { return func(s *settings) { s.caller.Claims = claims } }

// Approve stands in for a person who agrees to each of a lab's requests.
func Approve() Option { return func(s *settings) { s.caller.Approve = true } }

// DescribePolicy declares a spec for each test block and each probe of a policy, labelled "test"
// or "probe". A policy or test file with errors gives one spec, which fails with them.
func DescribePolicy(path string, options ...Option) bool {
	return ginkgo.Describe("the policy "+path, ginkgo.Offset(1), func() {
		s := apply(settings{}, options)
		plan, diags := policytest.Load(path, s.Options)
		if diags.HasErrors() {
			ginkgo.It("loads", func() { ginkgo.Fail(plan.Files.Err(diags).Error()) })
			return
		}
		ginkgo.It("checks something", func(ctx context.Context) {
			for _, check := range plan.Checks {
				if check.Kind == policytest.Test || check.Run(ctx).Status != policytest.Skipped {
					return
				}
			}
			ginkgo.Fail("The policy has no test, and no probe can run on it.")
		})
		for _, check := range plan.Checks {
			at := types.CodeLocation{FileName: check.File, LineNumber: check.Line}
			ginkgo.It(dsl.Printable(check.FullName()), ginkgo.Label(string(check.Kind)), at, func(ctx context.Context) {
				switch outcome := check.Run(ctx); outcome.Status {
				case policytest.Failed:
					ginkgo.Fail(outcome.Explain())
				case policytest.Skipped:
					if s.AllowSkipped {
						ginkgo.Skip(outcome.Reason)
					}
					ginkgo.Fail("The probe cannot run: " + dsl.Printable(outcome.Reason) +
						"\nWrite a test in its place, and then pass harness.AllowSkipped().")
				}
			})
		}
	})
}

// A Policy is compiled once, on first use, for any number of labs.
type Policy struct {
	caller  policytest.Caller
	compile func() (*policytest.Sealed, error)
}

// Load names a policy that many specs share, which pays where it imports a large spec. It reads
// nothing yet, so it may be called outside a spec.
func Load(path string, options ...Option) *Policy {
	s := apply(settings{}, options)
	return &Policy{s.caller, sync.OnceValues(func() (*policytest.Sealed, error) {
		policy, diags := dsl.Load(path, s.Load)
		sealed, faults := policytest.Seal(policy, s.Runtime)
		return sealed, policy.Err(append(diags, faults...))
	})}
}
