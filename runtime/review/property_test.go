package review_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
	"github.com/skrun/skrun/runtime/tool"
)

const randomPolicy = `
web_reader "web" { allowed_hosts = ${hosts} }
openapi "api" {
  spec       = "api.yaml"
  server_url = "https://api.example.com${base}"
  ${selection}
  ${approval}
  ${headers}
  ${auth}
  ${payloads}
  parameter "path" "id" {
    optional = true
    ${id}
  }
  parameter "query" "limit" {
    optional = true
    ${limit}
  }
  operation "edit" {
    ${arguments}
    ${body rule}
  }
}`

const randomSpec = `openapi: 3.1.0
paths:
  /items/{id}:
    parameters: [{name: id, in: path, schema: ${id schema}}]
    get:
      operationId: read
      parameters: [{name: limit, in: query, ${limit spec}}, ${other parameter}]
    ${method}:
      operationId: edit
      requestBody:
        required: ${body required}
        content:
          ${media type}:
            schema:
              type: object
              required: ${required}
              additionalProperties: ${open}
              properties: {count: ${count}, gift: ${gift}}
  ${other path}
`

// knobs lists what can stand in each place of the random policy and spec. The first choice is the likeliest.
var knobs = map[string][]string{
	"hosts": {
		`["a.example.org"]`, `["*.example.org"]`, `["https://a.example.org/docs/"]`, `["a.example.org", "example.org"]`,
	},
	"base":      {"", "/v1"},
	"selection": {"", `exclude = ["read"]`, `include = ["read", "edit"]`},
	"approval":  {"", `approval = "writes"`, `approval = "all"`},
	"headers":   {"", `headers = { X-Team = "a" }`, `headers = { X-Team = "b" }`},
	"auth":      {"", `auth "bearer" { token = secret_env("A") }`, `auth "bearer" { token = secret_env("B") }`},
	"payloads":  {"", "dynamic_payload = false", "payload_namespacing = true"},
	"id":        {"", `value = "a"`, `value = "b"`, `enum = ["a"]`, `enum = ["a", "b"]`, `pattern = "^a"`, `name = "key"`},
	"limit": {
		"", "value = 5", "default = 5", "maximum = 5", "minimum = 5", "enum = [1, 9]", "required = true", "required = false",
	},
	"arguments": {"", `arguments = ["id", "count"]`, `arguments = ["id"]`},
	"body rule": {
		"", `parameter "body" "count" { value = 1 }`, `parameter "body" "count" { maximum = 5 }`,
		`parameter "body" "count" { required = true }`, `parameter "body" "count" { default = 1 }`,
		`parameter "body" "gift.note" { value = "a" }`, `parameter "body" "gift.note" { enum = ["a"] }`,
		`parameter "body" "gift.note" { required = true }`,
	},
	"id schema": {"{type: string}", "{type: string, maxLength: 1}", "{enum: [a, b]}"},
	"limit spec": {
		"schema: {type: integer}", "required: true, schema: {type: integer}", "schema: {type: integer, maximum: 5}",
		"schema: {type: array, items: {type: integer}}", "explode: false, schema: {type: array, items: {type: integer}}",
	},
	"other parameter": {
		"", "{name: team, in: query, schema: {type: string}}", "{name: team, in: header, schema: {type: string}}",
		"{name: team, in: query, required: true, schema: {type: string}}",
	},
	"method":        {"patch", "put"},
	"body required": {"false", "true"},
	"media type":    {"application/json", "application/x-www-form-urlencoded"},
	"required":      {"[]", "[count]", "[gift]"},
	"open":          {"false", "true"},
	"count":         {"{type: integer}", "{type: integer, maximum: 5}", "{type: [integer, 'null']}", "{enum: [1]}"},
	"gift": {
		"{type: object, properties: {note: {type: string}}}", "{type: object}",
		"{type: object, required: [note], properties: {note: {type: string}}}",
		"{type: object, properties: {note: {type: string}, wrapped: {type: boolean}}}",
	},
	"other path": {"", "/items/a: {get: {operationId: special}}", "/items: {delete: {operationId: clear}}"},
}

// A setup has a choice for each knob.
type setup map[string]string

func randomSetup(random *rand.Rand) setup {
	s := setup{}
	for _, knob := range slices.Sorted(maps.Keys(knobs)) {
		s[knob] = knobs[knob][random.IntN(2)*random.IntN(len(knobs[knob]))]
	}
	return s
}

func (s setup) turned(random *rand.Rand) setup {
	next, names := maps.Clone(s), slices.Sorted(maps.Keys(knobs))
	for range 1 + random.IntN(2) {
		knob := names[random.IntN(len(names))]
		next[knob] = knobs[knob][random.IntN(len(knobs[knob]))]
	}
	return next
}

func (s setup) files() files {
	fill := func(knob string) string { return s[knob] }
	return files{"tools.hcl": os.Expand(randomPolicy, fill), "api.yaml": os.Expand(randomSpec, fill)}
}

