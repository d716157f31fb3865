package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/sample"
	"github.com/skrun/skrun/runtime/tool"
)

// openStandIn reads a block's spec afresh, for a fixture that checks requests against it and answers from it.
func openStandIn(policy *dsl.Policy, block *dsl.OpenAPI) (tool.StandIn, error) {
	contract, err := OpenContract(policy, block)
	if err != nil {
		return nil, err
	}
	return func(r *http.Request) (http.Handler, []string) {
		route, variables, err := contract.FindRoute(r)
		if err != nil {
			return nil, nil
		}
		return answer(route.Operation), validate(r, *route, variables)
	}, nil
}

type cannedAnswer struct {
	status          int
	mediaType, body string
}

func (a cannedAnswer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if a.mediaType != "" {
		w.Header().Set("Content-Type", a.mediaType)
	}
	w.WriteHeader(cmp.Or(a.status, http.StatusOK))
	_, _ = io.WriteString(w, a.body) // the client may have gone
}

// ignoredHeaders are those whose parameters OpenAPI says to ignore.
var ignoredHeaders = []string{"Accept", "Authorization", "Content-Type"}

// validate lists a request's faults. Credentials are the policy's business, and are not checked.
func validate(r *http.Request, route routers.Route, variables map[string]string) []string {
	route.Operation = new(*route.Operation)
	route.Operation.Security = openapi3.NewSecurityRequirements()
	isIgnored := func(p *openapi3.ParameterRef) bool {
		name := http.CanonicalHeaderKey(p.Value.Name)
		return p.Value.In == openapi3.ParameterInHeader && slices.Contains(ignoredHeaders, name)
	}
	route.Operation.Parameters = slices.DeleteFunc(slices.Clone(route.Operation.Parameters), isIgnored)
	input := &openapi3filter.RequestValidationInput{Request: r, PathParams: variables, Route: &route}
	input.Options = &openapi3filter.Options{
		MultiError: true, SkipSettingDefaults: true,
		RegexCompiler: func(pattern string) (openapi3.RegexMatcher, error) { return check.CompilePattern(pattern) },
	}
	input.Options.SchemaValidationOptions = []openapi3.SchemaValidationOption{
		openapi3.SetSchemaRegexCompiler(input.Options.RegexCompiler),
	}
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
	if !ok || fault.RequestBody == nil || mayBeJSON(r.Header.Get("Content-Type")) {
		return false
	}
	parse, ok := errors.AsType[*openapi3filter.ParseError](err)
	text := err.Error()
	return ok && parse.Kind == openapi3filter.KindUnsupportedFormat ||
		strings.Contains(text, "unsupported schema") || strings.Contains(text, "got null") ||
		strings.Contains(text, "not nullable")
}

func mayBeJSON(mediaType string) bool {
	return strings.Contains(mediaType, "json") || mediaType == "*/*"
}

// answer is an operation's first successful response, with its example or a value of its schema.
func answer(operation *openapi3.Operation) cannedAnswer {
	responses := operation.Responses.Map()
	codes := slices.Sorted(maps.Keys(responses))
	code := "default"
	if i := slices.IndexFunc(codes, func(code string) bool { return strings.HasPrefix(code, "2") }); i >= 0 {
		code = codes[i]
	}
	status, _ := strconv.Atoi(code) // "2XX" and "default" leave it 200
	response := responses[code]
	if response == nil || response.Value == nil || len(response.Value.Content) == 0 {
		return cannedAnswer{status: status}
	}
	types := slices.Sorted(maps.Keys(response.Value.Content))
	mediaType := types[max(0, slices.IndexFunc(types, mayBeJSON))]
	value := example(cmp.Or(response.Value.Content[mediaType], &openapi3.MediaType{}))
	body, isText := value.(string)
	if !isText || mayBeJSON(mediaType) && !json.Valid([]byte(body)) { // specs often give a JSON example as its text
		text, _ := jsontree.Marshal(value) // an example is plain data
		body = string(text)
	}
	if strings.Contains(mediaType, "*") {
		mediaType = "application/json"
	}
	return cannedAnswer{status: status, mediaType: mediaType, body: body}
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
