// Package serve is the daemon: it offers a policy's tools over MCP and plain HTTP, to many clients at
// once, and swaps the policy under them without losing a call.
//
// The official MCP SDK speaks the protocol. Plain tools/call and tools/list requests take a direct
// route past it, and both routes end in the same Catalog.Call.
package serve

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/memory"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/watch"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

const serverName = "skrun"

// minMemory is the least that leaves room for calls beside the program itself.
const minMemory = 128 << 20

// spareDescriptors are kept for files, workers and Redis.
const spareDescriptors = 64

// The defaults of Options.
const (
	DefaultMaxCalls        = 256
	DefaultMaxRequestBytes = tool.MaxArgumentBytes
	DefaultMaxMemory       = 1 << 30
	DefaultDrainTimeout    = 30 * time.Second
)

// Loader compiles the policy with the given options, at start and at each reload. It may narrow the
// catalog. It reports the files that it read or tried, even when it fails.
type Loader func(runtime.Options) (catalog *runtime.Catalog, files []string, err error)

// Options configures a daemon. Only Load is required.
type Options struct {
	Load Loader
	// Runtime is passed to Load, with the daemon's own Limiter. The daemon asks for approvals through MCP.
	Runtime runtime.Options
	// AuditLog is a file to append audit lines to, in place of Runtime.Audit. A reload opens it anew.
	AuditLog string
	// Redis is the URL of a server that keeps rate limits, approvals, budgets and known values for all replicas.
	// It takes the place of Runtime.Store.
	Redis, RedisPassword string
	// Watch reloads when a file that was loaded changes.
	Watch bool
	// MaxCalls bounds each profile's calls in flight.
	MaxCalls int
	// MaxRequestBytes bounds a request's body, or a line on stdio.
	MaxRequestBytes int
	// MaxMemory is shared out between requests, replies, connections and sessions.
	MaxMemory memory.Bound
	// MetricsAddress is a host and a port that serve the metrics in full, and no tools.
	MetricsAddress string
	// DrainTimeout is how long calls in flight have to finish when the daemon stops.
	DrainTimeout time.Duration
	// Version is what clients are told.
	Version string
	// Log gets what an operator should know. Nil means slog's default.
	Log *slog.Logger
}

// Daemon serves one policy on one transport.
type Daemon struct {
	options      Options
	transport    transport
	store        store.Store
	memory       *memory.Budget
	connections  connections
	sessionCount atomic.Int64
	// metricsListener is nil without a MetricsAddress.
	metricsListener net.Listener
	auditLog        *runtime.AuditLog
	metrics         *metrics
	replier         direct.Replier
	// sdkRequests holds an sdkRequest for each HTTP request that the SDK is serving, by its requestKeyHeader.
	sdkRequests sync.Map

	current      atomic.Pointer[generation]
	reloadFailed atomic.Bool
	// stopping is done once the daemon takes no more work.
	stopping context.Context
	stop     context.CancelFunc
	// drained is done once its calls have ended too. Streams last until then, as a client that loses
	// its stream may give up on its calls.
	drained    context.Context
	endStreams context.CancelFunc

	loading sync.Mutex // guards the rest
	files   watch.Snapshot
	servers map[string]*profileServer
}

type transport interface {
	// admit says who is served from a new generation's catalog, or why it cannot be served.
	admit(next *generation) error
	// serve returns when the daemon is stopping and its calls have ended, or when the transport fails.
	// The context is that of Run.
	serve(context.Context) error
}

// start loads the first generation for a transport, and releases the daemon if it cannot.
func (d *Daemon) start(options Options, t transport) (err error) {
	options.MaxCalls = cmp.Or(options.MaxCalls, DefaultMaxCalls)
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, DefaultMaxRequestBytes)
	options.MaxMemory = cmp.Or(options.MaxMemory, DefaultMaxMemory)
	options.DrainTimeout = cmp.Or(options.DrainTimeout, DefaultDrainTimeout)
	options.Log = cmp.Or(options.Log, slog.Default())
	if options.MaxCalls < 0 || options.MaxRequestBytes < 0 || options.DrainTimeout < 0 {
		return errNegativeLimit
	}
	if options.MaxMemory < minMemory {
		return errors.New("--max-memory must be at least 128MiB")
	}
	d.memory = memory.NewBudget(options.MaxMemory)
	// A call may need a second descriptor, for its connection to the server.
	d.connections.limit = max(8, min(options.MaxMemory.Connections(), (descriptorLimit()-spareDescriptors)/2))
	d.connections.strangerLimit = options.MaxMemory.Strangers()
	d.options, d.transport, d.store = options, t, store.NewMemory()
	d.replier = direct.NewReplier(serverName, options.Version)
	d.auditLog = runtime.NewAuditLog(options.Runtime.Audit)
	if options.AuditLog != "" {
		if d.auditLog, err = runtime.OpenAuditLog(options.AuditLog); err != nil {
			return err
		}
	}
	if options.Redis != "" {
		shared, err := store.NewRedis(options.Redis, options.RedisPassword, options.Log)
		if err != nil {
			return errors.Join(err, d.auditLog.Close())
		}
		d.store, d.options.Runtime.Store = shared, shared
	}
	d.options.Runtime.Limiter, d.options.Runtime.Audit = d.store, d.auditLog
	d.stopping, d.stop = context.WithCancel(context.Background())
	d.drained, d.endStreams = context.WithCancel(context.Background())
	d.metrics = newMetrics(d)
	err = d.load()
	if err == nil && options.MetricsAddress != "" {
		d.metricsListener, err = net.Listen("tcp", options.MetricsAddress)
	}
	if err != nil {
		d.close()
	}
	return err
}

var errNegativeLimit = errors.New("a limit or a timeout cannot be negative")

// Run serves until ctx is done or the client on stdio leaves. Then it lets the calls in flight finish,
// and releases all that the daemon holds.
func (d *Daemon) Run(ctx context.Context) error {
	defer d.close()
	defer context.AfterFunc(ctx, d.stop)()
	if d.options.Watch {
		go d.watch()
	}
	if d.metricsListener != nil {
		defer d.serveMetricsPort().Close()
	}
	return d.transport.serve(ctx)
}

func (d *Daemon) close() {
	d.stop()
	d.endStreams()
	if d.metricsListener != nil {
		d.metricsListener.Close()
	}
	d.loading.Lock()
	defer d.loading.Unlock()
	for _, server := range d.servers {
		server.sessions.closeAll()
	}
	if current := d.current.Load(); current != nil {
		current.catalog.Close()
	}
	if err := errors.Join(d.store.Close(), d.auditLog.Close()); err != nil {
		d.options.Log.Error("closing failed", "cause", err)
	}
}

// alsoUntil returns a context that is done when either is.
func alsoUntil(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(other, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}
