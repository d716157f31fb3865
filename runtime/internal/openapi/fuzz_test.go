package openapi_test

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

// FuzzLoad requires that any text is refused or gives tools whose schemas compile and that can be called.
func FuzzLoad(f *testing.F) {
	for _, c := range readWireCases() {
		f.Add(c.SpecText+string(c.Spec), textOf(c.Arguments), c.Why < "B")
	}
	f.Add(postJSON(ref("A"),
		schemas("A: {discriminator: {propertyName: k, mapping: {b: B}}, oneOf: ["+ref("B")+", {not: "+ref("A")+
			"}]}, B: {allOf: ["+ref("A")+"]}")), `{"payload":{}}`, true)
	f.Add("x: &a {items: *a, <<: *a}\n"+get("/{+a}?b={c}", "{name: a, in: path, schema: *a}"), `{"a":[[1]],"b":"x"}`,
		false)
	f.Fuzz(func(t *testing.T, spec, arguments string, dynamic bool) {
		catalog, _, _ := project(spec, "dynamic_payload = "+strconv.FormatBool(dynamic)).load(runtime.Options{})
		if catalog == nil {
			return
		}
		for _, made := range catalog.Tools() {
			if err := check.New(made.InputSchema).Err(); err != nil {
				t.Fatalf("%s: %v", made.InputSchema, err)
			}
			request, result := catalog.DryRun(made.Name, json.RawMessage(arguments))
			if result.Code() == tool.Internal || result.Error == nil && !strings.HasPrefix(request.URL,
				"https://api.example.com/") {
				t.Fatalf("%+v: %s", request, result)
			}
		}
	})
}

// FuzzBind requires that whatever arguments are accepted, a server that reads the request leniently finds the policy's
// rules kept.
func FuzzBind(f *testing.F) {
	spec := document("3.1.0", `"/orgs/{org}/items/{id}": {post: {operationId: run,
		parameters: [{name: org, in: path}, {name: id, in: path}, {name: tenant, in: query}, {name: filter, in: query},
			{name: deep, in: query, style: deepObject}, {name: raw, in: query, allowReserved: true}, {name: X-Note, in: header}],
		requestBody: {content: {`+formType+
		`: {schema: {properties: {amount: {}, extra: {}}}, encoding: {extra: {explode: true}}}}}}}`)
	catalog, _, diags := project(spec, "dynamic_payload = false", `parameter "path" "org" { value = "acme" }`,
		`parameter "query" "tenant" { value = "acme" }`,
		"parameter \"body\" \"amount\" {\nrequired = true\nmaximum = 50\n}").load(runtime.Options{})
	if catalog == nil {
		f.Fatal(diags)
	}
	f.Add(`{"id":"a","payload":{"amount":5}}`)
	f.Add(`{"id":["a","b"],"filter":{"tenan":1},"deep":{"a":[{"b":1}]},"raw":"a&b=%26","X-Note":"n",` +
		`"payload":{"amount":"5","extra":{"amoun":99},"k[]":[1]}}`)
	f.Add(`{"id":"../x","filter":{"Tenant[]":1},"payload":"{\"amount\":[50,51]}"}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		request, result := catalog.DryRun("api-run", json.RawMessage(arguments))
		if result.Error != nil {
			if result.Code() != tool.InvalidArguments {
				t.Fatal(result)
			}
			return
		}
		if again, _ := catalog.DryRun("api-run", json.RawMessage(arguments)); !reflect.DeepEqual(request, again) {
			t.Fatalf("%+v, and then %+v", request, again)
		}
		u, err := url.Parse(request.URL)
		if err != nil || !strings.HasPrefix(u.Path, "/orgs/acme/items/") || strings.Count(u.EscapedPath(), "/") != 4 ||
			strings.Contains(u.Path+"/", "/../") {
			t.Fatalf("the path of %s is not bound", request.URL)
		}
		seen := map[string]bool{}
		for pair := range strings.SplitSeq(u.RawQuery+"&"+string(request.Body), "&") {
			name, text, _ := strings.Cut(pair, "=")
			name, _ = url.QueryUnescape(name)
			name, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(name)), "[")
			amount, err := strconv.ParseFloat(text, 64)
			seen[name] = true
			if name == "tenant" && text != "acme" || name == "amount" && (err != nil && text[0] != '-' || amount > 50) {
				t.Fatalf("%s got through in %+v", pair, request)
			}
		}
		if !seen["tenant"] || !seen["amount"] {
			t.Fatalf("a bound value is missing from %+v", request)
		}
	})
}
