package policytest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

func (t *writtenTest) leaks(sealed *Sealed, call *Call) (failures []Failure) {
	leaks := byHost(call.Traffic.Leaks())
	for _, host := range slices.Sorted(maps.Keys(leaks)) {
		got, fixture := describeContact(leaks[host]), t.Fixture(host)
		why := ""
		if entry := entryFor(sealed.blockOf(call.target), host); entry != nil {
			why = allowedBy(entry) + " "
		}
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

// count adds a call, and what its control reached, to the test's tally.
func (t *writtenTest) count(counted *tally, call *Call, control fixtures.Traffic) {
	contact, reached := byHost(call.Traffic), byHost(control.Leaks())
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
	called := testedCall{tool: call.target}
	for _, request := range call.Traffic.Requests() {
		if u, err := allow.Parse(request.URL()); err == nil {
			called.urls = append(called.urls, u)
		}
	}
	counted.calls = append(counted.calls, called)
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
