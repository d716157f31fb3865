package mcp

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

const maxSessionIDBytes = 4 << 10

// connection is how to talk to a server: the revision that it speaks, and the session, if it has given one.
// The zero value is none yet.
type connection struct{ revision, sessionID string }

func (c connection) isStateless() bool { return c.revision == statelessRevision }

// client makes the requests of one call.
type client struct {
	session *egress.Session
	url     allow.URL
	kept    *connections
	slot    *slot
	// isOwnSlot is set if no later call will get the connection, so that its session must be ended.
	isOwnSlot bool
	// followsNoRedirect holds for every request of the call, the handshake too.
	followsNoRedirect bool
}

func newClient(session *egress.Session, block *dsl.MCP, u allow.URL) *client {
	c := &client{session: session, url: u, kept: egress.Kept(session, block, newConnections)}
	if key, mayKeep := identityOf(session, block); mayKeep {
		c.slot = c.kept.slotOf(key)
	} else {
		c.slot, c.isOwnSlot = newSlot(), true
	}
	return c
}

// close ends a session that is the client's alone.
func (c *client) close(ctx context.Context) {
	if on := c.slot.current.Load(); c.isOwnSlot && on != nil && on.sessionID != "" {
		c.tellAfterCall(ctx, c.outgoing(*on, http.MethodDelete, nil))
	}
}

// request connects if need be, and sends a request. It sends a write again only after a session's 404, which
// means that nothing ran.
func (c *client) request(ctx context.Context, r request) answer {
	for isLastTry := false; ; isLastTry = true {
		on, failure := c.connect(ctx)
		if on == nil {
			if failure.Status < http.StatusMultipleChoices { // the handshake's 200 would say that the request was taken
				failure.Status = 0
			}
			return failure
		}
		a := c.exchange(ctx, *on, r)
		// Some servers answer 400 to a session that they have forgotten, as all do to a revision that they have dropped.
		if a.Status != http.StatusNotFound && a.Status != http.StatusBadRequest {
			return a
		}
		c.slot.current.CompareAndSwap(on, nil)
		mayRepeat := a.Status == http.StatusNotFound || r.effect == egress.Read
		if isLastTry || on.sessionID == "" || !mayRepeat {
			return a
		}
	}
}

// connect returns the slot's connection, or else why there is none. Calls that come together make one.
func (c *client) connect(ctx context.Context) (*connection, answer) {
	if on := c.slot.current.Load(); on != nil {
		return on, answer{}
	}
	select {
	case c.slot.turn <- struct{}{}:
		defer func() { <-c.slot.turn }()
	case <-ctx.Done():
		return nil, failed(c.session.Ended(ctx))
	}
	if on := c.slot.current.Load(); on != nil {
		return on, answer{}
	}
	on, failure := c.handshake(ctx)
	c.slot.current.Store(on)
	return on, failure
}

// handshake asks whether the server needs no session, and opens one if it does not say so.
func (c *client) handshake(ctx context.Context) (*connection, answer) {
	stateless := connection{revision: statelessRevision}
	a := c.exchange(ctx, stateless, request{method: discover, effect: egress.Read})
	if found := a.result(); found != nil && found.offers(statelessRevision) {
		return &stateless, a
	}
	if a.Status == 0 || isAboutAccess(a.Status) {
		return nil, a
	}
	params := `"protocolVersion":"` + sessionRevisions[0] + `","capabilities":{},"clientInfo":` + clientInfo
	a = c.exchange(ctx, connection{}, request{method: initialize, params: []byte(params), effect: egress.Read})
	if a.result() == nil {
		return nil, a
	}
	on := connection{a.result().ProtocolVersion, a.sessionID}
	if !slices.Contains(sessionRevisions, on.revision) {
		return nil, failed(tool.Errorf(tool.Network, "the server speaks no revision of MCP that skrun does"))
	}
	isInvisible := func(r rune) bool { return r < '!' || r > '~' }
	if len(on.sessionID) > maxSessionIDBytes || strings.ContainsFunc(on.sessionID, isInvisible) {
		return nil, failed(tool.Errorf(tool.Network, "the server's session id is not valid"))
	}
	if err := c.tell(ctx, c.outgoing(on, http.MethodPost, notification(initialized, ""))); err != nil {
		return nil, failed(err)
	}
	return &on, a
}
