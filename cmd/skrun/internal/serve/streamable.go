package serve

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
)

// Header names, in canonical form so that they can index a header directly.
const (
	revisionHeader = "Mcp-Protocol-Version"
	sessionHeader  = "Mcp-Session-Id"
	// requestKeyHeader is set by the daemon on its way to the SDK, which hands a request's headers to a
	// handler, but nothing else of it.
	requestKeyHeader = "Skrun-Request"
)

// The headers of the SDK's replies. A session's are events, as a question may have to go before the result.
var (
	noCache     = []string{"no-cache, no-transform"}
	keepAlive   = []string{"keep-alive"}
	eventStream = []string{"text/event-stream"}
)

var (
	revisions    = mcp.SupportedProtocolVersions()
	anyType      = []string{"*/*"}
	plainTypes   = []string{"application/json", "application/json; charset=utf-8"}
	plainAccepts = []string{"application/json, text/event-stream", "application/json,text/event-stream",
		"text/event-stream, application/json", "*/*"}
)

func (s *profileServer) newHandler(stateless bool) http.Handler {
	server := func(*http.Request) *mcp.Server { return s.sdk }
	return mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{
		Stateless: stateless, JSONResponse: stateless,
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // both were checked on the way here
	})
}

func first(header http.Header, canonicalName string) string {
	if values := header[canonicalName]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// serveMCP answers a request to /mcp whose body has been read.
func (c *caller) serveMCP(w http.ResponseWriter, r *http.Request, body []byte) {
	if r.Header["Accept"] == nil { // in HTTP, that accepts anything
		r.Header["Accept"] = anyType
	}
	stateless := first(r.Header, revisionHeader) >= direct.StatelessRevision
	var in *session
	if id := first(r.Header, sessionHeader); id != "" && !stateless {
		if in = c.server.sessions.enter(id, c.key); in == nil {
			http.Error(w, "session not found", http.StatusNotFound)
			return
		}
		defer c.server.sessions.leave(in)
	}
	if r.Method == http.MethodPost && (stateless || in != nil) {
		if request, ok := direct.Parse(body); ok && hasPlainHeaders(r.Header, &request) && c.takesDirectly(&request) {
			c.serveDirectly(r.Context(), w, in, &request)
			return
		}
	}
	c.serveBySDK(w, r, body)
	if in != nil && r.Method == http.MethodDelete && fitsSession(first(r.Header, revisionHeader)) {
		c.server.sessions.forget(in)
	}
}

// hasPlainHeaders accepts only headers that the SDK would accept with the request.
func hasPlainHeaders(header http.Header, request *direct.Request) bool {
	revision := first(header, revisionHeader)
	switch {
	case !slices.Contains(plainTypes, first(header, "Content-Type")),
		!slices.Contains(plainAccepts, first(header, "Accept")), header["Last-Event-Id"] != nil:
		return false
	case request.Stateless:
		return revision == direct.StatelessRevision && first(header, "Mcp-Method") == request.Method &&
			(request.Method == direct.ListTools || first(header, "Mcp-Name") == request.Name)
	}
	return fitsSession(revision)
}

// fitsSession reports whether the SDK accepts a revision header in a session.
func fitsSession(revision string) bool {
	return revision == "" || revision < direct.StatelessRevision && slices.Contains(revisions, revision)
}

func (c *caller) serveDirectly(ctx context.Context, w http.ResponseWriter, in *session, request *direct.Request) {
	reply := direct.NewBuffer()
	defer reply.Release()
	w.Header()["Cache-Control"] = noCache
	if in == nil {
		reply.Bytes = c.answer(ctx, reply.Bytes, request)
		send(w, http.StatusOK, jsonType, reply.Bytes)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.server.sessions.track(in, request.ID, cancel)
	reply.Bytes = append(c.answer(ctx, append(reply.Bytes, "event: message\ndata: "...), request), "\n\n"...)
	c.server.sessions.track(in, request.ID, nil)
	w.Header()["Connection"] = keepAlive
	send(w, http.StatusOK, eventStream, reply.Bytes)
}

func (c *caller) serveBySDK(w http.ResponseWriter, r *http.Request, body []byte) {
	if _, refusal := splitBatch(body); refusal != nil {
		send(w, http.StatusRequestEntityTooLarge, jsonType, refusal)
		return
	}
	ctx := r.Context()
	if r.Method == http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = alsoUntil(ctx, c.server.retired)
		defer cancel()
	}
	key := rand.Text()
	c.server.daemon.sdkRequests.Store(key, sdkRequest{c, ctx})
	defer c.server.daemon.sdkRequests.Delete(key)
	r = r.Clone(ctx)
	r.Header.Set(requestKeyHeader, key)
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case first(r.Header, revisionHeader) >= direct.StatelessRevision:
		c.server.stateless.ServeHTTP(w, r)
	case r.Method == http.MethodPost && first(r.Header, sessionHeader) == "":
		c.serveOutsideSession(w, r, body)
	default:
		c.server.stateful.ServeHTTP(w, r)
	}
}

// serveOutsideSession answers a POST whose headers name neither a session nor a stateless revision.
// Only initialize is in order. The SDK would open a session for the rest, and fail them with status 200.
func (c *caller) serveOutsideSession(w http.ResponseWriter, r *http.Request, body []byte) {
	message, _ := jsonrpc.DecodeMessage(body) // the SDK reports a broken one
	request, _ := message.(*jsonrpc.Request)
	if request == nil || request.Method == "initialize" || request.Method == "ping" {
		c.server.stateful.ServeHTTP(w, r)
		return
	}
	var params struct {
		Meta mcp.Meta `json:"_meta"`
	}
	if json.Unmarshal(request.Params, &params) == nil && isStateless(params.Meta) {
		c.server.stateless.ServeHTTP(w, r) // which names the header that is missing or wrong
		return
	}
	send(w, http.StatusBadRequest, jsonType, invalidRequest(request.ID,
		"send initialize first, and then the Mcp-Session-Id header of its reply with each request"))
}
