package direct

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/runtime/tool"
)

// A buffer that has grown past its kind's limit is not used again. A request's is held for as long as its
// client likes, so its limit is low.
const (
	maxPooledRequestBytes = 32 << 10
	maxPooledReplyBytes   = 1 << 20
)

// Buffer is reusable room for a message.
type Buffer struct {
	Bytes []byte
	pool  *sync.Pool
	limit int
}

var requestBuffers, replyBuffers sync.Pool

// NewRequestBuffer returns an empty buffer to read a request into.
func NewRequestBuffer() *Buffer { return bufferFrom(&requestBuffers, maxPooledRequestBytes) }

// NewReplyBuffer returns an empty buffer for a reply that is ready to be written.
func NewReplyBuffer() *Buffer { return bufferFrom(&replyBuffers, maxPooledReplyBytes) }

func bufferFrom(pool *sync.Pool, limit int) *Buffer {
	if used, ok := pool.Get().(*Buffer); ok {
		return used
	}
	return &Buffer{Bytes: make([]byte, 0, 4096), pool: pool, limit: limit}
}

// Release gives the buffer back. Nothing may refer to its bytes afterwards.
func (b *Buffer) Release() {
	b.Bytes = b.Bytes[:0]
	if cap(b.Bytes) <= b.limit {
		b.pool.Put(b)
	}
}

// Keep returns bytes of a request's buffer in a form that outlives its release, as an upstream request
// may still be reading them. A buffer too large to be used again is not copied.
func Keep(part []byte) []byte {
	if len(part) > maxPooledRequestBytes {
		return part
	}
	return bytes.Clone(part)
}

// Replier writes the replies of one server.
type Replier struct {
	stateless []byte // the members that each result of StatelessRevision starts with
}

// NewReplier returns a Replier for the server of a name and version.
func NewReplier(name, version string) Replier {
	members := tool.AppendString([]byte(`"resultType":"complete","_meta":{"`+mcp.MetaKeyServerInfo+`":{"name":`), name)
	return Replier{append(tool.AppendString(append(members, `,"version":`...), version), `}},`...)}
}

func (r Replier) open(out []byte, request *Request) []byte {
	out = append(out, `{"jsonrpc":"2.0","id":`...)
	switch id := request.ID.Raw().(type) {
	case int64:
		out = strconv.AppendInt(out, id, 10)
	case string:
		out = tool.AppendString(out, id)
	}
	out = append(out, `,"result":{`...)
	if request.Stateless {
		out = append(out, r.stateless...)
	}
	return out
}

// AppendList appends the reply to tools/list, given the JSON that EncodeTools made.
func (r Replier) AppendList(out []byte, request *Request, tools []byte) []byte {
	out = append(r.open(out, request), `"ttlMs":0,"cacheScope":"private","tools":`...)
	return append(append(out, tools...), "}}"...)
}

// AppendResult appends the reply to tools/call.
func (r Replier) AppendResult(out []byte, request *Request, result *tool.Result) []byte {
	text := NewReplyBuffer()
	defer text.Release()
	text.Bytes = result.WithoutImage(ImageNote).AppendJSON(text.Bytes)
	out = append(r.open(out, request), `"content":[{"type":"text","text":"`...)
	out = append(appendEscaped(out, text.Bytes), `"}`...)
	if result.Image {
		out = tool.AppendString(append(out, `,{"type":"image","mimeType":`...), result.ContentType)
		out = append(append(append(out, `,"data":`...), result.Body...), '}')
	}
	for _, image := range result.Images {
		out = tool.AppendString(append(out, `,{"type":"image","mimeType":`...), image.ContentType)
		out = append(base64.StdEncoding.AppendEncode(append(out, `,"data":"`...), image.Data), `"}`...)
	}
	if result.Error != nil {
		return append(out, `],"isError":true}}`...)
	}
	return append(out, `]}}`...)
}

// ImageNote stands for the body in the text of a result whose image goes as content of its own.
const ImageNote = "The body is the image that follows."

// EncodeTools spells tools as MCP lists them. Their schemas are copied without being scanned.
func EncodeTools(tools []*tool.Tool) []byte {
	size := 2
	for _, t := range tools {
		size += len(t.Name) + len(t.Description) + len(t.InputSchema) + 192
	}
	out := append(make([]byte, 0, size), '[')
	for i, t := range tools {
		if i > 0 {
			out = append(out, ',')
		}
		out = tool.AppendString(append(out, `{"name":`...), t.Name)
		out = tool.AppendString(append(out, `,"description":`...), t.Description)
		out = append(append(out, `,"inputSchema":`...), t.InputSchema...)
		out = strconv.AppendBool(append(out, `,"annotations":{"readOnlyHint":`...), t.Annotations.ReadOnly)
		out = strconv.AppendBool(append(out, `,"destructiveHint":`...), t.Annotations.Destructive)
		out = strconv.AppendBool(append(out, `,"idempotentHint":`...), t.Annotations.Idempotent)
		out = strconv.AppendBool(append(out, `,"openWorldHint":`...), t.Annotations.OpenWorld)
		out = append(out, "}}"...)
	}
	return append(out, ']')
}
