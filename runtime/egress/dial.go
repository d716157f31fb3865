package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// Network is all that the gate asks of the world. It lies below every check, so that a test can
// put a sealed network in its place and still run the production rules.
type Network interface {
	Lookup(ctx context.Context, host string) ([]netip.Addr, error)
	Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error)
}

// System is the real network.
var System Network = system{}

type system struct{}

func (system) Lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func (system) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}

const (
	// connectTimeout ends a dial or handshake that net/http keeps going after its call has ended.
	connectTimeout = 30 * time.Second
	// attemptDelay is how long an address has before the next is tried beside it (RFC 8305).
	attemptDelay = 250 * time.Millisecond
)

// DialService connects to a service that the operator named, such as a proxy or Redis, at any
// address that can be granted. No URL that a model chose may be passed to it.
func DialService(ctx context.Context, network Network, hostPort string) (net.Conn, error) {
	grantable := func(address netip.Addr) bool { return allow.Classify(address).Grantable() }
	return dial(ctx, network, hostPort, grantable)
}

// dial resolves a host once, checks every answer, and connects to one of those very answers.
func dial(ctx context.Context, network Network, hostPort string, reachable func(netip.Addr) bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	addresses, err := resolve(ctx, network, host, reachable)
	if err != nil {
		return nil, err
	}
	return connect(ctx, network, addresses, uint16(port))
}

// resolve needs no lookup for an address or for localhost. Only an entry that spells one out lets
// it past the allowlist, and that entry is its grant.
func resolve(ctx context.Context, network Network, host string, reachable func(netip.Addr) bool) ([]netip.Addr, error) {
	refusal := &tool.Error{Code: tool.AddressNotAllowed, Detail: host}
	if host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if address, err := netip.ParseAddr(host); err == nil {
		if !allow.Classify(address).Grantable() {
			return nil, refusal
		}
		return []netip.Addr{address}, nil
	}
	addresses, err := network.Lookup(ctx, host)
	switch {
	case err != nil:
		return nil, err
	case len(addresses) == 0:
		return nil, errors.New(host + " has no address")
	case slices.ContainsFunc(addresses, func(address netip.Addr) bool { return !reachable(address) }):
		return nil, refusal
	}
	return addresses, nil
}

// connect returns the first connection made, so that one dead address does not use up the call.
// The caller cancels ctx afterwards, which ends the other attempts.
func connect(ctx context.Context, network Network, addresses []netip.Addr, port uint16) (net.Conn, error) {
	type attempt struct {
		conn net.Conn
		err  error
	}
	done := make(chan attempt)
	try := func(address netip.Addr) {
		conn, err := network.Dial(ctx, netip.AddrPortFrom(address.Unmap(), port))
		select {
		case done <- attempt{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}
	var failures []error
	for started := 0; len(failures) < len(addresses); {
		if started < len(addresses) {
			go try(addresses[started])
			started++
		}
		select {
		case ended := <-done:
			if ended.err == nil {
				return ended.conn, nil
			}
			failures = append(failures, ended.err)
		case <-time.After(attemptDelay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, failures[0]
}
