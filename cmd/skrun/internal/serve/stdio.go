package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/memory"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
)

var errNotJSON = &jsonrpc.Error{
	Code: jsonrpc.CodeParseError, Message: "the line is not valid JSON; send one message a line, in UTF-8",
}

// stdioTransport reads lines, answers the plain ones and hands the rest to the SDK.
// Unlike the SDK's own, it survives a line that is broken or too long.
type stdioTransport struct {
	*Daemon
	in   *bufio.Reader
	open openRequests

	// calls is done when the calls in flight are to be cut off.
	calls  context.Context
	cutOff context.CancelFunc

	// Only the goroutine that reads lines uses these. The flags say what the client has sent to the SDK.
	sdk                    *sdkConnection
	initialized, stateless bool
	// closed is done once the SDK gets no more messages.
	closed     context.Context
	disconnect context.CancelFunc

	writing sync.Mutex
	out     io.Writer
}

// Stdio loads the policy for one MCP client, which sends a message a line on in. It reads no tokens:
// whoever starts the process chooses its profile.
func Stdio(options Options, in io.Reader, out io.Writer) (*Daemon, error) {
	t := &stdioTransport{Daemon: new(Daemon), in: bufio.NewReaderSize(in, 64<<10), out: out}
	t.closed, t.disconnect = context.WithCancel(context.Background())
	return t.Daemon, t.start(options, t)
}

func (t *stdioTransport) admit(next *generation) error { return next.addProfile(next.catalog, nil) }

// caller is the client, under the policy as it is now.
func (t *stdioTransport) caller() *caller { return t.current.Load().identify("") }

func (t *stdioTransport) serve(ctx context.Context) (err error) {
	t.calls, t.cutOff = context.WithCancel(context.Background())
	defer t.cutOff()
	t.open.limit = t.options.MaxCalls + store.MaxTickets + 2*maxBatch
	if err := t.connectSDK(); err != nil {
		return err
	}
	defer t.disconnect()
	ended := make(chan error, 1)
	go func() { ended <- t.readLines() }()
	select {
	case <-t.stopping.Done():
	case <-t.calls.Done():
	case err = <-ended:
		// A script that pipes requests in still wants the replies. A client that has left follows
		// with a signal, and soon kills the process.
		defer context.AfterFunc(ctx, t.cutOff)()
	}
	t.stop()
	t.endStreams() // they are requests too, and the pipe stays open without them
	defer time.AfterFunc(t.options.DrainTimeout, t.cutOff).Stop()
	if !t.open.wait(t.calls) {
		t.disconnect()
		last, cancel := context.WithTimeout(context.Background(), cutOffGrace)
		defer cancel()
		t.open.wait(last)
	}
	return err
}

func (t *stdioTransport) readLines() error {
	for {
		line := direct.NewRequestBuffer()
		tooLong, err := t.readLine(line)
		message := bytes.TrimSpace(bytes.TrimPrefix(line.Bytes, []byte("\uFEFF")))
		switch {
		case tooLong:
			t.send(invalidRequest(jsonrpc.ID{}, "the message is larger than %d bytes", t.options.MaxRequestBytes))
		case len(message) > 0:
			t.receive(message)
		}
		line.Release()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
	}
}

