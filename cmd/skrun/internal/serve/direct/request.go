// Package direct reads plain tools/call and tools/list requests and writes their replies, at a
// fraction of the MCP SDK's cost. It only ever accepts: whatever is wrong or unusual it leaves to the
// SDK, so the protocol's errors have one source.
package direct

import (
	"bytes"
	"encoding/json"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// StatelessRevision is the first revision of MCP that has no sessions.
const StatelessRevision = "2026-07-28"

// The methods that this package reads.
const (
	CallTool  = "tools/call"
	ListTools = "tools/list"
)

const (
	// The SDK refuses deep nesting, and reads numbers as float64.
	maxDepth        = 200
	maxNumberLength = 300
	maxIDDigits     = 15
)

// Request is a plain request. It outlives the buffer that it was read from.
type Request struct {
	ID     jsonrpc.ID
	Method string
	// Stateless is set for a request of StatelessRevision. Any other needs an initialized session.
	Stateless bool
	Name      string
	Arguments json.RawMessage
	// TraceParent is the traceparent in the request's _meta, or empty.
	TraceParent string
}

type parser struct {
	message []byte
	source  bytes.Buffer
	decoder jsontext.Decoder

	request                           Request
	versioned, named, hasCapabilities bool
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse reads a JSON-RPC message, and reports whether it is a plain request.
func Parse(message []byte) (Request, bool) {
	p := parsers.Get().(*parser)
	defer p.release()
	p.message, p.source = message, *bytes.NewBuffer(message)
	p.versioned, p.named, p.hasCapabilities = false, false, false
	p.decoder.Reset(&p.source)
	ok := p.object((*parser).envelope) && len(bytes.Trim(message[p.decoder.InputOffset():], " \t\r\n")) == 0 &&
		p.versioned && p.request.ID.IsValid() && (p.hasCapabilities || !p.request.Stateless)
	switch p.request.Method {
	case CallTool:
		return p.request, ok && p.named
	case ListTools:
		return p.request, ok && !p.named && p.request.Arguments == nil
	}
	return p.request, false
}

// release gives the parser back, without the message, which may be large.
func (p *parser) release() {
	p.message, p.source, p.request = nil, bytes.Buffer{}, Request{}
	p.decoder.Reset(&p.source)
	parsers.Put(p)
}

// object hands each member's name to read, which must consume its value.
func (p *parser) object(read func(p *parser, name []byte) bool) bool {
	if token, err := p.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	for p.decoder.PeekKind() != '}' {
		if name, ok := p.text(); !ok || !read(p, name) {
			return false
		}
	}
	_, err := p.decoder.ReadToken()
	return err == nil
}

func (p *parser) envelope(name []byte) bool {
	switch string(name) {
	case "jsonrpc":
		version, _ := p.text()
		p.versioned = string(version) == "2.0"
		return p.versioned
	case "id":
		return p.id()
	case "method":
		switch method, _ := p.text(); string(method) {
		case CallTool:
			p.request.Method = CallTool
		case ListTools:
			p.request.Method = ListTools
		}
		return p.request.Method != ""
	case "params":
		return p.object((*parser).params)
	}
	return false
}

func (p *parser) id() bool {
	if p.decoder.PeekKind() == '"' {
		text, ok := p.text()
		p.request.ID, _ = jsonrpc.MakeID(string(text)) // Any string or float64 is valid.
		return ok
	}
	digits, _ := p.value()
	number, err := strconv.ParseInt(string(digits), 10, 64)
	p.request.ID, _ = jsonrpc.MakeID(float64(number))
	return err == nil && len(digits) <= maxIDDigits
}

func (p *parser) params(name []byte) bool {
	switch string(name) {
	case "name":
		text, ok := p.text()
		p.request.Name, p.named = string(text), true
		return ok && len(text) > 0
	case "arguments":
		value, ok := p.value()
		p.request.Arguments = Keep(value)
		return ok
	case "_meta":
		return p.object((*parser).meta)
	}
	return false
}

func (p *parser) meta(name []byte) bool {
	value, ok := p.value()
	switch string(name) {
	case mcp.MetaKeyProtocolVersion:
		p.request.Stateless = true
		return string(value) == `"`+StatelessRevision+`"`
	case mcp.MetaKeyClientCapabilities:
		p.hasCapabilities = true
		return ok && capabilities.fits(value)
	case "traceparent":
		p.request.TraceParent = ""
		_ = json.Unmarshal(value, &p.request.TraceParent) // what is no text names no trace
	case mcp.MetaKeyClientInfo:
		return ok && clients.fits(value)
	}
	return ok
}

// text reads a string that has no escapes.
func (p *parser) text() ([]byte, bool) {
	quoted, err := p.decoder.ReadValue()
	if err != nil || quoted[0] != '"' || bytes.IndexByte(quoted, '\\') >= 0 {
		return nil, false
	}
	end := int(p.decoder.InputOffset())
	return p.message[end-len(quoted)+1 : end-1], true
}

// value reads a member's value.
func (p *parser) value() ([]byte, bool) {
	start, depth := p.decoder.InputOffset(), p.decoder.StackDepth()
	for {
		before := p.decoder.InputOffset()
		token, err := p.decoder.ReadToken()
		if err != nil || p.decoder.StackDepth() > maxDepth {
			return nil, false
		}
		end := p.decoder.InputOffset()
		if token.Kind() == '0' && (end-before > maxNumberLength || bytes.ContainsAny(p.message[before:end], "eE")) {
			return nil, false
		}
		if p.decoder.StackDepth() == depth {
			return bytes.TrimLeft(p.message[start:end], ": \t\r\n"), true
		}
	}
}
