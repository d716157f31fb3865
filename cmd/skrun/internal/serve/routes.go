package serve

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/tool"
)

var jsonType = []string{"application/json"}

// refusal is a reason for which the daemon itself turns a request away.
type refusal struct {
	status int
	code   string
}

var (
	refusedBroken = refusal{http.StatusBadRequest, "BAD_REQUEST"}
	refusedToken  = refusal{http.StatusUnauthorized, "UNAUTHORIZED"}
	refusedHost   = refusal{http.StatusForbidden, "HOST_REFUSED"}
	refusedOrigin = refusal{http.StatusForbidden, "ORIGIN_REFUSED"}
	refusedRoute  = refusal{http.StatusNotFound, "NOT_FOUND"}
	refusedMethod = refusal{http.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED"}
	refusedSlow   = refusal{http.StatusRequestTimeout, "REQUEST_TIMEOUT"}
	refusedLarge  = refusal{http.StatusRequestEntityTooLarge, "REQUEST_TOO_LARGE"}
	refusedBusy   = refusal{http.StatusServiceUnavailable, "BUSY"}

	refusals = []refusal{refusedBroken, refusedToken, refusedHost, refusedOrigin, refusedRoute, refusedMethod,
		refusedSlow, refusedLarge, refusedBusy}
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
	case isCrossOrigin(r):
		t.refuse(w, refusedOrigin, "web pages of other origins cannot use the daemon")
	case r.URL.Path == "/healthz":
		t.only(http.MethodGet, w, r, func() { t.serveHealth(w) })
	case r.URL.Path == "/metrics":
		t.only(http.MethodGet, w, r, func() { t.metrics.handler().ServeHTTP(w, r) })
	default:
		t.serveCaller(w, r)
	}
}

// authorize returns the caller that a request's token stands for just now, or refuses the request.
func (t *httpTransport) authorize(w http.ResponseWriter, r *http.Request) *caller {
	c := t.current.Load().identify(first(r.Header, "Authorization"))
	if c == nil {
		w.Header().Set("WWW-Authenticate", `Bearer realm="skrun"`)
		t.refuse(w, refusedToken, "send a profile's token in the header Authorization: Bearer TOKEN")
	}
	return c
}

// serveCaller settles who sent a request, reads it, and hands it to its route.
func (t *httpTransport) serveCaller(w http.ResponseWriter, r *http.Request) {
	admitted := t.current.Load()
	c := t.authorize(w, r)
	if c == nil {
		return
	}
	body := direct.NewBuffer()
	defer body.Release()
	if !t.readBody(w, r, body) {
		return
	}
	if t.current.Load() != admitted { // The token may have been withdrawn while the body came in.
		if c = t.authorize(w, r); c == nil {
			return
		}
	}
	name, isCall := strings.CutPrefix(r.URL.Path, "/v1/tools/")
	switch {
	case r.URL.Path == "/mcp" || r.URL.Path == "/mcp/":
		c.serveMCP(w, r, body.Bytes)
	case r.URL.Path == "/v1/tools" || isCall && name == "":
		t.only(http.MethodGet, w, r, func() { c.serveList(w) })
	case isCall:
		t.only(http.MethodPost, w, r, func() { c.serveCall(w, r, name, body.Bytes) })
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

// readBody reads a request's body, or refuses the request.
func (t *httpTransport) readBody(w http.ResponseWriter, r *http.Request, into *direct.Buffer) bool {
	limit := int64(t.options.MaxRequestBytes)
	var err error
	if r.ContentLength <= limit {
		body := bytes.NewBuffer(into.Bytes)
		_, err = body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
		into.Bytes = body.Bytes()
		if err == nil {
			return true
		}
	}
	w.Header().Set("Connection", "close")
	switch {
	case errors.As(err, new(*http.MaxBytesError)) || r.ContentLength > limit:
		t.refuse(w, refusedLarge, "the request is larger than %d bytes", limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		t.refuse(w, refusedSlow, "the request did not arrive within %s", t.BodyTimeout)
	default:
		t.refuse(w, refusedBroken, "the request's body cannot be read: %v", err)
	}
	return false
}

func (c *caller) serveList(w http.ResponseWriter) { send(w, http.StatusOK, jsonType, c.apiList()) }

// serveCall always sends a result. Its status is 200 unless the daemon itself kept the tool from running.
func (c *caller) serveCall(w http.ResponseWriter, r *http.Request, name string, body []byte) {
	arguments := bytes.Clone(body)       // an upstream request may outlive the pooled body
	if len(body) > 0 && body[0] != '{' { // It may start with a byte order mark.
		if text, err := dsl.ReadText(bytes.NewReader(body), tool.MaxArgumentBytes); err == nil {
			arguments = text
		}
	}
	result, room := c.call(r.Context(), name, arguments)
	status := http.StatusOK
	switch code := result.Code(); {
	case !room:
		status = refusedBusy.status
		w.Header().Set("Retry-After", "1")
	case code == tool.UnknownTool:
		status = http.StatusNotFound
	case code == tool.RateLimited:
		status = http.StatusTooManyRequests
	}
	reply := direct.NewBuffer()
	defer reply.Release()
	reply.Bytes = append(result.AppendJSON(reply.Bytes), '\n')
	send(w, status, jsonType, reply.Bytes)
}
