package serve

import (
	"context"
	"encoding/json"
	"time"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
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

// answer appends the reply to a request that is taken directly.
func (c *caller) answer(ctx context.Context, out []byte, request *direct.Request) []byte {
	replier := c.server.daemon.replier
	if request.Method == direct.ListTools {
		return replier.AppendList(out, request, c.mcpList())
	}
	result, _ := c.call(ctx, request.Name, request.Arguments)
	return replier.AppendResult(out, request, &result)
}

// call is the way of every route into the pipeline. It reports whether there was room for the call.
func (c *caller) call(ctx context.Context, name string, arguments json.RawMessage) (result tool.Result, room bool) {
	start, limit := time.Now(), c.server.daemon.options.MaxCalls
	name, arguments = c.catalog.Target(name, arguments)
	room = c.server.inFlight.Add(1) <= int64(limit)
	defer c.server.inFlight.Add(-1)
	if room {
		result = c.catalog.Call(ctx, name, arguments)
	} else {
		c.server.daemon.metrics.refused(refusedBusy)
		result = c.catalog.Refuse(name, tool.Errorf(tool.RateLimited,
			"%d calls are in flight, which is the limit, so nothing was sent; try again in 1s", limit))
	}
	if c.catalog.Tool(name) == nil {
		name = "" // A name that a client made up must not become a label.
	}
	c.server.count(name, result.Code(), time.Since(start))
	return result, room
}
