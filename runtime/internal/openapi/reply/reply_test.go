package reply_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func TestReply(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Reply")
}

func typed(contentType, body string) fixtures.Response {
	return fixtures.Response{Headers: map[string]string{"Content-Type": contentType}, Body: body}
}

func withStatus(status int, answer fixtures.Response) fixtures.Response {
	answer.Status = status
	return answer
}

const specText = `{"openapi": "3.1.0", "paths": {"/": {%q: {"operationId": "call"}}}}`

const policyText = `openapi "api" {
  spec       = "api.json"
  server_url = %q
  timeout    = %q
  max_bytes  = 500
  max_chars  = 60
  auth "bearer" { token = secret_env("TOKEN") }
  operation "call" { response_filter = %q }
}`

var _ = Describe("an API's reply", func() {
	var method, program string
	var timeout time.Duration

	BeforeEach(func() { method, program, timeout = http.MethodGet, "", time.Minute })

	fetch := func(answer fixtures.Response) tool.Result {
		server := fixtures.NewServer().Fallback(answer)
		DeferCleanup(server.Close)
		catalog, policy, diags := runtime.Load("tools.hcl", dsl.Options{FS: fstest.MapFS{
			"tools.hcl": {Data: fmt.Appendf(nil, policyText, server.URL(""), timeout, program)},
			"api.json":  {Data: fmt.Appendf(nil, specText, strings.ToLower(method))},
		}}, runtime.Options{Secrets: func(dsl.Secret) (string, error) { return "made-up-token", nil }})
		Expect(policy.Err(diags)).To(Succeed())
		DeferCleanup(catalog.Close)
		return catalog.Call(context.Background(), "api-call", nil)
	}

	filter := func(text string) { program = text }

	DescribeTable("becomes the body",
		func(answer fixtures.Response, body string) {
			result := fetch(answer)
			Expect(result.Error).NotTo(HaveOccurred())
			Expect(string(result.Body)).To(Equal(body))
		},
		Entry("JSON, with its digits and order", fixtures.JSON("{\n \"z\": 9223372036854775001,\n \"a\": 1.50}\n"),
			`{"z":9223372036854775001,"a":1.50}`),
		Entry("JSON, unescaped", typed("application/problem+json", `"gi\u00e1 <b>"`), `"giá <b>"`),
		Entry("JSON after a byte order mark", fixtures.JSON("\uFEFF[1]"), `[1]`),
		Entry("JSON in UTF-16", fixtures.JSON("\xff\xfe[\x001\x00]\x00"), `[1]`),
		Entry("JSON with a stray byte in UTF-8", fixtures.JSON("[\"é\xff\"]"), `["é�"]`),
		Entry("JSON in Windows-1252", fixtures.JSON("[\"Zo\xeb \x807\"]"), `["Zoë €7"]`),
		Entry("what only claims to be JSON", fixtures.JSON(`{"a":1},"error":{`), `"{\"a\":1},\"error\":{"`),
		Entry("text that looks like JSON", typed("text/plain", "12"), `"12"`),
		Entry("text in another charset", typed("text/csv; charset=ISO-8859-1", "caf\xe9"), `"café"`),
		Entry("text with no charset that is not UTF-8", typed("text/csv", "\x93Zo\xeb\x94,\x807"), `"“Zoë”,€7"`),
		Entry("XML that declares its encoding", typed("text/xml", "<?xml version='1.0' encoding='KOI8-R'?>\xc4\xc1"),
			`"<?xml version='1.0' encoding='KOI8-R'?>да"`),
		Entry("XHTML that does, in XML 1.1", typed("application/xhtml+xml", "<?xml version='1.1' encoding='KOI8-R'?>\xc4"),
			`"<?xml version='1.1' encoding='KOI8-R'?>д"`),
		Entry("XML in an encoding that looks like ASCII", typed("text/xml", "<?xml encoding='ISO-2022-JP'?>\x1b$BF|\x1b(B"),
			`"<?xml encoding='ISO-2022-JP'?>日"`),
		Entry("XML that is UTF-8 whatever it declares", typed("text/xml", "<?xml encoding='KOI8-R'?>да"),
			`"<?xml encoding='KOI8-R'?>да"`),
		Entry("HTML that names its charset", typed("text/html", "<meta charset=gbk>\xd6\xd0"), `"<meta charset=gbk>中"`),
		Entry("XML", typed("application/atom+xml", "<a/>"), `"<a/>"`),
		Entry("bytes", typed("image/png", "\x00\x01\xfe\xff"), `"AAH+/w=="`),
		Entry("nothing", withStatus(204, fixtures.JSON("")), ""),
		Entry("an echoed secret", fixtures.JSON(`["made-up-token"]`), `["[redacted]"]`),
		Entry("an echoed secret with every letter escaped", fixtures.JSON(`["\u006dade-up-\u0074oken"]`), `["[redacted]"]`),
	)

	It("is marked as truncated if its JSON ends too early", func() {
		Expect(fetch(fixtures.JSON(`[1,{"a":`))).
			To(And(HaveField("Truncated", true), HaveField("Note", ContainSubstring("ends too early"))))
		Expect(fetch(fixtures.JSON(`no JSON`))).To(HaveField("Truncated", false))
	})

	It("keeps an error's body, unfiltered, and the chosen headers", func() {
		filter(".id")
		answer := withStatus(422, fixtures.JSON(`{"why":"qty"}`))
		answer.Headers["Link"], answer.Headers["Set-Cookie"] = "</2?k=made-up-token>", "a=b"
		result := fetch(answer)
		Expect(result.Error).To(Equal(&tool.Error{Code: tool.HTTPStatus, Detail: "422"}))
		Expect(result.Body).To(MatchJSON(`{"why":"qty"}`))
		Expect(result.Headers).To(Equal(map[string]string{"Link": "</2?k=[redacted]>"}))
	})

	DescribeTable("that is a redirect is not followed",
		func(sentWith string, status int, code tool.Code) {
			method = sentWith
			Expect(fetch(fixtures.Redirect(status, "/next"))).
				To(And(HaveField("Code()", code), HaveField("Headers", HaveKeyWithValue("Location", "/next"))))
		},
		Entry(nil, "GET", 302, tool.HTTPStatus), Entry(nil, "POST", 307, tool.HTTPStatus),
		Entry(nil, "POST", 303, tool.Code("")),
	)

	DescribeTable("that cannot be cut to fit fails a read, but not a write",
		func(answer fixtures.Response) {
			Expect(fetch(answer).Code()).To(Equal(tool.TooLarge))
			method = http.MethodPost
			Expect(fetch(answer)).To(And(HaveField("Error", BeNil()), HaveField("Truncated", true),
				HaveField("Body", BeEmpty()), HaveField("Note", ContainSubstring("left out"))))
		},
		Entry("JSON with no list", fixtures.JSON(`{"a":`+strings.Repeat("1", 100)+`}`)),
		Entry("JSON over max_bytes", fixtures.JSON(strings.Repeat("1", 600))),
		Entry("bytes", typed("application/pdf", strings.Repeat("a", 100))),
	)

	It("is cut if it is text or holds a list", func() {
		Expect(fetch(typed("text/plain", strings.Repeat("é", 100)))).
			To(And(HaveField("Truncated", true), HaveField("Body", MatchJSON(`"`+strings.Repeat("é", 60)+`"`))))
		Expect(fetch(fixtures.JSON("[" + strings.Repeat("1,", 99) + "1]"))).
			To(And(HaveField("Truncated", true), HaveField("Note", ContainSubstring("71 of the 100"))))
	})

	DescribeTable("is filtered",
		func(program, want string) {
			filter(program)
			Expect(string(fetch(fixtures.JSON(`[{"id":9007199254740993,"price":1.50},{"id":2}]`)).Body)).To(Equal(want))
		},
		Entry(nil, ".[0] | {id, price}", `{"id":9007199254740993,"price":1.50}`),
		Entry(nil, ".[].id", `[9007199254740993,2]`),
		Entry(nil, "empty", ""),
		Entry("with no environment", "[env, $ENV]", `[{},{}]`),
	)

	It("stops a filter that keeps taking memory", func() {
		filter(`[repeat("some text" * 100000)] | length`)
		Expect(fetch(fixtures.JSON(`1`)).Error).To(MatchError(ContainSubstring("ran out of memory")))
	})

	DescribeTable("stays out of the result when its filter fails",
		func(program string, answer fixtures.Response, code tool.Code) {
			filter(program)
			if code == tool.Timeout {
				timeout = 500 * time.Millisecond
			}
			result := fetch(answer)
			Expect(result.Code()).To(Equal(code))
			Expect(result.String()).NotTo(ContainSubstring("private"))
		},
		Entry("on another shape", ".id", fixtures.JSON(`["private"]`), tool.FilterFailed),
		Entry("on text", ".id", typed("text/plain", "private"), tool.FilterFailed),
		Entry("without end", "until(false; .)", fixtures.JSON(`"private"`), tool.Timeout),
		Entry("with an output that shares its parts", "reduce range(60) as $i (.; [., .])", fixtures.JSON(`"private"`),
			tool.TooLarge),
		Entry("with endless output", "repeat(.)", fixtures.JSON(`"private"`), tool.TooLarge),
	)
})
