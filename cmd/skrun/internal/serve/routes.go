package serve

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/traces"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/tool"
)

// callPath is followed by the name of the tool to call.
const callPath = "/v1/tools/"

// fewRequests is how many open requests a profile may always have.
const fewRequests = 4

var jsonType = []string{"application/json"}

// refusal is a reason for which the daemon itself turns a request away.
type refusal struct {
	status int
	code   string
}

var (
	refusedBroken  = refusal{http.StatusBadRequest, "BAD_REQUEST"}
	refusedToken   = refusal{http.StatusUnauthorized, "UNAUTHORIZED"}
	refusedHost    = refusal{http.StatusForbidden, "HOST_REFUSED"}
	refusedOrigin  = refusal{http.StatusForbidden, "ORIGIN_REFUSED"}
	refusedProfile = refusal{http.StatusForbidden, "FORBIDDEN"}
	refusedRoute   = refusal{http.StatusNotFound, "NOT_FOUND"}
	refusedMethod  = refusal{http.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED"}
	refusedSlow    = refusal{http.StatusRequestTimeout, "REQUEST_TIMEOUT"}
	refusedLarge   = refusal{http.StatusRequestEntityTooLarge, "REQUEST_TOO_LARGE"}
	refusedHeaders = refusal{http.StatusRequestHeaderFieldsTooLarge, "HEADERS_TOO_LARGE"}
	refusedBusy    = refusal{http.StatusServiceUnavailable, "BUSY"}
	refusedNoKeys  = refusal{http.StatusServiceUnavailable, "ISSUER_UNAVAILABLE"}

	refusals = []refusal{refusedBroken, refusedToken, refusedHost, refusedOrigin, refusedRoute, refusedMethod,
		refusedSlow, refusedLarge, refusedHeaders, refusedBusy, refusedProfile, refusedNoKeys}
)

// appendJSON spells the refusal like a result's error.
func (r refusal) appendJSON(out []byte, detail string) []byte {
	return append(tool.AppendString(append(out, `{"error":{"code":"`+r.code+`","detail":`...), detail), "}}\n"...)
}

func (d *Daemon) refuse(w http.ResponseWriter, why refusal, format string, args ...any) {
	d.metrics.refused(why)
	send(w, why.status, jsonType, why.appendJSON(nil, fmt.Sprintf(format, args...)))
}

func send(w http.ResponseWriter, status int, contentType []string, body []byte) {
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = contentType, []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // there is nobody to tell that the client has gone
}

// encodeJSON spells the daemon's own values, which hold nothing that could fail to encode.
func encodeJSON(value any) []byte {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return append(text, '\n')
}

func (t *httpTransport) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch current := t.current.Load(); {
	case !t.knowsHost(current, r.Host):
		t.refuse(w, refusedHost, "the daemon does not answer to the name %q; its operator can add it with --allow-host",
			hostName(r.Host))
	case len(r.Header) > maxHeaderFields:
		t.refuse(w, refusedHeaders, "the request has more than %d headers", maxHeaderFields)
	case isCrossOrigin(r):
		t.refuse(w, refusedOrigin, "web pages of other origins cannot use the daemon")
	case r.URL.Path == "/healthz":
		t.only(http.MethodGet, w, r, func() { t.serveHealth(w) })
	case r.URL.Path == "/metrics":
		t.only(http.MethodGet, w, r, func() { t.serveMetrics(w, r) })
	case strings.HasPrefix(r.URL.Path, metadataPath) && len(current.resources) > 0:
		t.only(http.MethodGet, w, r, func() { t.serveMetadata(w, r) })
	default:
		t.serveCaller(w, r)
	}
}

