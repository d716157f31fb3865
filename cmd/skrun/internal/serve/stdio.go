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

// stdioTransport reads lines, answers the plain ones and hands the rest to the SDK, whose connection
// it is. Unlike the SDK's own, it survives a line that is broken or too long.
type stdioTransport struct {
	*Daemon
	in      *bufio.Reader
	office  *office
	session *mcp.ServerSession
	open    openRequests

	// calls is done when the calls in flight are to be cut off.
	calls  context.Context
	cutOff context.CancelFunc

	toSDK     chan jsonrpc.Message
	connected atomic.Bool
	closed    chan struct{}
	closeOnce sync.Once

	writing sync.Mutex
	out     io.Writer
}

// Stdio loads the policy for one MCP client, which sends a message a line on in. It reads no tokens:
// whoever starts the process chooses its profile.
func Stdio(options Options, in io.Reader, out io.Writer) (*Daemon, error) {
	d, err := newDaemon(options)
	if err != nil {
		return nil, err
	}
	t := &stdioTransport{Daemon: d, in: bufio.NewReaderSize(in, 64<<10), out: out, toSDK: make(chan jsonrpc.Message), closed: make(chan struct{})}
	if err := d.start(t); err != nil {
		return nil, err
	}
	return d, nil
}

func (t *stdioTransport) admit(next *generation) error {
	next.openToAll()
	return nil
}

func (t *stdioTransport) serve(ctx context.Context) (err error) {
	t.calls, t.cutOff = context.WithCancel(context.Background())
	defer t.cutOff()
	t.office = t.current.Load().doors[0].office
	if t.session, err = t.office.server.Connect(t.calls, t, nil); err != nil {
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
		last, cancel := context.WithTimeout(context.Background(), lastWords)
		defer cancel()
		t.open.wait(last)
	}
	return err
}

func (t *stdioTransport) readLines() error {
	for {
		line := direct.NewBuffer()
		tooLong, err := t.readLine(line)
		switch message := bytes.TrimSpace(bytes.TrimPrefix(line.Bytes, []byte("\uFEFF"))); {
		case tooLong:
			t.send(rpcError(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is larger than %d bytes", t.options.MaxRequestBytes)))
		case len(message) > 0:
			t.receive(message)
		}
		if line.Release(); errors.Is(err, io.EOF) {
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
		if tooLong = tooLong || len(line.Bytes)+len(part) > t.options.MaxRequestBytes; !tooLong {
			line.Bytes = append(line.Bytes, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return tooLong, err
		}
	}
}

func (t *stdioTransport) receive(line []byte) {
	v := t.office.view.Load()
	if request, ok := direct.Parse(line); ok && v.takesDirectly(&request) && (request.Stateless || t.session.InitializeParams() != nil) {
		ctx, cancel := context.WithCancel(t.calls)
		if t.accept(request.ID, &openRequest{cancel: cancel}) {
			go t.answer(ctx, v, &request)
		}
		return
	}
	if !json.Valid(line) {
		t.send(rpcError(jsonrpc.ID{}, jsonrpc.CodeParseError, "the line is not valid JSON; send one message a line, in UTF-8"))
		return
	}
	if refusal := tooMuchForSDK(line); refusal != nil {
		t.send(refusal)
		return
	}
	var messages []json.RawMessage
	if line[0] != '[' || json.Unmarshal(line, &messages) != nil || len(messages) == 0 {
		t.forward(line, nil)
		return
	}
	replies := &batch{waiting: 1}
	for _, message := range messages {
		t.forward(message, replies)
	}
	t.send(replies.add(nil))
}

func (t *stdioTransport) answer(ctx context.Context, v *view, request *direct.Request) {
	reply := direct.NewBuffer()
	defer reply.Release()
	reply.Bytes = t.office.answer(ctx, reply.Bytes, v, request)
	t.open.finish(request.ID, reply.Bytes, t.send)
}

// accept opens a request, or answers why not.
func (t *stdioTransport) accept(id jsonrpc.ID, request *openRequest) bool {
	err := t.open.add(id, request)
	if err != nil {
		request.end(rpcError(id, jsonrpc.CodeInvalidRequest, err.Error()), t.send)
	}
	return err == nil
}

func (t *stdioTransport) forward(text []byte, replies *batch) {
	message, err := jsonrpc.DecodeMessage(bytes.Clone(text))
	if err != nil {
		replies.expect()
		t.send(replies.add(rpcError(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, "not a JSON-RPC message: "+err.Error())))
		return
	}
	switch request, _ := message.(*jsonrpc.Request); {
	case request == nil:
	case request.IsCall():
		ctx, cancel := context.WithCancel(t.calls)
		if replies.expect(); !t.accept(request.ID, &openRequest{cancel: cancel, batch: replies}) {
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
	case <-t.closed:
	}
}

func rpcError(id jsonrpc.ID, code int64, message string) []byte {
	text, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id.Raw(), "error": jsonrpc.Error{Code: code, Message: message}}) // plain values cannot fail
	return text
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
	case <-t.closed:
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
	} else if t.connected.Load() && t.session.InitializeParams() != nil { // before that, the client has asked to hear nothing
		t.send(text)
	}
	return nil
}

func (t *stdioTransport) Close() error {
	t.closeOnce.Do(func() { close(t.closed) })
	return nil
}

func (*stdioTransport) SessionID() string { return "" }
