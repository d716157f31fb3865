package mcp

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

// The methods that skrun sends.
const (
	discover    = "server/discover"
	initialize  = "initialize"
	listTools   = "tools/list"
	callTool    = "tools/call"
	initialized = "notifications/initialized"
	cancelled   = "notifications/cancelled"
)

// statelessRevision is the first revision of the protocol that has no sessions.
const statelessRevision = "2026-07-28"

// sessionRevisions are those before it, the newest first. Their calls of tools differ in nothing that matters here.
var sessionRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// skrun declares no capabilities in either generation, so a server has no sampling, roots or elicitation to use.
const (
	clientInfo    = `{"name":"skrun","version":"1"}`
	statelessMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + statelessRevision + `",` +
		`"io.modelcontextprotocol/clientInfo":` + clientInfo + `,"io.modelcontextprotocol/clientCapabilities":{}}`
)

// request is a JSON-RPC request that has no id yet.
type request struct {
	method string
	// params holds the members of its params, without the braces.
	params []byte
	// toolName and header are set for a call of a tool.
	toolName string
	header   http.Header
	effect   egress.Effect
}

func newCall(name string, arguments []byte) request {
	params := tool.AppendString(append(make([]byte, 0, len(name)+len(arguments)+32), `"name":`...), name)
	params = append(append(params, `,"arguments":`...), arguments...)
	return request{method: callTool, params: params, toolName: name}
}

// isHandshake reports whether the request only finds out how to talk to the server.
func (r request) isHandshake() bool { return r.method == discover || r.method == initialize }

// preview is the request as a person is shown it.
func (r request) preview() []byte {
	return slices.Concat([]byte(`{"method":"`+r.method+`","params":{`), r.params, []byte("}}"))
}

func (r request) encode(id int64, stateless bool) []byte {
	out := make([]byte, 0, len(r.params)+len(statelessMeta)+96)
	out = strconv.AppendInt(append(out, `{"jsonrpc":"2.0","id":`...), id, 10)
	out = append(append(append(out, `,"method":"`...), r.method...), `","params":{`...)
	out = append(out, r.params...)
	if stateless && len(r.params) > 0 {
		out = append(out, ',')
	}
	if stateless {
		out = append(out, statelessMeta...)
	}
	return append(out, "}}"...)
}

func notification(method, params string) []byte {
	return []byte(`{"jsonrpc":"2.0","method":"` + method + `","params":{` + params + `}}`)
}

// message is any JSON-RPC message from a server.
type message struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Result  *result        `json:"result"`
	Error   *rpcError      `json:"error"`
}

// rpcError leaves out the error's data, in which a server may ask for a visit to a URL.
type rpcError struct {
	Code    jsontext.Value `json:"code"`
	Message string         `json:"message"`
}

// summary has none of the server's words, so it gives only a code that is a number, as the protocol asks.
func (e *rpcError) summary() string {
	code, err := strconv.ParseInt(string(e.Code), 10, 32)
	if err != nil {
		return "the server answered with an error"
	}
	return "the server answered with the error " + strconv.FormatInt(code, 10)
}

// result has the members of all the results that skrun reads. Raw values keep their digits, and
// take no more memory than their text, whatever a server puts in them.
type result struct {
	ResultType string `json:"resultType"`

	SupportedVersions jsontext.Value `json:"supportedVersions"`
	ProtocolVersion   string         `json:"protocolVersion"`

	Tools      jsontext.Value `json:"tools"`
	NextCursor string         `json:"nextCursor"`

	Content           content        `json:"content"`
	StructuredContent jsontext.Value `json:"structuredContent"`
	IsError           bool           `json:"isError"`
}

// offers reports whether an answer to server/discover names a revision.
func (r *result) offers(revision string) bool {
	var revisions []string
	return json.Unmarshal(r.SupportedVersions, &revisions) == nil && slices.Contains(revisions, revision)
}

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// parseMessage returns nil for text that is no message.
func parseMessage(text []byte) *message {
	m := new(message)
	if json.Unmarshal(text, m, lenient) != nil {
		return nil
	}
	return m
}

func isAbsent(value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' }

// answers reports whether the message ends a request. An error has no id if the server could not read the
// request. Only the member jsonrpc then tells it from the error of a proxy, which may not know what the server did.
func (m *message) answers(id int64) bool {
	if m == nil || m.Method != "" || m.Result == nil && m.Error == nil {
		return false
	}
	return string(m.ID) == strconv.FormatInt(id, 10) || m.Error != nil && isAbsent(m.ID) && m.JSONRPC != ""
}

// refusal answers a request that the server has made. Only a ping is granted.
func (m *message) refusal() []byte {
	outcome := `"error":{"code":-32601,"message":"skrun grants a server no sampling, roots or elicitation"}`
	if m.Method == "ping" {
		outcome = `"result":{}`
	}
	return []byte(`{"jsonrpc":"2.0","id":` + string(m.ID) + `,` + outcome + `}`)
}
