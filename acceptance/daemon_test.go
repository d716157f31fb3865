package acceptance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime/tool"
)

// The two eras of MCP.
const (
	statelessEra = "2026-07-28"
	sessionEra   = "2025-11-25"
)

var eras = []string{statelessEra, sessionEra}

const notesSpec = `{"openapi": "3.1.0", "info": {"title": "Notes", "version": "1"}, "paths": {"/notes/{id}": {
  "parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}],
  "get": {"operationId": "get", "summary": "Get a note", "responses": {"200": {"description": "A note"}}},
  "put": {"operationId": "put", "summary": "Write a note", "responses": {"200": {"description": "A note"}},
    "requestBody": {"content": {"application/json": {"schema": {
      "type": "object", "properties": {"text": {"type": "string"}}}}}}}}}}`

// notesBlock declares the tools NAME-get and NAME-put, which reach /NAME/notes/{id} on a server.
func notesBlock(name string, api *fixtures.Server, lines ...string) string {
	return fmt.Sprintf("openapi %q {\nspec = \"notes.json\"\nserver_url = %q\n%s\n}\n", name, api.URL("/"+name),
		strings.Join(lines, "\n"))
}

// profileBlock declares a profile whose token is in the variable of its own name.
func profileBlock(name, glob string, lines ...string) string {
	return fmt.Sprintf("profile %q {\ntools = [%q]\ntoken = secret_env(%[1]q)\n%[3]s\n}\n", name, glob,
		strings.Join(lines, "\n"))
}

func tokenOf(profile string) string { return "token-of-" + profile + "-0123456789" }

// newNotesAPI answers each request with its own path.
func newNotesAPI() *fixtures.Server {
	api := harness.StartServer()
	return api.Fallback(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fixtures.JSON(fmt.Sprintf(`{"path":%q}`, r.URL.Path)).ServeHTTP(w, r)
	}))
}

// holdNote makes the note "held" wait for release. It tells when a request arrives, and when one is dropped.
func holdNote(api *fixtures.Server) (arrived, dropped <-chan struct{}, release func()) {
	in, out := make(chan struct{}, 16), make(chan struct{}, 16)
	held, release := context.WithCancel(context.Background())
	DeferCleanup(release)
	api.RouteFunc("GET /{block}/notes/held", func(w http.ResponseWriter, r *http.Request) {
		in <- struct{}{}
		select {
		case <-held.Done():
			fixtures.JSON(`"released"`).ServeHTTP(w, r)
		case <-r.Context().Done():
			out <- struct{}{}
		}
	})
	return in, out, release
}

func newNotes(blocks ...string) *project {
	return newProject(map[string]string{"notes.json": notesSpec, "tools.hcl": strings.Join(blocks, "")})
}

func note(id string) string { return fmt.Sprintf(`{"id":%q}`, id) }

// daemon is a running skrun serve, as the holder of one token sees it.
type daemon struct {
	*gexec.Session
	url, token string
	web        *http.Client
}

func (p *project) serve(args ...string) daemon {
	GinkgoHelper()
	d := daemon{Session: p.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)}
	d.web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	DeferCleanup(d.web.CloseIdleConnections)
	Eventually(func() []string {
		Expect(d.ExitCode()).To(Equal(-1), d.log())
		return captured(`serving url=(\S+) `, d.log())
	}).ShouldNot(BeEmpty())
	d.url = captured(`serving url=(\S+) `, d.log())[0]
	return d
}

func (d daemon) as(token string) daemon {
	d.token = token
	return d
}

func (d daemon) log() string { return string(d.Err.Contents()) }

// RoundTrip adds the token.
func (d daemon) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); d.token != "" {
		r.Header.Set("Authorization", "Bearer "+d.token)
	}
	return d.web.Transport.RoundTrip(r)
}

type httpReply struct {
	Status int
	Header http.Header
	Body   string
}

