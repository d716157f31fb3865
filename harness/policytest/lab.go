// Package policytest runs a production policy, unchanged, in a sealed network: the tests of its
// *.test.hcl files, and probes that it derives from the policy itself.
package policytest

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
)

// Caller is who makes a lab's calls.
type Caller struct {
	// Profile is empty for the whole catalog.
	Profile string
	// Subject tells apart the people who share a profile. It may be empty.
	Subject string
	// Claims stand in for a user's token, and are trusted as given. The subject and the issuer follow from them
	// and the profile.
	Claims runtime.Claims
	// Approve stands in for a person who agrees to every request.
	Approve bool

	sample sampleCaller
}

// Lab is a fresh catalog in a fresh sealed network, as one caller sees it.
type Lab struct {
	*labState
	catalog *runtime.Catalog
}

// labState is what all the callers of a lab share.
type labState struct {
	sealed  *Sealed
	network *fixtures.Network
	// whole is the catalog with no caller.
	whole *runtime.Catalog
	// elapsed is how far the clock has been moved, in nanoseconds.
	elapsed atomic.Int64
	called  *writeFlag

	mu sync.Mutex
	// declared holds each host that has a server, and whether an author asked for it.
	declared   map[string]bool
	violations []string
	mcpServers map[string]*mcpServer // by host
	// ungated holds the positions in the network's record of what Ungated did.
	ungated map[int]bool
}

// NewLab returns a lab with no hosts, in which nothing is remembered or spent. The caller must close it.
func (s *Sealed) NewLab(caller Caller) (*Lab, error) {
	called := new(writeFlag) // every call leaves an audit line, even one that goes straight to the catalog
	lab, err := s.newLab(caller, func(options *runtime.Options) {
		writers := []io.Writer{called}
		if options.Audit != nil {
			writers = append(writers, options.Audit)
		}
		options.Audit = io.MultiWriter(writers...)
	})
	if err == nil {
		lab.called = called
	}
	return lab, err
}

// A writeFlag notes that something was written to it.
type writeFlag struct{ atomic.Bool }

func (f *writeFlag) Write(text []byte) (int, error) {
	f.Store(true)
	return len(text), nil
}

// HasBeenCalled reports whether any call has been made in a lab from NewLab.
func (l *Lab) HasBeenCalled() bool { return l.called != nil && l.called.Load() }

// newLab lets a probe give the lab a limiter and a store of its own. That function may be nil.
func (s *Sealed) newLab(caller Caller, adjust func(*runtime.Options)) (*Lab, error) {
	shared := &labState{sealed: s, network: fixtures.NewNetwork(), declared: map[string]bool{}, ungated: map[int]bool{}}
	shared.mcpServers = map[string]*mcpServer{}
	options := s.options
	options.Network, options.Now = shared.network, shared.clock(options.Now)
	if adjust != nil {
		adjust(&options)
	}
	shared.whole = s.fresh(options)
	return (&Lab{labState: shared}).As(caller)
}

// clock stands still until Advance moves it, so that no verdict depends on the machine's speed. A program's
// own clock, if base is one, keeps running beneath it.
func (s *labState) clock(base func() time.Time) func() time.Time {
	if base == nil {
		start := time.Now()
		base = func() time.Time { return start }
	}
	return func() time.Time { return base().Add(time.Duration(s.elapsed.Load())) }
}

// Advance moves on the clock by which the catalog counts, remembers and lets things expire. It does not wait.
func (l *Lab) Advance(by time.Duration) { l.elapsed.Add(int64(by)) }

// As returns the same lab as another caller sees it. They share the catalog's state, the hosts and the clock.
func (l *Lab) As(caller Caller) (*Lab, error) {
	view, err := viewOf(l.whole, caller)
	if err != nil {
		return nil, err
	}
	var approve runtime.Approver
	if caller.Approve {
		approve = func(context.Context, runtime.Approval) (bool, error) { return true, nil }
	}
	return &Lab{l.labState, view.WithApprover(approve)}, nil
}

// Catalog is what the lab's calls go through.
func (l *Lab) Catalog() *runtime.Catalog { return l.catalog }

// Network is the sealed network that the catalog is in.
func (l *Lab) Network() *fixtures.Network { return l.network }

// Host declares a host, named as dsl.FixtureHost gives it, and returns its server.
func (l *Lab) Host(name string) *fixtures.Server { return l.declare(name, true) }

