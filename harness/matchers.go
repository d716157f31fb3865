package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onsi/gomega/format"
	"github.com/onsi/gomega/types"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime/tool"
)

// A matcher judges an actual value, and shows it in its messages.
type matcher struct {
	// claim completes "Expected … to".
	claim string
	judge func(actual any) (holds bool, subject, evidence string, err error)

	subject, evidence string
}

func (m *matcher) Match(actual any) (holds bool, err error) {
	holds, m.subject, m.evidence, err = m.judge(actual)
	return holds, err
}

func (m *matcher) FailureMessage(any) string        { return m.message("to") }
func (m *matcher) NegatedFailureMessage(any) string { return m.message("not to") }

func (m *matcher) message(to string) string {
	evidence := format.IndentString(m.evidence, 1)
	return dsl.Printable(fmt.Sprintf("Expected %s %s %s.\n%s", m.subject, to, m.claim, evidence))
}

// FailWith matches the result of a call that failed with an error code, and whose detail holds each of some texts.
// If the call names a tool or an argument that neither the policy nor a spec knows, one of those texts must too.
func FailWith(code tool.Code, details ...string) types.GomegaMatcher {
	claim := "fail with " + string(code)
	if len(details) > 0 {
		claim += fmt.Sprintf(" and a detail that holds %q", details)
	}
	return resultMatcher(claim, func(result Result) (bool, error) {
		if !slices.Contains(tool.Codes(), code) {
			return false, fmt.Errorf("no call fails with %q; the codes are %v", code, tool.Codes())
		}
		isMissing := func(text string) bool { return !strings.Contains(result.Error.Detail, text) }
		if result.Code() != code || slices.ContainsFunc(details, isMissing) {
			return false, nil
		}
		if names := result.call.UnexpectedNames(strings.Join(details, " ")); len(names) > 0 {
			return false, fmt.Errorf("the call is refused, but that shows nothing: neither the policy nor a spec knows "+
				"the name %q; check its spelling, or expect it with FailWith(%q, %[1]q)", names[0], code)
		}
		return true, nil
	})
}

// HaveSucceeded matches the result of a call that has no error.
func HaveSucceeded() types.GomegaMatcher {
	return resultMatcher("succeed", func(result Result) (bool, error) { return result.Error == nil, nil })
}

func resultMatcher(claim string, holds func(Result) (bool, error)) types.GomegaMatcher {
	return &matcher{claim: claim, judge: func(actual any) (bool, string, string, error) {
		switch result := actual.(type) {
		case Result:
			ok, err := holds(result)
			return ok, "the call", result.GomegaString(), err
		case tool.Result:
			ok, err := holds(Result{result, new(policytest.Call)})
			return ok, "the call", result.String(), err
		}
		return false, "", "", fmt.Errorf("this matcher takes the result of a call, not %T", actual)
	}}
}

// BeUntouched matches a host that had no lookup, no connection and no request. Like HaveReceived,
// it takes a *Host, a *fixtures.Server or a fixtures.Traffic. It is an error to ask this of a lab in which no call
// has been made.
func BeUntouched() types.GomegaMatcher {
	m := trafficMatcher("be untouched", func(traffic fixtures.Traffic, _ *strings.Builder) (bool, error) {
		return len(traffic) == 0, nil
	})
	isEmpty := m.judge
	m.judge = func(actual any) (holds bool, subject, evidence string, err error) {
		if holds, subject, evidence, err = isEmpty(actual); holds {
			err = checkCalled(actual)
		}
		return holds, subject, evidence, err
	}
	return m
}

// HaveReceived matches a host that got a request for a fixtures.Pattern, such as "POST /lights/{id}",
// which also satisfies each of the matchers. They are given a fixtures.Request.
func HaveReceived(pattern string, matchers ...types.GomegaMatcher) types.GomegaMatcher {
	return trafficMatcher("have received "+pattern, func(traffic fixtures.Traffic, notes *strings.Builder) (bool, error) {
		parsed, err := fixtures.ParsePattern(pattern)
		if err != nil {
			return false, err
		}
		return slices.ContainsFunc(traffic.Requests(), func(request fixtures.Request) bool {
			if _, ok := parsed.Match(request); !ok {
				return false
			}
			for _, m := range matchers {
				if ok, err := m.Match(request); err != nil {
					fmt.Fprintf(notes, "\n\n%s %s: %v", request.Method, request.Target, err)
					return false
				} else if !ok {
					fmt.Fprintf(notes, "\n\n%s %s: %s", request.Method, request.Target, m.FailureMessage(request))
					return false
				}
			}
			return true
		}), nil
	})
}

// addressed is a *Host or a *fixtures.Server.
type addressed interface {
	Addr() string
	Traffic() fixtures.Traffic
}

// trafficMatcher shows the traffic in its messages, and below it any notes that holds writes.
func trafficMatcher(claim string, holds func(fixtures.Traffic, *strings.Builder) (bool, error)) *matcher {
	return &matcher{claim: claim, judge: func(actual any) (bool, string, string, error) {
		subject := "the network"
		traffic, ok := actual.(fixtures.Traffic)
		if host, isHost := actual.(addressed); isHost {
			subject, traffic = host.Addr(), host.Traffic()
		} else if !ok {
			return false, "", "", fmt.Errorf("this matcher takes a host or its traffic, not %T", actual)
		}
		var notes strings.Builder
		ok, err := holds(traffic, &notes)
		return ok, subject, show(traffic) + notes.String(), err
	}}
}

// show lists traffic with each request's headers and body.
func show(traffic fixtures.Traffic) string {
	const maxBodyChars = 2000
	if len(traffic) == 0 {
		return traffic.String()
	}
	var lines []string
	for i, event := range traffic {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, event))
		for _, name := range slices.Sorted(maps.Keys(event.Request.Header)) {
			lines = append(lines, fmt.Sprintf("     %s: %s", name, strings.Join(event.Request.Header[name], ", ")))
		}
		if body, _ := tool.CutChars(string(event.Request.Body), maxBodyChars); body != "" {
			lines = append(lines, "     "+body)
		}
	}
	return strings.Join(lines, "\n")
}
