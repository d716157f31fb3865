package policytest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// A writtenTest is a test block, ready to run.
type writtenTest struct {
	*dsl.Test
	files  *dsl.Files
	policy compileOnce
	// base is the policy without the test's variables.
	base *Sealed
}

// run makes the test's calls in one lab. It stops at the first step that fails, as later ones build on it.
func (t *writtenTest) run(ctx context.Context, o *Outcome) {
	lab, err := t.stage()
	if err != nil {
		o.Failures = []Failure{t.failure(t.Source, "variables", "With these variables the policy is faulty: %v", err)}
		return
	}
	defer lab.Close()
	var results []cty.Value
	for i, step := range t.Steps {
		o.Call, o.Failures = t.runStep(ctx, lab, step, results)
		if o.Call != nil {
			t.count(&o.tally, o.Call, t.control(ctx, o.Call.Result))
		}
		if len(o.Failures) > 0 {
			if t.HasStepBlocks() {
				first := &o.Failures[0]
				first.Message = fmt.Sprintf("At steps[%d] (line %d): %s", i, step.Range.Start.Line, first.Message)
			}
			return
		}
		if i < len(t.Steps)-1 {
			results = append(results, resultValue(o.Call.Result))
		}
	}
}

// callerOf is who makes a step's call.
func callerOf(step *dsl.Step) Caller {
	caller := Caller{Profile: step.Profile, Approve: step.Approve}
	if step.Claims != nil {
		text, _ := json.Marshal(step.Claims) // each is valid JSON
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&caller.Claims)
	}
	return caller
}

// runStep makes one call and judges it. The call is nil if it could not be made.
func (t *writtenTest) runStep(ctx context.Context, lab *Lab, step *dsl.Step, earlier []cty.Value) (*Call, []Failure) {
	lab, err := lab.As(callerOf(step))
	if err != nil {
		return nil, []Failure{t.failure(step.Source, "profile", "This caller cannot be used: %v", err)}
	}
	arguments, err := step.ArgumentsAfter(earlier)
	if err != nil {
		return nil, []Failure{t.failure(step.Source, "arguments", "The arguments cannot be evaluated: %v", err)}
	}
	lab.Advance(step.After)
	call := lab.Call(ctx, step.Tool, arguments)
	failures := t.leaks(lab.sealed, call)
	for _, violation := range lab.Violations() {
		failures = append(failures, Failure{Message: violation, Place: placeOf(step.Range)})
	}
	if failure := t.wrongResult(step, call.Result); failure != nil {
		failures = append(failures, *failure)
	} else {
		failures = append(failures, t.wrongReasons(step, call)...)
	}
	failures = append(failures, t.breaches(lab, step, call, earlier)...)
	if len(failures) > 0 {
		failures = append(failures, missingRoutes(call.Traffic)...)
	}
	return call, failures
}

// breaches gives a failure for each of a step's assertions that does not hold.
func (t *writtenTest) breaches(lab *Lab, step *dsl.Step, call *Call, earlier []cty.Value) (failures []Failure) {
	if len(step.Assertions) == 0 {
		return nil
	}
	result := resultValue(call.Result)
	for _, assertion := range step.Assertions {
		breach := assertion.Evaluate(result, t.requestsValue(lab, call, assertion), earlier)
		if breach == nil {
			continue
		}
		failure := t.failure(assertion.Source, "condition", "%s", breach.Message)
		for _, operand := range breach.Operands {
			failure.Values = append(failure.Values, Value{operand.Source, valueJSON(operand.Value)})
		}
		failures = append(failures, failure)
	}
	return failures
}

// stage returns a fresh lab that holds the test's fixtures.
func (t *writtenTest) stage() (*Lab, error) {
	sealed, diags := t.policy()
	if sealed == nil {
		return nil, diags.Errs()[0]
	}
	lab, err := sealed.newLab(Caller{}, nil)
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
		if fixture.MCP != "" {
			if err := lab.stageMCP(fixture); err != nil {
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

// wrongResult compares a result with what a step expects.
func (t *writtenTest) wrongResult(step *dsl.Step, result tool.Result) *Failure {
	wrongCode := func(format string, args ...any) *Failure {
		return new(t.failure(step.Source, "expect_error", format, args...))
	}
	switch {
	case step.ExpectError == "" && result.Error == nil:
		return nil
	case step.ExpectError == "":
		failure := wrongCode("The call should succeed, but failed with %v", result.Error)
		if result.Code() == tool.ApprovalRequired {
			failure.Advice = "To stand in for a person who agrees, add approve = true."
		}
		return failure
	case result.Error == nil:
		return wrongCode("The call succeeded, but should fail with %s.", step.ExpectError)
	case string(result.Code()) != step.ExpectError:
		return wrongCode("The call should fail with %s, but failed with %v", step.ExpectError, result.Error)
	case !strings.Contains(result.Error.Detail, step.ExpectDetail):
		return new(t.failure(step.Source, "expect_detail", "The error's detail should hold %q, but is: %s",
			step.ExpectDetail, result.Error.Detail))
	}
	return nil
}

// wrongReasons gives a failure for each name that would have had a call refused whatever the policy says, unless the
// step expects just that. A name is known if the policy knows it with the test's variables or without them.
func (t *writtenTest) wrongReasons(step *dsl.Step, call *Call) (failures []Failure) {
	for _, name := range call.UnexpectedNames(step.ExpectDetail) {
		if len(t.Variables) > 0 && !slices.Contains(t.base.unknownNames(step, call), name) {
			continue
		}
		attribute := "arguments"
		if name == step.Tool {
			attribute = "tool"
		}
		failure := t.failure(step.Source, attribute,
			"The call is refused, but that shows nothing: neither the policy nor a spec knows the name %q.", name)
		failure.Advice = fmt.Sprintf("Check its spelling. If the test is about this very name, add:\n\n"+
			"  expect_detail = %q", name)
		failures = append(failures, failure)
	}
	return failures
}

func (s *Sealed) unknownNames(step *dsl.Step, call *Call) []string {
	view, _ := s.catalog.As(runtime.Caller{Profile: step.Profile}) // the plan has checked the profile
	return view.UnknownNames(call.Tool, call.Arguments)
}
