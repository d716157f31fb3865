package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// office serves the clients of one profile, across reloads. Each has its own MCP server and sessions,
// so a session means nothing under another profile's token, and hears only of its own list's changes.
type office struct {
	daemon   *Daemon
	profile  string
	view     atomic.Pointer[view]
	inFlight atomic.Int64
	counters sync.Map // of *toolCounters, by tool name

	server              *mcp.Server
	stateless, stateful http.Handler
	sessions            sessions
	// posts holds the context of each HTTP request that the SDK is serving, by its postHeader.
	posts sync.Map

	// retired is done once the daemon has drained or the profile has left the policy.
	retired    context.Context
	endStreams context.CancelFunc
}

// view is what an office offers under one generation. The lists are encoded once, when first asked for.
type view struct {
	catalog *runtime.Catalog
	mcpList func() []byte
	apiList func() ([]byte, error)
}

func newOffice(d *Daemon, profile string) *office {
	o := &office{daemon: d, profile: profile}
	o.retired, o.endStreams = context.WithCancel(d.drained)
	o.server = o.newServer()
	o.stateless, o.stateful = o.newHandler(true), o.newHandler(false)
	return o
}

// offer puts a catalog in place, and tells the office's clients if their list has changed.
func (o *office) offer(catalog *runtime.Catalog) {
	next := &view{
		catalog: catalog,
		mcpList: sync.OnceValue(func() []byte { return direct.EncodeTools(catalog.Tools()) }),
		apiList: sync.OnceValues(func() ([]byte, error) { return encodeJSON(catalog.Tools()) }),
	}
	if old := o.view.Swap(next); old != nil && !bytes.Equal(old.mcpList(), next.mcpList()) {
		o.announceChange()
	}
}

func (o *office) retire() {
	o.endStreams()
	o.sessions.closeAll()
}

// takesDirectly reports whether a request can be answered without a word to the client in between.
// It unwraps a call_tool on the way.
func (v *view) takesDirectly(request *direct.Request) bool {
	request.Name, request.Arguments = v.catalog.Target(request.Name, request.Arguments)
	t := v.catalog.Tool(request.Name)
	return t == nil || !t.Approval
}

// answer appends the reply to a request that the view takes directly.
func (o *office) answer(ctx context.Context, out []byte, v *view, request *direct.Request) []byte {
	if request.Method == direct.ListTools {
		return o.daemon.replier.AppendList(out, request, v.mcpList())
	}
	result, _ := o.call(ctx, v.catalog, request.Name, request.Arguments)
	return o.daemon.replier.AppendResult(out, request, &result)
}

// call is the way of every route into the pipeline. It reports whether there was room for the call.
func (o *office) call(ctx context.Context, catalog *runtime.Catalog, name string, arguments json.RawMessage) (result tool.Result, room bool) {
	start, limit := time.Now(), o.daemon.options.MaxCalls
	name, arguments = catalog.Target(name, arguments)
	defer o.inFlight.Add(-1)
	if room = o.inFlight.Add(1) <= int64(limit); room {
		result = catalog.Call(ctx, name, arguments)
	} else {
		o.daemon.metrics.refused(refusedBusy)
		result = catalog.Refuse(name, tool.Errorf(tool.RateLimited, "%d calls are in flight, which is the limit, so nothing was sent; try again in 1s", limit))
	}
	if catalog.Tool(name) == nil {
		name = "" // a name that a client made up must not become a label
	}
	o.count(name, result.Code(), time.Since(start))
	return result, room
}