// triedValues holds, by a value's name on the wire, all that is ever given for it.
var triedValues = func() map[string][]string {
	gifts := []string{`{}`, `{"note":"a"}`, `{"note":"b"}`, `{"wrapped":true}`, `{"note":"a","wrapped":true}`}
	values := map[string][]string{
		"id": {`"a"`, `"b"`, `"ab"`}, "limit": {"1", "5", "9", "[1]", "[5]", "[1,9]"}, "team": {`"a"`},
		"count": {"1", "9", "null"}, "gift": append(gifts, `{"note":"b","wrapped":true}`),
		"gift.note": {`"a"`, `"b"`}, "gift.wrapped": {"true"},
		"url": {
			`"https://a.example.org/"`, `"http://a.example.org/docs/"`, `"https://a.example.org/docs/a"`,
			`"https://b.example.org/"`, `"https://example.org/"`,
		},
	}
	values[""] = objects(map[string][]string{"count": values["count"], "gift": values["gift"], "extra": {"1"}})
	return values
}()

// objects lists every object that has, for each name, one of its values or none.
func objects(values map[string][]string) []string {
	all := []string{""}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, members := range slices.Clone(all) {
			for _, value := range values[name] {
				all = append(all, fmt.Sprintf("%s,%q:%s", members, name, value))
			}
		}
	}
	for i, members := range all {
		all[i] = "{" + strings.TrimPrefix(members, ",") + "}"
	}
	return all
}

func everyCall(t *tool.Tool) []string {
	if t.Operation == nil {
		return objects(map[string][]string{"url": triedValues["url"]})
	}
	values := map[string][]string{}
	for _, p := range t.Operation.Parameters {
		if p.Argument != "" && p.Within == nil {
			values[p.Argument] = triedValues[p.Name]
		}
	}
	return objects(values)
}

// unordered reads JSON or a form, so that the order of its keys does not count.
func unordered(body []byte) (value any) {
	if json.Unmarshal(body, &value) == nil {
		return value
	}
	form, _ := url.ParseQuery(string(body))
	fields := map[string]any{}
	for name := range form {
		if json.Unmarshal([]byte(form.Get(name)), &value) != nil {
			value = form[name]
		}
		fields[name], value = value, nil
	}
	return fields
}

// requestsOf lists what a catalog can send. With weaker, it adds each request with an approval or with no
// credential, as to be able to send only that is no widening.
func requestsOf(catalog *runtime.Catalog, weaker bool) map[string]bool {
	requests := map[string]bool{}
	for _, t := range catalog.Tools() {
		for _, arguments := range everyCall(t) {
			request, result := catalog.DryRun(t.Name, []byte(arguments))
			if result.Error != nil {
				continue
			}
			body := unordered(request.Body)
			credential := request.Header.Get("Authorization")
			request.Header.Del("Authorization")
			add := func(credential string, approval bool) {
				requests[fmt.Sprint(request.Method, request.URL, request.Header, body, credential, approval)] = true
			}
			add(credential, t.Approval)
			if weaker {
				add(credential, true)
				add("", true)
				add("", t.Approval)
			}
		}
	}
	return requests
}

var _ = It("diff widens whenever a random edit lets a request be built that could not be before", func() {
	const trials = 400
	random, judged := rand.New(rand.NewPCG(1, 0)), 0
	for range trials {
		before := randomSetup(random)
		after := before.turned(random)
		old, _ := before.files().compile()
		next, _ := after.files().compile()
		if old == nil || next == nil || maps.Equal(before, after) {
			continue
		}
		changes := review.Diff(old.Authority(), next.Authority())
		if changes.Widens() {
			continue
		}
		judged++
		could := requestsOf(old, true)
		for request := range requestsOf(next, false) {
			if !could[request] {
				maps.DeleteFunc(after, func(knob, choice string) bool { return before[knob] == choice })
				Fail(fmt.Sprintf("%s is new after the edit %q, but diff says only %q of\n%s\n%s",
					request, after, lines(changes), before.files()["tools.hcl"], before.files()["api.yaml"]))
			}
		}
	}
	Expect(judged).To(BeNumerically(">", trials/10), "diff must not call everything wider")
})

var _ = It("explain allows the URL of every call that a random policy allows, and no other tool's", func() {
	random, tried := rand.New(rand.NewPCG(1, 1)), 0
	for range 40 {
		catalog, _ := randomSetup(random).files().compile()
		if catalog == nil || catalog.Tool("api-read") == nil {
			continue
		}
		for _, arguments := range everyCall(catalog.Tool("api-read")) {
			if request, result := catalog.DryRun("api-read", []byte(arguments)); result.Error == nil {
				tried++
				_, refusal := catalog.CallFor("api-read", request.URL)
				Expect(refusal).NotTo(HaveOccurred(), request.URL)
				_, refusal = catalog.CallFor("api-read", strings.Replace(request.URL, "/items/", "/items/a/", 1))
				Expect(refusal).To(HaveOccurred(), request.URL)
			}
		}
	}
	Expect(tried).To(BeNumerically(">", 50))
})
