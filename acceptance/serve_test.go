package acceptance_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime/tool"
)

func approving(answer func(question string) *mcp.ElicitResult) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult,
		error) {
		return answer(request.Params.Message), nil
	}}
}

func accept(approve bool) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": approve}}
}

// askAbout makes a call that needs approval as a stateless client that answers by hand, and returns the state.
func (d daemon) askAbout(arguments string) string {
	GinkgoHelper()
	reply, err := d.byHand().try(context.Background(), "api-put", arguments)
	Expect(err).NotTo(HaveOccurred())
	Expect(reply.NeedsInput()).To(BeTrue())
	return reply.RequestState
}

func (d daemon) byHand() mcpClient {
	options := approving(nil)
	options.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	return d.connect(statelessEra, options)
}

func (d daemon) answerWith(state, id string, approve bool) tool.Code {
	GinkgoHelper()
	return resultIn(d.byHand().CallTool(context.Background(), &mcp.CallToolParams{
		Name: "api-put", Arguments: map[string]string{"id": id}, RequestState: state,
		InputResponses: mcp.InputResponseMap{"approve": accept(approve)},
	})).Code()
}

var mcpHeaders = []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}

const initializeRequest = `{"jsonrpc":"2.0","id":0,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

func callRequest(id int, name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, name,
		arguments)
}

var _ = Describe("skrun serve", func() {
	var api *fixtures.Server
	BeforeEach(func() { api = newNotesAPI() })

	DescribeTableSubtree("to the official MCP client", func(transport, era string) {
		It("lists and calls both kinds of tool", func() {
			api.Route("GET /page", fixtures.HTML("<title>Bảng giá</title><p>Pro: $20</p>"))
			p := newNotes(notesBlock("api", api),
				fmt.Sprintf("web_reader \"web\" {\nallowed_hosts = [%q]\nrobots = false\n}\n", api.Addr()))
			client := p.connect(transport, era, nil, "--audit-log", "audit.jsonl")
			Expect(client.names()).To(ConsistOf("web-read_page", "api-get", "api-put"))
			Expect(client.call("web-read_page", fmt.Sprintf(`{"url":%q}`, api.URL("/page"))).Title).To(Equal("Bảng giá"))
			Expect(client.call("api-get", note("7")).Body).To(MatchJSON(`{"path":"/api/notes/7"}`))
			Expect(client.call("api-get", `{"link":1}`).Code()).To(Equal(tool.InvalidArguments))
			Expect(client.call("api-got", "{}").Code()).To(Equal(tool.UnknownTool))
			Expect(captured(`"tool":"(.*?)"`, p.read("audit.jsonl"))).
				To(Equal([]string{"web-read_page", "api-get", "api-get", "api-got"}))
			Expect(client.ListPrompts(context.Background(), nil)).Error().To(MatchError(ContainSubstring("method not found")))
		})

		It("sends a write only after a person has seen it and said yes", func() {
			answers, questions := make(chan *mcp.ElicitResult, 1), make(chan string, 4)
			p := newNotes(notesBlock("api", api, `approval = "writes"`),
				"profile \"s\" {\ntools = [\"*\"]\ndiscovery = \"search\"\n}\n")
			client := p.connect(transport, era, approving(func(question string) *mcp.ElicitResult {
				questions <- question
				return <-answers
			}), "--profile", "s")
			const write = `{"id":"7","text":"hello"}`
			Expect(p.connect(transport, era, nil).call("api-put", write).Code()).To(Equal(tool.ApprovalRequired))
			for _, no := range []*mcp.ElicitResult{{Action: "decline"}, accept(false)} {
				answers <- no
				Expect(client.call("api-put", write).Code()).To(Equal(tool.ApprovalRequired))
			}
			Expect(api).To(harness.BeUntouched())
			answers <- accept(true)
			Expect(client.call("call_tool", `{"name":"api-put","arguments":`+write+"}").Code()).To(BeEmpty())
			Expect(api).To(harness.HaveReceived("PUT /api/notes/7", HaveField("Body", MatchJSON(`{"text":"hello"}`))))
			Expect(api.Requests()).To(HaveLen(1))
			Expect(questions).To(HaveLen(3))
			Expect(<-questions).To(And(ContainSubstring("PUT "+api.URL("/api/notes/7")), ContainSubstring(`{"text":"hello"}`)))
		})

		DescribeTable("drops the upstream read of a cancelled call", func(line string) {
			arrived, dropped, _ := holdNote(api)
			client := newNotes(notesBlock("api", api, `timeout = "5m"`, line)).connect(transport, era,
				approving(func(string) *mcp.ElicitResult { return accept(true) }))
			ctx, cancel := context.WithCancel(context.Background())
			go func() { <-arrived; cancel() }()
			Expect(client.try(ctx, "api-get", note("held"))).Error().To(MatchError(context.Canceled))
			Eventually(dropped).Should(Receive())
			Expect(client.call("api-get", note("1")).Code()).To(BeEmpty())
		}, Entry("on the direct route", ""), Entry("through the SDK", `approval = "all"`))

		It("says that the list has changed", func() {
			changed := make(chan struct{}, 64)
			p := newNotes(notesBlock("old", api))
			client := p.connect(transport, era, &mcp.ClientOptions{
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }}, "--watch")
			Expect(client.names()).To(ContainElement("old-get"))
			p.write("tools.hcl", notesBlock("newer", api))
			Eventually(changed).Should(Receive())
			Expect(client.names()).To(ConsistOf("newer-get", "newer-put"))
		})
	}, func(transport, era string) string { return "on " + transport + " in " + era },
		Entry(nil, "stdio", statelessEra), Entry(nil, "stdio", sessionEra), Entry(nil, "HTTP", statelessEra), Entry(nil,
			"HTTP", sessionEra))

	It("takes an approval's state once, for the request and the profile that it was made for", func() {
		p := newNotes(notesBlock("api", api, `approval = "writes"`), profileBlock("a", "*"), profileBlock("b", "*"))
		p.env = []string{"a=" + tokenOf("a"), "b=" + tokenOf("b")}
		d := p.serve().as(tokenOf("a"))
		state, refused := d.askAbout(note("1")), d.askAbout(note("1"))
		Expect(d.answerWith("FORGED"+state[6:], "1", true)).To(Equal(tool.ApprovalRequired))
		Expect(d.answerWith(state, "2", true)).To(Equal(tool.ApprovalRequired))
		Expect(d.as(tokenOf("b")).answerWith(state, "1", true)).To(Equal(tool.ApprovalRequired))
		Expect(d.answerWith(refused, "1", false)).To(Equal(tool.ApprovalRequired))
		Expect(d.answerWith(refused, "1", true)).To(Equal(tool.ApprovalRequired))
		Expect(parseResult(d.post("api-put", note("1")).Body).Code()).To(Equal(tool.ApprovalRequired))
		Expect(api).To(harness.BeUntouched())
		Expect(d.answerWith(state, "1", true)).To(BeEmpty())
		Expect(d.answerWith(state, "1", true)).To(Equal(tool.ApprovalRequired))
		Expect(api.Requests()).To(HaveLen(1))
	})

	It("does not send what a reload took away while the person was deciding", func() {
		p := newNotes(notesBlock("api", api, `approval = "writes"`))
		d := p.serve()
		client := d.connect(sessionEra, approving(func(string) *mcp.ElicitResult {
			defer GinkgoRecover()
			p.write("tools.hcl", notesBlock("api", api, "read_only = true"))
			d.reload()
			return accept(true)
		}))
		Expect(client.call("api-put", note("1")).Error.Detail).To(ContainSubstring("the policy changed"))
		Expect(api).To(harness.BeUntouched())
	})

	It("answers every line that is piped in, whatever came before it", func() {
		p := newNotes(notesBlock("api", api))
		p.stdin = strings.Join([]string{
			"\uFEFF" + initializeRequest, "not JSON", "", strings.Repeat("x", 100_000), `{"id":4}`,
			"[" + callRequest(1, "api-get", note("a")) + `,{"jsonrpc":"2.0","method":"notifications/initialized"},` +
				callRequest(2, "api-get", note("b")) + "]",
			callRequest(3, "api-get", note("c")),
		}, "\r\n")
		Expect(strings.Split(strings.TrimSpace(p.exits(0, "serve", "--stdio", "--max-request-bytes", "1000").Stdout), "\n")).
			To(ConsistOf(
				ContainSubstring(`"serverInfo"`), ContainSubstring("-32700"), ContainSubstring("larger than 1000 bytes"),
				ContainSubstring("not a JSON-RPC message"),
				And(HavePrefix("["), ContainSubstring("notes/a"), ContainSubstring("notes/b")), ContainSubstring("notes/c")))
	})

	It("cancels a slow call and exits when its client on stdio has gone", func() {
		_, dropped, _ := holdNote(api)
		p := newNotes(notesBlock("api", api, `timeout = "5m"`))
		p.stdin = initializeRequest + "\n" + callRequest(1, "api-get", note("held"))
		Expect(p.exits(0, "serve", "--stdio", "--drain-timeout", "2s").Stderr).To(ContainSubstring(`"tool":"api-get"`))
		Eventually(dropped).Should(Receive())
	})

	It("answers a slow call that was piped in last", func() {
		api.Route("GET /api/notes/slow", fixtures.Response{Body: "at last", Delay: 3500 * time.Millisecond})
		p := newNotes(notesBlock("api", api))
		p.stdin = initializeRequest + "\n" + callRequest(1, "api-get", note("slow"))
		Expect(p.exits(0, "serve", "--stdio").Stdout).To(ContainSubstring("at last"))
	})

	It("does not take an empty profile name for all tools", func() {
		p := newNotes(notesBlock("api", api), profileBlock("a", "api-get"))
		Expect(p.exits(2, "serve", "--stdio", "--profile", "").Stderr).To(ContainSubstring(`no profile ""`))
	})

	It("serves plain HTTP, where only its own refusals are not 200", func() {
		api.Route("GET /api/notes/gone", fixtures.Response{Status: http.StatusGone})
		p := newNotes(notesBlock("api", api, `rate_limit = "2/h"`))
		d := p.serve()
		Expect(d.get("/v1/tools")).To(MatchJSON(p.exits(0, "list", "--json").Stdout))
		Expect(d.metric(`skrun_errors_total{code="DOMAIN_NOT_ALLOWED"}`)).To(BeZero())
		for _, c := range []struct {
			name, arguments string
			status          int
			code            tool.Code
		}{
			{"api-get", "\uFEFF" + note("1"), 200, ""}, {"api-get", note("gone"), 200, tool.HTTPStatus},
			{"api-get", "{", 200, tool.InvalidArguments},
			{"made-up", "", 404, tool.UnknownTool}, {"api-get", note("1"), 429, tool.RateLimited},
		} {
			reply := d.post(c.name, c.arguments)
			Expect([]any{reply.Status, parseResult(reply.Body).Code()}).To(Equal([]any{c.status, c.code}))
		}
		Expect(d.send(http.MethodGet, "/v1/tools/api-get", "").Status).To(Equal(http.StatusMethodNotAllowed))
		Expect(d.send(http.MethodGet, "/v2", "").Status).To(Equal(http.StatusNotFound))
		Expect(d.metric(`skrun_calls_total{code="HTTP_STATUS",profile="",tool="api-get"}`)).To(Equal(1.0))
		Expect(d.metric(`skrun_calls_total{code="OK",profile="",tool="api-get"}`)).To(Equal(1.0))
		Expect(d.get("/metrics")).NotTo(ContainSubstring("made-up"))
		d.reload()
		Expect(d.post("api-get", note("1")).Status).To(Equal(http.StatusTooManyRequests), "a reload keeps the counts")
	})
})
