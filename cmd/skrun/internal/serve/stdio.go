package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
)

var errNotJSON = &jsonrpc.Error{
	Code: jsonrpc.CodeParseError, Message: "the line is not valid JSON; send one message a line, in UTF-8",
}

// stdioTransport reads lines, answers the plain ones and hands the rest to the SDK, whose connection
// it is. Unlike the SDK's own, it survives a line that is broken or too long.
type stdioTransport struct {
	*Daemon
	in      *bufio.Reader
	session *mcp.ServerSession
	open    openRequests

	// calls is done when the calls in flight are to be cut off.
	calls  context.Context
	cutOff context.CancelFunc

	toSDK      chan jsonrpc.Message
	connected  atomic.Bool
	closed     context.Context
	disconnect context.CancelFunc

	writing sync.Mutex
	out     io.Writer
}

// Stdio loads the policy for one MCP client, which sends a message a line on in. It reads no tokens:
// whoever starts the process chooses its profile.
func Stdio(options Options, in io.Reader, out io.Writer) (*Daemon, error) {
	t := &stdioTransport{Daemon: new(Daemon), in: bufio.NewReaderSize(in, 64<<10), out: out}
	t.toSDK = make(chan jsonrpc.Message)
	t.closed, t.disconnect = context.WithCancel(context.Background())
	return t.Daemon, t.start(options, t)
}

func (t *stdioTransport) admit(next *generation) error { return next.addProfile(next.catalog, nil) }

// caller is the client, under the policy as it is now.
func (t *stdioTransport) caller() *caller { return t.current.Load().identify("") }

func (t *stdioTransport) serve(ctx context.Context) (err error) {
	t.calls, t.cutOff = context.WithCancel(context.Background())
	defer t.cutOff()
	if t.session, err = t.caller().server.sdk.Connect(t.calls, t, nil); err != nil {
		return err
	}
	t.connected.Store(true)
	defer t.Close()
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
		t.Close()
		last, cancel := context.WithTimeout(context.Background(), cutOffGrace)
		defer cancel()
		t.open.wait(last)
	}
	return err
}

func (t *stdioTransport) readLines() error {
	for {
		line := direct.NewBuffer()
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

func (t *stdioTransport) receive(line []byte) {
	c := t.caller()
	request, plain := direct.Parse(line)
	if plain && c.takesDirectly(&request) && (request.Stateless || t.session.InitializeParams() != nil) {
		ctx, cancel := context.WithCancel(t.calls)
		if t.accept(request.ID, &openRequest{cancel: cancel}) {
			go t.answer(ctx, c, &request)
		}
		return
	}
	if !json.Valid(line) {
		t.send(rpcError(jsonrpc.ID{}, errNotJSON))
		return
	}
	messages, refusal := splitBatch(line)
	if refusal != nil {
		t.send(refusal)
		return
	}
	if len(messages) == 0 {
		t.forward(line, nil)
		return
	}
	replies := &batch{waiting: 1}
	for _, message := range messages {
		t.forward(message, replies)
	}
	t.send(replies.add(nil))
}

func (t *stdioTransport) answer(ctx context.Context, c *caller, request *direct.Request) {
	reply := direct.NewBuffer()
	defer reply.Release()
	reply.Bytes = c.answer(ctx, reply.Bytes, request)
	t.open.finish(request.ID, reply.Bytes, t.send)
}

// accept opens a request, or answers why not.
func (t *stdioTransport) accept(id jsonrpc.ID, request *openRequest) bool {
	err := t.open.add(id, request)
	if err != nil {
		request.end(invalidRequest(id, "%v", err), t.send)
	}
	return err == nil
}

func (t *stdioTransport) forward(text []byte, replies *batch) {
	message, err := jsonrpc.DecodeMessage(bytes.Clone(text))
	if err != nil {
		replies.expect()
		t.send(replies.add(invalidRequest(jsonrpc.ID{}, "not a JSON-RPC message: %v", err)))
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
		if request.Method == "initialize" { // wait for it, so that the requests that follow can take the direct route
			defer func() { <-ctx.Done() }()
		}
	case request.Method == "notifications/cancelled":
		var params mcp.CancelledParams
		if json.Unmarshal(request.Params, &params) == nil {
			t.open.cancel(params.RequestID)
		}
	}
	select {
	case t.toSDK <- message:
	case <-t.closed.Done():
	}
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
		t.Close()
	}
}

// Connect, Read, Write, Close and SessionID make the transport the SDK's connection.

func (t *stdioTransport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *stdioTransport) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.toSDK:
		return message, nil
	case <-t.closed.Done():
		return nil, io.EOF
	}
}

func (t *stdioTransport) Write(_ context.Context, message jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		t.open.finish(response.ID, text, t.send)
	} else if t.connected.Load() && t.session.InitializeParams() != nil {
		t.send(text) // Before initialize, the client has asked to hear nothing.
	}
	return nil
}

func (t *stdioTransport) Close() error {
	t.disconnect()
	return nil
}

func (*stdioTransport) SessionID() string { return "" }
