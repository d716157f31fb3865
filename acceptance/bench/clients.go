package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// caller asks for the item of an id, and returns the bytes of the answer, which are good until its next call.
type caller func(id string, size int) ([]byte, error)

// connection is one client's keep-alive connection.
type connection struct {
	client *http.Client
	header http.Header
	answer bytes.Buffer
}

func newConnection() *connection {
	return &connection{
		client: &http.Client{Transport: &http.Transport{ResponseHeaderTimeout: time.Minute}},
		header: http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}},
	}
}

func (c *connection) open(method, url, body string) (*http.Response, error) {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header = c.header
	return c.client.Do(request)
}

func (c *connection) send(method, url, body string) ([]byte, error) {
	response, err := c.open(method, url, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if session := response.Header.Get("Mcp-Session-Id"); session != "" && c.header.Get("Mcp-Session-Id") == "" {
		c.header = maps.Clone(c.header)
		c.header.Set("Mcp-Session-Id", session)
	}
	c.answer.Reset()
	_, err = c.answer.ReadFrom(response.Body)
	return c.answer.Bytes(), err
}

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	meta2026    = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"}}`
)

func arguments(id string, size int) string { return fmt.Sprintf(`{"id":%q,"size":%d}`, id, size) }

func toolCall(id int64, name, arguments, meta string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s%s}}`, id, name,
		arguments, meta)
}

// requestIDs are unique across sessions, since one peer mixes up the answers to equal ids.
var requestIDs atomic.Int64

func (c *connection) toolCalls(url, name, meta string) caller {
	return func(id string, size int) ([]byte, error) {
		return c.send(http.MethodPost, url, toolCall(requestIDs.Add(1), name, arguments(id, size), meta))
	}
}

func (c *connection) handshake(url string) error {
	if _, err := c.send(http.MethodPost, url, initialize); err != nil {
		return err
	}
	c.header.Set("Mcp-Protocol-Version", "2025-06-18")
	_, err := c.send(http.MethodPost, url, initialized)
	return err
}

func plainClient(base, _ string) (caller, error) {
	c := newConnection()
	return func(id string, size int) ([]byte, error) {
		return c.send(http.MethodGet, fmt.Sprintf("%s/items/%s?size=%d", base, id, size), "")
	}, nil
}

func v1Client(base, name string) (caller, error) {
	c := newConnection()
	return func(id string, size int) ([]byte, error) {
		return c.send(http.MethodPost, base+"/v1/tools/"+name, arguments(id, size))
	}, nil
}

func mcp2025Client(base, name string) (caller, error) {
	c := newConnection()
	return c.toolCalls(base+"/mcp", name, ""), c.handshake(base + "/mcp")
}

// signedInClient is mcp2025Client with an access token.
func signedInClient(token string) func(base, name string) (caller, error) {
	return func(base, name string) (caller, error) {
		c := newConnection()
		c.header.Set("Authorization", "Bearer "+token)
		return c.toolCalls(base+"/mcp", name, ""), c.handshake(base + "/mcp")
	}
}

func mcp2026Client(base, name string) (caller, error) {
	c := newConnection()
	maps.Copy(c.header, http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"},
		"Mcp-Name": {name}})
	return c.toolCalls(base+"/mcp", name, meta2026), nil
}

// streamClient is for a server that accepts a call with 202, and answers on the session's GET stream.
func streamClient(base, name string) (caller, error) {
	c := newConnection()
	if err := c.handshake(base + "/mcp"); err != nil {
		return nil, err
	}
	stream, into := io.Pipe()
	go func() { // the stream's headers come only with its first event
		response, err := c.open(http.MethodGet, base+"/mcp", "")
		if err == nil {
			defer response.Body.Close()
			_, err = io.Copy(into, response.Body)
		}
		into.CloseWithError(err)
	}()
	time.Sleep(50 * time.Millisecond)
	call, lines := c.toolCalls(base+"/mcp", name, ""), bufio.NewScanner(stream)
	lines.Buffer(nil, 1<<20)
	return func(id string, size int) ([]byte, error) {
		if _, err := call(id, size); err != nil {
			return nil, err
		}
		for lines.Scan() {
			if bytes.Contains(lines.Bytes(), []byte(`"result"`)) {
				return lines.Bytes(), nil
			}
		}
		return nil, io.ErrUnexpectedEOF
	}, nil
}
