package serve

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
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
			return sent.caller.callTool(ctx, request)
		case *mcp.ListToolsRequest:
			return sent.caller.listTools(request)
		case *mcp.SubscriptionsListenRequest:
			defer context.AfterFunc(s.retired, cancel)()
		case *mcp.ServerRequest[*mcp.InitializeParams]:
			defer s.sessions.add(request.Session, sent.caller.key)
		}
		return next(ctx, method, request)
	}
}

// sdkRequest is what the SDK does not hand on of a request: who sent it, and a context that ends with it.
type sdkRequest struct {
	caller *caller
	ctx    context.Context
}

// originOf finds the request that carried a message to the SDK, and reports whether it is still open.
func (d *Daemon) originOf(extra *mcp.RequestExtra) (sdkRequest, bool) {
	if extra == nil { // Only stdio has no headers.
		c := d.current.Load().identify("")
		return sdkRequest{c, context.Background()}, c != nil
	}
	stored, _ := d.sdkRequests.Load(extra.Header.Get(requestKeyHeader))
	sent, open := stored.(sdkRequest)
	return sent, open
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

func (c *caller) listTools(request *mcp.ListToolsRequest) (mcp.Result, error) {
	list := &listResult{Cacheable: mcp.Cacheable{CacheScope: "private"}, Tools: c.mcpList()}
	if params := request.Params; params != nil {
		if params.Cursor != "" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown cursor: the list has one page"}
		}
		list.ResultType = completeType(params.Meta)
	}
	return list, nil
}

func (c *caller) callTool(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	asker, asking := &asker{caller: c, request: request}, *c
	asking.catalog = c.catalog.WithApprover(asker.approve)
	result, _ := asking.call(ctx, request.Params.Name, request.Params.Arguments)
	if asker.question != nil {
		return asker.question, nil
	}
	reply := &callResult{ResultType: completeType(request.Params.Meta), IsError: result.Error != nil}
	reply.Content = []mcp.Content{&mcp.TextContent{Text: result.String()}}
	image := &mcp.ImageContent{MIMEType: result.ContentType}
	if direct.IsImage(&result) && json.Unmarshal(result.Body, &image.Data) == nil {
		reply.Content = append(reply.Content, image)
	}
	return reply, nil
}
