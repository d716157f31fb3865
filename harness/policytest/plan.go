package policytest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	goruntime "runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"golang.org/x/sync/errgroup"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// Options says how a policy is loaded, and which tests go with it.
type Options struct {
	Load dsl.Options
	// Runtime is passed to Seal.
	Runtime runtime.Options
	// Tests names test files and folders of them. The default is the policy's folder.
	Tests []string
	// AllowSkipped lets a run pass though some probes were skipped.
	AllowSkipped bool
}

// Plan is every check of one policy: its written tests, then its probes.
type Plan struct {
	Checks []Check
	// Files prints the diagnostics of Load with their source.
	Files *dsl.Files
	// Values are those of the policy's variables, where a test sets none.
	Values dsl.Values

	path     string
	options  Options
	sealed   *Sealed
	variants map[string]compileOnce
}

// compileOnce compiles a policy when it is first called, and then returns the same result.
type compileOnce func() (*Sealed, hcl.Diagnostics)

// Check is one test or probe. Checks are independent, and may run at the same time.
type Check struct {
	Subject
	run func(context.Context, *Outcome)
}

// Run runs the check in a lab of its own.
func (c Check) Run(ctx context.Context) *Outcome {
	start, outcome := time.Now(), &Outcome{Subject: c.Subject, Status: Passed}
	c.run(ctx, outcome)
	switch {
	case len(outcome.Failures) > 0:
		outcome.Status = Failed
	case outcome.Reason != "":
		outcome.Status, outcome.Call = Skipped, nil
	default:
		outcome.Call = nil
	}
	outcome.Duration = time.Since(start)
	return outcome
}

// Load reads a policy and its tests, and derives its probes. The plan is never nil, but after
// errors it has no checks.
func Load(path string, options Options) (*Plan, hcl.Diagnostics) {
	policy, diags := dsl.Load(path, options.Load)
	p := &Plan{Files: policy.Files, path: path, options: options, variants: map[string]compileOnce{}}
	p.Values = policy.Values()
	sealed, faults := Seal(policy, options.Runtime)
	p.sealed = sealed
	diags = append(diags, faults...)
	if len(options.Tests) == 0 && sealed != nil {
		options.Tests = policy.Dirs
	}
	suites, faults := p.Files.LoadSuites(options.Tests...)
	diags = append(diags, faults...)
	if sealed == nil {
		return p, diags
	}
	if len(sealed.catalog.Tools()) == 0 {
		diags = append(diags, dsl.Errorf(hcl.Range{}, "No tools", "%s gives no tools, so there is nothing to test.", path))
	}
	if len(p.options.Tests) > 0 && len(suites) == 0 && !diags.HasErrors() {
		diags = append(diags, dsl.Errorf(hcl.Range{}, "No tests", "%s holds no *.test.hcl file.", options.Tests[0]))
	}
	var checks, derived []Check
	for _, suite := range suites {
		diags = append(diags, p.checkFixtures(suite)...)
		derived = append(derived, sealed.forbiddenFixtures(suite)...)
		for _, test := range suite.Tests {
			diags = append(diags, p.checkTest(test)...)
			written := &writtenTest{Test: test, files: p.Files, policy: p.variant(test, &diags), base: sealed}
			checks = append(checks, Check{Subject{Test, suite.Path, test.Name, placeOf(test.Range)}, written.run})
		}
	}
	if !diags.HasErrors() {
		p.Checks = slices.Concat(checks, derived, sealed.Probes())
	}
	return p, diags
}

func (p *Plan) checkTest(test *dsl.Test) (diags hcl.Diagnostics) {
	var codes []string
	for _, code := range tool.Codes() {
		codes = append(codes, string(code))
	}
	profiles := map[hcl.Range]bool{} // steps may share their test's
	for _, step := range test.Steps {
		if step.Has("expect_error") && !slices.Contains(codes, step.ExpectError) {
			diags = append(diags, dsl.Errorf(step.At("expect_error"), "Unknown error code",
				"No call fails with %q.%s", step.ExpectError, dsl.Suggest(step.ExpectError, codes)))
		}
		_, err := p.sealed.catalog.Profile(step.Profile)
		if at := step.At("profile"); err != nil && step.Has("profile") && !profiles[at] {
			profiles[at] = true
			diags = append(diags, dsl.Errorf(at, "Unknown profile", "This cannot be used: %v", err))
		}
	}
	return diags
}

