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
	// postHeader is set by the daemon on its way to the SDK, which hands a request's headers to a
	// handler, but not its context.
	postHeader = "Skrun-Post"
)

// The headers of the SDK's replies. A session's are events, as a question may have to go before the result.
var (
	noCache     = []string{"no-cache, no-transform"}
	keepAlive   = []string{"keep-alive"}
	eventStream = []string{"text/event-stream"}
)

var (
	revisions = mcp.SupportedProtocolVersions()
	anyType   = []string{"*/*"}
)

func (o *office) newHandler(stateless bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return o.server }, &mcp.StreamableHTTPOptions{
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
func (o *office) serveMCP(w http.ResponseWriter, r *http.Request, body []byte) {
	if r.Header["Accept"] == nil { // in HTTP, that accepts anything
		r.Header["Accept"] = anyType
	}
	stateless := first(r.Header, revisionHeader) >= direct.StatelessRevision
	var in *session
	if id := first(r.Header, sessionHeader); id != "" && !stateless {
		if in = o.sessions.enter(id); in != nil {
			defer o.sessions.leave(in)
		}
	}
	if r.Method == http.MethodPost && (stateless || in != nil) {
		v := o.view.Load()
		if request, ok := direct.Parse(body); ok && hasPlainHeaders(r.Header, &request) && v.takesDirectly(&request) {
			o.serveDirectly(r.Context(), w, v, in, &request)
			return
		}
	}
	o.serveBySDK(w, r, body)
	if in != nil && r.Method == http.MethodDelete && fitsSession(first(r.Header, revisionHeader)) {
		o.sessions.forget(in)
	}
}

// hasPlainHeaders accepts only headers that the SDK would accept with the request.
func hasPlainHeaders(header http.Header, request *direct.Request) bool {
	switch first(header, "Content-Type") {
	case "application/json", "application/json; charset=utf-8":
	default:
		return false
	}
	switch first(header, "Accept") {
	case "application/json, text/event-stream", "application/json,text/event-stream", "text/event-stream, application/json", "*/*":
	default:
		return false
	}
	revision := first(header, revisionHeader)
	switch {
	case header["Last-Event-Id"] != nil:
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

func (o *office) serveDirectly(ctx context.Context, w http.ResponseWriter, v *view, in *session, request *direct.Request) {
	reply := direct.NewBuffer()
	defer reply.Release()
	w.Header()["Cache-Control"] = noCache
	if in == nil {
		reply.Bytes = o.answer(ctx, reply.Bytes, v, request)
		send(w, http.StatusOK, jsonType, reply.Bytes)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	o.sessions.track(in, request.ID, cancel)
	reply.Bytes = append(o.answer(ctx, append(reply.Bytes, "event: message\ndata: "...), v, request), "\n\n"...)
	o.sessions.track(in, request.ID, nil)
	w.Header()["Connection"] = keepAlive
	send(w, http.StatusOK, eventStream, reply.Bytes)
}

func (o *office) serveBySDK(w http.ResponseWriter, r *http.Request, body []byte) {
	if refusal := tooMuchForSDK(body); refusal != nil {
		send(w, http.StatusRequestEntityTooLarge, jsonType, refusal)
		return
	}
	ctx := r.Context()
	if r.Method == http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = alsoUntil(ctx, o.retired)
		defer cancel()
	}
	post := rand.Text()
	o.posts.Store(post, ctx)
	defer o.posts.Delete(post)
	r = r.Clone(ctx)
	r.Header.Set(postHeader, post)
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case first(r.Header, revisionHeader) >= direct.StatelessRevision:
		o.stateless.ServeHTTP(w, r)
	case r.Method == http.MethodPost && first(r.Header, sessionHeader) == "":
		o.serveOutsideSession(w, r, body)
	default:
		o.stateful.ServeHTTP(w, r)
	}
}

// serveOutsideSession answers a POST whose headers name neither a session nor a stateless revision.
// Only initialize is in order. The SDK would open a session for the rest, and fail them with status 200.
func (o *office) serveOutsideSession(w http.ResponseWriter, r *http.Request, body []byte) {
	message, _ := jsonrpc.DecodeMessage(body) // the SDK reports a broken one
	request, _ := message.(*jsonrpc.Request)
	if request == nil || request.Method == "initialize" || request.Method == "ping" {
		o.stateful.ServeHTTP(w, r)
		return
	}
	var params struct {
		Meta mcp.Meta `json:"_meta"`
	}
	if json.Unmarshal(request.Params, &params) == nil && isStateless(params.Meta) {
		o.stateless.ServeHTTP(w, r) // which names the header that is missing or wrong
		return
	}
	send(w, http.StatusBadRequest, jsonType, rpcError(request.ID, jsonrpc.CodeInvalidRequest,
		"send initialize first, and then the Mcp-Session-Id header of its reply with each request"))
}

// untilHangUp ends a call's context with the HTTP request that carried it. Replies are not kept for a
// client to resume, so nobody could ever get the result.
func (o *office) untilHangUp(ctx context.Context, extra *mcp.RequestExtra) (context.Context, context.CancelFunc) {
	if extra == nil {
		return context.WithCancel(ctx)
	}
	if post, open := o.posts.Load(extra.Header.Get(postHeader)); open {
		return alsoUntil(ctx, post.(context.Context))
	}
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx, cancel
}
