package egress

import (
	"net/http"
	"strings"

	"github.com/skrun/skrun/runtime/tool"
)

// Effect says whether a request only reads. A read may be repeated and redirected. A write is sent at most
// once, and is OUTCOME_UNKNOWN if no answer comes.
type Effect int

// The effects.
const (
	// ByMethod makes a read of GET and HEAD, and a write of any other method.
	ByMethod Effect = iota
	Read
	Write
)

// EffectOf is the effect of the request that a tool exists to send, whatever its method.
func EffectOf(t *tool.Tool) Effect {
	if t.Reads {
		return Read
	}
	return Write
}

// Reads reports whether the request changes nothing.
func (r Request) Reads() bool {
	return r.Effect == Read || r.Effect == ByMethod && tool.IsRead(r.Method)
}

// markRepeatable lets net/http send a read again if its idle connection turns out to be closed, as it does for
// a GET by itself. A key with no value is not sent.
func markRepeatable(request *http.Request) {
	if _, given := request.Header["Idempotency-Key"]; !given && !tool.IsRead(request.Method) {
		request.Header["Idempotency-Key"] = nil
	}
}

// seeOther turns a read, such as a POST that searches, into the GET that a 303 asks for.
func (r *Request) seeOther() {
	if tool.IsRead(r.Method) {
		return
	}
	r.Method, r.Body, r.Header = http.MethodGet, nil, r.Header.Clone()
	for name := range r.Header {
		if strings.HasPrefix(http.CanonicalHeaderKey(name), "Content-") {
			delete(r.Header, name)
		}
	}
}
