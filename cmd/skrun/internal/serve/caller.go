package serve

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/traces"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// caller is who sent a request, and what the policy offers them. It is settled once for each request,
// before the routes part.
type caller struct {
	*servedProfile
	// catalog makes its calls as this caller.
	catalog *runtime.Catalog
	// key says whose a session or an approval ticket is.
	key string
}

// as returns a caller who has this profile.
func (p *servedProfile) as(who runtime.Caller) (*caller, error) {
	catalog, err := p.catalog.As(who)
	if err != nil {
		return nil, err
	}
	return &caller{servedProfile: p, catalog: catalog, key: catalog.Caller().Key()}, nil
}

// takesDirectly reports whether a request can be answered without a word to the client in between.
// It unwraps a call_tool on the way.
func (c *caller) takesDirectly(request *direct.Request) bool {
	request.Name, request.Arguments = c.catalog.Target(request.Name, request.Arguments)
	t := c.catalog.Tool(request.Name)
	return t == nil || !t.MayAsk
}

// answer returns the reply to a request that is taken directly, after a prefix. The buffer must be released.
func (c *caller) answer(ctx context.Context, a admission, prefix string, request *direct.Request) *direct.Buffer {
	var result tool.Result
	var refusal *jsonrpc.Error
	if request.Method == direct.ListTools {
		refusal = c.waitToList(ctx, a, 1)
	} else {
		result, _ = c.call(traces.Join(ctx, request.TraceParent), a, request.Name, request.Arguments)
	}
	replier, reply := c.server.daemon.replier, direct.NewReplyBuffer()
	reply.Bytes = append(reply.Bytes, prefix...)
	switch {
	case refusal != nil:
		reply.Bytes = append(reply.Bytes, rpcError(request.ID, refusal)...)
	case request.Method == direct.ListTools:
		reply.Bytes = replier.AppendList(reply.Bytes, request, c.mcpList())
	default:
		reply.Bytes = replier.AppendResult(reply.Bytes, request, &result)
	}
	return reply
}

// call is the way of every route into the pipeline. It reports whether there was room for the call.
func (c *caller) call(
	ctx context.Context, a admission, name string, arguments json.RawMessage,
) (result tool.Result, admitted bool) {
	start := time.Now()
	name, arguments = c.catalog.Target(name, arguments)
	defer c.server.inFlight.Add(-1)
	if refusal := c.server.takeSlot(); refusal != nil {
		return c.refuse(name, refusal, start), false
	}
	costs := sdkCost
	if !a.hasRequestRoom {
		costs = directCost
		if refusal := c.waitToWork(ctx, a, name, costs.of(arguments)); refusal != nil {
			return c.refuse(name, refusal, start), false
		}
	}
	result = c.catalog.WithMemory(a.Room).Call(ctx, name, arguments)
	a.KeepResult(costs.ofResult(&result))
	c.count(name, result.Code(), time.Since(start))
	return result, true
}

// refuse turns away a call that the daemon has no room for.
func (c *caller) refuse(name string, why *tool.Error, start time.Time) tool.Result {
	c.server.daemon.metrics.refused(refusedBusy)
	c.count(name, why.Code, time.Since(start))
	return c.catalog.Refuse(name, why)
}
