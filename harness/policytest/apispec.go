package policytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness/policytest/internal/sample"
	"github.com/skrun/skrun/runtime"
)

// contract returns the spec of an openapi block, which is read on first use.
func (s *Sealed) contract(block string) (*runtime.Contract, error) {
	open, ok := s.contracts[block]
	if !ok {
		return nil, fmt.Errorf("the policy has no openapi block %q.%s", block, dsl.Suggest(block, slices.Sorted(maps.Keys(s.contracts))))
	}
	return open()
}

// ServeSpec makes a host stand in for the API of an openapi block. It checks each request for one
// of the block's operations against the spec, and answers from the spec where it has no route.
func (l *Lab) ServeSpec(host, block string) error {
	contract, err := l.sealed.contract(block)
	if err != nil {
		return err
	}
	l.Host(host).Intercept(func(r *http.Request, routed http.Handler) http.Handler {
		route, variables, err := contract.FindRoute(r)
		if err != nil {
			return routed
		}
		if faults := validate(r, *route, variables); len(faults) > 0 {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.violations = append(l.violations, fmt.Sprintf("%s %s breaks the spec of openapi %q: %s.", r.Method, r.URL.EscapedPath(), block, strings.Join(faults, "; ")))
			return fixtures.Response{Status: http.StatusBadRequest}
		}
		if routed != nil {
			return routed
		}
		return answer(route.Operation)
	})
	return nil
}

// Violations describes each request so far that broke the spec that its host serves.
func (l *Lab) Violations() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.violations)
}

// ignoredHeaders are those whose parameters OpenAPI says to ignore.
var ignoredHeaders = []string{"Accept", "Authorization", "Content-Type"}

// validate lists a request's faults. Credentials are the policy's business, and are not checked.
func validate(r *http.Request, route routers.Route, variables map[string]string) []string {
	route.Operation = new(*route.Operation)
	route.Operation.Security = openapi3.NewSecurityRequirements()
	route.Operation.Parameters = slices.DeleteFunc(slices.Clone(route.Operation.Parameters), func(p *openapi3.ParameterRef) bool {
		return p.Value.In == openapi3.ParameterInHeader && slices.Contains(ignoredHeaders, http.CanonicalHeaderKey(p.Value.Name))
	})
	input := &openapi3filter.RequestValidationInput{Request: r, PathParams: variables, Route: &route}
	input.Options = &openapi3filter.Options{
		MultiError: true, SkipSettingDefaults: true,
		RegexCompiler: func(pattern string) (openapi3.RegexMatcher, error) { return runtime.CompilePattern(pattern) },
	}
	input.Options.SchemaValidationOptions = []openapi3.SchemaValidationOption{openapi3.SetSchemaRegexCompiler(input.Options.RegexCompiler)}
	input.Options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		reason, _, _ := strings.Cut(err.Reason, " (string doesn't match pattern") // a format's name says it better
		return strings.TrimPrefix(strings.Join(err.JSONPointer(), ".")+": "+reason, ": ")
	})
	all, _ := errors.AsType[openapi3.MultiError](openapi3filter.ValidateRequest(r.Context(), input))
	var faults []string
	for _, err := range all {
		if !beyondValidator(err, r) {
			faults = append(faults, strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	return faults
}

// beyondValidator reports whether an error only says that the validator cannot read a body that is
// not JSON. It makes null of the fields of a form that it cannot type.
func beyondValidator(err error, r *http.Request) bool {
	fault, ok := errors.AsType[*openapi3filter.RequestError](err)
	if !ok || fault.RequestBody == nil || isJSON(r.Header.Get("Content-Type")) {
		return false
	}
	parse, ok := errors.AsType[*openapi3filter.ParseError](err)
	text := err.Error()
	return ok && parse.Kind == openapi3filter.KindUnsupportedFormat ||
		strings.Contains(text, "unsupported schema") || strings.Contains(text, "got null") || strings.Contains(text, "not nullable")
}

func isJSON(mediaType string) bool { return strings.Contains(mediaType, "json") || mediaType == "*/*" }

// answer is an operation's first successful response, with its example or a value of its schema.
func answer(operation *openapi3.Operation) fixtures.Response {
	responses := operation.Responses.Map()
	codes := slices.Sorted(maps.Keys(responses))
	code := "default"
	if i := slices.IndexFunc(codes, func(code string) bool { return strings.HasPrefix(code, "2") }); i >= 0 {
		code = codes[i]
	}
	status, _ := strconv.Atoi(code) // "2XX" and "default" leave it 200
	response := responses[code]
	if response == nil || response.Value == nil || len(response.Value.Content) == 0 {
		return fixtures.Response{Status: status}
	}
	types := slices.Sorted(maps.Keys(response.Value.Content))
	mediaType := types[max(0, slices.IndexFunc(types, isJSON))]
	value := example(cmp.Or(response.Value.Content[mediaType], &openapi3.MediaType{}))
	body, isText := value.(string)
	if !isText || isJSON(mediaType) && !json.Valid([]byte(body)) { // specs often give a JSON example as its text
		text, _ := json.Marshal(value)
		body = string(plainJSON(text))
	}
	if strings.Contains(mediaType, "*") {
		mediaType = "application/json"
	}
	return fixtures.Response{Status: status, Headers: map[string]string{"Content-Type": mediaType}, Body: body}
}

func example(media *openapi3.MediaType) any {
	if media.Example != nil {
		return media.Example
	}
	for _, name := range slices.Sorted(maps.Keys(media.Examples)) {
		if named := media.Examples[name]; named != nil && named.Value != nil && named.Value.Value != nil {
			return named.Value.Value
		}
	}
	return sample.Answer(media.Schema)
}
