package serve

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/traces"
	"github.com/skrun/skrun/runtime/tool"
)

// newSDKServer returns an SDK server that holds no tools. Middleware answers for them from the caller's
// catalog, so starting and reloading cost the SDK nothing for each tool, and a swap is atomic.
func (s *profileServer) newSDKServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: s.daemon.options.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	server.AddReceivingMiddleware(s.intercept)
	return server
}

func (s *profileServer) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		// The SDK would answer these, though they are not offered.
		if strings.HasPrefix(method, "prompts/") || strings.HasPrefix(method, "resources/") {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has only tools"}
		}
		if cancelled, ok := request.(*mcp.ServerRequest[*mcp.CancelledParams]); ok {
			s.sessions.cancel(cancelled.Session.ID(), cancelled.Params)
		}
		dropUnneeded(request.GetParams())
		if strings.HasPrefix(method, "notifications/") { // Their HTTP request may have ended already.
			return next(ctx, method, request)
		}
		sent, open := s.daemon.originOf(request.GetExtra())
		if !open {
			return nil, context.Canceled
		}
		// Replies are not kept for a client to resume, so nobody could get one after a hang-up.
		ctx, cancel := alsoUntil(ctx, sent.ctx)
		defer cancel()
		switch request := request.(type) {
		case *mcp.CallToolRequest:
			return sent.caller.callTool(ctx, sent, request)
		case *mcp.ListToolsRequest:
			return sent.caller.listTools(ctx, sent, request)
		case *mcp.SubscriptionsListenRequest:
			defer context.AfterFunc(s.retired, cancel)()
		case *mcp.ServerRequest[*mcp.InitializeParams]:
			defer s.daemon.evictSessions()
			defer s.sessions.add(request.Session, sent.caller.key)
		}
		return next(ctx, method, request)
	}
}

// dropUnneeded empties what the SDK would keep for a session's whole life, and nothing here reads.
// A client could otherwise leave megabytes in each session.
func dropUnneeded(params mcp.Params) {
	const maxWordChars = 32
	switch params := params.(type) {
	case *mcp.InitializeParams:
		if params == nil {
			return
		}
		needed := new(mcp.ClientCapabilities)
		if offersForms(params.Capabilities) {
			needed.Elicitation = &mcp.ElicitationCapabilities{Form: new(mcp.FormElicitationCapabilities)}
		}
		revision, _ := tool.CutChars(params.ProtocolVersion, maxWordChars)
		*params = mcp.InitializeParams{ProtocolVersion: strings.Clone(revision), Capabilities: needed}
	case *mcp.InitializedParams:
		if params != nil {
			params.Meta = nil
		}
	case *mcp.SetLoggingLevelParams: //nolint:staticcheck // The revisions with sessions still have it.
		if params != nil && len(params.Level) > maxWordChars {
			params.Level = ""
		}
	}
}

// sdkRequest is what the SDK does not hand on of a request.
type sdkRequest struct {
	caller *caller
	// ctx ends once the request has been answered, or given up.
	ctx context.Context
	// onlyJSON is set if the client accepts no event stream.
	onlyJSON bool
	// endStream is nil unless the request only waits for notifications.
	endStream context.CancelFunc
}

// register keeps a request for originOf while it lasts, and returns the value for its requestKeyHeader.
func (d *Daemon) register(sent sdkRequest) string {
	key := rand.Text()
	d.sdkRequests.Store(key, sent)
	context.AfterFunc(sent.ctx, func() { d.sdkRequests.Delete(key) })
	return key
}

// originOf finds the request that carried a message to the SDK, and reports whether it is still open.
func (d *Daemon) originOf(extra *mcp.RequestExtra) (sdkRequest, bool) {
	if extra == nil {
		return sdkRequest{}, false
	}
	stored, _ := d.sdkRequests.Load(extra.Header.Get(requestKeyHeader))
	sent, open := stored.(sdkRequest)
	return sent, open
}

// admit returns room for the reply to one message of a request. The caller must call done, and the room
// is then kept until the request has been answered.
func (sent sdkRequest) admit() (a admission, done func()) {
	a = sent.caller.admit()
	a.hasRequestRoom = true
	return a, func() { context.AfterFunc(sent.ctx, a.Release) }
}

// announceChange has the SDK notify its clients, which it does only when its own set of tools is
// changed. The tool that is put there is never listed or called.
func (s *profileServer) announceChange() {
	s.sdk.AddTool(&mcp.Tool{Name: "changed", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
}

// The SDK's own results cannot be given a resultType, or a list that is already encoded, from outside it.
type (
	listResult struct {
		mcp.ResultBase
		mcp.Cacheable
		ResultType string          `json:"resultType,omitempty"`
		Tools      json.RawMessage `json:"tools"`
	}
	callResult struct {
		mcp.ResultBase
		ResultType    string              `json:"resultType,omitempty"`
		Content       []mcp.Content       `json:"content,omitempty"`
		IsError       bool                `json:"isError,omitempty"`
		InputRequests mcp.InputRequestMap `json:"inputRequests,omitempty"`
		RequestState  string              `json:"requestState,omitempty"`
	}
)

func isStateless(meta mcp.Meta) bool {
	revision, _ := meta[mcp.MetaKeyProtocolVersion].(string)
	return revision >= direct.StatelessRevision
}

func completeType(meta mcp.Meta) string {
	if isStateless(meta) {
		return "complete"
	}
	return ""
}

func (c *caller) listTools(ctx context.Context, sent sdkRequest, request *mcp.ListToolsRequest) (mcp.Result, error) {
	a, done := sent.admit()
	defer done()
	if refusal := c.waitToList(ctx, a, sdkCost.perResultByte); refusal != nil {
		return nil, refusal
	}
	list := &listResult{Cacheable: mcp.Cacheable{CacheScope: "private"}, Tools: c.mcpList()}
	if params := request.Params; params != nil {
		if params.Cursor != "" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown cursor: the list has one page"}
		}
		list.ResultType = completeType(params.Meta)
	}
	return list, nil
}

func (c *caller) callTool(ctx context.Context, sent sdkRequest, request *mcp.CallToolRequest) (mcp.Result, error) {
	a, done := sent.admit()
	defer done()
	asker, asking := &asker{caller: c, request: request, onlyJSON: sent.onlyJSON}, *c
	asking.catalog = c.catalog.WithApprover(asker.approve)
	if asker.carriesRefusal() {
		asking.catalog = asking.catalog.AlwaysAsking()
	}
	inMeta, _ := request.Params.Meta["traceparent"].(string)
	ctx = traces.Join(traces.Join(ctx, first(request.Extra.Header, traceHeader)), inMeta)
	result, _ := asking.call(ctx, a, request.Params.Name, request.Params.Arguments)
	if asker.question != nil {
		return asker.question, nil
	}
	reply := &callResult{ResultType: completeType(request.Params.Meta), IsError: result.Error != nil}
	reply.Content = []mcp.Content{&mcp.TextContent{Text: result.WithoutImage(direct.ImageNote).String()}}
	image := &mcp.ImageContent{MIMEType: result.ContentType}
	if result.Image && json.Unmarshal(result.Body, &image.Data) == nil {
		reply.Content = append(reply.Content, image)
	}
	for _, image := range result.Images {
		reply.Content = append(reply.Content, &mcp.ImageContent{MIMEType: image.ContentType, Data: image.Data})
	}
	return reply, nil
}