// serveCaller settles who sent a request, reads it, and hands it to its route.
func (t *httpTransport) serveCaller(w http.ResponseWriter, r *http.Request) {
	admitted := t.current.Load()
	route, profile := splitProfile(r.URL.Path)
	c := t.authorize(w, r, profile)
	if c == nil {
		return
	}
	if isStream(r) {
		markConnection(r, streaming)
	} else {
		markConnection(r, busy)
		defer c.server.requests.Add(-1)
		if !t.hasConnectionFor(c.server) {
			w.Header().Set("Connection", "close")
			w.Header().Set("Retry-After", "1")
			t.refuse(w, refusedBusy, "this profile has too many requests open; try again in 1s")
			return
		}
	}
	a, body := c.admit(), direct.NewRequestBuffer()
	defer a.Release()
	defer body.Release()
	if !t.readBody(w, r, c, a, body) {
		return
	}
	if t.current.Load() != admitted { // The token may have been withdrawn while the body came in.
		if c = t.authorize(w, r, profile); c == nil {
			return
		}
	}
	name, isCall := strings.CutPrefix(route, callPath)
	switch {
	case route == "/mcp":
		c.serveMCP(w, r, a, body.Bytes)
	case route == "/v1/tools" || isCall && name == "":
		t.only(http.MethodGet, w, r, func() { c.serveList(w) })
	case isCall:
		t.only(http.MethodPost, w, r, func() { c.serveCall(w, r, a, name, body.Bytes) })
	default:
		t.refuse(w, refusedRoute, "the routes are /mcp, /v1/tools, /v1/tools/{name}, /healthz and /metrics")
	}
}

func (t *httpTransport) only(method string, w http.ResponseWriter, r *http.Request, serve func()) {
	if r.Method == method || r.Method == http.MethodHead && method == http.MethodGet {
		serve()
		return
	}
	w.Header().Set("Allow", method)
	t.refuse(w, refusedMethod, "this route takes %s", method)
}

// hasConnectionFor counts a request of a profile as open, and reports whether it may be. Such requests
// keep their connections, so a profile may have only three times as many as are left for the others.
func (t *httpTransport) hasConnectionFor(s *profileServer) bool {
	own := int(s.requests.Add(1))
	if own <= fewRequests {
		return true
	}
	all := t.sum(func(s *profileServer) int { return int(s.requests.Load()) })
	return own <= 3*(t.connections.limit-all)
}

func (c *caller) serveList(w http.ResponseWriter) { send(w, http.StatusOK, jsonType, c.apiList()) }

func (c *caller) serveCall(w http.ResponseWriter, r *http.Request, a admission, name string, body []byte) {
	arguments := direct.Keep(body)
	if len(body) > 0 && body[0] != '{' { // It may start with a byte order mark, and reading that makes copies.
		if refusal := c.waitToWork(r.Context(), a, name, sdkCost.of(body)); refusal != nil {
			sendResult(w, c.refuse(name, refusal, a.arrived), false)
			return
		}
		a.hasRequestRoom = true
		if text, err := dsl.ReadText(bytes.NewReader(body), tool.MaxArgumentBytes); err == nil {
			arguments = text
		}
	}
	result, admitted := c.call(traces.Join(r.Context(), first(r.Header, traceHeader)), a, name, arguments)
	sendResult(w, result, admitted)
}

// sendResult answers on /v1. The status is 200 unless the daemon itself kept the tool from running.
func sendResult(w http.ResponseWriter, result tool.Result, admitted bool) {
	status := http.StatusOK
	switch code := result.Code(); {
	case !admitted && code == tool.TooLarge:
		status = refusedLarge.status
	case !admitted:
		status = refusedBusy.status
		w.Header().Set("Retry-After", "1")
	case code == tool.UnknownTool:
		status = http.StatusNotFound
	case code == tool.RateLimited:
		status = http.StatusTooManyRequests
	}
	reply := direct.NewReplyBuffer()
	defer reply.Release()
	reply.Bytes = append(result.AppendJSON(reply.Bytes), '\n')
	send(w, status, jsonType, reply.Bytes)
}
