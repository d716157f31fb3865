package serve

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/memory"
	"github.com/skrun/skrun/runtime/tool"
)

// costModel says how much memory a route takes for a text, with all its copies and decoded values.
type costModel struct {
	perByte, perValue int64
	// maxValues caps the count, as the route refuses a text with more instead of decoding it.
	maxValues int
	// perResultByte is for the copies of a result on its way to the client.
	perResultByte int64
}

var (
	directCost = costModel{perByte: 3, perValue: 240, maxValues: 400_000, perResultByte: 4}
	sdkCost    = costModel{perByte: 10, perValue: 300, maxValues: maxMessageValues, perResultByte: 8}
)

// batchedMessageCost is what the SDK takes for each message of a batch.
const batchedMessageCost = 32 << 10

// of is the memory that a text takes. Its punctuation gives an upper bound on its values, with an object as two.
func (m costModel) of(text []byte) int64 {
	values := bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("[")) + 2*bytes.Count(text, []byte("{"))
	return m.perByte*int64(len(text)) + m.perValue*int64(min(values, m.maxValues)) + escapingCost(text)
}

// escapingCost allows for a large text going into a form, where each byte that is no letter or digit
// becomes three, in a buffer that grows as it is written.
func escapingCost(text []byte) (cost int64) {
	const large, perEscapedByte = 64 << 10, 6
	if len(text) < large {
		return 0
	}
	for _, b := range text {
		isLetter, isDigit := 'a' <= b|0x20 && b|0x20 <= 'z', '0' <= b && b <= '9'
		if !isLetter && !isDigit {
			cost += perEscapedByte
		}
	}
	return cost
}

func (m costModel) ofResult(result *tool.Result) int64 {
	return m.perResultByte * int64(len(result.Body)+len(result.Text))
}

// admission is one request's claim on memory.
type admission struct {
	*memory.Room
	// arrived is when the request began to wait.
	arrived time.Time
	// hasRequestRoom is set if the call's route has waited for the room to work on its request already.
	hasRequestRoom bool
}

func (c *caller) admit() admission {
	return admission{Room: c.server.memory.NewRoom(), arrived: time.Now()}
}

// withWaitDeadline returns a context that ends when a request has waited for the timeout of its tool. If the
// tool is not known yet, the profile's longest timeout stands in.
func (c *caller) withWaitDeadline(
	ctx context.Context, a admission, toolName string,
) (context.Context, context.CancelFunc) {
	timeout := c.longestTimeout()
	if t := c.catalog.Tool(toolName); t != nil && t.Limits.Timeout > 0 {
		timeout = t.Limits.Timeout
	}
	return context.WithDeadline(ctx, a.arrived.Add(timeout))
}

// waitToWork waits for the room to work on a request.
func (c *caller) waitToWork(ctx context.Context, a admission, toolName string, cost int64) *tool.Error {
	if memory.IsFree(cost) {
		return nil
	}
	ctx, cancel := c.withWaitDeadline(ctx, a, toolName)
	defer cancel()
	return a.WorkOnRequest(ctx, cost)
}

// waitToList waits for the room to copy the list of tools into a reply.
func (c *caller) waitToList(ctx context.Context, a admission, copies int64) *jsonrpc.Error {
	ctx, cancel := c.withWaitDeadline(ctx, a, "")
	defer cancel()
	if refusal := a.WorkOnReply(ctx, copies*int64(len(c.mcpList()))); refusal != nil {
		return c.server.daemon.busyError(refusal)
	}
	return nil
}

// busyError refuses an MCP message that cannot be given a result.
func (d *Daemon) busyError(why *tool.Error) *jsonrpc.Error {
	d.metrics.refused(refusedBusy)
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: why.Error()}
}

// namedTool is the tool that a request's path or headers name, if they do.
func namedTool(r *http.Request) string {
	route, _ := splitProfile(r.URL.Path)
	if name, isCall := strings.CutPrefix(route, callPath); isCall {
		return name
	}
	return first(r.Header, "Mcp-Name")
}

// readBody reads a request's body once there is room for it, or refuses the request.
func (t *httpTransport) readBody(
	w http.ResponseWriter, r *http.Request, c *caller, a admission, into *direct.Buffer,
) bool {
	limit := int64(t.options.MaxRequestBytes)
	var err error
	if r.ContentLength <= limit {
		into.Bytes, err = t.readAdmitted(w, r, c, a, into.Bytes)
		if err == nil && int64(len(into.Bytes)) <= limit {
			return true
		}
	}
	w.Header().Set("Connection", "close")
	noRoom, isNoRoom := errors.AsType[*tool.Error](err)
	switch {
	case err == nil:
		t.refuse(w, refusedLarge, "the request is larger than %d bytes", limit)
	case isNoRoom:
		t.refuseUnread(w, r, c, noRoom)
	case errors.Is(err, os.ErrDeadlineExceeded):
		t.refuse(w, refusedSlow, "the request did not arrive within %s", t.BodyTimeout)
	default:
		t.refuse(w, refusedBroken, "the request's body cannot be read: %v", err)
	}
	return false
}

// readAdmitted reads up to one byte more than a request may have.
func (t *httpTransport) readAdmitted(
	w http.ResponseWriter, r *http.Request, c *caller, a admission, start []byte,
) ([]byte, error) {
	ctx := r.Context()
	if r.ContentLength < 0 || r.ContentLength >= memory.FreeBytes {
		var cancel context.CancelFunc
		ctx, cancel = c.withWaitDeadline(ctx, a, namedTool(r))
		defer cancel()
	}
	limit := int64(t.options.MaxRequestBytes) + 1
	return a.ReadRequest(ctx, start, r.Body, r.ContentLength, limit, func() { t.restartBodyTimeout(w) })
}

// restartBodyTimeout keeps a wait for room from being counted as the client's slowness.
func (t *httpTransport) restartBodyTimeout(w http.ResponseWriter) {
	// This fails only on a closed connection, which the next read reports.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(t.BodyTimeout))
}

// refuseUnread turns away a request that there is no room for. It lets the client finish sending
// first, since most clients would otherwise report a broken connection and not the refusal.
func (t *httpTransport) refuseUnread(w http.ResponseWriter, r *http.Request, c *caller, why *tool.Error) {
	t.restartBodyTimeout(w)
	_, _ = io.CopyN(io.Discard, r.Body, int64(t.options.MaxRequestBytes)) // The answer is the same either way.
	if route, _ := splitProfile(r.URL.Path); strings.HasPrefix(route, callPath) {
		sendResult(w, c.refuse(namedTool(r), why, time.Now()), false)
	} else {
		c.refuseMessage(w, nil, why)
	}
}

// refuseMessage turns away an MCP message before it is decoded. Its body is nil if it was not read.
func (c *caller) refuseMessage(w http.ResponseWriter, body []byte, why *tool.Error) {
	w.Header().Set("Retry-After", "1")
	send(w, refusedBusy.status, jsonType, c.busyReply(body, why))
}

// busyReply is the JSON-RPC error for a message that there is no room for. It may be a call, so it is audited.
func (c *caller) busyReply(message []byte, why *tool.Error) []byte {
	head := peek(message)
	if message == nil || head.Method == direct.CallTool {
		c.catalog.Refuse(head.Params.Name, why)
	}
	return rpcError(head.id(), c.server.daemon.busyError(why))
}
