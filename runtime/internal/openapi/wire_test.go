package openapi_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	formType = "application/x-www-form-urlencoded"
	pngBytes = "iVBORw0KGgo="
)

var _ = Describe("the wire", func() {
	DescribeTable("has exactly these bytes",
		func(spec, arguments, want string) { Expect(project(spec).start().sent(arguments)).To(Equal(want)) },
		Entry("a comma inside a joined item is escaped, and the delimiter is not",
			get("/q", "{name: c, in: query, explode: false}"), `{"c":["a,b","c"]}`, "/q?c=a%2Cb,c"),
		Entry("an empty list is absent and an empty string is not",
			get("/q", "{name: a, in: query}, {name: b, in: query, explode: false}, {name: c, in: query}"),
			`{"a":[],"b":[],"c":""}`, "/q?c="),
		Entry("deepObject nests, in the order given",
			get("/q", "{name: f, in: query, style: deepObject}"), `{"f":{"z":{"y":1},"a":[true,null,"x y"]}}`,
			"/q?f%5Bz%5D%5By%5D=1&f%5Ba%5D%5B0%5D=true&f%5Ba%5D%5B2%5D=x%20y"),
		Entry("an exploded object repeats the name of a list in it", get("/q", "{name: f, in: query}"), `{"f":{"t":[1,2]}}`,
			"/q?t=1&t=2"),
		Entry("allowReserved keeps escapes but cannot start a pair or a fragment",
			get("/q", "{name: v, in: query, allowReserved: true}"), `{"v":"a/b%2F%zz&x=1#+"}`, "/q?v=a/b%2F%25zz%26x%3D1%23%2B"),
		Entry("allowReserved does not apply to a path before 3.2",
			get("/p/{v}", "{name: v, in: path, allowReserved: true}"), `{"v":"a/b:c"}`, "/p/a%2Fb%3Ac"),
		Entry("and never lets a slash into it",
			strings.Replace(get("/p/{v}", "{name: v, in: path, allowReserved: true}"), "3.1.0", "3.2.0", 1), `{"v":"a/b:c"}`,
			"/p/a%2Fb:c"),
		Entry("a + in a router's pattern does not span", get("/v1/{name:[a-z]+}", "{name: name, in: path}"), `{"name":"a/b"}`,
			"/v1/a%2Fb"),
		Entry("a router's pattern for anything does", get("/v1/{name:.+}", "{name: name, in: path}"), `{"name":"a/b"}`,
			"/v1/a/b"),
		Entry("{+name} spans segments", get("/v1/{+name}:go", "{name: name, in: path}"), `{"name":"a/b c"}`,
			"/v1/a/b%20c:go"),
		Entry("an escape in a path value is escaped again", get("/p/{v}", "{name: v, in: path}"), `{"v":"%2e%2e"}`,
			"/p/%252e%252e"),
		Entry("variables share a segment, and literals are escaped", get("/é f/{a}.{b}/", ""), `{"a":"x","b":"json"}`,
			"/%C3%A9%20f/x.json/"),
		Entry("a path's fragment is not sent, and its query is",
			get("/p?mode=x&q={term}#variant", "{name: mode, in: query}, {name: term, in: path}"), `{"q":"a&b"}`,
			"/p?mode=x&q=a%26b"),
		Entry("a path value as JSON", get("/p/{v}", "{name: v, in: path, content: {application/json: {}}}"), `{"v":[1]}`,
			"/p/%5B1%5D"),
		Entry("a whole query as a form", get("/q", "{name: all, in: querystring, content: {"+formType+": {}}}"),
			`{"all":{"a":"x y","b":[1,2]}}`, "/q?a=x+y&b=1&b=2"),
		Entry("a whole query as JSON", get("/q", "{name: all, in: querystring, content: {application/json: {}}}"),
			`{"all":{"a":1}}`, "/q?%7B%22a%22%3A1%7D"),
		Entry("an operation's parameter overrides its path's",
			document("3.0.3",
				"/q: {parameters: [{name: c, in: query}], get: {operationId: run, parameters: [{name: c, in: query, explode: "+
					"false}]}}"),
			`{"c":[1,2]}`, "/q?c=1,2"),
		Entry("a spec's default is not sent", get("/q", "{name: n, in: query, schema: {type: integer, default: 5}}"), `{}`,
			"/q"),
		Entry("2.0 lists in a path, and inside each other",
			document("2.0",
				`"/p/{a}": {get: {operationId: run, parameters: [{name: a, in: path, type: array, collectionFormat: ssv},
				{name: m, in: query, type: array, collectionFormat: pipes, items: {type: array, items: {type: integer}}}]}}`),
			`{"a":[1,2],"m":[[1,2],[3]]}`, "/p/1%202?m=1,2%7C3"),
		Entry("2.0 form lists, though the document consumes JSON",
			document("2.0", `/f: {post: {operationId: run, parameters: [{name: a, in: formData, type: array},
				{name: b, in: formData, type: array, collectionFormat: multi}]}}`, "consumes: [application/json]"),
			`{"a":[1,2],"b":[3,4]}`, "/f a=1,2&b=3&b=4"),
		Entry("2.0 with a Content-Type header in place of consumes",
			document("2.0",
				`/f: {post: {operationId: run, parameters: [{name: Content-Type, in: header, type: string, default: `+formType+`},
				{name: b, in: body, schema: {properties: {a: {}}}}]}}`), `{"a":1}`, "/f a=1"),
		Entry("an object in a form is JSON unless it has a style",
			post(formType+": {schema: {properties: {o: {properties: {k: {}}}, n: {type: [integer, 'null']}}}}"),
			`{"k":1,"n":null}`, "/b o=%7B%22k%22%3A1%7D"),
		Entry("JSON keeps the order of free keys, the digits of numbers, and markup",
			postJSON("{type: object}"), `{"payload":{"z":1.10,"a":"<é>","m":{"2":1e400,"1":0}}}`,
			`/b {"z":1.10,"a":"<é>","m":{"2":1e400,"1":0}}`),
		Entry("a required body with nothing given is an empty object, with the objects that it requires",
			postJSON("{required: [o], properties: {o: {properties: {k: {}}}, p: {properties: {j: {}}}}}"), `{}`, `/b {"o":{}}`),
		Entry("an optional body with nothing given is not sent",
			document("3.0.3",
				"/b: {post: {operationId: run, requestBody: {content: {application/json: {schema: {required: [a], properties: "+
					"{a: {}}}}}}}}"), `{}`, "/b"),
		Entry("a GET has no body until an argument fills it",
			document("3.0.3",
				"/b: {get: {operationId: run, requestBody: {required: true, content: {application/json: {schema: {properties: "+
					"{a: {}}}}}}}}"), `{}`, "/b"),
		Entry("and then has one",
			document("3.0.3",
				"/b: {get: {operationId: run, requestBody: {content: {application/json: {schema: {properties: {a: {}}}}}}}}"),
			`{"a":1}`, `/b {"a":1}`),
		Entry("a required body that may be null", postJSON("{type: [string, 'null']}"), `{"payload":null}`, "/b null"),
		Entry("null for an optional body is no body",
			document("3.1.0", "/b: {post: {operationId: run, requestBody: {content: {application/json: {}}}}}"),
			`{"payload":null}`, "/b"),
		Entry("JSON Lines", post("application/jsonl: {itemSchema: {type: object}}"), `{"payload":[{"a":1},{"a":2}]}`,
			"/b {\"a\":1}\n{\"a\":2}"),
		Entry("XML is text", post("application/xml: {schema: {properties: {a: {}}}}"), `{"payload":"<a>1</a>"}`,
			"/b <a>1</a>"),
		Entry("bytes from a data URL without padding", post("image/png: {}"), `{"payload":"data:image/png;base64,aGk"}`,
			"/b hi"),
	)

	DescribeTable("has this Content-Type",
		func(content, arguments, want string) {
			Expect(project(post(content)).start().request("api-run", arguments).Header.Get("Content-Type")).To(HavePrefix(want))
		},
		Entry("plain JSON before a patch, a form or XML",
			"application/xml: {}, "+formType+": {}, application/json-patch+json: {}, application/json: {}", `{"payload":{}}`,
			"application/json"),
		Entry("a form before multipart", "multipart/form-data: {}, "+formType+": {}", `{"payload":{}}`, formType),
		Entry("JSON for a range with a structure", "'*/*': {schema: {type: object}}", `{"payload":{}}`, "application/json"),
		Entry("the bytes' own for a range of images", "'image/*': {}", `{"payload":"`+pngBytes+`"}`, "image/png"),
		Entry("the declared parameters", "'application/vnd.a+json; v=2': {}", `{"payload":1}`, "application/vnd.a+json; v=2"),
		Entry("a charset for text that needs one", "text/plain: {}", `{"payload":"é"}`, "text/plain; charset=utf-8"),
		Entry("the model's choice between kinds of text", "text/plain: {}, text/html: {}",
			`{"payload":"x","content_type":"TEXT/HTML"}`, "text/html"),
	)

	DescribeTable("refuses",
		func(spec, arguments, reason string) {
			Expect(project(spec).start().refused(arguments)).To(ContainSubstring(reason))
		},
		Entry("an empty list in a path", get("/p/{v}", "{name: v, in: path}"), `{"v":[]}`, "cannot be empty"),
		Entry("a label that spells two dots", get("/p/{v}", "{name: v, in: path, style: label, explode: true}"),
			`{"v":["",""]}`, "cannot be empty"),
		Entry("null in a path", get("/p/{v}", "{name: v, in: path}"), `{"v":null}`, "v is required"),
		Entry("a climb in a value that keeps its slashes", get("/p/{+v}", "{name: v, in: path}"), `{"v":"a/../b"}`,
			"between slashes"),
		Entry("bytes that are not base64", post("image/png: {}"), `{"payload":"not base64!"}`, "base64"),
		Entry("a form that is not an object", post(formType+": {}"), `{"payload":[1]}`, "must be an object"),
		Entry("a URL that is too long", get("/q", "{name: v, in: query}"), `{"v":"`+strings.Repeat("x", 70_000)+`"}`,
			"would be longer"),
	)

	It("writes files, JSON and styled fields as parts, the same way each time", func() {
		l := project(post(`multipart/form-data: {
			schema: {properties: {meta: {properties: {k: {}}}, tags: {type: array},
				docs: {type: array, items: {contentMediaType: application/octet-stream}},
				photo: {type: string, format: binary}}},
			encoding: {tags: {explode: false}, photo: {contentType: "image/jpeg, image/png"}}}`)).start()
		arguments := `{"photo":"` + pngBytes + `","docs":["AAE=","aGk="],"tags":["a b","c"],"k":1}`
		request := l.request("api-run", arguments)
		_, boundary, _ := strings.Cut(request.Header.Get("Content-Type"), "multipart/form-data; boundary=")
		const field = "--B\r\nContent-Disposition: form-data; name="
		Expect(strings.ReplaceAll(string(request.Body), boundary, "B")).To(Equal(
			field + "\"meta\"\r\nContent-Type: application/json\r\n\r\n{\"k\":1}\r\n" +
				field + "\"tags\"\r\n\r\na b,c\r\n" +
				field + "\"docs\"; filename=\"docs.bin\"\r\nContent-Type: application/octet-stream\r\n\r\n\x00\x01\r\n" +
				field + "\"docs\"; filename=\"docs.txt\"\r\nContent-Type: application/octet-stream\r\n\r\nhi\r\n" +
				field + "\"photo\"; filename=\"photo.png\"\r\nContent-Type: image/png\r\n\r\n\x89PNG\r\n\x1a\n\r\n--B--\r\n"))
		Expect(l.request("api-run", arguments).Body).To(Equal(request.Body))
		Expect(l.request("api-run", `{"k":"--`+boundary+`"}`).Header.Get("Content-Type")).NotTo(ContainSubstring(boundary))
	})

	It("takes an empty schema in a 3.1 multipart body for a file", func() {
		spec := post("multipart/form-data: {schema: "+ref("Form")+"}",
			schemas("Form: {properties: {one: {description: A file.}, many: {type: array, items: {}}}}"))
		const arguments, rest = `{"one":"aGk=","many":["aGk="]}`, ".txt\"\r\nContent-Type: " +
			"application/octet-stream\r\n\r\nhi\r\n"
		Expect(project(spec).start().sent(arguments)).
			To(And(ContainSubstring(`filename="one`+rest), ContainSubstring(`filename="many`+rest)))
		Expect(project(strings.Replace(spec, "3.1.0", "3.0.3", 1)).start().sent(arguments)).
			NotTo(ContainSubstring("filename"))
	})

	It("sends a 2.0 file as multipart, whatever the document consumes", func() {
		spec := document("2.0", "/f: {post: {operationId: run, parameters: [{name: f, in: formData, type: file}]}}",
			"consumes: ["+formType+"]")
		Expect(project(spec).start().sent(`{"f":"aGk="}`)).To(ContainSubstring(`name="f"; filename="f.txt"`))
	})

	It("keeps a key of the model's from ending a part's header", func() {
		sent := project(post("multipart/form-data: {}")).start().sent(`{"payload":{"a\"; name=\"b\r\nX: y":1}}`)
		Expect(sent).To(ContainSubstring("name=\"a%22; name=%22b%0D%0AX: y\"\r\n\r\n1"))
	})

	It("asks for JSON where the operation can give it, and never offers the headers that frame a request", func() {
		l := project(document("3.0.3",
			`/h: {get: {operationId: run, responses: {200: {content: {text/xml: {}, application/vnd.a+json: {}}}},
			parameters: [{name: Host, in: header}, {name: accept, in: header}, {name: Content-Type, in: header},
				{name: Cookie, in: header},
				{name: X-HTTP-Method-Override, in: header}, {name: X-Note, in: header}]}}`)).start()
		Expect(l.arguments("api-run")).To(Equal([]string{"X-Note"}))
		header := l.request("api-run", `{"X-Note":"50% a,b"}`).Header
		Expect(header).To(HaveKeyWithValue("Accept", []string{"application/vnd.a+json"}))
		Expect(header).To(HaveKeyWithValue("X-Note", []string{"50% a,b"}))
	})

	It("delivers any text unchanged in a path, a query, a cookie and a form", func() {
		l := project(document("3.1.0",
			`"/p/{v}": {post: {operationId: run, requestBody: {content: {`+formType+`: {schema: {properties: {v: {}}}}}},
			parameters: [{name: v, in: path}, {name: v, in: query}, {name: v, in: cookie}]}}`)).start()
		random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a/\\?#&=+%20;,. \"'[]{}\r\n\x00é木😀")
		for range 200 {
			text := "x"
			for range random.IntN(8) {
				text += string(alphabet[random.IntN(len(alphabet))])
			}
			quoted, _ := json.Marshal(text)
			request := l.request("api-run", fmt.Sprintf(`{"v":%s,"query_v":%[1]s,"cookie_v":%[1]s,"body_v":%[1]s}`, quoted))
			view, only := viewOf(request), object{"v": []any{text}}
			Expect([]any{view["query"], view["cookies"], view["form"]}).To(HaveEach(only))
			Expect(strings.Count(request.Path, "/")).To(Equal(2))
			Expect(url.PathUnescape(request.Path)).To(Equal("/p/" + text))
		}
	})
})
