package acceptance_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("who skrun serve lets in", func() {
	var api *fixtures.Server
	var p *project
	BeforeEach(func() {
		api = newNotesAPI()
		p = newNotes(notesBlock("red", api, `auth "bearer" { token = secret_env("UPSTREAM") }`), notesBlock("blue", api),
			profileBlock("a", "red-*"), profileBlock("b", "blue-*"), profileBlock("s", "red-*",
				`discovery = "search"`), `profile "local" { tools = ["*"] }`)
		p.env = []string{"a=" + tokenOf("a"), "b=" + tokenOf("b"), "s=" + tokenOf("s"), "UPSTREAM=upstream-secret"}
	})

	It("shows and runs no other profile's tool, by any route", func() {
		d := p.serve()
		for _, token := range []string{tokenOf("a"), tokenOf("s")} {
			red := d.as(token)
			seen := fmt.Sprint(red.get("/v1/tools"), red.connect(statelessEra, nil).names(),
				red.connect(sessionEra, nil).names())
			for _, call := range red.callers() {
				Expect(call("red-get", note("1")).Code()).To(BeEmpty())
				Expect(call("blue-get", note("1")).Code()).To(Equal(tool.UnknownTool))
				Expect(call("call_tool", `{"name":"blue-get","arguments":{"id":"1"}}`).Code()).To(Equal(tool.UnknownTool))
				Expect(call("describe_tool", `{"name":"blue-get"}`).Code()).To(Equal(tool.UnknownTool))
				seen += call("search_tools", `{"query":"get a note"}`).String() + call("blu-get", "{}").String()
			}
			Expect(seen).To(And(ContainSubstring("red-get"), Not(ContainSubstring("blue"))))
		}
		Expect(api.Requests()).To(And(HaveLen(6), HaveEach(HaveField("Path", "/red/notes/1"))))
		Expect(d.as(tokenOf("b")).post("blue-get", note("1")).Status).To(Equal(http.StatusOK))
	})

	It("binds a session to its profile, until it is deleted", func() {
		red := p.serve().as(tokenOf("a"))
		headers := append([]string{"Mcp-Session-Id",
			red.send(http.MethodPost, "/mcp", initializeRequest, mcpHeaders...).Header.Get("Mcp-Session-Id")}, mcpHeaders...)
		status := func(d daemon) int {
			return d.send(http.MethodPost, "/mcp", callRequest(1, "red-get", note("1")), headers...).Status
		}
		Expect([]int{status(red), status(red.as(tokenOf("b"))), status(red.as(""))}).To(Equal([]int{200, 404, 401}))
		Expect(red.send(http.MethodDelete, "/mcp", "", headers...).Status).To(Equal(http.StatusNoContent))
		Expect(status(red)).To(Equal(http.StatusNotFound))
		Expect(api.Requests()).To(HaveLen(1))
	})

	It("wants a token everywhere but /healthz and /metrics", func() {
		d := p.serve()
		for _, authorization := range []string{"", "Bearer", "Bearer token-of-", "Bearer token-of-aa",
			"Basic token-of-a-0123456789",
			tokenOf("a")} {
			for path, status := range map[string]int{"/mcp": 401, "/v1/tools": 401, "/v1/tools/red-get": 401, "/healthz": 200,
				"/metrics": 200} {
				Expect(d.send(http.MethodGet, path, "", "Authorization", authorization).Status).
					To(Equal(status), "%s %s", path, authorization)
			}
		}
		Expect(d.send(http.MethodGet, "/v1/tools", "", "Authorization", "bearer  token-of-a-0123456789").Status).
			To(Equal(http.StatusOK))
	})

	It("only narrows by --profile and --tools", func() {
		d := p.serve("--profile", "a", "--tools", "*-get")
		Expect(d.as(tokenOf("a")).connect(statelessEra, nil).names()).To(ConsistOf("red-get"))
		Expect(d.post("red-get", note("1")).Status).To(Equal(http.StatusUnauthorized))
		Expect(d.as(tokenOf("b")).post("red-get", note("1")).Status).To(Equal(http.StatusUnauthorized))
		Expect(p.serve("--tools", "*-put").as(tokenOf("b")).connect(sessionEra, nil).names()).To(ConsistOf("blue-put"))
		p.env = nil
		Expect(p.connect("stdio", sessionEra, nil, "--profile", "b").names()).To(ConsistOf("blue-get", "blue-put"))
	})

	It("passes no caller's token on, and prints no secret", func() {
		api.RouteFunc("GET /red/notes/echo", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header) })
		d := p.serve("--redis", "unix://:redis-password@"+p.path("absent"))
		var printed string
		for _, call := range d.as(tokenOf("a")).callers() {
			printed += call("red-get", note("echo")).String()
		}
		Expect(d.as(tokenOf("b")).post("blue-get", note("1")).Status).To(Equal(http.StatusOK))
		d.reload()
		printed += d.as("token-of-x").post("red-get", "").Body + d.get("/metrics") + d.get("/healthz") +
			d.as(tokenOf("a")).get("/v1/tools")
		printed += string(d.Terminate().Wait().Out.Contents()) + d.log() +
			p.exits(2, "serve", "--redis", "redis://:redis-password@[").Stderr
		Expect(printed).To(And(ContainSubstring("[redacted]"), Not(MatchRegexp("token-of|upstream-secret|redis-password"))))
		Expect(fmt.Sprint(api.Requests())).
			To(And(ContainSubstring("upstream-secret"), Not(MatchRegexp("token-of|Skrun-Request|Mcp-"))))
	})

	DescribeTable("refuses to start", func(env, message string, args ...string) {
		p.env = append(p.env, env)
		p.write("open.hcl", notesBlock("api", api))
		Expect(p.exits(2, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...).Stderr).
			To(And(ContainSubstring(message), Not(ContainSubstring("token-of"))))
	},
		Entry("with an empty token", "b= ", `secret_env("b") is empty`),
		Entry("with a short token", "b=token-of-b-0123", `"b": secret_env("b") must hold at least 16 characters`),
		Entry("with too little memory", "x=", "at least 128MiB", "--max-memory", "512"),
		Entry("with a bound that is no size", "x=", "not a size", "--max-memory", "lots"),
		Entry("with one token for two profiles", "b=token-of-a-0123456789\n", `"a" and "b" have the same token`),
		Entry("for a profile that no token selects", "x=", "nobody could use it", "--profile", "local"),
		Entry("on every address without tokens", "x=", "no profile has a token", "-c", "open.hcl", "--listen", ":0"),
		Entry("with half a certificate", "x=", "give both", "--tls-cert", "cert.pem"),
		Entry("with an audit log that cannot be opened", "x=", "opening the audit log", "--audit-log", "absent/audit.jsonl"),
	)

	It("checks Host and Origin", func() {
		d := p.serve("--allow-host", "Tools.Example.test").as(tokenOf("a"))
		for _, path := range []string{"/mcp", "/v1/tools/red-get", "/metrics"} {
			for _, header := range [][]string{{"Host", "other.example.test"}, {"Host", "localhost.example.test"},
				{"Origin", "http://other.example.test"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}} {
				Expect(d.send(http.MethodPost, path, note("1"), header...).Status).To(Equal(http.StatusForbidden), header[1])
			}
		}
		Expect(api).To(harness.BeUntouched())
		for _, header := range [][]string{{"Host", "tools.example.test:443"}, {"Host", "LOCALHOST:1"}, {"Host", "[::1]:1"},
			{"Origin", d.url}} {
			Expect(d.send(http.MethodPost, "/mcp", initializeRequest, append(header, mcpHeaders...)...).Status).
				To(Equal(http.StatusOK), header[1])
		}
	})

	It("serves HTTPS, under the certificate's names", func() {
		source := httptest.NewTLSServer(nil) // for its certificate, which covers 127.0.0.1 and example.com
		source.Close()
		key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
		Expect(err).NotTo(HaveOccurred())
		p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
		p.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})))
		d := p.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem").as(tokenOf("a"))
		roots := x509.NewCertPool()
		roots.AddCert(source.Certificate())
		d.web.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
		Expect(strings.HasPrefix(d.url, "https://")).To(BeTrue())
		Expect(d.connect(sessionEra, nil).call("red-get", note("1")).Code()).To(BeEmpty())
		Expect(d.send(http.MethodGet, "/v1/tools", "", "Host", "example.com").Status).To(Equal(http.StatusOK))
	})
})
