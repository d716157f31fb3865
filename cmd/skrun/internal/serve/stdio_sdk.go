package serve

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// sdkConnection is the SDK's side of the stdio transport, with one session on it.
type sdkConnection struct {
	transport *stdioTransport
	incoming  chan jsonrpc.Message
	session   atomic.Pointer[mcp.ServerSession]
	// retired is set once another connection has taken this one's place. It then sends only replies.
	retired atomic.Bool
}

// connectSDK opens a session, which gets the messages that follow.
func (t *stdioTransport) connectSDK() error {
	connection := &sdkConnection{transport: t, incoming: make(chan jsonrpc.Message)}
	session, err := t.caller().server.sdk.Connect(t.calls, connection, nil)
	if err != nil {
		return err
	}
	connection.session.Store(session)
	if t.sdk != nil {
		t.sdk.retired.Store(true)
	}
	t.sdk = connection
	return nil
}

// knowsClient reports whether the client has introduced itself, by initialize or in a stateless request.
func (c *sdkConnection) knowsClient() bool {
	session := c.session.Load()
	return session != nil && session.InitializeParams() != nil
}

func (c *sdkConnection) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *sdkConnection) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.transport.closed.Done():
		return nil, io.EOF
	}
}

func (c *sdkConnection) Write(_ context.Context, message jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	t := c.transport
	if response, ok := message.(*jsonrpc.Response); ok {
		t.open.finish(response.ID, text, t.send)
	} else if c.knowsClient() && !c.retired.Load() { // Until it has spoken, a client has asked to hear nothing.
		t.send(text)
	}
	return nil
}

func (c *sdkConnection) Close() error {
	c.transport.disconnect()
	return nil
}

func (*sdkConnection) SessionID() string { return "" }
