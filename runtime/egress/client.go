package egress

import (
	"io"
	"net/http"

	"github.com/skrun/skrun/runtime/tool"
)

// Client is net/http's client, under a name that the linter lets other packages use.
type Client = http.Client

// Client returns a client that sends everything through the session. It shows each response to
// watch before its own caller reads it. Its errors wrap a *tool.Error. The deadline is each request's
// context's, and bodies are not redacted.
func (s *Session) Client(watch func(*Response)) *Client {
	return &http.Client{
		Transport:     transport{s, watch},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type transport struct {
	session *Session
	watch   func(*Response)
}

func (t transport) RoundTrip(outgoing *http.Request) (_ *http.Response, err error) {
	request := Request{Method: outgoing.Method, Header: outgoing.Header}
	request.KeepRedirect = t.session.use.Limits.MaxRedirects == 0
	if outgoing.Body != nil {
		defer outgoing.Body.Close()
		if request.Body, err = io.ReadAll(outgoing.Body); err != nil {
			return nil, err
		}
	}
	var refusal *tool.Error
	if request.URL, refusal = t.session.gate.Check(outgoing.URL.String()); refusal != nil {
		return nil, refusal
	}
	response, refusal := t.session.Do(outgoing.Context(), request)
	if refusal != nil {
		return nil, refusal
	}
	t.watch(response)
	return response.Stream(), nil
}
