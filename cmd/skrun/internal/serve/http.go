package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// The defaults of HTTP.
const (
	DefaultAddress       = "127.0.0.1:8750"
	DefaultHeaderTimeout = 10 * time.Second
	DefaultBodyTimeout   = 30 * time.Second
)

const (
	maxHeaderBytes  = 64 << 10
	maxHeaderFields = 200
	idleTimeout     = 2 * time.Minute
	drainInterval   = 20 * time.Millisecond
	// cutOffGrace is how long calls that were cut off have to write their replies and audit lines.
	cutOffGrace = 2 * time.Second
)

// HTTP configures the HTTP transport. The zero value listens on DefaultAddress.
type HTTP struct {
	// Address is a host and a port. Unless the host is loopback, the policy must have tokens or an issuer.
	Address string
	// CertFile and KeyFile turn TLS on. A reload reads them again.
	CertFile, KeyFile string
	// Hosts are the names that clients may know the daemon by, beside localhost and the certificate's.
	Hosts []string
	// HeaderTimeout is how long a client has to send a request's headers.
	HeaderTimeout time.Duration
	// BodyTimeout is how long a client has to send a whole request, and to take a reply.
	BodyTimeout time.Duration
}

type httpTransport struct {
	*Daemon
	HTTP
	loopback bool
	listener net.Listener
}

// Listen loads the policy and opens the port. Requests are answered once the daemon runs.
func Listen(options Options, settings HTTP) (*Daemon, error) {
	t, err := newHTTPTransport(settings)
	if err != nil {
		return nil, err
	}
	if err := t.start(options, t); err != nil {
		return nil, err
	}
	if t.listener, err = net.Listen("tcp", t.Address); err != nil {
		t.close()
		return nil, err
	}
	return t.Daemon, nil
}

func newHTTPTransport(settings HTTP) (*httpTransport, error) {
	t := &httpTransport{Daemon: new(Daemon), HTTP: settings}
	t.Address = cmp.Or(t.Address, DefaultAddress)
	t.HeaderTimeout = cmp.Or(t.HeaderTimeout, DefaultHeaderTimeout)
	t.BodyTimeout = cmp.Or(t.BodyTimeout, DefaultBodyTimeout)
	_, port, err := net.SplitHostPort(t.Address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %q: write a host and a port, such as %s", t.Address, DefaultAddress)
	case (t.CertFile == "") != (t.KeyFile == ""):
		return nil, errors.New("a TLS certificate and its key go together: give both")
	case t.HeaderTimeout < 0 || t.BodyTimeout < 0:
		return nil, errNegativeLimit
	case hostName(t.Address) == "localhost": // whatever a resolver makes of it
		t.Address = net.JoinHostPort("127.0.0.1", port)
	}
	t.loopback = isLoopback(hostName(t.Address))
	t.Hosts, err = hostNames(settings.Hosts)
	return t, err
}

func (t *httpTransport) admit(next *generation) error {
	if t.CertFile != "" {
		next.files = append(next.files, t.CertFile, t.KeyFile)
		certificate, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return fmt.Errorf("loading the TLS certificate %s and its key %s: %w", t.CertFile, t.KeyFile, err)
		}
		next.certificate = &certificate
	}
	if err := next.readTokens(t.options.Runtime.Secrets); err != nil || next.needsToken() {
		return err
	}
	if old := t.current.Load(); old != nil && old.needsToken() {
		return errors.New("the new policy has no token, which would open every tool to any caller; " +
			"restart the daemon if that is meant")
	}
	if !t.loopback {
		return fmt.Errorf("%s is not a loopback address, and no profile has a token; "+
			"add token = secret_env(\"NAME\") or an issuer to a profile, or listen on %s", t.Address, DefaultAddress)
	}
	return nil
}

func (t *httpTransport) serve(context.Context) error {
	calls, cutOff := context.WithCancel(context.Background())
	defer cutOff()
	server := &http.Server{
		Handler: t, ConnState: t.followConnection, ConnContext: withConnection, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: t.HeaderTimeout, ReadTimeout: t.BodyTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return calls },
		ErrorLog:    slog.NewLogLogger(t.options.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	var listener net.Listener = clientListener{t.listener, &t.connections, t.BodyTimeout}
	if t.CertFile != "" {
		current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return t.current.Load().certificate, nil }
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: current})
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	t.announce()
	for expiry := time.Tick(time.Minute); ; {
		select {
		case err := <-failed:
			return err
		case now := <-expiry:
			for _, profile := range t.current.Load().profiles {
				profile.server.sessions.expire(now)
			}
		case <-t.stopping.Done():
			t.drain(server, cutOff)
			return nil
		}
	}
}

func (t *httpTransport) announce() {
	current, url := t.current.Load(), "http://"+t.listener.Addr().String()
	if t.CertFile != "" {
		url = "https://" + t.listener.Addr().String()
	}
	t.options.Log.Info("serving", "url", url, "tools", len(current.catalog.Tools()), "tokens", current.needsToken())
	if !t.loopback && t.CertFile == "" {
		t.options.Log.Warn("tokens cross the network unencrypted; use --tls-cert and --tls-key, or end TLS at a proxy")
	}
}

func (t *httpTransport) drain(server *http.Server, cutOff context.CancelFunc) {
	t.options.Log.Info("draining", "calls", t.callsInFlight())
	defer time.AfterFunc(t.options.DrainTimeout, cutOff).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), t.options.DrainTimeout+cutOffGrace)
	defer cancel()
	go func() {
		for t.callsInFlight()+t.approvalsWaiting() > 0 && ctx.Err() == nil {
			time.Sleep(drainInterval)
		}
		t.endStreams()
	}()
	if server.Shutdown(ctx) != nil {
		t.options.Log.Warn("closing the connections that did not drain")
	}
}
