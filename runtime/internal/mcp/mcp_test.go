package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func TestMCP(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "MCP servers")
}

var _ = harness.DescribePolicy("testdata/tools.hcl")

const token = "made-up-token-0123456789"

// load compiles a block of the tracker's tools. The last lines may close it and open another.
func load(url string, options runtime.Options, lines ...string) (*runtime.Catalog, error) {
	const block = "mcp \"t\" {\nserver_url = %q\nspec = \"tracker.tools.json\"\n" +
		"auth \"bearer\" { token = secret_env(\"T\") }\n%s\n}"
	text := fmt.Sprintf(block, url, strings.Join(lines, "\n"))
	policy, diags := dsl.Parse("testdata/inline.hcl", []byte(text), dsl.Options{})
	if options.Secrets == nil {
		options.Secrets = func(dsl.Secret) (string, error) { return token, nil }
	}
	catalog, faults := runtime.Compile(policy, options)
	if catalog == nil {
		return nil, policy.Err(append(diags, faults...))
	}
	return catalog, nil
}

func front(server *fixtures.Server, lines ...string) *runtime.Catalog {
	GinkgoHelper()
	catalog, err := load(server.URL("/mcp"), runtime.Options{}, lines...)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(catalog.Close)
	return catalog
}

func read(c *runtime.Catalog) tool.Result {
	return c.Call(context.Background(), "t-list_issues", json.RawMessage(`{}`))
}

func write(c *runtime.Catalog) tool.Result {
	return c.Call(context.Background(), "t-create_issue", json.RawMessage(`{"repo":"docs","title":"Typo"}`))
}

// received lists a server's requests of one method of the protocol.
func received(server *fixtures.Server, method string) []fixtures.Request {
	return slices.DeleteFunc(server.Requests(), func(r fixtures.Request) bool { return r.MCP().Method != method })
}

// idOf is the JSON of a request's id.
func idOf(r *http.Request) string {
	var message struct{ ID json.RawMessage }
	_ = json.NewDecoder(r.Body).Decode(&message)
	return string(message.ID)
}

// scripted starts a server with sessions, whose calls are answered by a function of their id.
func scripted(answer func(w http.ResponseWriter, r *http.Request, id string)) *fixtures.Server {
	var sessions atomic.Int64
	return harness.StartServer().RouteFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		switch method, id := fixtures.ReadMCP(r).Method, idOf(r); method {
		case "server/discover":
			w.WriteHeader(http.StatusBadRequest)
		case "initialize":
			w.Header().Set("Mcp-Session-Id", fmt.Sprint("s", sessions.Add(1)))
			fixtures.JSON(resultOf(id, `{"protocolVersion":"2025-06-18"}`)).ServeHTTP(w, r)
		case "tools/call":
			answer(w, r, id)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	})
}

func resultOf(id, result string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + result + `}`
}

// answering starts a server that gives every call one result.
func answering(result string) *fixtures.Server {
	return scripted(func(w http.ResponseWriter, r *http.Request, id string) {
		fixtures.JSON(resultOf(id, result)).ServeHTTP(w, r)
	})
}

// stream sends text as events, at once.
func stream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}
