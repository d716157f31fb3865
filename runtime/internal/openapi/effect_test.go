package openapi_test

import (
	"context"
	"encoding/json"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("an operation's effect", func() {
	spec := document("3.1.0", `/search: {post: {operationId: search, requestBody: {content: {application/json:
		{schema: {type: object, properties: {q: {}}}}}}}}, /revoke: {get: {operationId: revoke}},
		/items: {get: {operationId: list}, post: {operationId: create}}`)
	const effects = `operation "search" { effect = "read" }
		operation "revoke" { effect = "write" }`
	hangsUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

	// call makes a call whose own path has an answer, and returns the requests that arrived.
	call := func(l *lab, name string, answer http.Handler) (tool.Result, []fixtures.Request) {
		l.network.Host("api.example.com").Route("/"+name, answer)
		before, arguments := len(l.network.Traffic()), map[string]string{"search": `{"q": "a"}`, "revoke": "{}"}
		result := l.Call(context.Background(), "api-"+name, json.RawMessage(arguments[name]))
		return result, l.network.Traffic()[before:].Requests()
	}

	It("decides read_only, approval and the hints", func() {
		Expect(project(spec, effects, "read_only = true").start().names()).To(ConsistOf("api-search", "api-list"))
		lab := project(spec, effects, `approval = "writes"`).start()
		Expect(lab.Tool("api-search").Annotations).To(Equal(lab.Tool("api-list").Annotations))
		Expect(lab.Tool("api-revoke").Annotations).To(Equal(lab.Tool("api-create").Annotations))
		Expect(lab.request("api-search", "{}").Method).To(Equal("POST"))
		result, arrived := call(lab, "revoke", fixtures.JSON("{}"))
		Expect(result.Code()).To(Equal(tool.ApprovalRequired))
		Expect(arrived).To(BeEmpty())
	})

	It("is refused if it is misspelt, or about an operation that is excluded", func() {
		Expect(project(spec, `operation "search" { effect = "reads" }`).errors()).To(ContainSubstring(`"read"?`))
		Expect(project(spec, effects, `exclude = ["revoke"]`).errors()).To(ContainSubstring("Operation not selected"))
	})

	It("decides retries", func() {
		lab, unavailable := project(spec, effects, "retries = 1").start(), fixtures.Response{Status: 503}
		_, arrived := call(lab, "search", unavailable)
		Expect(arrived).To(And(HaveLen(2), HaveEach(HaveField("Body", MatchJSON(`{"q": "a"}`)))))
		Expect(arrived[0].Header).NotTo(HaveKey("Idempotency-Key"))
		_, arrived = call(lab, "revoke", unavailable)
		Expect(arrived).To(HaveLen(1))
	})

	It("keeps a GET that writes from being replayed on a connection that breaks", func() {
		lab := project(spec, effects).start()
		for range 20 {
			lab.request("api-list", "{}") // leaves an idle connection
			result, arrived := call(lab, "revoke", hangsUp)
			Expect(result.Code()).To(Equal(tool.OutcomeUnknown))
			Expect(arrived).To(HaveLen(1))
		}
		Expect(lab.network.Traffic().Requests()).To(HaveLen(40))
		result, _ := call(lab, "search", hangsUp)
		Expect(result.Code()).To(Equal(tool.Network))
	})

	DescribeTable("decides redirects", func(name string, status int, to string, code tool.Code, next ...string) {
		lab := project(spec, effects, "max_redirects = 1", `server_url = "https://api.example.com"`,
			`allowed_hosts = ["api.example.com", "cdn.example.com"]`).start()
		lab.network.Host("cdn.example.com").Fallback(fixtures.JSON("{}"))
		result, arrived := call(lab, name, fixtures.Redirect(status, to))
		Expect(result.Code()).To(Equal(code))
		var followed []string
		for _, r := range arrived[1:] {
			followed = append(followed, r.Method+" "+r.Host+" "+r.Header.Get("Content-Type")+string(r.Body))
		}
		Expect(followed).To(ConsistOf(next))
	},
		Entry(nil, "search", 307, "/next", tool.Code(""), `POST api.example.com application/json{"q":"a"}`),
		Entry(nil, "search", 301, "/next", tool.Code(""), `POST api.example.com application/json{"q":"a"}`),
		Entry(nil, "search", 303, "/next", tool.Code(""), "GET api.example.com "),
		Entry(nil, "search", 303, "https://cdn.example.com/", tool.Code(""), "GET cdn.example.com "),
		Entry(nil, "search", 307, "https://cdn.example.com/", tool.RedirectNotAllowed),
		Entry(nil, "revoke", 302, "/next", tool.HTTPStatus),
		Entry(nil, "revoke", 303, "/next", tool.Code("")))
})
