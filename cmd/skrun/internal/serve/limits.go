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

// tooMuchForSDK returns the JSON-RPC error for a message or batch that is past a limit, or else nil.
func tooMuchForSDK(text []byte) []byte {
	if tool.HoldsMoreValues(text, maxMessageValues) {
		return rpcError(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message holds more than %d values", maxMessageValues))
	}
	var messages []json.RawMessage
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) && json.Unmarshal(text, &messages) == nil && len(messages) > maxBatch {
		return rpcError(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the batch holds more than %d messages", maxBatch))
	}
	return nil
}