func (p *Plan) checkFixtures(suite *dsl.Suite) (diags hcl.Diagnostics) {
	seen := map[*dsl.Fixture]bool{}
	for _, test := range suite.Tests {
		for _, fixture := range test.Fixtures {
			if seen[fixture] {
				continue
			}
			seen[fixture] = true
			diags = append(diags, p.sealed.checkMCPFixture(fixture)...)
			if fixture.Has("openapi") {
				if _, err := p.sealed.contract(tool.OpenAPI, fixture.OpenAPI); err != nil {
					diags = append(diags, dsl.Errorf(fixture.At("openapi"), "Invalid value", "Invalid openapi: %v", err))
				}
			}
			for _, route := range fixture.Routes {
				if _, err := fixtures.ParsePattern(route.Pattern); err != nil {
					diags = append(diags, dsl.Errorf(route.Range, "Invalid route", `Write it as "GET /lights/{id}": %v.`, err))
				}
			}
		}
	}
	return diags
}

// variant returns the policy under a test's variables. It is read now, so that a wrong variable is
// a fault of the test file, and compiled once for all the tests that set the same values.
func (p *Plan) variant(test *dsl.Test, diags *hcl.Diagnostics) compileOnce {
	if len(test.Variables) == 0 {
		return func() (*Sealed, hcl.Diagnostics) { return p.sealed, nil }
	}
	key, err := json.Marshal(ctyjson.SimpleJSONValue{Value: cty.ObjectVal(test.Variables)})
	if known := p.variants[string(key)]; known != nil && err == nil {
		return known
	}
	load := p.options.Load
	load.Values = map[string]cty.Value{}
	maps.Copy(load.Values, p.options.Load.Values)
	maps.Copy(load.Values, test.Variables)
	policy, faults := dsl.Load(p.path, load)
	for _, fault := range faults {
		if fault.Severity == hcl.DiagError {
			*diags = append(*diags, dsl.Errorf(test.At("variables"), fault.Summary, "%s", fault.Detail))
		}
	}
	compile := sync.OnceValues(func() (*Sealed, hcl.Diagnostics) { return Seal(policy, p.options.Runtime) })
	p.variants[string(key)] = compile
	return compile
}

// Run runs the plan's checks, several at a time, and reports them in order. The only error is the context's.
func (p *Plan) Run(ctx context.Context) (*Report, error) {
	start, outcomes := time.Now(), make([]*Outcome, len(p.Checks))
	var workers errgroup.Group
	workers.SetLimit(goruntime.GOMAXPROCS(0))
	for i, check := range p.Checks {
		workers.Go(func() error {
			if ctx.Err() == nil {
				outcomes[i] = check.Run(ctx)
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	report := newReport(outcomes, p.options.AllowSkipped)
	report.Unexercised, report.Untested = p.unexercised(outcomes), p.sealed.untested()
	report.Duration = time.Since(start)
	return report, nil
}

// unexercised lists the tools that no written test called, and the entries that none sent a request to.
func (p *Plan) unexercised(outcomes []*Outcome) Coverage {
	called, requested := map[string]bool{}, map[*runtime.Block][]allow.URL{}
	for _, o := range outcomes {
		for _, call := range o.tally.calls {
			called[call.tool] = true
			block := p.sealed.blockOf(call.tool)
			requested[block] = append(requested[block], call.urls...)
		}
	}
	missed, listed := Coverage{Hosts: []string{}, Tools: []string{}}, map[string]bool{}
	for _, block := range p.sealed.catalog.Blocks() {
		for _, host := range block.AllowedHosts {
			if name := host.String(); !listed[name] && !slices.ContainsFunc(requested[block], host.Allows) {
				missed.Hosts, listed[name] = append(missed.Hosts, name), true
			}
		}
		for _, t := range block.Tools {
			if !called[t.Name] {
				missed.Tools = append(missed.Tools, t.Name)
			}
		}
	}
	return missed
}

func (s *Sealed) untested() []string {
	notes := []string{}
	for _, block := range s.catalog.Blocks() {
		if at, ok := s.proxies[block.Name]; ok {
			notes = append(notes, fmt.Sprintf("The proxy of %s (%s): calls went directly. "+
				"Behind a proxy, addresses are not checked.", title(block), dsl.Place(at)))
		}
		if block.ClientCert != "" {
			notes = append(notes, fmt.Sprintf("The client certificate of %s: no fixture asks for one.", title(block)))
		}
		if reason := block.Unprobed(); reason != "" {
			notes = append(notes, fmt.Sprintf("The functions of %s: %s.", title(block), reason))
		}
	}
	return notes
}

func title(block *runtime.Block) string { return fmt.Sprintf("%s %q", block.Kind, block.Name) }
