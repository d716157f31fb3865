package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/http2"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	// streamWindow is how much an HTTP/2 server may send ahead of a call that waits for memory to read it.
	streamWindow = 256 << 10

	maxHeaderBytes     = 256 << 10
	maxIdleConnections = 256
	idleTimeout        = 50 * time.Second // under the 60 s at which common load balancers hang up
)

// pools keeps direct and proxied connections apart: the one dials checked addresses, the other only its proxy.
type pools struct {
	direct, proxied *http.Transport
	proxyFor        func(*url.URL) (*url.URL, error)
	keepAlive       keepAlives
}

func (g *Gate) openPools() *pools {
	network := g.config.Network
	reachable := func(address netip.Addr) bool { return allow.Reachable(address, g.config.Networks) }
	p := &pools{proxyFor: proxyChooser(g.config.Proxy)}
	p.direct = &http.Transport{
		TLSClientConfig:        g.tlsConfig(),
		TLSHandshakeTimeout:    connectTimeout,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: idleTimeout / 2, MaxReceiveBufferPerStream: streamWindow},
		MaxIdleConns:           maxIdleConnections,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DialContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			return dial(ctx, network, hostPort, reachable)
		},
	}
	p.proxied = p.direct.Clone()
	p.proxied.Proxy = func(request *http.Request) (*url.URL, error) { return p.proxyFor(request.URL) }
	p.proxied.DialContext = func(ctx context.Context, _, hostPort string) (net.Conn, error) {
		return DialService(ctx, network, hostPort)
	}
	useHTTP2(p.direct)
	useHTTP2(p.proxied)
	g.opened.Store(true)
	return p
}

// useHTTP2 gives a transport x/net's HTTP/2, which sends a request again only if the server has said that
// it did not process it. That of Go 1.26 also does so after a protocol error, which would repeat a write.
func useHTTP2(transport *http.Transport) {
	//nolint:staticcheck // Transport.Protocols, which replaces it, gives Go's own
	_, _ = http2.ConfigureTransports(transport) // it fails only if it is done twice
}

func (p *pools) roundTrip(request *http.Request) (*http.Response, error) {
	transport := p.direct
	switch proxy, err := p.proxyFor(request.URL); {
	case err != nil:
		return nil, errors.New("the proxy's address is not a valid URL") // err would repeat its password
	case proxy != nil && !slices.Contains(proxySchemes, proxy.Scheme): // net/http would speak HTTP to it
		return nil, fmt.Errorf("the proxy's scheme is %q; write http, https, socks5 or socks5h", proxy.Scheme)
	case proxy != nil:
		transport = p.proxied
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		p.keepAlive.note(request.URL.Host, response.Header)
	}
	return response, err
}

func proxyChooser(setting string) func(*url.URL) (*url.URL, error) {
	switch setting {
	case "":
		return func(*url.URL) (*url.URL, error) { return nil, nil }
	case "env":
		return httpproxy.FromEnvironment().ProxyFunc()
	}
	proxy, err := ParseProxy(setting)
	return func(*url.URL) (*url.URL, error) { return proxy, err }
}

var proxySchemes = []string{"http", "https", "socks5", "socks5h"}

// ParseProxy reads a proxy's URL.
func ParseProxy(setting string) (*url.URL, error) {
	proxy, err := url.Parse(setting)
	if err != nil || proxy.Hostname() == "" || !slices.Contains(proxySchemes, proxy.Scheme) {
		return nil, errors.New(
			`a proxy is "env" or an http, https or socks5 URL, such as "http://proxy.example.com:3128"`)
	}
	return proxy, nil
}

func (g *Gate) tlsConfig() *tls.Config {
	config := &tls.Config{RootCAs: g.config.RootCAs}
	if g.config.ExtraCAs != nil {
		if config.RootCAs == nil {
			config.RootCAs, _ = x509.SystemCertPool() // a system with no roots trusts only the extra ones
		}
		config.RootCAs = cmp.Or(config.RootCAs, x509.NewCertPool()).Clone()
		config.RootCAs.AppendCertsFromPEM(g.config.ExtraCAs)
	}
	if g.config.ClientCert != nil {
		config.GetClientCertificate = g.clientCertificate
	}
	return config
}

func (g *Gate) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	key, err := g.readSecret(g.config.ClientKey)
	if err != nil {
		return nil, authFailed(err.Error())
	}
	certificate, err := tls.X509KeyPair(g.config.ClientCert, []byte(key))
	if err != nil {
		return nil, tool.Errorf(tool.AuthFailed, "client_cert and client_key are not a pair: %v", err)
	}
	return &certificate, nil
}