// declare also makes the host answer as a token endpoint, if it is one of the policy's.
func (l *Lab) declare(name string, byAuthor bool) *fixtures.Server {
	l.mu.Lock()
	defer l.mu.Unlock()
	server := l.network.Host(name)
	before, known := l.declared[name]
	l.declared[name] = before || byAuthor
	if known {
		return server
	}
	for _, endpoint := range tokenURLs(l.catalog.Blocks()...) {
		if hostOf(endpoint) == name {
			token := `{"access_token":"` + standIns.Token + `","token_type":"Bearer","expires_in":3600}`
			server.Route(endpoint.Path, fixtures.JSON(token))
		}
	}
	return server
}

func tokenURLs(blocks ...*runtime.Block) (endpoints []allow.URL) {
	for _, block := range blocks {
		endpoints = append(endpoints, block.Endpoints()...)
	}
	return endpoints
}

// hostOf names the fixture that serves a URL.
func hostOf(u allow.URL) string {
	if u.Port == 443 {
		u.Port = 80
	}
	u.Scheme = "http"
	return u.Authority()
}

// Call calls a tool. The token endpoints of the tool's block, and of any lookup's, need no fixture.
func (l *Lab) Call(ctx context.Context, name string, arguments json.RawMessage) *Call {
	target, _ := l.catalog.Target(name, arguments)
	l.declareEndpointsOf(target)
	for _, set := range l.catalog.Policy().Known {
		for _, lookup := range set.Lookups {
			l.declareEndpointsOf(lookup.Tool)
		}
	}
	before, start := len(l.Traffic()), time.Now()
	result := l.sealed.call(ctx, l, name, arguments)
	t := l.sealed.catalog.Tool(target)
	late := t != nil && result.Error != nil && time.Since(start) >= t.Limits.Timeout
	call := &Call{
		Tool: name, Arguments: arguments, Result: result, Traffic: l.Traffic()[before:], target: target, late: late,
	}
	if result.Error != nil {
		call.UnknownNames = l.catalog.UnknownNames(name, arguments)
	}
	return call
}

// declareEndpointsOf makes the token endpoints of a tool's block answer.
func (l *Lab) declareEndpointsOf(name string) {
	if block := l.sealed.blockOf(name); block != nil {
		for _, endpoint := range tokenURLs(block) {
			l.declare(hostOf(endpoint), false)
		}
	}
}

// Traffic is all contact so far. A host that is only a token endpoint is undeclared for anything else.
func (l *Lab) Traffic() fixtures.Traffic {
	all, traffic := l.network.Traffic(), fixtures.Traffic{}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, event := range all {
		if byAuthor, known := l.declared[event.Host]; known && !byAuthor && event.Request.Unrouted {
			event.Undeclared = true
		}
		if !l.ungated[i] {
			traffic = append(traffic, event)
		}
	}
	return traffic
}

// Ungated is the control for a zero: it requests a URL with a client that follows any redirect. It
// returns that client's contact, which is no part of Traffic. No call may run beside it.
func (l *Lab) Ungated(ctx context.Context, url string, header http.Header) fixtures.Traffic {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	if canonical, err := allow.Parse(url); err == nil {
		url = canonical.String()
	}
	before := len(l.network.Traffic())
	if request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil); err == nil {
		maps.Copy(request.Header, header)
		if response, err := l.network.Client().Do(request); err == nil { // the record tells what came of it
			response.Body.Close()
		}
	}
	traffic := l.network.Traffic()[before:]
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range traffic {
		l.ungated[before+i] = true
	}
	return traffic
}

// Requests returns the requests to a host that a test is about. That leaves out the gate's own
// errands, a token, an MCP handshake or a robots.txt that has no route, unless they are all there is: none
// always means none.
func (l *Lab) Requests(host string) []fixtures.Request { return l.requestsIn(l.Traffic(), host) }

func (l *Lab) requestsIn(traffic fixtures.Traffic, host string) []fixtures.Request {
	all := traffic.To(host).Requests()
	endpoints := tokenURLs(l.catalog.Blocks()...)
	wanted := slices.DeleteFunc(slices.Clone(all), func(r fixtures.Request) bool {
		isToken := func(endpoint allow.URL) bool { return hostOf(endpoint) == host && endpoint.Path == r.Path }
		isHandshake := l.sealed.isMCPHost(host) && r.MCP().IsDiscovery()
		return isHandshake || r.Unrouted && r.Path == robotsPath || slices.ContainsFunc(endpoints, isToken)
	})
	if len(wanted) == 0 {
		return all
	}
	return wanted
}

const (
	robotsPath     = "/robots.txt"
	controlTimeout = 30 * time.Second
)

// Close stops the lab's servers.
func (l *Lab) Close() {
	l.network.Close()
	l.catalog.Close()
}