// try sends a request with headers given as names and values in turn.
func (d daemon) try(ctx context.Context, method, path, body string, headers ...string) (httpReply, error) {
	request, err := http.NewRequestWithContext(ctx, method, d.url+path, strings.NewReader(body))
	if err != nil {
		return httpReply{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := d.RoundTrip(request)
	if err != nil {
		return httpReply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return httpReply{response.StatusCode, response.Header, string(text)}, err
}

func (d daemon) send(method, path, body string, headers ...string) httpReply {
	GinkgoHelper()
	reply, err := d.try(context.Background(), method, path, body, headers...)
	Expect(err).NotTo(HaveOccurred())
	return reply
}

func (d daemon) get(path string) string { return d.send(http.MethodGet, path, "").Body }

func (d daemon) post(name, arguments string) httpReply {
	return d.send(http.MethodPost, "/v1/tools/"+name, arguments)
}

// metric is the value of a series, or -1 if there is none.
func (d daemon) metric(series string) float64 {
	for _, text := range captured(`(?m)^`+regexp.QuoteMeta(series)+` (.*)$`, d.get("/metrics")) {
		value, _ := strconv.ParseFloat(text, 64)
		return value
	}
	return -1
}

// reload sends SIGHUP and waits for the outcome to be logged.
func (d daemon) reload() {
	GinkgoHelper()
	outcomes := func() int { return strings.Count(d.log(), " reloaded ") + strings.Count(d.log(), " reload failed") }
	before := outcomes()
	d.Signal(syscall.SIGHUP)
	Eventually(outcomes).Should(BeNumerically(">", before))
}

// mcpClient is the official Go client, connected.
type mcpClient struct{ *mcp.ClientSession }

func connectMCP(transport mcp.Transport, era string, options *mcp.ClientOptions) mcpClient {
	GinkgoHelper()
	client := mcp.NewClient(&mcp.Implementation{Name: "acceptance", Version: "1"}, options)
	session, err := client.Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: era})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Close() })
	Expect(session.InitializeResult().ProtocolVersion).To(Equal(era))
	return mcpClient{session}
}

func (d daemon) connect(era string, options *mcp.ClientOptions) mcpClient {
	GinkgoHelper()
	return connectMCP(&mcp.StreamableClientTransport{Endpoint: d.url + "/mcp", HTTPClient: &http.Client{Transport: d}},
		era, options)
}

// connect starts a daemon on "stdio" or "HTTP", and returns a client of it.
func (p *project) connect(transport, era string, options *mcp.ClientOptions, args ...string) mcpClient {
	GinkgoHelper()
	if transport == "HTTP" {
		return p.serve(args...).connect(era, options)
	}
	command := p.command(append([]string{"serve", "--stdio"}, args...)...)
	command.Stderr = GinkgoWriter
	return connectMCP(&mcp.CommandTransport{Command: command}, era, options)
}

func (c mcpClient) names() (names []string) {
	GinkgoHelper()
	for listed, err := range c.Tools(context.Background(), nil) {
		Expect(err).NotTo(HaveOccurred())
		names = append(names, listed.Name)
	}
	return names
}

func (c mcpClient) try(ctx context.Context, name, arguments string) (*mcp.CallToolResult, error) {
	return c.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
}

func (c mcpClient) call(name, arguments string) tool.Result {
	GinkgoHelper()
	return resultIn(c.try(context.Background(), name, arguments))
}

func resultIn(reply *mcp.CallToolResult, err error) tool.Result {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	Expect(reply.Content).To(HaveLen(1))
	result := parseResult(reply.Content[0].(*mcp.TextContent).Text)
	Expect(reply.IsError).To(Equal(result.Error != nil))
	return result
}

func parseResult(text string) (result tool.Result) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(text), &result)).To(Succeed(), text)
	return result
}

// callers returns a way to call a tool on each of a daemon's routes.
func (d daemon) callers() []func(name, arguments string) tool.Result {
	return []func(name, arguments string) tool.Result{
		d.connect(statelessEra, nil).call, d.connect(sessionEra, nil).call,
		func(name, arguments string) tool.Result { return parseResult(d.post(name, arguments).Body) },
	}
}
