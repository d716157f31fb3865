package serve

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/runtime"
)

// profileServer is what a profile keeps across reloads. Each has its own MCP server and sessions, so
// its clients hear only of changes to their own list of tools.
type profileServer struct {
	daemon   *Daemon
	name     string
	inFlight atomic.Int64
	counters sync.Map // of *toolCounters, by tool name

	sdk                 *mcp.Server
	stateless, stateful http.Handler
	sessions            sessions

	// retired is done once the daemon has drained or the profile has left the policy.
	retired    context.Context
	endStreams context.CancelFunc
}

func newProfileServer(d *Daemon, name string) *profileServer {
	s := &profileServer{daemon: d, name: name}
	s.retired, s.endStreams = context.WithCancel(d.drained)
	s.sdk = s.newSDKServer()
	s.stateless, s.stateful = s.newHandler(true), s.newHandler(false)
	return s
}

// servedProfile is a profile as one generation offers it. Its lists are encoded when first asked for.
type servedProfile struct {
	server  *profileServer
	catalog *runtime.Catalog
	mcpList func() []byte
	apiList func() []byte
	// tokenHash is nil if no token is needed. Comparing hashes takes the same time for any length.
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
	g.profiles = append(g.profiles, p)
	p.tokenHolder, err = p.as(runtime.Caller{})
	return err
}
