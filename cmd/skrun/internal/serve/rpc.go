package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/runtime/tool"
)

// The SDK takes some hundred bytes for each value that it decodes, and many thousands for each
// message of a batch, so a request well within its limit in bytes could exhaust the memory.
const (
	maxMessageValues = 1_000_000
	// maxPlainMessageBytes is for a request or notification that is no call.
	maxPlainMessageBytes = 1 << 20
	maxBatch             = 1000
)

// measureForSDK counts the messages of a batch, which is zero if the text is not one, and says what the SDK
// would take to serve the text. For one that is past the SDK's limits it returns a JSON-RPC error.
func measureForSDK(text []byte) (messages int, cost int64, refusal []byte) {
	if tool.HoldsMoreValues(text, maxMessageValues) {
		return 0, 0, invalidRequest(jsonrpc.ID{}, "the message holds more than %d values", maxMessageValues)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
	if token, _ := decoder.ReadToken(); token.Kind() == '[' {
		for decoder.PeekKind() != ']' && decoder.SkipValue() == nil {
			messages++
		}
	}
	if messages > maxBatch {
		return 0, 0, invalidRequest(jsonrpc.ID{}, "the batch holds more than %d messages", maxBatch)
	}
	if len(text) > maxPlainMessageBytes {
		if head := peek(text); head.Method != "" && head.Method != direct.CallTool {
			return 0, 0, invalidRequest(head.id(), "only a tools/call may be larger than %d bytes", maxPlainMessageBytes)
		}
	}
	return messages, sdkCost.of(text) + batchedMessageCost*int64(messages), nil
}

func invalidRequest(id jsonrpc.ID, format string, args ...any) []byte {
	return rpcError(id, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)})
}

// rpcError spells an error reply. An id that is not known is left out, as MCP does not allow null.
func rpcError(id jsonrpc.ID, cause *jsonrpc.Error) []byte {
	text, _ := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: id, Error: cause}) // Plain values cannot fail.
	return text
}

func joinBatch(replies [][]byte) []byte {
	return fmt.Appendf(nil, "[%s]", bytes.Join(replies, []byte(",")))
}

// messageHead is what the daemon needs of a message before the SDK has decoded it.
type messageHead struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name string `json:"name"`
		Meta struct {
			Revision string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

// peek reads a message's head, and keeps nothing of the rest. What cannot be read stays empty.
func peek(message []byte) (head messageHead) {
	_ = jsonv2.Unmarshal(message, &head, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return head
}

func (h messageHead) id() jsonrpc.ID {
	var value any
	if kind := h.ID.Kind(); kind == '"' || kind == '0' {
		_ = json.Unmarshal(h.ID, &value) // An id that cannot be read is left out.
	}
	id, _ := jsonrpc.MakeID(value)
	return id
}

// unknownRevision returns the error for a revision of MCP that is named and not served, or else nil.
func unknownRevision(revision string) *jsonrpc.Error {
	if revision == "" || slices.Contains(revisions, revision) {
		return nil
	}
	revision, _ = tool.CutChars(revision, 100)
	data, _ := json.Marshal(mcp.UnsupportedProtocolVersionData{Supported: revisions, Requested: revision})
	return &jsonrpc.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version", Data: data}
}