// readLine reads to the end of a line, but keeps none of one that is past the limit.
func (t *stdioTransport) readLine(line *direct.Buffer) (tooLong bool, _ error) {
	for {
		part, err := t.in.ReadSlice('\n')
		tooLong = tooLong || len(line.Bytes)+len(part) > t.options.MaxRequestBytes
		if !tooLong {
			line.Bytes = append(line.Bytes, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return tooLong, err
		}
	}
}

// receive takes one line. It holds up the next line while there is no room for this one.
func (t *stdioTransport) receive(line []byte) {
	c := t.caller()
	a := c.admit()
	request, plain := direct.Parse(line)
	if !plain || !c.takesDirectly(&request) || !request.Stateless && !t.sdk.knowsClient() {
		t.receiveForSDK(c, a, line)
		return
	}
	ctx, cancel := context.WithCancel(t.calls)
	if !t.accept(request.ID, &openRequest{cancel: cancel}) {
		return
	}
	if len(line) > memory.FreeBytes {
		a.hasRequestRoom = true
		if refusal := c.waitToWork(ctx, a, request.Name, directCost.of(line)); refusal != nil {
			result := c.refuse(request.Name, refusal, a.arrived)
			t.open.finish(request.ID, t.replier.AppendResult(nil, &request, &result), t.send)
			return
		}
	}
	go t.answer(ctx, c, a, &request)
}

func (t *stdioTransport) answer(ctx context.Context, c *caller, a admission, request *direct.Request) {
	defer a.Release()
	reply := c.answer(ctx, a, "", request)
	defer reply.Release()
	t.open.finish(request.ID, reply.Bytes, t.send)
}

func (t *stdioTransport) receiveForSDK(c *caller, a admission, line []byte) {
	if !json.Valid(line) {
		t.send(rpcError(jsonrpc.ID{}, errNotJSON))
		return
	}
	batched, cost, refusal := measureForSDK(line)
	if refusal != nil {
		t.send(refusal)
		return
	}
	if noRoom := c.waitToWork(t.calls, a, "", cost); noRoom != nil {
		t.send(c.busyReply(line, noRoom))
		return
	}
	// The line's room is given back once each of its requests has been answered.
	var answered sync.WaitGroup
	if batched == 0 {
		t.forward(c, line, nil, &answered)
	} else {
		var messages []json.RawMessage
		_ = json.Unmarshal(line, &messages) // It is a valid list.
		replies := &batch{waiting: 1}
		for _, message := range messages {
			t.forward(c, message, replies, &answered)
		}
		t.send(replies.add(nil))
	}
	go func() {
		answered.Wait()
		a.Release()
	}()
}

// accept opens a request, or answers why not.
func (t *stdioTransport) accept(id jsonrpc.ID, request *openRequest) bool {
	err := t.open.add(id, request)
	if err != nil {
		request.end(invalidRequest(id, "%v", err), t.send)
	}
	return err == nil
}

// forward hands one message to the SDK. A request counts in answered until it has its reply.
func (t *stdioTransport) forward(c *caller, text []byte, replies *batch, answered *sync.WaitGroup) {
	head := peek(text)
	message, err := jsonrpc.DecodeMessage(bytes.Clone(text))
	if err != nil {
		replies.expect()
		t.send(replies.add(invalidRequest(head.id(), "not a JSON-RPC message: %v", err)))
		return
	}
	switch request, _ := message.(*jsonrpc.Request); {
	case request == nil:
	case request.IsCall():
		ctx, cancel := context.WithCancel(t.calls)
		replies.expect()
		if !t.accept(request.ID, &openRequest{cancel: cancel, batch: replies}) {
			return
		}
		if unknown := unknownRevision(head.Params.Meta.Revision); unknown != nil {
			t.open.finish(request.ID, rpcError(request.ID, unknown), t.send)
			return
		}
		answered.Add(1)
		context.AfterFunc(ctx, answered.Done)
		key := t.register(sdkRequest{caller: c, ctx: ctx})
		request.Extra = &mcp.RequestExtra{Header: http.Header{requestKeyHeader: {key}}}
		if request.Method == "initialize" {
			t.prepareInitialize()
			defer func() { <-ctx.Done() }() // The requests that follow it can then take the direct route.
		}
		t.stateless = t.stateless || head.Params.Meta.Revision >= direct.StatelessRevision
	case request.Method == "notifications/cancelled":
		var params mcp.CancelledParams
		if json.Unmarshal(request.Params, &params) == nil {
			t.open.cancel(params.RequestID)
		}
	}
	select {
	case t.sdk.incoming <- message:
	case <-t.closed.Done():
	}
}

// prepareInitialize lets a client fall back to a session after it has tried the stateless revision,
// which the SDK takes for an initialization already. A new SDK session knows nothing of that.
func (t *stdioTransport) prepareInitialize() {
	if t.stateless && !t.initialized {
		_ = t.connectSDK() // If that fails, the old session refuses the request.
	}
	t.initialized = true
}

// send writes a message, if there is one, as a line. A client that cannot be written to has gone.
func (t *stdioTransport) send(message []byte) {
	if message == nil {
		return
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	if _, err := t.out.Write(append(message, '\n')); err != nil {
		t.cutOff()
		t.disconnect()
	}
}
