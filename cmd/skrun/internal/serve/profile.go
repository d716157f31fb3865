package serve

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/memory"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// profileServer is what a profile keeps across reloads. Each has its own MCP server and sessions, so
// its clients hear only of changes to their own list of tools.
type profileServer struct {
	daemon    *Daemon
	name      string
	memory    *memory.Account
	inFlight  atomic.Int64 // calls that are running
	approvals atomic.Int64 // calls that wait for a person
	requests  atomic.Int64 // open HTTP requests, other than streams
	counters  sync.Map     // of *toolCounters, by tool name

	sdk                 *mcp.Server
	stateless, stateful http.Handler
	sessions            sessions

	// retired is done once the daemon has drained or the profile has left the policy.
	retired    context.Context
	endStreams context.CancelFunc
}

func newProfileServer(d *Daemon, name string) *profileServer {
	s := &profileServer{daemon: d, name: name, memory: d.memory.Account(name)}
	s.sessions.total = &d.sessionCount
	s.retired, s.endStreams = context.WithCancel(d.drained)
	s.sdk = s.newSDKServer()
	s.stateless, s.stateful = s.newHandler(true), s.newHandler(false)
	return s
}

// takeSlot counts a call as in flight, and refuses it if that makes too many. Either way it must be
// counted out again.
func (s *profileServer) takeSlot() *tool.Error {
	if limit := s.daemon.options.MaxCalls; s.inFlight.Add(1) > int64(limit) {
		return tool.Errorf(tool.RateLimited,
			"%d calls are in flight, which is the limit, so nothing was sent; try again in 1s", limit)
	}
	return nil
}

// servedProfile is a profile as one generation offers it. Its lists are encoded when first asked for.
type servedProfile struct {
	server  *profileServer
	catalog *runtime.Catalog
	mcpList func() []byte
	apiList func() []byte
	// longestTimeout is how long a request may wait for memory before its tool is known.
	longestTimeout func() time.Duration
	// tokenHash is nil if the profile has no static token. Comparing hashes takes the same time for any length.
	tokenHash []byte
	// tokenHolder is the caller who has the profile's token, or anyone if it needs none.
	tokenHolder *caller
}

// addProfile offers a view of the generation's catalog.
func (g *generation) addProfile(catalog *runtime.Catalog, tokenHash []byte) (err error) {
	p := &servedProfile{
		catalog:   catalog,
		tokenHash: tokenHash,
		mcpList:   sync.OnceValue(func() []byte { return direct.EncodeTools(catalog.Tools()) }),
		apiList:   sync.OnceValue(func() []byte { return encodeJSON(catalog.Tools()) }),
	}
	p.longestTimeout = sync.OnceValue(func() time.Duration { return longestTimeout(catalog) })
	if g.byName == nil {
		g.byName = map[string]*servedProfile{}
	}
	g.profiles, g.byName[catalog.ProfileName()] = append(g.profiles, p), p
	p.tokenHolder, err = p.as(runtime.Caller{})
	return err
}

func longestTimeout(catalog *runtime.Catalog) time.Duration {
	longest := time.Second
	for _, t := range catalog.Reachable() {
		longest = max(longest, t.Limits.Timeout)
	}
	return longest
}
