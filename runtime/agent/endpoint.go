package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	completionsPath = "/chat/completions"
	maxRequestBytes = 32 << 20
	maxReplyBytes   = 16 << 20
	// maxReplyValues bounds what decoding a reply takes, as each value needs many times its text.
	maxReplyValues = 250_000
	maxQuotedChars = 500
)

// endpoint is a Chat Completions URL, behind a gate that allows nothing else.
type endpoint struct {
	url    allow.URL
	gate   *egress.Gate
	limits tool.Limits
}

func newEndpoint(options Options) (*endpoint, error) {
	u, err := allow.Parse(options.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("invalid base URL: %w", err)
	}
	if _, err := egress.ParseProxy(options.Proxy); err != nil && options.Proxy != "" && options.Proxy != "env" {
		return nil, fmt.Errorf("invalid proxy: %w", err)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), completionsPath) + completionsPath
	e := &endpoint{url: u, limits: tool.Limits{Timeout: options.Timeout, MaxBytes: maxReplyBytes}}
	config := egress.Only(u)
	config.Network, config.RootCAs, config.Proxy = options.Network, options.RootCAs, options.Proxy
	if options.APIKey != "" {
		if u.Scheme != "https" && (!u.IsLoopback() || options.Proxy != "") {
			return nil, fmt.Errorf("the key would cross the network to %s unencrypted; use https", u.Origin())
		}
		config.Headers = []egress.Header{{Name: "Authorization", Value: dsl.Value{Secret: dsl.Secret{Env: "key"}}}}
		config.HeaderOrigins = []allow.URL{u}
		config.Secrets = func(dsl.Secret) (string, error) { return "Bearer " + options.APIKey, nil }
	}
	e.gate = egress.New(config)
	return e, nil
}

// lenient reads and writes text that a model made, which need not be valid Unicode.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// complete asks for the model's next message.
func (e *endpoint) complete(ctx context.Context, request completionRequest) (choice, error) {
	next, err := e.exchange(ctx, request)
	if err != nil {
		return next, fmt.Errorf("asking the model at %s%s: %w", e.url.Origin(), e.url.Path, err)
	}
	return next, nil
}

func (e *endpoint) exchange(ctx context.Context, request completionRequest) (choice, error) {
	body, err := json.Marshal(request, lenient)
	if err != nil {
		return choice{}, err
	}
	if len(body) > maxRequestBytes {
		return choice{}, fmt.Errorf("the conversation has grown larger than %d MiB", maxRequestBytes>>20)
	}
	ctx, cancel := context.WithTimeout(ctx, e.limits.Timeout)
	defer cancel()
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	session := e.gate.Open(egress.Use{Limits: e.limits})
	post := egress.Request{Method: http.MethodPost, URL: e.url, Header: header, Body: body}
	response, refusal := session.Do(ctx, post)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && refusal != nil {
		return choice{}, tool.Errorf(tool.Timeout, "no answer came in time; timeout is %s", e.limits.Timeout)
	} else if refusal != nil {
		return choice{}, refusal
	}
	text, more, refusal := response.Read()
	switch {
	case refusal != nil:
		return choice{}, refusal
	case more:
		return choice{}, fmt.Errorf("its reply is larger than %d MiB", maxReplyBytes>>20)
	case tool.HoldsMoreValues(text, maxReplyValues):
		return choice{}, fmt.Errorf("its reply holds more than %d values", maxReplyValues)
	case response.Status/100 == 3:
		return choice{}, fmt.Errorf("it redirects to %q, which is never followed; correct the base URL",
			session.Redact(response.Header.Get("Location")))
	}
	return readCompletion(response.Status, text)
}

func readCompletion(status int, text []byte) (choice, error) {
	var reply completion
	err := json.Unmarshal(text, &reply, lenient)
	if err == nil && status < http.StatusBadRequest && len(reply.Choices) > 0 {
		return reply.Choices[0], nil
	}
	said, _ := tool.CutChars(cmp.Or(reply.Error.Message, string(text)), 10*maxQuotedChars)
	said, _ = tool.CutChars(strings.Join(strings.Fields(said), " "), maxQuotedChars)
	if status >= http.StatusBadRequest {
		return choice{}, fmt.Errorf("status %d: %s", status, said)
	}
	return choice{}, fmt.Errorf("its reply is not a chat completion: %s", said)
}
