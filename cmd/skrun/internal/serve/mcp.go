package serve

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
)

// newServer returns an SDK server that holds no tools. Middleware answers for them from the office's
// view, so starting and reloading cost the SDK nothing for each tool, and a swap is atomic.
func (o *office) newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: o.daemon.options.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if strings.HasPrefix(method, "prompts/") || strings.HasPrefix(method, "resources/") { // the SDK would answer, though they are not offered
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has only tools"}
			}
			switch request := request.(type) {
			case *mcp.CallToolRequest:
				return o.callTool(ctx, request)
			case *mcp.ListToolsRequest:
				return o.listTools(request)
			case *mcp.SubscriptionsListenRequest:
				var cancel context.CancelFunc
				ctx, cancel = alsoUntil(ctx, o.retired)
				defer cancel()
			case *mcp.ServerRequest[*mcp.InitializeParams]:
				defer o.sessions.add(request.Session)
			case *mcp.ServerRequest[*mcp.CancelledParams]:
				o.sessions.cancel(request.Session.ID(), request.Params)
			}
			return next(ctx, method, request)
		}
	})
	return server
}

// announceChange has the SDK notify its clients, which it does only when its own set of tools is
// changed. The tool that is put there is never listed or called.
func (o *office) announceChange() {
	o.server.AddTool(&mcp.Tool{Name: "changed", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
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

func (o *office) listTools(request *mcp.ListToolsRequest) (mcp.Result, error) {
	list := &listResult{Cacheable: mcp.Cacheable{CacheScope: "private"}, Tools: o.view.Load().mcpList()}
	if params := request.Params; params != nil {
		if params.Cursor != "" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown cursor: the list has one page"}
		}
		list.ResultType = completeType(params.Meta)
	}
	return list, nil
}

func (o *office) callTool(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	ctx, cancel := o.untilHangUp(ctx, request.Extra)
	defer cancel()
	asker := &asker{office: o, view: o.view.Load(), request: request}
	result, _ := o.call(ctx, asker.view.catalog.WithApprover(asker.approve), request.Params.Name, request.Params.Arguments)
	if asker.question != nil {
		return asker.question, nil
	}
	reply := &callResult{ResultType: completeType(request.Params.Meta), IsError: result.Error != nil}
	reply.Content = []mcp.Content{&mcp.TextContent{Text: result.String()}}
	if image := (&mcp.ImageContent{MIMEType: result.ContentType}); direct.IsImage(&result) && json.Unmarshal(result.Body, &image.Data) == nil {
		reply.Content = append(reply.Content, image)
	}
	return reply, nil
}
