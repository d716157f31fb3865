package policytest

import (
	"context"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// A writtenTest is a test block, ready to run.
type writtenTest struct {
	*dsl.Test
	files  *dsl.Files
	policy compileOnce
}

func (t *writtenTest) run(ctx context.Context, o *Outcome) {
	lab, err := t.stage()
	if err != nil {
		o.Failures = []Failure{t.failure(t.Source, "variables", "With these variables the policy is faulty: %v", err)}
		return
	}
	defer lab.Close()
	o.Call = lab.Call(ctx, t.Tool, t.Arguments)
	o.Failures = t.leaks(lab.sealed, o.Call)
	for _, violation := range lab.Violations() {
		o.Failures = append(o.Failures, Failure{Message: violation, Place: placeOf(t.Range)})
	}
	if failure := t.wrongResult(o.Call.Result); failure != nil {
		o.Failures = append(o.Failures, *failure)
	}
	result := sync.OnceValue(func() cty.Value { return resultValue(o.Call.Result) })
	for _, assertion := range t.Assertions {
		if breach := assertion.Evaluate(result(), t.requestsValue(lab, assertion)); breach != nil {
			failure := t.failure(assertion.Source, "condition", "%s", breach.Message)
			for _, operand := range breach.Operands {
				failure.Values = append(failure.Values, Value{operand.Source, valueJSON(operand.Value)})
			}
			o.Failures = append(o.Failures, failure)
		}
	}
	if len(o.Failures) > 0 {
		o.Failures = append(o.Failures, missingRoutes(o.Call.Traffic)...)
	}
	o.tally = t.tally(o.Call, t.control(ctx, o.Call.Result))
}

// stage returns a fresh lab that holds the test's fixtures.
func (t *writtenTest) stage() (*Lab, error) {
	sealed, diags := t.policy()
	if sealed == nil {
		return nil, diags.Errs()[0]
	}
	lab, err := sealed.NewLab(Caller{Profile: t.Profile, Approve: t.Approve})
	if err != nil {
		return nil, err
	}
	for _, fixture := range t.Fixtures {
		server := lab.Host(fixture.Host)
		if fixture.Forbidden {
			server.Forbid()
		}
		if fixture.Has("resolves_to") {
			lab.network.Resolve(fixture.Host, fixture.Addresses...)
		}
		if fixture.OpenAPI != "" {
			if err := lab.ServeSpec(fixture.Host, fixture.OpenAPI); err != nil {
				return nil, err
			}
		}
		for _, route := range fixture.Routes {
			server.Route(route.Pattern, responseOf(route))
		}
	}
	return lab, nil
}

func responseOf(route *dsl.Route) fixtures.Response {
	response := fixtures.Response{Status: route.Status, Headers: map[string]string{}, Body: route.Body, Delay: route.Delay}
	if route.JSON != nil {
		response.Body, response.Headers["Content-Type"] = string(plainJSON(route.JSON)), "application/json"
	} else if byName := mime.TypeByExtension(filepath.Ext(string(route.File))); byName != "" {
		response.Headers["Content-Type"], _, _ = strings.Cut(byName, ";") // the file's bytes say what its charset is
	}
	for name, value := range route.Headers {
		response.Headers[http.CanonicalHeaderKey(name)] = value
	}
	return response
}

// failure is about one attribute of a block, and quotes it if it was written.
func (t *writtenTest) failure(block dsl.Source, attribute, format string, args ...any) Failure {
	failure := Failure{Message: fmt.Sprintf(format, args...), Place: placeOf(block.At(attribute))}
	if block.Has(attribute) {
		failure.Source = attribute + " = " + t.files.Snippet(block.At(attribute))
	}
	return failure
}

func (t *writtenTest) leaks(sealed *Sealed, call *Call) (failures []Failure) {
	leaks := byHost(call.Traffic.Leaks())
	for _, host := range slices.Sorted(maps.Keys(leaks)) {
		got, fixture := describeContact(leaks[host]), t.Fixture(host)
		why := sealed.whyAllowed(call.target, host)
		if fixture == nil {
			failures = append(failures, Failure{
				Message: fmt.Sprintf("%s has no fixture, but got %s.", host, got),
				Advice:  fmt.Sprintf("%sIf the tool should reach it, add:\n\n  fixture %q {}", why, host),
			})
			continue
		}
		failure := t.failure(fixture.Source, "forbidden", "%s is forbidden, but got %s.", host, got)
		failure.Advice = strings.TrimSpace(why)
		if fixture.Has("resolves_to") && len(leaks[host]) == leaks[host].Count(fixtures.KindLookup) {
			failure.Advice += "\nA lookup counts as contact. " +
				"To test where an allowed name resolves, remove forbidden and assert on its requests."
		}
		failures = append(failures, failure)
	}
	return failures
}

// whyAllowed points at an entry that opens a host to a tool, in a sentence that ends with a space.
func (s *Sealed) whyAllowed(name, host string) string {
	if entry, _ := s.wayTo(name, host); entry != nil {
		return fmt.Sprintf("The policy allows it with %q at %s. ", entry.Entry, dsl.Place(entry.Range))
	}
	return ""
}

// wayTo returns a URL of a fixture's host: one that an entry allows to a tool, if there is such an entry.
func (s *Sealed) wayTo(name, host string) (*dsl.Host, string) {
	block := s.blockOf(name)
	for _, scheme := range []string{"https://", "http://"} {
		u, err := allow.Parse(scheme + host)
		if block == nil || err != nil {
			break
		}
		for _, entry := range block.AllowedHosts {
			u.Path = entry.Path + "/"
			if entry.Allows(u) {
				return &entry, u.String()
			}
		}
	}
	return nil, "https://" + host + "/"
}

func (t *writtenTest) wrongResult(result tool.Result) *Failure {
	switch {
	case string(result.Code()) == t.ExpectError:
		return nil
	case result.Error == nil:
		return new(t.failure(t.Source, "expect_error", "The call succeeded, but should fail with %s.", t.ExpectError))
	case t.ExpectError != "":
		return new(t.failure(t.Source, "expect_error", "The call should fail with %s, but failed with %v",
			t.ExpectError, result.Error))
	}
	failure := t.failure(t.Source, "expect_error", "The call should succeed, but failed with %v", result.Error)
	if result.Code() == tool.ApprovalRequired {
		failure.Advice = "To stand in for a person who agrees, add approve = true."
	}
	return &failure
}

// missingRoutes says which routes to add. A robots.txt needs none: 404 means no rules.
func missingRoutes(traffic fixtures.Traffic) (failures []Failure) {
	for _, event := range traffic {
		if r := event.Request; r.Unrouted && !event.Undeclared && r.Path != robotsPath {
			failures = append(failures, Failure{
				Message: fmt.Sprintf("%s has no route for %s %s, so it answered 404.", event.Host, r.Method, r.Path),
				Advice: fmt.Sprintf("Add to fixture %q:\n\n  route \"%s %s\" { %s }",
					event.Host, r.Method, r.Path, answerFor(r)),
			})
		}
	}
	return failures
}

func answerFor(r fixtures.Request) string {
	if strings.Contains(r.Header.Get("Accept"), "html") {
		return `body = "<p>A page.</p>"`
	}
	return "json = {}"
}

// control repeats a refused call with no gate, to learn which forbidden hosts the test leads to.
func (t *writtenTest) control(ctx context.Context, result tool.Result) fixtures.Traffic {
	forbids := slices.ContainsFunc(t.Fixtures, func(f *dsl.Fixture) bool { return f.Forbidden })
	if !forbids || result.Error == nil || result.Code() == tool.Timeout {
		return nil
	}
	lab, err := t.stage()
	if err != nil {
		return nil
	}
	defer lab.Close()
	traffic := lab.Ungated(ctx, result.URL, nil)
	if len(traffic.Leaks()) == 0 && result.Code() == tool.RedirectNotAllowed {
		// It was a page's refresh, which a plain client ignores.
		traffic = lab.Ungated(ctx, result.Error.Detail, nil)
	}
	return traffic
}

func (t *writtenTest) tally(call *Call, control fixtures.Traffic) tally {
	counted, contact, reached := tally{tool: call.target}, byHost(call.Traffic), byHost(control.Leaks())
	for _, fixture := range t.Fixtures {
		if contact[fixture.Host] == nil {
			contact[fixture.Host] = fixtures.Traffic{} // its zeros belong in the summary
		}
	}
	for host, traffic := range contact {
		count := countOf(host, Allowed, traffic)
		if fixture := t.Fixture(host); fixture != nil && fixture.Forbidden {
			count.Role, count.Control = Forbidden, reached[host].Count(fixtures.KindRequest)
		} else if len(traffic.Leaks()) > 0 {
			count.Role = Undeclared
		}
		counted.hosts = append(counted.hosts, count)
	}
	for _, request := range call.Traffic.Requests() {
		if u, err := allow.Parse(request.URL()); err == nil {
			counted.urls = append(counted.urls, u)
		}
	}
	return counted
}

func byHost(traffic fixtures.Traffic) map[string]fixtures.Traffic {
	hosts := map[string]fixtures.Traffic{}
	for _, event := range traffic {
		hosts[event.Host] = append(hosts[event.Host], event)
	}
	return hosts
}

// describeContact is "1 lookup, 1 connection, 2 requests".
func describeContact(traffic fixtures.Traffic) string {
	var parts []string
	for _, kind := range []fixtures.Kind{fixtures.KindLookup, fixtures.KindConnection, fixtures.KindRequest} {
		if n := traffic.Count(kind); n > 0 {
			parts = append(parts, dsl.Counted(n, string(kind)))
		}
	}
	return strings.Join(parts, ", ")
}
