package serve

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/skrun/skrun/runtime/tool"
)

// The SDK takes some hundred bytes for each value that it decodes, and many thousands for each
// message of a batch, so a request well within its limit in bytes could exhaust the memory.
const (
	maxMessageValues = 1_000_000
	maxBatch         = 1000
)

// splitBatch returns the messages of a batch, or none if the text is not one. For a text that is past
// the SDK's limits it returns a JSON-RPC error instead.
func splitBatch(text []byte) (messages []json.RawMessage, refusal []byte) {
	if tool.HoldsMoreValues(text, maxMessageValues) {
		return nil, invalidRequest(jsonrpc.ID{}, "the message holds more than %d values", maxMessageValues)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) || json.Unmarshal(text, &messages) != nil {
		return nil, nil
	}
	if len(messages) > maxBatch {
		return nil, invalidRequest(jsonrpc.ID{}, "the batch holds more than %d messages", maxBatch)
	}
	return messages, nil
}

func invalidRequest(id jsonrpc.ID, format string, args ...any) []byte {
	return rpcError(id, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)})
}

// rpcError spells an error reply. An id that is not known is left out, as MCP does not allow null.
func rpcError(id jsonrpc.ID, cause *jsonrpc.Error) []byte {
	text, _ := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: id, Error: cause}) // Plain values cannot fail.
	return text
}
