package openapi_test

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/check"
)

// Each line is one call, with what must reach the server and what must come back. The cases are
// model-written, many from the public bug reports that their "source" names. @HOST@ is the server.
//
//go:embed testdata/wire.jsonl
var wireCases []byte

type wireCase struct {
	ID, Why   string
	Spec      json.RawMessage
	SpecText  string          `json:"spec_text"`
	SpecName  string          `json:"spec_name"`
	ServerURL json.RawMessage `json:"server_url"` // null leaves the attribute out
	Files     map[string]json.RawMessage
	Policy    []string
	Env       map[string]string
	Tool      string
	Arguments json.RawMessage
	Reply     *struct {
		Status  int
		Headers map[string]string
		Body    string
	}
	Expect struct{ Request, Result json.RawMessage }
}

func readWireCases() (cases []wireCase) {
	for line := range bytes.Lines(wireCases) {
		var c wireCase
		if err := json.Unmarshal(line, &c); err != nil {
			panic(err)
		}
		cases = append(cases, c)
	}
	return cases
}

// textOf returns a JSON string's content, or other JSON as it is.
func textOf(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func (c wireCase) files(host string) files {
	name := cmp.Or(c.SpecName, "spec.json")
	lines := append([]string{fmt.Sprintf("spec = %q", name)}, c.Policy...)
	if string(c.ServerURL) != "null" {
		lines = append(lines, fmt.Sprintf("server_url = %q", cmp.Or(textOf(c.ServerURL), "http://@HOST@")))
	}
	all := files{name: cmp.Or(c.SpecText, string(c.Spec)), "tools.hcl": "openapi \"api\" {\n" + strings.Join(lines,
		"\n") + "\n}\n"}
	for name, content := range c.Files {
		all[name] = textOf(content)
	}
	for name, content := range all {
		all[name] = strings.ReplaceAll(content, "@HOST@", host)
	}
	return all
}

type object = map[string]any

func decoded(text []byte) any {
	v, err := check.DecodeValue(text)
	if err != nil {
		return "not JSON"
	}
	return v
}

func fields(text json.RawMessage) object {
	if o, ok := decoded(text).(object); ok {
		return o
	}
	return object{}
}

// fits compares JSON values, with the operators $any, $has, $json and $contains.
func fits(want, got any) bool {
	switch want := want.(type) {
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(want, list, fits)
	case object:
		text, _ := got.(string)
		members, isObject := got.(object)
		switch {
		case want["$any"] != nil:
			return slices.ContainsFunc(want["$any"].([]any), func(choice any) bool { return fits(choice, got) })
		case want["$json"] != nil:
			return fits(want["$json"], decoded([]byte(text)))
		case want["$contains"] != nil:
			return !slices.ContainsFunc(want["$contains"].([]any), func(word any) bool {
				return !strings.Contains(text, word.(string))
			})
		case want["$has"] != nil:
			want = want["$has"].(object)
		case len(want) != len(members):
			return false
		}
		for key, member := range want {
			if other, present := members[key]; !present || !fits(member, other) {
				return false
			}
		}
		return isObject
	}
	return want == got
}

func group(groups object, name string, v any) {
	list, _ := groups[name].([]any)
	groups[name] = append(list, v)
}

func pairsOf(text string) object {
	values, _ := url.ParseQuery(text)
	groups := object{}
	for name, list := range values {
		for _, v := range list {
			group(groups, name, v)
		}
	}
	return groups
}

func contentOf(data []byte) object {
	return object{"text": string(data), "base64": base64.StdEncoding.EncodeToString(data)}
}

// viewOf is every way in which a case may look at a request.
func viewOf(r fixtures.Request) object {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	path, query, _ := strings.Cut(r.Target, "?")
	cookies, parts := object{}, object{}
	for crumb := range strings.SplitSeq(r.Header.Get("Cookie"), "; ") {
		if name, text, ok := strings.Cut(crumb, "="); ok {
			text, _ = url.PathUnescape(text)
			group(cookies, name, text)
		}
	}
	for reader := multipart.NewReader(bytes.NewReader(r.Body), parameters["boundary"]); ; {
		part, err := reader.NextPart()
		if err != nil {
			break
		}
		data, _ := io.ReadAll(part)
		seen := contentOf(data)
		seen["type"], seen["file"] = cmp.Or(part.Header.Get("Content-Type"), "text/plain"), part.FileName() != ""
		group(parts, part.FormName(), seen)
	}
	view := contentOf(r.Body)
	view["method"], view["path"], view["raw_query"], view["query"] = r.Method, path, query, pairsOf(query)
	view["cookies"], view["content_type"] = cookies, mediaType
	view["json"], view["form"], view["multipart"] = decoded(r.Body), pairsOf(string(r.Body)), parts
	return view
}

func expectFields(want, got object) {
	GinkgoHelper()
	for key, v := range want {
		Expect(fits(v, got[key])).To(BeTrue(), "%s: expected %v, got %v", key, v, got[key])
	}
}

// expectRequest also requires that a query, cookie or body which the case does not name is absent.
func expectRequest(want object, r fixtures.Request) {
	GinkgoHelper()
	orAbsent := func(key string, empty any, unless ...string) {
		if !slices.ContainsFunc(append(unless, key), func(other string) bool { return want[other] != nil }) {
			want[key] = empty
		}
	}
	orAbsent("cookies", object{})
	orAbsent("query", object{}, "raw_query")
	orAbsent("text", "", "json", "form", "multipart", "base64")
	wantHeaders, _ := want["headers"].(object)
	delete(want, "headers")
	headers := object{}
	for name := range wantHeaders {
		if values := r.Header.Values(name); values != nil {
			headers[name] = strings.Join(values, ",")
		}
	}
	expectFields(want, viewOf(r))
	expectFields(wantHeaders, headers)
}

var _ = Describe("the wire case", func() {
	for _, c := range readWireCases() {
		It(c.ID+": "+c.Why, func() {
			server := fixtures.NewServer().Fallback(fixtures.JSON(`{"ok":true}`))
			DeferCleanup(server.Close)
			if c.Reply != nil {
				server.Fallback(fixtures.Response{Status: c.Reply.Status, Headers: c.Reply.Headers, Body: c.Reply.Body})
			}
			var audit bytes.Buffer
			secrets := func(secret dsl.Secret) (string, error) { return c.Env[secret.Env], nil }
			catalog, _, diags := c.files(server.Addr()).load(runtime.Options{Secrets: secrets, Audit: &audit})
			Expect(messages(diags, hcl.DiagError)).To(BeEmpty())
			DeferCleanup(catalog.Close)

			result := catalog.Call(context.Background(), c.Tool, json.RawMessage(textOf(c.Arguments))).AppendJSON(nil)

			want := fields(c.Expect.Result)
			if want["error"] == nil {
				want["error"] = nil
			}
			expectFields(want, fields(result))
			for _, secret := range c.Env {
				Expect(string(result) + audit.String()).NotTo(ContainSubstring(secret))
			}
			if string(c.Expect.Request) == "null" {
				Expect(server.Traffic()).To(BeEmpty())
				return
			}
			Expect(server.Requests()).To(HaveLen(1))
			expectRequest(fields(c.Expect.Request), server.Requests()[0])
		})
	}
})
