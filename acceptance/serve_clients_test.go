package acceptance_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
)

// statelessRequest names its own revision.
func statelessRequest(id int, method, revision string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{"_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}}}}`,
		id, method, revision)
}

var _ = Describe("skrun serve, to MCP clients with habits of their own", func() {
	var api *fixtures.Server
	var p *project
	BeforeEach(func() {
		api = newNotesAPI()
		p = newNotes(notesBlock("api", api, `approval = "writes"`))
	})
	pipe := func(lines ...string) []string {
		p.stdin = strings.Join(lines, "\n")
		return strings.Split(strings.TrimSpace(p.exits(0, "serve", "--stdio").Stdout), "\n")
	}
	postStateless := func(d daemon, revision, accept string) httpReply {
		return d.send(http.MethodPost, "/mcp", statelessRequest(7, "tools/list", revision), "Accept", accept,
			"Content-Type", "application/json", "Mcp-Protocol-Version", revision, "Mcp-Method", "tools/list")
	}

	It("takes initialize after server/discover, but only once", func() {
		again := strings.Replace(initializeRequest, `"id":0`, `"id":2`, 1)
		Expect(pipe(statelessRequest(9, "server/discover", statelessEra), initializeRequest,
			callRequest(1, "api-get", note("a")), again)).To(ConsistOf(
			ContainSubstring("supportedVersions"), ContainSubstring(`"protocolVersion":"2025-03-26"`),
			ContainSubstring("notes/a"), ContainSubstring("duplicate")))
	})

	DescribeTable("answers an unknown revision with the supported ones", func(revision string) {
		refusal := And(ContainSubstring(`"id":7`), ContainSubstring("-32022"), ContainSubstring(statelessEra))
		Expect(postStateless(p.serve(), revision, "*/*")).
			To(And(HaveField("Status", http.StatusBadRequest), HaveField("Body", refusal)))
		Expect(pipe(statelessRequest(7, "tools/list", revision))).To(HaveExactElements(refusal))
	}, Entry(nil, "1900-01-01"), Entry(nil, "2026-01-01"), Entry(nil, "2099-01-01"))

	It("leaves out an id that it cannot read, and gives one that it can", func() {
		noID := And(ContainSubstring(`"error"`), Not(ContainSubstring(`"id"`)))
		Expect(pipe("{", "17", "[]", `{"jsonrpc":"1.0","id":7,"method":"ping"}`)).
			To(HaveExactElements(noID, noID, noID, ContainSubstring(`"id":7,"error"`)))
		Expect(p.serve().send(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","method":"a"}`, mcpHeaders...).Body).To(noID)
	})

	DescribeTable("answers in the only form that a client accepts", func(accept, form, start, buffering string) {
		d, headers := p.serve(), []string{"Content-Type", "application/json", "Accept", accept}
		opened := d.send(http.MethodPost, "/mcp", initializeRequest, headers...)
		headers = append(headers, "Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id"))
		called := d.send(http.MethodPost, "/mcp", callRequest(1, "api-get", note("a")), headers...)
		for _, reply := range []httpReply{opened, called, postStateless(d, statelessEra, accept)} {
			Expect(reply.Header.Get("Content-Type")).To(Equal(form))
			Expect(reply.Body).To(And(HavePrefix(start), ContainSubstring(`"result"`)))
			Expect(reply.Header.Get("X-Accel-Buffering")).To(Equal(buffering))
		}
	},
		Entry(nil, "application/json", "application/json", "{", ""),
		Entry(nil, "text/event-stream;q=0, application/*", "application/json", "{", ""),
		Entry(nil, "text/event-stream", "text/event-stream", "event: message\ndata: {", "no"),
	)

	It("gives a client of only JSON a batch as a list, and no question that it could not hear", func() {
		d, headers := p.serve(), []string{"Content-Type", "application/json", "Accept", "application/json"}
		canAsk := strings.Replace(initializeRequest, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1)
		opened := d.send(http.MethodPost, "/mcp", canAsk, headers...)
		headers = append(headers, "Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id"))
		batch := "[" + callRequest(1, "api-put", note("a")) + `,{"jsonrpc":"2.0","id":2,"method":"ping"}]`
		var replies []struct{ Result json.RawMessage }
		Expect(json.Unmarshal([]byte(d.send(http.MethodPost, "/mcp", batch, headers...).Body), &replies)).To(Succeed())
		Expect(replies).To(ConsistOf(HaveField("Result", MatchJSON("{}")),
			HaveField("Result", WithTransform(func(raw json.RawMessage) string { return string(raw) },
				ContainSubstring("accepts no event stream")))))
		Expect(api).To(harness.BeUntouched())
	})
})
