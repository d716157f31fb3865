package acceptance_test

import (
	"encoding/hex"
	"net/http"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
)

var _ = Describe("traces", func() {
	const (
		traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
		parentID    = "00f067aa0ba902b7"
		traceParent = "00-" + traceID + "-" + parentID + "-01"
	)
	var api, collector *fixtures.Server
	var p *project
	BeforeEach(func() {
		api, collector = newNotesAPI(), harness.StartServer().Route("POST /v1/traces", fixtures.JSON("{}"))
		p = newNotes(notesBlock("plain", api), notesBlock("traced", api, "trace_headers = true"))
	})
	stop := func(d daemon) {
		d.Signal(syscall.SIGTERM)
		Eventually(d.Session).Should(gexec.Exit(0))
	}

	It("give a span for a call and one for its request, with no content", func() {
		p.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL("/"), "OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b"}
		d := p.serve()
		d.send(http.MethodPost, "/v1/tools/traced-get", note("private-words"), "traceparent", traceParent)
		stop(d)
		var spans []*tracepb.Span
		for _, export := range collector.Requests() {
			Expect(export.Header.Get("X-Key")).To(Equal("a b"))
			Expect(string(export.Body)).NotTo(ContainSubstring("private-words"))
			var data tracepb.TracesData
			Expect(proto.Unmarshal(export.Body, &data)).To(Succeed())
			spans = append(spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
		}
		Expect(spans).To(HaveExactElements(HaveField("Name", "GET"), HaveField("Name", "execute_tool traced-get")))
		request, call := spans[0], spans[1]
		Expect(hex.EncodeToString(call.ParentSpanId)).To(Equal(parentID))
		Expect(request.ParentSpanId).To(Equal(call.SpanId))
		Expect(api.Requests()[0].Header.Get("Traceparent")).
			To(Equal("00-" + traceID + "-" + hex.EncodeToString(request.SpanId) + "-01"))
	})

	It("write ids in hex where JSON is asked for", func() {
		p.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL(""), "OTEL_EXPORTER_OTLP_PROTOCOL=http/json"}
		d := p.serve()
		d.send(http.MethodPost, "/v1/tools/plain-get", note("1"), "traceparent", traceParent)
		stop(d)
		Expect(string(collector.Requests()[0].Body)).To(MatchRegexp(`"traceId": *"` + traceID + `"`))
		Expect(api.Requests()[0].Header).NotTo(HaveKey("Traceparent"))
	})

	It("leave the caller's trace id in the audit line while they are off", func() {
		d := p.serve("--audit-log", "audit.jsonl")
		session := d.send(http.MethodPost, "/mcp", initializeRequest, mcpHeaders...).Header.Get("Mcp-Session-Id")
		headers := append([]string{"Mcp-Session-Id", session}, mcpHeaders...)
		plain := callRequest(1, "plain-get", note("1"))
		inMeta := strings.Replace(plain, `"arguments"`, `"_meta":{"traceparent":"`+traceParent+`"},"arguments"`, 1)
		for _, route := range [][]string{nil, {"Accept", "application/json"}} { // the direct route, and the SDK's
			headers = append(headers, route...)
			d.send(http.MethodPost, "/mcp", inMeta, headers...)
			d.send(http.MethodPost, "/mcp", plain, append(headers, "traceparent", traceParent)...)
			d.send(http.MethodPost, "/mcp", plain, append(headers, "traceparent", "00-nonsense")...)
		}
		Expect(api.Requests()).To(HaveLen(6))
		Expect(captured(`"trace_id":"(.*?)"`, p.read("audit.jsonl"))).To(And(HaveLen(4), HaveEach(traceID)))
	})
})
